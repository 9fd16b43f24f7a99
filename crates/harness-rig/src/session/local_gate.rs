//! What a session keeps beside a call's latest gate, to show it and to tell those who wait.

use std::sync::Arc;

use harness_hook::InFlight;
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::board::Board;
use crate::decide::{Interest, Reviewing};
use crate::model::{Ending, Gate, GateEvent, GateFacts, GateId, Review};
use crate::review::Proof;

pub(super) struct LocalGate {
    pub(super) gate: Gate,
    pub(super) phase: Phase,
    pub(super) review: LocalReview,
    pub(super) interest: Interest,
    /// An approval's write failed, and may land yet.
    pub(super) has_doubted_approval: bool,
    pub(super) gate_wait: Option<InFlight>,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Phase {
    /// Not stored. It is to take the place of this gate, if the call has had one.
    Drafted(Option<GateId>),
    /// With its place on the board, if it is shown.
    Open(Option<u64>),
    Ended,
}

#[derive(Default)]
pub(super) struct LocalReview {
    pub(super) state: Reviewing,
    pub(super) proof: Option<Arc<Proof>>,
    /// A review that declined keeps its place among those running until the breaker has counted it.
    pub(super) _place: Option<OwnedSemaphorePermit>,
    /// Dropping this cancels the review. Sending also asks for that to be recorded.
    pub(super) cancel: Option<oneshot::Sender<()>>,
}

impl LocalReview {
    pub(super) fn declined(review: Review) -> Self {
        Self { state: Reviewing::Declined(Arc::new(review)), ..Self::default() }
    }
}

impl LocalGate {
    pub(super) fn draft(gate: Gate, gate_wait: Option<InFlight>) -> Self {
        let (review, interest, has_doubted_approval) = Default::default();
        let phase = Phase::Drafted(None);
        Self { gate, phase, review, interest, has_doubted_approval, gate_wait }
    }

    pub(super) fn is_draft(&self) -> bool {
        matches!(self.phase, Phase::Drafted(_))
    }

    /// The draft is stored, so the person sees it, unless it is about to end.
    pub(super) fn open(&mut self, board: &Board) {
        if self.is_draft() {
            let is_shown = self.interest != Interest::Abandoned && !self.gate.facts.headless;
            self.phase = Phase::Open(is_shown.then(|| board.post(self.gate.clone())));
        }
    }

    /// Takes on the approvals that the store has for it.
    pub(super) fn catch_up(&mut self, stored: &Arc<GateFacts>, board: &Board) {
        if stored.approvals.len() > self.gate.facts.approvals.len() {
            self.gate.facts = stored.clone();
            self.show(board, Some(GateEvent::PartlyApproved(self.gate.clone())));
        }
    }

    /// Brings the board up to date with the gate.
    pub(super) fn show(&self, board: &Board, news: Option<GateEvent>) {
        if let Phase::Open(Some(place)) = self.phase {
            board.update(place, Some(self.gate.clone()), news);
        }
    }

    /// With no `ending`, this session only lets go of it.
    pub(super) fn end(&mut self, board: &Board, ending: Option<&Ending>) {
        if let Phase::Open(Some(place)) = std::mem::replace(&mut self.phase, Phase::Ended) {
            board.update(
                place,
                None,
                ending.map(|it| GateEvent::Ended(self.gate.id(), it.clone())),
            );
        }
        ending.and(self.review.cancel.take()).map(|cancel| cancel.send(()));
        if ending != Some(&Ending::ApprovedByReview) || self.review.proof.is_none() {
            self.review = LocalReview::default();
        }
    }
}
