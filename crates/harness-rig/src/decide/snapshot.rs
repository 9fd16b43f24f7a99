//! All that is known about one call at one moment.

use std::{sync::Arc, time::Duration};

use harness_gate::AccessDecision;
use harness_hook::Outcome;

use crate::model::answer::Ending;
use crate::model::error::Stop;
use crate::model::gate::{Denial, Gate, GateFacts, GateId, StoredGate};
use crate::model::review::Review;
use crate::model::time::Time;

/// The one input of [`decide`](super::next::decide), but for the time.
pub(crate) struct Snapshot {
    pub(crate) goal: Goal,
    pub(crate) terms: Terms,
    pub(crate) stored: Stored,
    pub(crate) held: Held,
    // These three cost something, so each is `None` until a step needs it.
    pub(crate) rules: Option<AccessDecision>,
    pub(crate) room: Option<Room>,
    pub(crate) observations_hold: Option<bool>,
}

/// What the asker wants.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Goal {
    /// To store what is owed, and end an open gate that needs no person. Nobody wants the call.
    Settle,
    Permit,
    Start,
    /// To start on a permit that lapses at this time, and without a new gate.
    Redeem(Time),
}

/// What the configuration and the call lay down.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub(crate) is_headless: bool,
    pub(crate) expires_at: Time,
    pub(crate) approval_lasts: Duration,
    pub(crate) timeout_is_allowed: bool,
}

/// What the store says. Each part has a version, which a commit can insist on.
#[derive(Default)]
pub(crate) struct Stored {
    pub(crate) stop: Option<Stop>,
    pub(crate) progress: Progress,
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
    pub(crate) stop: Option<Stop>,
    /// A denial or time-out of this call's gate that has taken effect here, and is not stored.
    pub(crate) refusal: Option<(GateId, Ending)>,
    /// Of this call or an identical one: being stored, or not stored.
    pub(crate) denial: Option<Denial>,
    pub(crate) doubt: Option<Doubt>,
    /// A gate that is not stored yet, since no person has to see it.
    pub(crate) draft: Option<Arc<GateFacts>>,
    pub(crate) is_abandoned: bool,
    pub(crate) review: Reviewing,
    /// The call's latest gate, if this asker has seen it undecided.
    pub(crate) awaited: Option<Gate>,
    pub(crate) marks: Marks,
}

/// A write to the call's row that nobody here is going to act on.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Doubt {
    /// It has not arrived, and still could.
    MayLand,
    /// It is a start that has arrived, and that the host was never given.
    Unhanded,
}

/// This process's review of the call's latest gate.
#[derive(Clone, Default)]
pub(crate) enum Reviewing {
    /// There is none, or it is recorded and did not approve.
    #[default]
    Over,
    Running {
        is_in_grace: bool,
    },
    /// The policy found it eligible. It is current if the user has said nothing since it began.
    Eligible {
        review: Arc<Review>,
        is_current: bool,
    },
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

/// Counts of what has happened in this process, any of which can speak against a start.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub(crate) struct Marks {
    pub(crate) is_stopped: bool,
    pub(crate) denials: u64,
    pub(crate) user_messages: u64,
}
