//! Ends a gate: claim it in the table, write the end to the store, settle, and tell the waiters.
//!
//! Invariant: no waiter hears of an approval that is not stored.

use std::sync::Arc;

use tokio::task::JoinHandle;

use super::Core;
use super::live::{End, Live};
use crate::gate::{Bid, Rebuff, Stop, Written};
use crate::ledger::{EndedGate, StoredGate};
use crate::review::Proof;
use crate::store::{StoreError, StoreErrorKind};
use crate::support::lock;
use crate::{Answer, AnswerError, Ending, Event, GateId, SessionError};

/// Why a bid is not the gate's stored end.
pub(super) enum Miss {
    Rebuffed(Rebuff),
    /// Another process ended the gate first.
    Lost,
    Failed(SessionError),
}

impl Core {
    pub(super) async fn respond(
        self: &Arc<Self>,
        id: GateId,
        answer: Answer,
    ) -> Result<(), AnswerError> {
        let live = self.table.get(id).filter(|live| !live.facts.headless);
        if let Some(live) = &live {
            answer.check(&live.facts)?;
            let ending = Ending::Answered(answer.clone());
            let bid = if ending.is_approval() { Bid::Approve } else { Bid::Deny };
            match joined(self.bid(live, bid, ending, None)).await {
                Ok(()) => return Ok(()),
                Err(Miss::Rebuffed(Rebuff::Overdue)) => {
                    return Err(AnswerError::Ended(Ending::TimedOut));
                }
                Err(Miss::Failed(SessionError::Store(error))) if bid == Bid::Deny => {
                    return Err(AnswerError::Unrecorded(error));
                }
                Err(Miss::Failed(SessionError::Store(error))) => return Err(error.into()),
                Err(_) => {}
            }
            if self.table.stopped() == Some(Stop::Closed) {
                live.ended().await;
            }
        }
        // The gate has ended, or this session has let go of it. The store knows which.
        match self.unrecorded.ending_of(id) {
            Some(gate) => Err(AnswerError::Ended(gate.ending)),
            None => self.scope.respond_within(Some(self.id()), id, answer).await,
        }
    }

    pub(super) async fn approve_by_review(
        self: &Arc<Self>,
        live: &Arc<Live>,
        proof: Proof,
    ) -> Result<(), Miss> {
        let bid = Bid::ApproveByReview(proof.revision);
        let review = Event::ReviewCompleted { review: proof.review.clone() };
        // A submission can read the approval from the store before this task hears that it is there.
        lock(&self.proofs).insert(live.id(), Arc::new(proof));
        let result = joined(self.bid(live, bid, Ending::ApprovedByReview, Some(review))).await;
        if result.is_err() {
            lock(&self.proofs).remove(&live.id());
        }
        result
    }

    /// Ends a gate with no answer. The slot is freed before this returns, unless a write is under way.
    pub(super) fn refuse_gate(self: &Arc<Self>, live: &Arc<Live>, ending: Ending) {
        let bid = if ending == Ending::Abandoned { Bid::Abandon } else { Bid::Refuse };
        if live.end().is_none() {
            self.bid(live, bid, ending, None);
        }
    }

    /// Acts on an end that was found in the store.
    pub(super) fn notice(&self, gate: &EndedGate) {
        if let Some(live) = self.table.notice(gate.facts.id) {
            self.publish(&live, Ok(gate.clone()));
        }
    }

    /// Says whether the write's result ended the gate.
    pub(super) fn settle(&self, live: &Live, written: Written, end: End) -> bool {
        let ended = self.table.settle(live.id(), written).is_some();
        if ended {
            self.publish(live, end);
        } else {
            live.stage.send_modify(|_| {});
        }
        ended
    }

    fn bid(
        self: &Arc<Self>,
        live: &Arc<Live>,
        bid: Bid,
        ending: Ending,
        preceded_by: Option<Event>,
    ) -> JoinHandle<Result<(), Miss>> {
        let (core, live) = (self.clone(), live.clone());
        let mut writes = live.stage.subscribe();
        let mut claim = core.table.claim(live.id(), bid, core.now());
        self.spawn_write(async move {
            while claim == Err(Rebuff::Busy) && writes.changed().await.is_ok() {
                claim = core.table.claim(live.id(), bid, core.now());
            }
            claim.map_err(Miss::Rebuffed)?;
            core.store_end(&live, ending, preceded_by).await
        })
    }

    async fn store_end(
        self: &Arc<Self>,
        live: &Live,
        ending: Ending,
        preceded_by: Option<Event>,
    ) -> Result<(), Miss> {
        let gate = EndedGate::new(live.facts.clone(), ending, self.now());
        let change = preceded_by
            .into_iter()
            .fold(self.change(), |it, event| it.record_for_gate(&gate.facts, event));
        let Err(error) = self.commit(change.end_gate(&gate)).await else {
            self.settle(live, Written::Stored, Ok(gate));
            return Ok(());
        };
        if error.is_conflict()
            && let Ok(Some(StoredGate::Ended(theirs))) = self.scope.gate(live.id()).await
        {
            self.notice(&theirs);
            return Err(Miss::Lost);
        }

        let gate = EndedGate { is_spent: true, ..gate };
        // Listed before it leaves the table, so that a submission always finds it in one of the two.
        if !gate.ending.is_approval() {
            self.unrecorded.insert(gate.clone());
        }
        if self.settle(live, Written::Failed, Ok(gate)) {
            tracing::warn!(%error, gate = %live.id(), "a refusal has taken effect, but is not stored yet");
            self.watcher.wake(self);
        } else if self.table.get(live.id()).is_none() {
            // It was ended in some other way while the write was under way.
            self.unrecorded.remove(live.id());
            return Err(Miss::Lost);
        }
        Err(Miss::Failed(error))
    }

    fn publish(&self, live: &Live, end: End) {
        if end.as_ref().is_ok_and(|gate| {
            matches!(gate.ending, Ending::Answered(_)) && gate.ending.is_approval()
        }) {
            self.breakers(&live.turn_counts).count_human_approval(&live.facts.request);
        }
        live.publish(&self.board, end);
    }
}

async fn joined(task: JoinHandle<Result<(), Miss>>) -> Result<(), Miss> {
    let lost = |_| StoreError::new(StoreErrorKind::Other, SessionError::NoRuntime);
    task.await.map_err(|error| Miss::Failed(lost(error).into()))?
}
