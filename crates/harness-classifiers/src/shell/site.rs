//! Where a command runs.

use std::rc::Rc;

use crate::syntax::Word;

/// Clean absolute paths.
pub(super) type Folders = Rc<[String]>;

/// A simple command, and where it runs.
#[derive(Clone, Copy)]
pub(super) struct Site<'w> {
    /// From the program on.
    pub(super) words: &'w [Word],
    pub(super) folders: &'w Folders,
    /// If a runner such as `npx` starts it, the runner's whole command.
    pub(super) runner: Option<&'w [Word]>,
}

impl<'w> Site<'w> {
    pub(super) fn new(words: &'w [Word], folders: &'w Folders) -> Self {
        Self { words, folders, runner: None }
    }

    /// What an allow rule is matched against.
    pub(super) fn whole(self) -> &'w [Word] {
        self.runner.unwrap_or(self.words)
    }
}
