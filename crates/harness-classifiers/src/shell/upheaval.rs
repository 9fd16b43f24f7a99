//! The commands after which a check of the disk, made before the line began, no longer holds.
//!
//! `ln -s ~/.ssh/id_rsa a && cat a` must fare no better than its two halves would apart.

use std::ops::Range;

use crate::lists::is_listed;
use crate::path_use::{PathUse, Purpose};
use crate::paths;
use crate::survey::{Shows, Survey, Takes};
use crate::syntax::Word;

pub(super) struct Upheaval {
    pub(super) program: String,
    moves_files: bool,
    own: Range<usize>,
    /// The first use that can come after it.
    from: usize,
}

/// These put other files or links under a name.
const MOVE_FILES: &str = "7z cp cpio ditto install link ln mv patch rsync scp tar unzip";
const GIT_MOVES_FILES: &str = "am apply bisect checkout cherry-pick clone merge mv pull rebase reset \
    restore revert stash submodule switch worktree";
const GIT_TAKES_FILES: &str = "add commit update-index";

impl Upheaval {
    /// `own` and `from` are places among the line's uses.
    pub(super) fn of(words: &[Word], own: Range<usize>, from: usize) -> Option<Self> {
        let names = || words.iter().map(|word| paths::base_name(&word.text));
        let has =
            |program, list| names().skip_while(|it| *it != program).any(|it| is_listed(list, it));
        let moves_files = names().any(|it| is_listed(MOVE_FILES, it))
            || has("git", GIT_MOVES_FILES)
            || has("gh", "checkout clone");
        let program = names().next()?.to_owned();
        (moves_files || has("git", GIT_TAKES_FILES)).then_some(Self {
            program,
            moves_files,
            own,
            from,
        })
    }

    pub(super) fn outdates(&self, uses: &[PathUse]) -> bool {
        let is_stale = |used: &PathUse| match used.survey.as_deref() {
            _ if used.is_ruled || used.purpose == Purpose::Repository => false,
            Some(Survey::GitRead(read)) => !matches!(read.shows, Shows::Blobs | Shows::Settings),
            Some(Survey::GitChange(change)) => change.takes > Takes::Nothing,
            _ => self.moves_files,
        };
        let mut later = uses.iter().enumerate().skip(self.from);
        later.any(|(at, used)| !self.own.contains(&at) && is_stale(used))
    }
}
