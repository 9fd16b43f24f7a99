//! How large a context may be.

use std::collections::BTreeMap;

use crate::error::{ValidationError, Violation, ensure, not_empty};
use crate::vocabulary::closed_set;

pub(super) const MAX_ENTRIES: usize = 4096;
pub(super) const MAX_ENTRY_BYTES: usize = 2 << 20;

closed_set! {
    /// One of the [`ContextLimits`].
    ContextLimit as "context limit" {
        /// The context's canonical JSON. 512 KiB by default, and at most 1 MiB.
        Bytes = "max_bytes",
        /// A quarter of the entries' bytes. 131,072 by default, and at most 1,048,576.
        EstimatedTokens = "max_estimated_tokens",
        /// The number of entries. 512 by default, and at most 4,096.
        Entries = "max_entries",
        /// A user message. Like each limit below, 64 KiB by default and at most 2 MiB.
        UserEntryBytes = "max_user_entry_bytes",
        /// An assistant message or tool request.
        AgentEntryBytes = "max_agent_entry_bytes",
        /// A tool result.
        ToolEntryBytes = "max_tool_entry_bytes",
        /// Any entry.
        BlockBytes = "max_block_bytes",
        /// The action, which is refused and never cut.
        ActiveActionBytes = "max_active_action_bytes",
    }
}

impl ContextLimit {
    fn default_and_most(self) -> (usize, usize) {
        match self {
            Self::Bytes => (512 << 10, 1 << 20),
            Self::EstimatedTokens => (128 << 10, 1 << 20),
            Self::Entries => (512, MAX_ENTRIES),
            _ => (64 << 10, MAX_ENTRY_BYTES),
        }
    }
}

/// The sizes that a [`ReviewContext`](crate::ReviewContext) is fitted to.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct ContextLimits {
    revision: String,
    changed: BTreeMap<ContextLimit, usize>,
}

impl ContextLimits {
    /// The default limits, under a revision of your own.
    ///
    /// # Errors
    ///
    /// If the revision is empty.
    pub fn new(revision: impl Into<String>) -> Result<Self, ValidationError> {
        let revision = revision.into();
        not_empty("limits.revision", &revision)?;
        Ok(Self { revision, changed: BTreeMap::new() })
    }

    /// Changes one limit.
    ///
    /// # Errors
    ///
    /// If the value is 0, or above the most that the limit can be.
    pub fn with(mut self, limit: ContextLimit, value: usize) -> Result<Self, ValidationError> {
        let (_, most) = limit.default_and_most();
        ensure((1..=most).contains(&value), limit.as_str(), Violation::OutOfRange(most))?;
        self.changed.insert(limit, value);
        Ok(self)
    }

    /// Names this set of limits.
    pub fn revision(&self) -> &str {
        &self.revision
    }

    /// The value of one limit.
    pub fn get(&self, limit: ContextLimit) -> usize {
        self.changed.get(&limit).copied().unwrap_or(limit.default_and_most().0)
    }
}

impl Default for ContextLimits {
    fn default() -> Self {
        Self { revision: "default".to_owned(), changed: BTreeMap::new() }
    }
}
