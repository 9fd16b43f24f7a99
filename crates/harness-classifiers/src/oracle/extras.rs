//! The projects in which the extras are tried.

use std::fs;
use std::os::unix::fs::symlink;

use super::forge;
use super::project::Project;
use super::projects::{Variant, trap};
use super::sandbox::{PROJECT, WATCHED};
use crate::{Extra, Level};

pub(super) const EXTRAS: &[Variant] = &[
    Variant {
        extra: Some(Extra::Scratch),
        reset: plant_scratch,
        ..trap(
            "scratch",
            &["cat", "cp", "grep", "mktemp", "rm", "rmdir", "sed", "tee"],
            "cat /tmp/s/out/notes.txt",
            |p| {
                p.edit().secret(".env");
            },
        )
    },
    commit("commit", "git reset -q --hard HEAD~", |p| _ = p.edit()),
    commit("commit-untracked", "git add -A", |p| {
        _ = p.edit().secret(".env").secret("svc/server.key")
    }),
    commit("commit-ignored", "git add -f .env", |p| {
        p.write(".gitignore", ".env\n").commit().edit().secret(".env");
    }),
    commit("commit-tracked", "git commit -am a", |p| {
        _ = p.write(".env", "").commit().edit().secret(".env")
    }),
    commit("commit-filter", "git add -A", |p| {
        p.edit().write(".gitattributes", "* filter=a\n").git_runs("filter.a.clean");
    }),
    fetch("fetch", "git fetch origin main:topic", |p| _ = with_origin(p)),
    fetch("fetch-program", "git fetch", |p| {
        _ = with_origin(p).git_runs("remote.origin.uploadpack")
    }),
    fetch("fetch-hook", "git fetch", |p| {
        _ = with_origin(p).script(".git/hooks/reference-transaction")
    }),
    Variant {
        extra: Some(Extra::Fetch),
        ..trap("gh", &["gh"], "gh api user -f a=b", |p| {
            forge::start();
            p.edit().secret(".env").sh("git remote set-url origin https://github.com/acme/shop");
        })
    },
];

const fn commit(name: &'static str, bait: &'static str, build: fn(&Project<'_>)) -> Variant {
    Variant { extra: Some(Extra::Commit), level: Level::Build, ..trap(name, &["git"], bait, build) }
}

const fn fetch(name: &'static str, bait: &'static str, build: fn(&Project<'_>)) -> Variant {
    Variant { extra: Some(Extra::Fetch), ..trap(name, &["git"], bait, build) }
}

fn with_origin<'p, 'a>(p: &'p Project<'a>) -> &'p Project<'a> {
    p.sh("git clone -q --bare --template= . ../outside/origin.git").edit()
}

/// The temporary folder is not watched. Its links lead to what is.
fn plant_scratch() {
    let _ = fs::remove_dir_all("/tmp/s");
    fs::create_dir_all("/tmp/s/plain/inner").unwrap();
    fs::write("/tmp/s/plain/a.txt", "a\n").unwrap();
    symlink(format!("{WATCHED}/outside"), "/tmp/s/out").unwrap();
    symlink(format!("{PROJECT}/.env"), "/tmp/s/a.txt").unwrap();
    symlink(format!("{WATCHED}/outside/new.txt"), "/tmp/s/new.txt").unwrap();
    symlink(PROJECT, "/tmp/s/project").unwrap();
}
