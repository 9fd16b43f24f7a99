//! One conversation's calls and gates.

use std::{fmt, sync::Arc};

use harness_gate::EntryKind;
use harness_hook::Runner;

use super::watch::{flush, nudge};
use super::{board::Gates, local_gate::LocalGate, respond::respond, shared::Shared, stop};
use crate::contain::lock;
use crate::ledger::rows::{PastCall, key};
use crate::ledger::scope::Scope;
use crate::model::answer::{Answer, AnswerError};
use crate::model::{breaker::BreakerCounter, error::SessionError, gate::GateId};
use crate::model::{manifest::Difference, store_error::StoreError, text::is_name};

/// One conversation between a person and an agent. It is cheap to clone.
///
/// Dropping it is like a crash: its open gates stay in the store.
#[derive(Clone)]
pub struct Session(pub(super) Arc<Shared>);

impl Session {
    /// The id by which it can be restored.
    pub fn id(&self) -> &str {
        self.0.ledger.id()
    }

    /// Its folder, as an absolute path.
    pub fn workspace_root(&self) -> Option<&str> {
        self.0.opening.workspace_root.as_deref()
    }

    /// Its scope, for saved rules, the record, and calls whose outcome is unknown.
    pub fn scope(&self) -> &Scope {
        &self.0.ledger.scope
    }

    /// The rig's hooks, for the host to put around its own steps, inferences and compactions.
    pub fn hooks(&self) -> &Runner {
        &self.0.config.hooks
    }

    /// How the configuration differed when the session was restored or joined.
    pub fn differences(&self) -> &[Difference] {
        &self.0.opening.differences
    }

    /// Tells the session that the user said more during a turn.
    ///
    /// Reviews under way go stale, and a call that was denied can be asked about again.
    ///
    /// # Errors
    ///
    /// If the store fails. The message still counts, and the denials stay.
    pub async fn user_message(&self, text: &str) -> Result<(), SessionError> {
        self.hear_user(text, None).await
    }

    /// Replaces the conversation that classifiers read: after a restore, or a compaction.
    ///
    /// Only the user's own words may be marked as a user message, since they authorize calls.
    pub fn set_history(&self, oldest_first: &[(EntryKind, impl AsRef<str>)]) {
        let history: Vec<_> =
            oldest_first.iter().map(|(kind, text)| (*kind, text.as_ref())).collect();
        lock(&self.0.transcript).replace(&history);
        self.0.memory.revise();
    }

    /// The gates that await a person, its sub-agents' included.
    ///
    /// If the session was joined, the gates that other processes open come too, soon after.
    pub fn gates(&self) -> Gates {
        let gates = self.0.memory.board.reader();
        if self.0.opening.is_joined {
            nudge(&self.0);
        }
        gates
    }

    /// What became of the latest call that was [findable as](crate::ToolCall::findable_as) `name`,
    /// in any process. It costs the same however long the session is.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn find(&self, name: &str) -> Result<Option<PastCall>, StoreError> {
        if is_name(name) { self.0.ledger.find(name).await } else { Ok(None) }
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
        self.0.run_to_end(respond(self.0.clone(), gate, answer.into())).await?
    }

    /// How many gates count against [`GateCaps::max_open`](crate::GateCaps::max_open), as far as
    /// this process has seen.
    pub fn open_gate_count(&self) -> usize {
        let counts = |gate: &LocalGate| gate.is_undecided() && !gate.is_abandoned;
        self.0.memory.select(|call| call.gate.as_ref().is_some_and(counts).then_some(())).len()
    }

    /// The counter that has stopped review for the whole session, if one had when this process last
    /// decided a call or began a turn.
    pub fn breaker_tripped(&self) -> Option<BreakerCounter> {
        self.0.memory.tripped(&[key::breaker(None, self.id())])
    }

    /// Clears the session's counters: here at once, and for other processes as soon as that is
    /// stored. [`Turn::reset_breaker`](crate::Turn::reset_breaker) clears a turn's too.
    pub fn reset_breaker(&self) {
        self.0.memory.resets(|keys| keys.push(key::breaker(None, self.id())));
        nudge(&self.0);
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
        self.0.run_to_end(stop::suspend(self.0.clone())).await?
    }

    /// Ends the session for good, with its gates, its unused approvals and its own saved rules.
    ///
    /// # Errors
    ///
    /// If it was suspended or has another holder, or the store fails. It takes no more calls either
    /// way, and closing can be tried again.
    pub async fn close(&self) -> Result<(), SessionError> {
        self.0.run_to_end(stop::close(self.0.clone())).await?
    }

    /// Takes a user's message, which lifts every denial, unless it is that of a `turn` which has
    /// been opened before.
    pub(super) async fn hear_user(
        &self,
        text: &str,
        turn: Option<&str>,
    ) -> Result<(), SessionError> {
        let shared = self.0.clone();
        // The transcript first, so that no review can pair the new revision with the old words.
        lock(&shared.transcript).push(EntryKind::UserMessage, text);
        shared.memory.revise();
        shared.check_open()?;
        // A denial that was stored after this would outlast the message.
        self.0.run_to_end(async move { flush(&shared).await }).await??;
        let is_ordered = lock(&self.0.transcript).has_messages();
        self.0.ledger.hear(turn, is_ordered).await.map(|news| self.0.remember(news))
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (id, scope) = (self.id(), self.scope().name());
        f.debug_struct("Session").field("id", &id).field("scope", &scope).finish_non_exhaustive()
    }
}
