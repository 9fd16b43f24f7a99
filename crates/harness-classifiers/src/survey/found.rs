//! What a survey can hold against a call.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Found {
    /// The first few sought files that it reaches. One that ends in `/` is a folder of them.
    Files(Vec<String>),
    /// A key of git's configuration that starts a program.
    GitSetting(String),
    /// A file that chooses the program that really runs.
    Launcher(String),
    OtherRepository,
    UnknownRemote(String),
    /// A hook of git's that would run.
    Hook(String),
    /// A protected file that would go into git's objects, or settings that a stash would undo.
    Taken(String),
    /// There is more to look through than the limits allow, or it cannot be looked through.
    TooMuch,
}

/// Enough to suggest the exclusions for a usual project at once.
pub(super) const MAX_FILES: usize = 4;

impl Found {
    pub(super) fn files(files: Vec<String>) -> Option<Self> {
        (!files.is_empty()).then_some(Self::Files(files))
    }
}
