//! The life of one gate, as a state machine that is given the time and does no I/O.
//!
//! ```text
//! Opening ──▶ Open ──claim──▶ Recording ──settle──▶ Ended
//!               ▲                 │
//!               └─────────────────┘ an approval that could not be stored
//! ```
//!
//! Invariant: one claim is recorded at a time, an approval counts only once it is stored, and a
//! refusal counts whether or not it is.

use crate::support::Time;

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(super) struct Life {
    phase: Phase,
    deadline: Option<Time>,
    waiters: usize,
    is_kept: bool,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
enum Phase {
    Opening,
    Open,
    RecordingApproval,
    RecordingRefusal,
    Ended,
}

/// An attempt to end a gate.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Bid {
    Approve,
    Deny,
    /// By a review of the conversation at this revision.
    ApproveByReview(u64),
    Abandon,
    /// By the deadline, the session's close, or the want of anyone to ask.
    Refuse,
}

/// Why a bid did not get its turn.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Rebuff {
    /// A write is under way. Bid again when it is settled.
    Busy,
    Ended,
    Overdue,
    Stale,
    StillWanted,
}

/// What became of a write.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Written {
    Stored,
    Failed,
}

/// Why a gate is wanted.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Interest {
    /// A future waits for it, until that is dropped.
    Waiter,
    /// The host will come back for it.
    Keeper,
}

pub(super) fn is_overdue(deadline: Option<Time>, now: Time) -> bool {
    deadline.is_some_and(|deadline| now >= deadline)
}

impl Life {
    pub(super) fn new(deadline: Option<Time>) -> Self {
        Self { phase: Phase::Opening, deadline, waiters: 0, is_kept: false }
    }

    pub(super) fn deadline(&self) -> Option<Time> {
        self.deadline
    }

    /// A refusal frees the slot as it is claimed, since it cannot be undone.
    pub(super) fn holds_slot(&self) -> bool {
        matches!(self.phase, Phase::Opening | Phase::Open | Phase::RecordingApproval)
    }

    pub(super) fn has_ended(&self) -> bool {
        self.phase == Phase::Ended
    }

    pub(super) fn join(&mut self, interest: Interest) {
        match interest {
            Interest::Waiter => self.waiters += 1,
            Interest::Keeper => self.is_kept = true,
        }
    }

    /// A waiter has gone. Says whether to bid [`Bid::Abandon`].
    pub(super) fn leave(&mut self) -> bool {
        self.waiters = self.waiters.saturating_sub(1);
        !self.is_wanted()
    }

    /// Gives the bid the right to write the gate's end, which it must then [settle](Self::settle).
    pub(super) fn claim(&mut self, bid: Bid, now: Time, revision: u64) -> Result<(), Rebuff> {
        match self.phase {
            Phase::Open => {}
            Phase::Ended => return Err(Rebuff::Ended),
            _ => return Err(Rebuff::Busy),
        }
        self.phase = match bid {
            Bid::Abandon if self.is_wanted() => return Err(Rebuff::StillWanted),
            Bid::Abandon | Bid::Refuse => Phase::RecordingRefusal,
            _ if is_overdue(self.deadline, now) => return Err(Rebuff::Overdue),
            Bid::ApproveByReview(reviewed) if reviewed != revision => return Err(Rebuff::Stale),
            Bid::Approve | Bid::ApproveByReview(_) => Phase::RecordingApproval,
            Bid::Deny => Phase::RecordingRefusal,
        };
        Ok(())
    }

    /// Takes the result of the write that opens the gate, or of a claim's.
    pub(super) fn settle(&mut self, written: Written) {
        self.phase = match (self.phase, written) {
            (Phase::Opening, Written::Stored) | (Phase::RecordingApproval, Written::Failed) => {
                Phase::Open
            }
            _ => Phase::Ended,
        };
    }

    /// The store shows that the gate has ended, or the session has let go of it.
    pub(super) fn end(&mut self) {
        self.phase = Phase::Ended;
    }

    fn is_wanted(&self) -> bool {
        self.is_kept || self.waiters > 0
    }
}
