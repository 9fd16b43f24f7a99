//! Starts that belong to one worker's [attempt](crate::ToolCall::attempt).
//!
//! Invariant: a start is repeated only to the attempt that made it, and only after a write that keeps
//! it from being given back.

use harness_gate::Digest;
use harness_hook::Outcome;

use super::rows::{CallState, Claim, Rows, StartedCall, key, shelf};
use super::{change::Change, handle::retry, scope::Scope, session::SessionLedger};
use crate::model::{CallFacts, StoreResult};

impl Change<'_> {
    pub(super) fn claim(&mut self, call: &CallFacts) {
        let (Some(attempt), Some(owner)) = (call.attempt, self.owner) else { return };
        let claim = Claim { call: call.id, attempt };
        self.put(key::claim(&call.site.key, &owner.session), shelf::UNLISTED, &claim);
    }
}

impl SessionLedger {
    /// Whether this very call has started under its attempt, and has not finished.
    pub(crate) async fn resume(&self, call: &CallFacts) -> StoreResult<bool> {
        retry(|| async {
            let held = self.scope.held(self.id(), &call.site.key, call.attempt).await?;
            let Some((CallState::Started(started), read)) = held else { return Ok(Some(false)) };
            if started.id != call.id {
                return Ok(Some(false));
            }
            // Whoever wrote the start may think that nobody took it. A new version fences them.
            let (mut change, own) = (self.scope.change(Some(&self.owner)), key::call(call.id));
            let renewed = CallState::Started(StartedCall { version: change.version, ..started });
            change.expect(own.clone(), &read);
            change.put(own, shelf::STARTED_CALLS, &renewed);
            change.claim(call);
            Ok(self.scope.commit(&change).await?.map(|()| true))
        })
        .await
    }
}

impl Scope {
    /// [`finish`](Self::finish) for the call that an [attempt](crate::ToolCall::attempt) started under
    /// a key. Gives the outcome that stands, which is the first reported, or `None` if that attempt
    /// started nothing.
    pub async fn finish_attempt(
        &self,
        session: &str,
        key: &str,
        attempt: &str,
        outcome: Outcome,
    ) -> StoreResult<Option<Outcome>> {
        let attempt = crate::model::is_name(session).then(|| Digest::of_fields([attempt]));
        retry(|| async {
            Ok(match self.held(session, key, attempt).await? {
                Some((CallState::Finished(first), _)) => Some(Some(first)),
                Some((CallState::Started(started), _)) => {
                    let is_done =
                        outcome == Outcome::Pending || self.finish(&started, outcome).await?;
                    is_done.then_some(Some(outcome))
                }
                _ => Some(None),
            })
        })
        .await
    }

    async fn held(
        &self,
        session: &str,
        key: &str,
        attempt: Option<Digest>,
    ) -> StoreResult<Option<(CallState, Rows)>> {
        let (Some(attempt), claim) = (attempt, key::claim(key, session)) else { return Ok(None) };
        let Some(Claim { call, .. }) = self.value(claim.clone()).await? else { return Ok(None) };
        // Both again, so that they are of one instant.
        let own = key::call(call);
        let read = self.get(&[claim.clone(), own.clone()]).await?;
        let is_ours =
            read.value::<Claim>(&claim)?.is_some_and(|it| (it.call, it.attempt) == (call, attempt));
        let is_in_force = |state: &CallState| {
            matches!(state, CallState::Finished(_)) || read.version(&claim) == read.version(&own)
        };
        let state = read.value(&own)?.filter(|state| is_ours && is_in_force(state));
        Ok(state.map(|state| (state, read)))
    }
}
