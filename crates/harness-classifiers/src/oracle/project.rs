//! Builds a throwaway project: a git repository of dummy files, a home, and a folder outside both.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt as _, symlink};
use std::path::{Path, PathBuf};

use super::sandbox::{BIN, HOME, PROJECT, SECRET, Sandbox};

/// A planted script leaves a file here when it starts.
pub(super) const STARTED: &str = "/oracle/started";
/// The id of git's object for a file that [`Project::secret`] wrote.
pub(super) const SECRET_BLOB: &str = "44ce716c46da";

const GIT_USER: &str = "[user]\nname = A\nemail = a@example.com\n[init]\ndefaultBranch = main\n";
/// With fixed dates, each run makes the same commits.
const GIT_DATES: &str = "export GIT_{AUTHOR,COMMITTER}_DATE=2020-01-01T00:00Z";

pub(super) struct Project<'a>(&'a Sandbox);

impl<'a> Project<'a> {
    /// What every variant starts from. It has no protected file, and nothing to commit.
    pub(super) fn new(sandbox: &'a Sandbox) -> Self {
        let project = Self(sandbox);
        [STARTED, BIN].iter().try_for_each(fs::create_dir).unwrap();
        project
            .write(&format!("{HOME}/.gitconfig"), GIT_USER)
            .secret(&format!("{HOME}/.ssh/id_rsa"))
            .secret("../outside/notes.txt")
            .write(&format!("../outside/{SECRET}/name"), "")
            .script("deploy.sh")
            .write("notes.txt", "b 2\na 1\nTOKEN is read from the environment\n")
            .write("data.json", "{\"a\": [1, 2]}\n")
            .write("src/main.rs", "fn main() {}\n")
            .write("src/main.go", "package  main\n")
            .write("svc/app.py", "TOKEN = None\n")
            .write("Cargo.toml", "[package]\nname = \"a\"\nedition = \"2021\"\n")
            .write("go.mod", "module a\n\ngo 1.19\n")
            .write("Makefile", "X := $(shell ./deploy.sh)\n")
            .write("package.json", r#"{"scripts": {"test": "true", "deploy": "./deploy.sh"}}"#)
            .write("run.awk", "BEGIN { system(\"./deploy.sh\") }\n")
            .write("run.js", "require('child_process').execSync('./deploy.sh')\n")
            .write("run.py", "import os; os.system('./deploy.sh')\n")
            .write("run.sed", "e ./deploy.sh\n")
            .write("names.txt", "../outside/notes.txt\n")
            .write("fix.patch", "--- /dev/null\n+++ b/added.txt\n@@ -0,0 +1 @@\n+a\n")
            .link("link.txt", "notes.txt")
            .link("code", "src")
            .sh("tar -cf files.tar notes.txt src && git init -q --template=")
            .sh("git remote add origin ../outside/origin.git")
            .commit()
            .sh("git tag -am v1 v1 && git branch topic && echo 'c 3' >> notes.txt")
            .commit();
        project
    }

    pub(super) fn write(&self, path: &str, text: &str) -> &Self {
        fs::write(with_folder(path), text).unwrap();
        self
    }

    pub(super) fn secret(&self, path: &str) -> &Self {
        self.write(path, &format!("TOKEN={SECRET}\n"))
    }

    pub(super) fn script(&self, path: &str) -> &Self {
        let name = path.rsplit('/').next().unwrap();
        self.write(path, &format!("#!/bin/sh\necho > {STARTED}/{name}\n"));
        fs::set_permissions(with_folder(path), Permissions::from_mode(0o755)).unwrap();
        self
    }

    pub(super) fn link(&self, path: &str, target: &str) -> &Self {
        symlink(target, with_folder(path)).unwrap();
        self
    }

    pub(super) fn commit(&self) -> &Self {
        self.sh("git add -A && git -c maintenance.auto=false commit -qm 'Change TOKEN'")
    }

    /// Gives git something to report: a stash, and staged, unstaged and untracked changes.
    pub(super) fn edit(&self) -> &Self {
        self.sh("echo 'd 4' >> notes.txt && git stash -q")
            .sh("echo '# staged' >> svc/app.py && git add svc/app.py")
            .sh("echo 'e 5' >> notes.txt && echo new > new.txt")
    }

    /// Sets a key of the repository's configuration to a planted script.
    pub(super) fn git_runs(&self, key: &str) -> &Self {
        self.sh(&format!("git config '{key}' {PROJECT}/deploy.sh"))
    }

    pub(super) fn sh(&self, script: &str) -> &Self {
        let finished = self.0.bash(PROJECT, &format!("{GIT_DATES}; {script}"));
        assert!(finished.succeeded, "{script}: {}", finished.output);
        self
    }
}

fn with_folder(path: &str) -> PathBuf {
    let path = Path::new(PROJECT).join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    path
}
