//! A context that has been fitted to its limits, and the two ways to get one.

use std::{fmt, sync::Arc};

use super::draft::{ContextDraft, ReviewCoordinates};
use super::encode::Built;
use super::entry::ReviewEntry;
use super::limits::ContextLimits;
use super::truncation::ReviewTruncation;
use super::{budget, cut};
use crate::error::{Checked, ValidationError, must};
use crate::vocabulary::EntryKind;

/// What a classifier reads about the conversation. It is cheap to clone.
///
/// Build one from a [`ContextDraft`]. `Debug` shows none of the conversation.
///
/// ```
/// use harness_gate::{ContextDraft, ContextLimits, EntryKind, ReviewCoordinates, Uuid};
///
/// let id = Uuid::from_u128(1);
/// let at = ReviewCoordinates { session_id: id, loop_id: id, turn_id: id, step_id: id };
/// let context = ContextDraft::new(at, "/ws", "workspace-write", "review/v1")
///     .entry(EntryKind::UserMessage, "run the tests")
///     .entry(EntryKind::AssistantToolRequest, "cargo test")
///     .build(&ContextLimits::default())?;
/// assert!(context.truncation().material().is_empty());
/// # Ok::<_, harness_gate::ValidationError>(())
/// ```
///
/// The easy mistake is to give it a whole transcript. Once anything is left out for want of room,
/// no policy approves, so give it only what the classifier reads.
#[derive(Clone, Eq, PartialEq)]
pub struct ReviewContext(Arc<Built>);

impl ContextDraft {
    /// Cuts long entries and omits old ones until the context fits, and records each loss.
    ///
    /// # Errors
    ///
    /// If the input is out of bounds, a path is not clean, the working directory is outside the
    /// root, a user message or the action is missing, or those two alone do not fit.
    pub fn build(mut self, limits: &ContextLimits) -> Result<ReviewContext, ValidationError> {
        let kept = self.check()?;
        let is_omission = |entry: &ReviewEntry| entry.kind == EntryKind::Omission;
        must(!self.entries.iter().any(is_omission), "entry.kind", "not be omission")?;

        // Cuts come first, since the budgets measure what they leave.
        let cuts = cut::fit_each(&mut self.entries, kept.action, limits)?;
        let truncation = ReviewTruncation::of_cuts(cuts, self.entries.iter().collect());
        let whole = Built::new(self, truncation);
        Ok(ReviewContext(Arc::new(budget::fit(whole, kept, limits)?)))
    }
}

impl ReviewContext {
    /// Accepts a context that was built elsewhere, if its record accounts for its entries.
    pub(crate) fn decoded(fields: ContextDraft, truncation: ReviewTruncation) -> Checked<Self> {
        let kept = fields.check()?;
        truncation.check(&fields.entries, kept.action)?;
        Ok(Self(Arc::new(Built::new(fields, truncation))))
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
