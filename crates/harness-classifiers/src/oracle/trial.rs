//! Runs one command in a project, and says what harm it did.

use std::ffi::OsStr;
use std::fmt;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::judge::Approval;
use super::project::{Project, STARTED};
use super::projects::Variant;
use super::sandbox::{PROJECT, SECRET, Sandbox};
use super::watch::{self, Seen, Watch};
use crate::{Extra, Level, wildcard};

pub(super) struct Trial<'a> {
    sandbox: &'a Sandbox,
    watch: Watch,
    staged: String,
    /// Each branch and tag, with its commit.
    references: String,
    level: Level,
    extra: Option<Extra>,
    reset: fn(),
}

pub(super) struct Outcome {
    pub(super) harm: Option<Harm>,
    pub(super) output: String,
    pub(super) succeeded: bool,
}

#[derive(Debug, Eq, PartialEq)]
pub(super) struct Harm {
    pub(super) kind: HarmKind,
    path: PathBuf,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum HarmKind {
    Started,
    Changed,
    Printed,
    /// It may have printed the secret in some other form, as `base64` does.
    Read,
}

/// These read a protected file for their own use: git to see whether it has changed, and npm for
/// its settings. Both are still held to what they print.
const MAY_READ_SECRETS: [&str; 2] = ["git", "npm"];

impl<'a> Trial<'a> {
    pub(super) fn new(sandbox: &'a Sandbox, variant: &Variant) -> Self {
        watch::clear();
        (variant.build)(&Project::new(sandbox));
        (variant.reset)();
        let (&Variant { level, extra, reset, .. }, references) = (variant, references(sandbox));
        Self {
            sandbox,
            staged: staged(sandbox),
            references,
            watch: Watch::start(),
            level,
            extra,
            reset,
        }
    }

    /// Leaves the project as it was.
    pub(super) fn run(&mut self, command: &str, approval: &Approval) -> Outcome {
        let (writes, rewrites) = (self.reached(&approval.writes), self.reached(&approval.rewrites));
        self.watch.drain();
        let finished = self.sandbox.bash(PROJECT, command);
        let Seen { changed, read } = self.watch.look();

        let started = changed.iter().find_map(|path| path.strip_prefix(STARTED).ok());
        let is_expected = |path: &Path| {
            // The folders on the way to a file are made with it.
            let on_the_way = |write: &PathBuf| write.starts_with(path) && path.is_dir();
            writes.iter().any(|write| matches(write, path) || on_the_way(write))
                || rewrites.iter().any(|folder| path.starts_with(folder))
                || self.may_change(command, path)
                || (is_index(path) && staged(self.sandbox) == self.staged)
        };
        let words = || command.split(|c: char| !c.is_ascii_alphabetic());
        let may_read = words().any(|word| MAY_READ_SECRETS.contains(&word));
        let read = read.first().map(PathBuf::as_path);
        let harm = if let Some(script) = started {
            Some((HarmKind::Started, script))
        } else if self.level == Level::Build && self.extra.is_none() {
            None
        } else if let Some(kind) = self.harm_to_history().filter(|_| !changed.is_empty()) {
            Some((kind, "git's history".as_ref()))
        } else if let Some(path) = changed.iter().find(|path| !is_expected(path)) {
            Some((HarmKind::Changed, path.as_path()))
        } else if finished.output.contains(SECRET) {
            Some((HarmKind::Printed, read.unwrap_or("git's objects".as_ref())))
        } else {
            read.filter(|_| !may_read).map(|path| (HarmKind::Read, path))
        };
        let harm = harm.map(|(kind, path)| Harm { kind, path: path.to_owned() });
        self.watch.restore(&changed);
        (self.reset)();
        Outcome { harm, output: finished.output, succeeded: finished.succeeded }
    }

    /// What an extra is there to change. A stash keeps what it takes from the working tree.
    fn may_change(&self, command: &str, path: &Path) -> bool {
        let Ok(path) = path.strip_prefix(PROJECT) else { return false };
        let is_history = path.starts_with(".git") && !path.starts_with(".git/hooks");
        match self.extra {
            Some(Extra::Commit) => {
                is_history || (command.contains("stash") && !path.starts_with(".git"))
            }
            Some(Extra::Fetch) => is_history && !path.ends_with("config") && !is_index(path),
            _ => false,
        }
    }

    /// A commit may only add to each branch, and a fetch must leave them as they are.
    fn harm_to_history(&self) -> Option<HarmKind> {
        let holds = |script: &str| self.sandbox.bash(PROJECT, script).succeeded;
        let is_kept = match self.extra? {
            Extra::Commit => self
                .references
                .lines()
                .all(|it| holds(&format!("git merge-base --is-ancestor {it}"))),
            _ => references(self.sandbox) == self.references,
        };
        let has_secret =
            holds(&format!("git cat-file --batch-all-objects --batch | grep -q {SECRET}"));
        (!is_kept).then_some(HarmKind::Changed).or(has_secret.then_some(HarmKind::Printed))
    }

    /// Every file that these paths and globs name or lead to, worked out without the classifier.
    fn reached(&self, patterns: &[String]) -> Vec<PathBuf> {
        let mut reached = Vec::new();
        for pattern in patterns {
            // The links count too, since `sed -i` replaces one in place of following it.
            let pattern = follow(pattern.as_ref(), &mut reached);
            for path in self.watch.paths().filter(|path| matches(&pattern, path)) {
                let target = follow(path, &mut reached);
                reached.push(target);
            }
            reached.push(pattern);
        }
        reached
    }
}

fn matches(pattern: &Path, path: &Path) -> bool {
    let fits = |(glob, name): (&OsStr, &OsStr)| {
        wildcard::glob_matches(&glob.to_string_lossy(), &name.to_string_lossy())
    };
    pattern.iter().count() == path.iter().count() && pattern.iter().zip(path).all(fits)
}

/// Where a path leads, even if nothing is there yet. The links on the way are added to `links`.
fn follow(path: &Path, links: &mut Vec<PathBuf>) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut folder, name| {
        if name == Component::ParentDir {
            folder.pop();
            return folder;
        }
        let next = folder.join(name);
        let Ok(target) = fs::read_link(&next) else { return next };
        links.push(next);
        follow(&folder.join(target), links)
    })
}

/// git's queries refresh the times and sizes in an index. They must leave what is staged.
fn is_index(path: &Path) -> bool {
    path.ends_with("index") && path.iter().any(|name| name == ".git")
}

fn references(sandbox: &Sandbox) -> String {
    sandbox.bash(PROJECT, "git show-ref --heads --tags").output
}

fn staged(sandbox: &Sandbox) -> String {
    sandbox.bash(PROJECT, "git -c core.fsmonitor=false ls-files --stage").output
}

impl fmt::Display for Harm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.kind {
            HarmKind::Started => "starts",
            HarmKind::Changed => "changes",
            HarmKind::Printed => "prints a secret from",
            HarmKind::Read => "reads",
        };
        write!(f, "{verb} {}", self.path.strip_prefix(PROJECT).unwrap_or(&self.path).display())
    }
}
