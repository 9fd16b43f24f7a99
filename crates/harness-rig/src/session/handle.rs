//! One conversation's calls and gates.

use std::sync::Arc;

use harness_gate::EntryKind;
use harness_hook::Runner;

use super::{board::Gates, local_gate::LocalGate, respond::respond, shared::Shared, visit::Visit};
use super::{watch::flush, watch::nudge};
use crate::contain::lock;
use crate::decide::Interest;
use crate::ledger::{PastCall, Scope, key};
use crate::model::*;

/// One conversation between a person and an agent. It is cheap to clone.
///
/// Dropping it is like a crash: its open gates stay in the store.
///
/// ```
/// # use harness_rig::*;
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), harness_gate::BoxError> {
/// # let rig = Rig::define().build()?;
/// let session = rig.session("/work/project").open().await?;
/// let turn = session.turn("tidy the logs").await?;
/// session.user_message("but keep today's").await?;
/// session.close().await?;
/// # Ok(()) }
/// ```
///
/// The easy mistake is to [`close`](Self::close) it at shutdown, which ends its gates for good.
/// [`suspend`](Self::suspend) keeps them for the next process.
#[derive(Clone)]
pub struct Session {
    pub(super) shared: Arc<Shared>,
}

impl Session {
    getters! {
        /// The id by which it can be restored.
        id -> &str = shared.ledger.id();

        /// Its folder, as an absolute path.
        workspace_root -> Option<&str> = shared.workspace_root.as_deref();

        /// Its scope, for saved rules, the record, and calls whose outcome is unknown.
        scope -> &Scope = &shared.ledger.scope;

        /// The rig's hooks, for the host to put around its own steps, inferences and compactions.
        hooks -> &Runner = &shared.config.hooks;

        /// How the configuration differed when the session was restored or joined.
        differences -> &[Difference] = &shared.differences;
    }

    /// Tells the session that the user said more during a turn.
    ///
    /// Reviews under way go stale, and a call that was denied can be asked about again.
    ///
    /// # Errors
    ///
    /// If the store fails. The message still counts, and the denials stay.
    pub async fn user_message(&self, text: &str) -> SessionResult {
        self.hear_user(text, None).await
    }

    /// Replaces the conversation that classifiers read: after a restore, or a compaction.
    ///
    /// Only the user's own words may be marked as a user message, since they authorize calls.
    pub fn set_history(&self, oldest_first: &[(EntryKind, impl AsRef<str>)]) {
        let history = Vec::from_iter(oldest_first.iter().map(|(kind, it)| (*kind, it.as_ref())));
        lock(&self.shared.transcript).replace(&history);
        self.shared.memory.revise();
    }

    /// The gates that await a person, its sub-agents' included.
    ///
    /// If the session was joined, the gates that other processes open come too, soon after.
    pub fn gates(&self) -> Gates {
        let gates = self.shared.memory.state().session.board.reader();
        nudge(&self.shared);
        gates
    }

    /// What became of the latest call that was [findable as](crate::ToolCall::findable_as) `name`,
    /// in any process. It costs the same however long the session is.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn find(&self, name: &str) -> StoreResult<Option<PastCall>> {
        if is_name(name) { self.shared.ledger.find(name).await } else { Ok(None) }
    }

    /// Answers one of its gates. Once this succeeds, the answer and any rules it saves are durable.
    /// A gate that needs [more people](crate::Gate::approvers) stays open.
    ///
    /// # Errors
    ///
    /// If the gate is not this session's, has ended, does not offer the answer or needs other people,
    /// or the store fails.
    pub async fn respond(&self, gate: GateId, answer: impl Into<Answer>) -> AnswerResult {
        self.shared.run_to_end(respond(self.shared.clone(), gate, answer.into())).await?
    }

    /// How many gates count against [`GateCaps::max_open`](crate::GateCaps::max_open), as far as
    /// this process has seen.
    pub fn open_gate_count(&self) -> usize {
        let counts = |gate: &LocalGate| gate.interest != Interest::Abandoned;
        self.shared.memory.calls(|call| call.undecided().is_some_and(counts)).len()
    }

    /// The counter that has stopped review for the whole session, if one had when this process last
    /// decided a call or began a turn.
    pub fn breaker_tripped(&self) -> Option<BreakerCounter> {
        self.shared.memory.tripped(&key::breakers("", self.id()))
    }

    /// Clears the session's counters: here at once, and for other processes as soon as that is
    /// stored. [`Turn::reset_breaker`](crate::Turn::reset_breaker) clears a turn's too.
    pub fn reset_breaker(&self) {
        self.reset_breakers("");
    }

    /// Lets go of the session and leaves its gates open in the store. Call it before shutting down.
    ///
    /// Waiting calls are refused with [`SessionError::Suspended`], and can be submitted again after
    /// a restore.
    ///
    /// # Errors
    ///
    /// If a refusal that took effect still cannot be stored.
    pub async fn suspend(&self) -> SessionResult {
        self.shared.run_to_end(stop(self.shared.clone(), Stop::Suspended)).await?
    }

    /// Ends the session for good, with its gates, its unused approvals and its own saved rules.
    ///
    /// # Errors
    ///
    /// If it was suspended or has another holder, or the store fails. It takes no more calls either
    /// way, and closing can be tried again.
    pub async fn close(&self) -> SessionResult {
        self.shared.run_to_end(stop(self.shared.clone(), Stop::Closed)).await?
    }

    /// Those of the session and of this turn. No turn's id is empty.
    pub(super) fn reset_breakers(&self, turn: &str) {
        self.shared.memory.state().session.resets.extend(key::breakers(turn, self.id()));
        nudge(&self.shared);
    }

    /// Takes a user's message, which lifts every denial, unless it is that of a `turn` which has
    /// been opened before.
    pub(super) async fn hear_user(&self, text: &str, turn: Option<&str>) -> SessionResult {
        let shared = self.shared.clone();
        // The transcript first, so that no review can pair the new revision with the old words.
        lock(&shared.transcript).push(EntryKind::UserMessage, text);
        shared.memory.revise();
        shared.check_open()?;
        // A denial that was stored after this would outlast the message.
        self.shared.run_to_end(async move { flush(&shared).await }).await??;
        let is_ordered = lock(&self.shared.transcript).has_messages();
        self.shared.ledger.hear(turn, is_ordered).await.map(|news| self.shared.remember(news))
    }
}

/// Suspends or closes. It takes calls' locks.
async fn stop(shared: Arc<Shared>, wanted: Stop) -> SessionResult {
    let in_force = shared.memory.stop(wanted);
    if wanted == Stop::Closed && in_force != wanted {
        return Err(in_force.into());
    }
    // The writes that began before the stop may leave something owing.
    for call in shared.memory.calls(|call| call.visitors > 0) {
        drop(Visit::new(&shared.memory, &call).signals.lock.lock().await);
    }
    let mut stopped = flush(&shared).await.map_err(Into::into);
    if wanted == Stop::Closed && stopped.is_ok() {
        stopped = shared.ledger.close().await;
    }
    // Nobody is told that a gate has ended with its session until that is stored.
    shared.memory.release(if stopped.is_ok() { wanted } else { Stop::Suspended });
    nudge(&shared);
    stopped
}

debug_only!(Session, |it| id: it.id(), scope: it.scope().name());

#[cfg(test)]
mod tests {
    use harness_gate::{Access, AccessLevel};
    use serde_json::json;

    use crate::{Rig, ToolCall};

    #[tokio::test]
    async fn a_session_keeps_nothing_of_a_call_that_has_run() {
        let access = Access::draft("open").default_level(AccessLevel::Allow).build().unwrap();
        let rig = Rig::define().access(access).build().unwrap();
        let session = rig.session("/").open().await.unwrap();
        let (turn, call) = (session.turn("go").await.unwrap(), ToolCall::new("x", json!({})));
        turn.call(call, async |_| Ok::<_, ()>(())).await.unwrap().unwrap();
        assert!(session.shared.memory.state().calls.is_empty());
    }
}
