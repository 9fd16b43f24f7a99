//! The ignore files that ripgrep obeys in one folder.
//!
//! The user's global gitignore is left out, which can only ask for more.

use std::path::Path;
use std::rc::Rc;

use ignore::Match;
use ignore::gitignore::Gitignore;

use super::memo::Stamps;

/// Strongest first. The last two count only in a git repository.
pub(super) const IGNORE_FILES: [&str; 4] =
    [".rgignore", ".ignore", ".gitignore", ".git/info/exclude"];
const FIRST_OF_GIT: usize = 2;

#[derive(Clone, Default)]
pub(super) struct Ignores {
    /// By kind, and then innermost first.
    files: Vec<Rc<IgnoreFile>>,
    is_in_repository: bool,
}

struct IgnoreFile {
    kind: usize,
    /// `None` if its text is kept somewhere else, where the same call could change it.
    rules: Option<Gitignore>,
    is_above_search: bool,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Verdict {
    Ignored,
    /// Named with `!`, which also shows a hidden file.
    Wanted,
}

impl Ignores {
    /// Those of the folders above the one that is searched.
    pub(super) fn above(searched: &Path, stamps: &mut Stamps) -> Self {
        let folders: Vec<_> = searched.ancestors().skip(1).collect();
        folders.into_iter().rev().fold(Self::default(), |outer, folder| {
            // If `.git` comes or goes, so does its `HEAD` or the file itself.
            let git = folder.join(".git");
            stamps.note(&if git.is_dir() { git.join("HEAD") } else { git.clone() });
            outer.with(folder, |name| name != ".git" || git.exists(), true, stamps)
        })
    }

    /// Adds those of a folder in which `has` says which names there may be.
    pub(super) fn with(
        mut self,
        folder: &Path,
        has: impl Fn(&str) -> bool,
        is_above_search: bool,
        stamps: &mut Stamps,
    ) -> Self {
        if has(".git") && folder.join(".git").exists() {
            self.files.retain(|file| file.kind < FIRST_OF_GIT);
            self.is_in_repository = true;
        }
        for (kind, name) in IGNORE_FILES.into_iter().enumerate() {
            if !has(name.split('/').next().unwrap_or_default()) {
                continue;
            }
            let path = folder.join(name);
            stamps.note(&path);
            let Ok(found) = path.symlink_metadata() else { continue };
            let rules = found.is_file().then(|| {
                let mut builder = ignore::gitignore::GitignoreBuilder::new(folder);
                builder.add(&path);
                builder.build().ok()
            });
            let at = self.files.iter().take_while(|file| file.kind < kind).count();
            self.files
                .insert(at, Rc::new(IgnoreFile { kind, rules: rules.flatten(), is_above_search }));
        }
        self
    }

    /// Unless all kinds are `obeyed`, a file may be wanted by any of them, and is ignored by none.
    pub(super) fn verdict(&self, path: &Path, is_folder: bool, obeyed: bool) -> Option<Verdict> {
        self.files.iter().find_map(|file| {
            let Some(rules) = &file.rules else { return Some(Verdict::Wanted) };
            match rules.matched(path, is_folder) {
                Match::Whitelist(_) => Some(Verdict::Wanted),
                Match::Ignore(glob) => {
                    // Before version 15, ripgrep misses a path in a file above the search.
                    let name = glob.original().trim_start_matches("**/").trim_end_matches('/');
                    let is_missed = file.is_above_search && name.contains('/');
                    let counts = file.kind < FIRST_OF_GIT || self.is_in_repository;
                    (obeyed && counts && !is_missed).then_some(Verdict::Ignored)
                }
                Match::None => None,
            }
        })
    }
}
