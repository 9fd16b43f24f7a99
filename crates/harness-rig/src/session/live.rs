//! What a session keeps beside an open gate, and how a call waits on it.

use std::sync::{Arc, Mutex};

use harness_hook::{InFlight, Outcome};
use tokio::sync::watch;

use super::Core;
use crate::gate::{Board, Facts, Interest};
use crate::ledger::EndedGate;
use crate::review::Counts;
use crate::support::lock;
use crate::{Ending, Gate, GateEvent, GateId, Review, SessionError};

pub(super) struct Live {
    pub(super) facts: Arc<Facts>,
    pub(super) turn_counts: Arc<Mutex<Counts>>,
    /// It also changes after each write for the gate, which wakes the bids that were told to wait.
    pub(super) stage: watch::Sender<Stage>,
    gate_wait: Mutex<Option<InFlight>>,
}

pub(super) struct Stage {
    gate: Gate,
    /// Its place on the board, once it is announced.
    place: Option<u64>,
    end: Option<End>,
}

/// How the gate ended, or why this session will never learn that.
pub(super) type End = Result<EndedGate, SessionError>;

impl Live {
    pub(super) fn new(gate: Gate, turn_counts: Arc<Mutex<Counts>>) -> Arc<Self> {
        let facts = gate.facts.clone();
        let stage = watch::Sender::new(Stage { gate, place: None, end: None });
        Arc::new(Self { facts, turn_counts, stage, gate_wait: Mutex::default() })
    }

    pub(super) fn id(&self) -> GateId {
        self.facts.id
    }

    pub(super) fn gate(&self) -> Gate {
        self.stage.borrow().gate.clone()
    }

    pub(super) fn end(&self) -> Option<End> {
        self.stage.borrow().end.clone()
    }

    pub(super) async fn ended(&self) {
        _ = self.stage.subscribe().wait_for(|stage| stage.end.is_some()).await;
    }

    pub(super) fn observe_wait(&self, gate_wait: InFlight) {
        *lock(&self.gate_wait) = Some(gate_wait);
        self.finish_wait();
    }

    /// Shows the gate to the person, unless it is shown already or nobody can answer it.
    pub(super) fn announce(&self, board: &Board) {
        self.stage.send_modify(|stage| {
            if stage.place.is_none() && stage.end.is_none() && !self.facts.headless {
                stage.place = Some(board.post(stage.gate.clone()));
            }
        });
    }

    pub(super) fn show_review(&self, board: &Board, review: Review) {
        self.stage.send_modify(|Stage { gate, place, .. }| {
            gate.review = Some(Arc::new(review));
            if let Some(place) = *place {
                board.update(place, gate.clone(), Some(GateEvent::Reviewed(gate.clone())));
            }
        });
    }

    /// A restored gate has lost its preview, which the same call brings back.
    pub(super) fn show_preview(&self, board: &Board, preview: Option<Arc<str>>) {
        self.stage.send_modify(|Stage { gate, place, .. }| {
            gate.preview = preview;
            if let Some(place) = *place {
                board.update(place, gate.clone(), None);
            }
        });
    }

    /// Tells everyone. Only whoever the table handed the gate back to calls this.
    pub(super) fn publish(&self, board: &Board, end: End) {
        self.stage.send_modify(|stage| {
            if let Some(place) = stage.place {
                let ending = end.as_ref().ok().map(|gate| gate.ending.clone());
                board.remove(place, ending.map(|ending| GateEvent::Ended(self.id(), ending)));
            }
            stage.end = Some(end);
        });
        self.finish_wait();
    }

    fn finish_wait(&self) {
        let outcome = match self.end() {
            None => return,
            Some(Ok(gate)) => match gate.ending {
                ending if ending.is_approval() => Outcome::Completed,
                Ending::Abandoned | Ending::SessionClosed => Outcome::Cancelled,
                _ => Outcome::Denied,
            },
            Some(Err(SessionError::Store(_))) => Outcome::Failed,
            Some(Err(_)) => Outcome::Cancelled,
        };
        let gate_wait = lock(&self.gate_wait).take();
        gate_wait.into_iter().for_each(|operation| operation.finish(outcome));
    }
}

/// One submission's interest in a gate. When the last waiter is dropped, the gate is abandoned.
pub(super) struct Ticket {
    pub(super) core: Arc<Core>,
    pub(super) live: Arc<Live>,
    pub(super) interest: Interest,
}

impl Ticket {
    /// Waits for the gate's end, or gives `None` once it is announced if this cannot wait for a person.
    pub(super) async fn wait(&self) -> Option<End> {
        let outwaits_people = self.interest == Interest::Waiter && !self.core.is_headless;
        // One whose refusal is being recorded is still on the board, but nobody can answer it.
        let needs_end = outwaits_people || !self.core.table.holds_slot(self.live.id());
        let is_over = |stage: &Stage| stage.end.is_some() || (stage.place.is_some() && !needs_end);
        _ = self.live.stage.subscribe().wait_for(is_over).await;
        self.live.end()
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if self.interest == Interest::Waiter && self.core.table.leave(self.live.id()) {
            self.core.refuse_gate(&self.live, Ending::Abandoned);
        }
    }
}
