//! One piece of a conversation.

use std::fmt;

use crate::vocabulary::EntryKind;

/// One piece of the conversation. `Debug` does not show its content.
#[derive(Clone, Eq, PartialEq)]
pub struct ReviewEntry {
    pub(crate) kind: EntryKind,
    pub(crate) content: String,
    pub(crate) truncated: bool,
}

impl ReviewEntry {
    /// What it is, and so who wrote it.
    pub fn kind(&self) -> EntryKind {
        self.kind
    }

    /// Its text.
    pub fn content(&self) -> &str {
        &self.content
    }

    /// Whether its middle was cut out.
    pub fn is_truncated(&self) -> bool {
        self.truncated
    }
}

impl fmt::Debug for ReviewEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} bytes)", self.kind, self.content.len())
    }
}
