//! What a session keeps beside a call's latest gate, to show it and to tell those who wait.

use std::sync::Arc;

use harness_hook::InFlight;
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::board::{Board, GateEvent};
use crate::decide::snapshot::Reviewing;
use crate::model::gate::{Gate, GateId};
use crate::model::{answer::Ending, review::Review};
use crate::review::case::{Proof, Revision};

pub(super) struct LocalGate {
    pub(super) gate: Gate,
    pub(super) phase: Phase,
    pub(super) review: LocalReview,
    /// The host will come back for it, or another process opened it. It needs no waiter.
    pub(super) is_kept: bool,
    pub(super) is_abandoned: bool,
    /// An approval's write failed, and may land yet.
    pub(super) has_doubted_approval: bool,
    pub(super) gate_wait: Option<InFlight>,
    /// Dropping this cancels the review. Sending also asks for that to be recorded.
    pub(super) cancel_review: Option<oneshot::Sender<()>>,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Phase {
    /// Not stored. It is to take the place of this gate, if the call has had one.
    Drafted(Option<GateId>),
    /// With its place on the board, if it is shown.
    Open(Option<u64>),
    Ended,
}

pub(super) enum LocalReview {
    Over,
    Running {
        is_in_grace: bool,
    },
    Eligible(Arc<Proof>),
    /// It keeps its place among the running reviews until the breaker has counted it.
    Declined {
        review: Arc<Review>,
        _place: Option<OwnedSemaphorePermit>,
    },
}

impl LocalReview {
    pub(super) fn declined(review: Review) -> Self {
        Self::Declined { review: Arc::new(review), _place: None }
    }

    pub(super) fn as_of(&self, revision: Revision) -> Reviewing {
        match self {
            Self::Over => Reviewing::Over,
            Self::Running { is_in_grace } => Reviewing::Running { is_in_grace: *is_in_grace },
            Self::Eligible(proof) => Reviewing::Eligible {
                review: proof.review.clone(),
                is_current: proof.revision == revision,
            },
            Self::Declined { review, .. } => Reviewing::Declined(review.clone()),
        }
    }
}

impl LocalGate {
    pub(super) fn draft(gate: Gate, replaces: Option<GateId>) -> Self {
        Self {
            gate,
            phase: Phase::Drafted(replaces),
            review: LocalReview::Over,
            is_kept: false,
            is_abandoned: false,
            has_doubted_approval: false,
            gate_wait: None,
            cancel_review: None,
        }
    }

    pub(super) fn is_undecided(&self) -> bool {
        self.phase != Phase::Ended
    }

    pub(super) fn is_draft(&self) -> bool {
        matches!(self.phase, Phase::Drafted(_))
    }

    pub(super) fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Open(_))
    }

    /// The draft is stored, so the person sees it, unless it is about to end.
    pub(super) fn open(&mut self, board: &Board) {
        if self.is_draft() {
            let is_shown = !self.is_abandoned && !self.gate.facts.headless;
            self.phase = Phase::Open(is_shown.then(|| board.post(self.gate.clone())));
        }
    }

    pub(super) fn show_review(&mut self, board: &Board, review: Arc<Review>) {
        (self.gate.review, self.review) = (Some(review), LocalReview::Over);
        self.show(board, Some(GateEvent::Reviewed(self.gate.clone())));
    }

    pub(super) fn show(&self, board: &Board, news: Option<GateEvent>) {
        if let Phase::Open(Some(place)) = self.phase {
            board.update(place, self.gate.clone(), news);
        }
    }

    /// With no `ending`, this session only lets go of it. Gives the operation to finish.
    pub(super) fn end(&mut self, board: &Board, ending: Option<&Ending>) -> Option<InFlight> {
        if let Phase::Open(Some(place)) = std::mem::replace(&mut self.phase, Phase::Ended) {
            board.remove(place, ending.map(|it| GateEvent::Ended(self.gate.id(), it.clone())));
        }
        if let Some(cancel) = self.cancel_review.take().filter(|_| ending.is_some()) {
            // A review that is over has stopped listening.
            _ = cancel.send(());
        }
        if ending != Some(&Ending::ApprovedByReview) || self.proof().is_none() {
            self.review = LocalReview::Over;
        }
        self.gate_wait.take()
    }

    pub(super) fn proof(&self) -> Option<&Arc<Proof>> {
        if let LocalReview::Eligible(proof) = &self.review { Some(proof) } else { None }
    }
}
