//! What the people, classifiers and tools of one session did and were told, in order.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard};

use harness_rig::{Choice, GateId};

use crate::plan::{Action, Plan, roll};

/// A place in the order of events. Whatever has a lower one happened first.
pub(crate) type Tick = u64;
/// The end of something that was never confirmed, and so may take effect at any time.
pub(crate) const NEVER: Tick = Tick::MAX;

/// Numbers the openings of a session.
pub(crate) type HandleId = u8;

/// Keeps a [`History`] as it happens.
#[derive(Default)]
pub(crate) struct Witness {
    seed: u64,
    clock: AtomicU64,
    history: Mutex<History>,
}

#[derive(Debug, Default)]
pub(crate) struct History {
    pub(crate) answers: Vec<Given>,
    pub(crate) reviews: Vec<Favoured>,
    pub(crate) messages: Vec<Message>,
    pub(crate) removals: Vec<Removal>,
    pub(crate) runs: Vec<Run>,
    /// The calls whose host was told that they had run.
    pub(crate) said_to_have_run: Vec<Plan>,
}

/// A person's answer.
#[derive(Clone, Debug)]
pub(crate) struct Given {
    pub(crate) plan: Plan,
    pub(crate) gate: GateId,
    /// The needs that the prompt showed.
    pub(crate) shown: Vec<String>,
    pub(crate) choice: Choice,
    /// None if it was given from outside the session.
    pub(crate) through: Option<HandleId>,
    pub(crate) began: Tick,
    pub(crate) told: Told,
    pub(crate) ended: Tick,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Told {
    Taken,
    /// The denial holds for the handle that took it, but is not stored yet.
    TakenHere,
    /// The store failed, or the person did not wait to hear.
    Unconfirmed,
    /// The gate had been approved by the answer at this place, or else not by a person.
    AlreadyApproved(Option<usize>),
    AlreadyRefused,
    NoSuchGate,
}

/// A classifier recommended the action.
#[derive(Debug)]
pub(crate) struct Favoured {
    pub(crate) action: Action,
    pub(crate) began: Tick,
    pub(crate) ended: Tick,
}

/// The user said something more.
#[derive(Debug)]
pub(crate) struct Message {
    pub(crate) began: Tick,
    pub(crate) ended: Tick,
    pub(crate) was_taken: bool,
}

/// A person was told that a saved rule is gone.
#[derive(Debug)]
pub(crate) struct Removal {
    pub(crate) need: String,
    /// The kind of answer that had saved it.
    pub(crate) saved_by: Choice,
    pub(crate) began: Tick,
    pub(crate) ended: Tick,
}

/// A tool ran. It was started at some time between the two ticks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub(crate) plan: Plan,
    pub(crate) handle: HandleId,
    pub(crate) claim: Claim,
    pub(crate) asked: Tick,
    pub(crate) ran: Tick,
}

/// What the rig named as the approval, by its place in the history.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Claim {
    Rules,
    Review(usize),
    Answer(usize),
}

impl Witness {
    pub(crate) fn new(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    pub(crate) fn tick(&self) -> Tick {
        self.clock.fetch_add(1, SeqCst)
    }

    /// A fresh number below `sides`.
    pub(crate) fn roll(&self, sides: u64) -> u64 {
        roll((self.seed, self.tick()), sides)
    }

    pub(crate) fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap()
    }
}

/// Adds an item, and gives its place.
pub(crate) fn add<T>(list: &mut Vec<T>, item: T) -> usize {
    list.push(item);
    list.len() - 1
}
