//! All that is known about one call at one moment.

use std::{sync::Arc, time::Duration};

use harness_gate::AccessDecision;
use harness_hook::Outcome;

use crate::model::*;

/// The one input of [`decide`](super::next::decide), but for the time.
#[derive(Default)]
pub(crate) struct Snapshot {
    pub(crate) goal: Goal,
    // What the configuration and the call lay down.
    pub(crate) is_headless: bool,
    /// That of its request, or of its permit if that is earlier.
    pub(crate) expires_at: Time,
    pub(crate) approval_lasts: Duration,
    pub(crate) timeout_is_allowed: bool,
    /// The call as this process has it, which may have other rules than the one that opened its gate.
    pub(crate) call: Option<Arc<CallFacts>>,
    /// The gate at which a person made this call, by changing another.
    pub(crate) replaced: Option<Arc<EndedGate>>,
    pub(crate) stored: Stored,
    pub(crate) held: Held,
    // These three cost something, so each is `None` until a step needs it.
    /// With the call's budgets, as they were read.
    pub(crate) rules: Option<AccessDecision>,
    pub(crate) room: Option<Room>,
    pub(crate) observations_hold: Option<bool>,
}

/// What the asker wants.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub(crate) enum Goal {
    /// To store what is owed, and end an open gate that needs no person. Nobody wants the call.
    #[default]
    Settle,
    /// A permit, or else the gate that a person has to answer.
    Submit,
    Permit,
    Start,
    /// To start on a permit, and so without a new gate.
    Redeem,
}

impl Goal {
    pub(crate) fn starts(self) -> bool {
        matches!(self, Self::Start | Self::Redeem)
    }
}

/// What the store says. Each part has a version, which a commit can insist on.
#[derive(Default)]
pub(crate) struct Stored {
    pub(crate) stop: Option<Stop>,
    pub(crate) progress: Progress,
    /// That of another call which has claimed its key, if it has an attempt.
    pub(crate) rival: Progress,
    /// The call's latest gate.
    pub(crate) gate: Option<StoredGate>,
    /// Of this call or an identical one, since the user last spoke.
    pub(crate) denial: Option<Denial>,
    pub(crate) breaker_has_tripped: bool,
}

#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub(crate) enum Progress {
    #[default]
    Unstarted,
    Started,
    Finished(Outcome),
}

/// What only this process knows. It has no version, so none of it lets a call start but through a
/// commit, and [`Marks`] are compared after that.
#[derive(Default)]
pub(crate) struct Held {
    /// A denial or time-out of this call's gate that has taken effect here, and is not stored.
    pub(crate) refusal: Option<(GateId, Ending)>,
    /// Of this call or an identical one: being stored, or not stored.
    pub(crate) denial: Option<Denial>,
    /// A write to the call's row has landed or still may, and nobody here is going to act on it.
    pub(crate) has_stray_write: bool,
    /// A gate that is not stored yet, since no person has to see it.
    pub(crate) draft: Option<Arc<GateFacts>>,
    pub(crate) interest: Interest,
    pub(crate) review: Reviewing,
    /// The review is eligible, and the user has said nothing since it began, in any process.
    pub(crate) is_review_current: bool,
    /// The call's latest gate, if this asker has seen it undecided.
    pub(crate) awaited: Option<Gate>,
    pub(crate) marks: Marks,
}

/// Why this process has the call's latest gate.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub(crate) enum Interest {
    /// Futures wait for it, until the last is dropped.
    #[default]
    Awaited,
    Abandoned,
    /// It needs no waiter, because the host will come back for it or did not open it here.
    Kept,
    /// It was found in the store, and nothing here has asked for its call.
    Foreign,
}

/// This process's review of the call's latest gate.
#[derive(Clone, Default)]
pub(crate) enum Reviewing {
    /// There is none, or it is recorded and did not approve.
    #[default]
    Over,
    InGrace,
    Running,
    Eligible(Arc<Review>),
    /// It did not approve, and is not recorded yet.
    Declined(Arc<Review>),
}

/// The room under the session's cap on gates.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    /// How many more gates the store may hold.
    pub(crate) free: usize,
    /// How many gates this process has drafted.
    pub(crate) drafts: usize,
}

/// What has happened in this process, any of which can speak against a start.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub(crate) struct Marks {
    pub(crate) stop: Option<Stop>,
    /// It changes with each denial of an identical call.
    pub(crate) denials: u64,
    pub(crate) user_messages: u64,
}

impl Stored {
    pub(crate) fn gate_id(&self) -> Option<GateId> {
        self.gate.as_ref().map(|gate| gate.facts().id)
    }

    pub(crate) fn open_gate(&self) -> Option<&Arc<GateFacts>> {
        self.gate.as_ref().filter(|gate| gate.ended().is_none()).map(StoredGate::facts)
    }

    pub(crate) fn ended_gate(&self) -> Option<&EndedGate> {
        self.gate.as_ref()?.ended()
    }
}

impl Snapshot {
    /// The gate that is drafted or open.
    pub(crate) fn undecided_gate(&self) -> Option<&Arc<GateFacts>> {
        self.held.draft.as_ref().or(self.stored.open_gate())
    }

    /// The gate that has ended, unless a draft is to take its place.
    pub(crate) fn ended_gate(&self) -> Option<&EndedGate> {
        self.stored.ended_gate().filter(|_| self.held.draft.is_none())
    }
}
