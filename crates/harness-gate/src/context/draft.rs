//! The input of a context, and its bounds.

use std::{fmt, sync::Arc};

use uuid::Uuid;

use super::entry::ReviewEntry;
use super::limits::{MAX_ENTRIES, MAX_ENTRY_BYTES};
use crate::error::{Checked, Violation, ensure, max_bytes, max_items, must, not_empty};
use crate::path;
use crate::vocabulary::EntryKind;

const MAX_FIELD_BYTES: usize = 64 << 10;
const MAX_INPUT_BYTES: usize = 4 << 20;

/// A conversation that has not yet been fitted into a [`ReviewContext`](crate::ReviewContext).
///
/// It may hold 4,096 entries of 2 MiB each, 64 KiB in any other field, and 4 MiB in all.
#[derive(Clone, Eq, PartialEq)]
#[must_use]
pub struct ContextDraft {
    pub(crate) coordinates: ReviewCoordinates,
    pub(crate) context_revision: Arc<str>,
    pub(crate) workspace_root: String,
    pub(crate) working_directory: String,
    pub(crate) retry_reason: String,
    pub(crate) security_ceiling: Arc<str>,
    pub(crate) gate_policy_revision: Arc<str>,
    pub(crate) entries: Vec<ReviewEntry>,
}

/// Where in a session an action happened. No id may be nil.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct ReviewCoordinates {
    /// The session.
    pub session_id: Uuid,
    /// The agent or sub-agent.
    pub loop_id: Uuid,
    /// The turn.
    pub turn_id: Uuid,
    /// The step of the turn.
    pub step_id: Uuid,
}

/// The positions of the two entries that are never omitted.
#[derive(Clone, Copy)]
pub(super) struct Kept {
    pub(super) user: usize,
    pub(super) action: usize,
}

impl ContextDraft {
    /// A context with no entries, at revision `1`, working in the workspace root.
    pub fn new(
        coordinates: ReviewCoordinates,
        workspace_root: &str,
        security_ceiling: &str,
        gate_policy_revision: &str,
    ) -> Self {
        Self {
            coordinates,
            context_revision: "1".into(),
            workspace_root: workspace_root.to_owned(),
            working_directory: workspace_root.to_owned(),
            retry_reason: String::new(),
            security_ceiling: security_ceiling.into(),
            gate_policy_revision: gate_policy_revision.into(),
            entries: Vec::new(),
        }
    }

    /// Names this state of the conversation. Change it when the user says something new.
    pub fn context_revision(self, revision: impl Into<String>) -> Self {
        Self { context_revision: revision.into().into(), ..self }
    }

    /// Sets where the action runs.
    pub fn working_directory(self, path: impl Into<String>) -> Self {
        Self { working_directory: path.into(), ..self }
    }

    /// Says why the action is being tried again.
    pub fn retry_reason(self, reason: impl Into<String>) -> Self {
        Self { retry_reason: reason.into(), ..self }
    }

    /// Appends an entry. The last tool request is the action under review.
    pub fn entry(mut self, kind: EntryKind, content: impl Into<String>) -> Self {
        self.entries.push(ReviewEntry { kind, content: content.into(), truncated: false });
        self
    }

    pub(super) fn check(&self) -> Checked<Kept> {
        max_items("context.entries", self.entries.len(), MAX_ENTRIES)?;
        let mut total = self.retry_reason.len();
        max_bytes("context.retry_reason", total, MAX_FIELD_BYTES)?;
        for (field, text) in [
            ("context.context_revision", &*self.context_revision),
            ("context.workspace_root", &self.workspace_root),
            ("context.working_directory", &self.working_directory),
            ("context.security_ceiling", &self.security_ceiling),
            ("context.gate_policy_revision", &self.gate_policy_revision),
        ] {
            not_empty(field, text)?;
            max_bytes(field, text.len(), MAX_FIELD_BYTES)?;
            total += text.len();
        }
        for entry in &self.entries {
            max_bytes("entry.content", entry.content.len(), MAX_ENTRY_BYTES)?;
            total += entry.content.len();
            max_bytes("context input", total, MAX_INPUT_BYTES)?;
        }

        let ReviewCoordinates { session_id, loop_id, turn_id, step_id } = self.coordinates;
        let is_nil = [session_id, loop_id, turn_id, step_id].iter().any(Uuid::is_nil);
        ensure(!is_nil, "context.coordinates", Violation::Empty)?;
        let (root, directory) = (&self.workspace_root, &self.working_directory);
        must(path::is_clean(root), "context.workspace_root", "be a clean absolute path")?;
        must(
            path::is_clean(directory) && path::is_within(directory, root),
            "context.working_directory",
            "be a clean path inside the workspace root",
        )?;

        let last = |kind, rule| {
            let position = self.entries.iter().rposition(|entry| entry.kind == kind);
            position.ok_or(Violation::Must(rule).at("context.entries"))
        };
        Ok(Kept {
            user: last(EntryKind::UserMessage, "hold a user message")?,
            action: last(EntryKind::AssistantToolRequest, "hold a tool request")?,
        })
    }
}

impl fmt::Debug for ContextDraft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ContextDraft")
            .field("coordinates", &self.coordinates)
            .field("context_revision", &self.context_revision)
            .field("entries", &self.entries)
            .finish_non_exhaustive()
    }
}
