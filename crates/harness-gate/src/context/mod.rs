//! The bounded view of a conversation that a classifier reads.
//!
//! Invariant: a context holds the last user message and the whole action, and its truncation record
//! accounts for every loss.

mod budget;
mod cut;
mod draft;
mod limits;
mod truncation;

use std::{fmt, sync::Arc};

pub use draft::ContextDraft;
pub use limits::{ContextLimit, ContextLimits};
pub use truncation::{ReviewTruncation, TruncationMask};
use uuid::Uuid;

use crate::error::Checked;
use crate::{EntryKind, wire};

/// What a classifier reads about the conversation. It is cheap to clone.
///
/// Build one from a [`ContextDraft`]. `Debug` shows none of the conversation.
#[derive(Clone, Eq, PartialEq)]
pub struct ReviewContext(Arc<Built>);

#[derive(Eq, PartialEq)]
struct Built {
    fields: ContextDraft,
    truncation: ReviewTruncation,
    /// Encoded once, however many classifiers' digests cover it.
    canonical_json: Vec<u8>,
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

/// One piece of the conversation. `Debug` does not show its content.
#[derive(Clone, Eq, PartialEq)]
pub struct ReviewEntry {
    pub(crate) kind: EntryKind,
    pub(crate) content: String,
    pub(crate) truncated: bool,
}

impl ReviewContext {
    fn encoded(fields: ContextDraft, truncation: ReviewTruncation) -> Built {
        let canonical_json = wire::encode_context(&fields, &fields.entries, truncation);
        Built { fields, truncation, canonical_json }
    }

    /// Accepts a context that was built elsewhere, if its record accounts for its entries.
    pub(crate) fn decoded(fields: ContextDraft, truncation: ReviewTruncation) -> Checked<Self> {
        let kept = fields.check()?;
        truncation.check(&fields.entries, kept.action)?;
        Ok(Self(Arc::new(Self::encoded(fields, truncation))))
    }

    /// Where the action happened.
    pub fn coordinates(&self) -> ReviewCoordinates {
        self.0.fields.coordinates
    }

    /// Names this state of the conversation.
    pub fn context_revision(&self) -> &str {
        &self.0.fields.context_revision
    }

    /// The workspace, as a clean absolute path.
    pub fn workspace_root(&self) -> &str {
        &self.0.fields.workspace_root
    }

    /// Where the action runs: the workspace root, or a clean path below it.
    pub fn working_directory(&self) -> &str {
        &self.0.fields.working_directory
    }

    /// Why the action is being tried again, or empty.
    pub fn retry_reason(&self) -> &str {
        &self.0.fields.retry_reason
    }

    /// The host's name for the most that its sandbox permits.
    pub fn security_ceiling(&self) -> &str {
        &self.0.fields.security_ceiling
    }

    /// The revision of the policy that will judge assessments of this context.
    pub fn gate_policy_revision(&self) -> &str {
        &self.0.fields.gate_policy_revision
    }

    /// The conversation, oldest first. The last tool request is the action.
    pub fn entries(&self) -> &[ReviewEntry] {
        &self.0.fields.entries
    }

    /// What was cut or left out.
    pub fn truncation(&self) -> ReviewTruncation {
        self.0.truncation
    }

    pub(crate) fn fields(&self) -> &ContextDraft {
        &self.0.fields
    }

    pub(crate) fn canonical_json(&self) -> &[u8] {
        &self.0.canonical_json
    }
}

impl fmt::Debug for ReviewContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ReviewContext").field(&self.0.fields).field(&self.0.truncation).finish()
    }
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
