//! One conversation's calls and gates.
//!
//! Invariant: the store decides every race. Memory only tells waiters what the store has decided,
//! and holds refusals that it could not be told about, so memory alone never approves a call.

mod admit;
mod core;
mod decide;
mod end;
mod error;
mod live;
mod open;
mod review;
mod rules;
mod start;
mod stop;
mod turn;
mod unrecorded;
mod watch;
mod ways_in;

use std::{fmt, sync::Arc};

use harness_gate::EntryKind;
use harness_hook::Runner;

pub(crate) use self::core::Core;
pub use error::SessionError;
pub use open::SessionDraft;
pub use turn::{Turn, TurnDraft};

use crate::support::lock;
use crate::{Answer, AnswerError, BreakerCounter, Difference, GateId, Gates, Scope};

/// One conversation between a person and an agent. It is cheap to clone.
///
/// Dropping it is like a crash: its open gates stay in the store.
#[derive(Clone)]
pub struct Session(pub(crate) Arc<Core>);

impl Session {
    /// The id by which it can be restored.
    pub fn id(&self) -> &str {
        &self.0.stored.owner.session
    }

    /// Its folder, as an absolute path.
    pub fn workspace_root(&self) -> Option<&str> {
        self.0.stored.workspace_root.as_deref()
    }

    /// Its scope, for saved rules, the record, and calls whose outcome is unknown.
    pub fn scope(&self) -> &Scope {
        &self.0.scope
    }

    /// The rig's hooks, for the host to put around its own steps, inferences and compactions.
    pub fn hooks(&self) -> &Runner {
        &self.0.rig.hooks
    }

    /// How the configuration differed when the session was restored.
    pub fn differences(&self) -> &[Difference] {
        &self.0.differences
    }

    /// Starts a turn with the user's message. Await the result.
    pub fn turn(&self, user_message: impl Into<Arc<str>>) -> TurnDraft {
        TurnDraft::new(self, user_message.into())
    }

    /// Tells the session that the user said more during a turn.
    ///
    /// Reviews under way go stale, and a call that was denied can be asked about again.
    ///
    /// # Errors
    ///
    /// If the store fails. The message still counts, and the denials stay.
    pub async fn user_message(&self, text: &str) -> Result<(), SessionError> {
        self.0.hear_user(text, None).await
    }

    /// Replaces the conversation that classifiers read: after a restore, or a compaction.
    ///
    /// Only the user's own words may be marked as a user message, since they authorize calls.
    pub fn set_history(&self, oldest_first: &[(EntryKind, impl AsRef<str>)]) {
        let history: Vec<_> =
            oldest_first.iter().map(|(kind, text)| (*kind, text.as_ref())).collect();
        lock(&self.0.transcript).replace(&history);
        self.0.revise();
    }

    /// The gates that await a person, its sub-agents' included.
    pub fn gates(&self) -> Gates {
        self.0.board.reader()
    }

    /// Answers one of its gates. Once this succeeds, the answer and any rules it saves are durable.
    ///
    /// # Errors
    ///
    /// If the gate is not this session's, has ended or does not offer the answer, or the store fails.
    pub async fn respond(
        &self,
        gate: GateId,
        answer: impl Into<Answer>,
    ) -> Result<(), AnswerError> {
        self.0.respond(gate, answer.into()).await
    }

    /// How many gates count against [`GateCaps::max_open`](crate::GateCaps::max_open) now.
    pub fn open_gate_count(&self) -> usize {
        self.0.table.slots_in_use()
    }

    /// The counter that has stopped review for the whole session, if one has.
    pub fn breaker_tripped(&self) -> Option<BreakerCounter> {
        lock(&self.0.counts).tripped
    }

    /// Clears the session's counters. [`Turn::reset_breaker`] clears a turn's too.
    pub fn reset_breaker(&self) {
        std::mem::take(&mut *lock(&self.0.counts));
    }

    /// Lets go of the session and leaves its gates open in the store. Call it before shutting down.
    ///
    /// Waiting calls are refused with [`SessionError::Suspended`], and can be submitted again after
    /// a restore.
    ///
    /// # Errors
    ///
    /// If a refusal that took effect still cannot be stored.
    pub async fn suspend(&self) -> Result<(), SessionError> {
        self.0.suspend().await
    }

    /// Ends the session for good, with its gates, its unused approvals and its own saved rules.
    ///
    /// # Errors
    ///
    /// If it was suspended or has another holder, or the store fails. It takes no more calls either
    /// way, and closing can be tried again.
    pub async fn close(&self) -> Result<(), SessionError> {
        self.0.close().await
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (id, scope) = (self.id(), self.scope().name());
        f.debug_struct("Session").field("id", &id).field("scope", &scope).finish_non_exhaustive()
    }
}
