//! The live gates of one session, behind the one lock that orders all that can race for them.
//!
//! Invariant: each gate is handed back as ended exactly once, and the slots in use are exactly the
//! gates that hold one. The conversation's revision is under the same lock, so a review's basis is
//! compared atomically with its claim.

use std::collections::{BTreeSet, HashMap};
use std::sync::PoisonError;
#[cfg(not(test))]
use std::sync::{Mutex, MutexGuard};

use harness_gate::Digest;
#[cfg(test)]
use shuttle::sync::{Mutex, MutexGuard};

use super::life::{Bid, Interest, Life, Rebuff, Written};
use crate::GateId;
use crate::support::Time;

/// `T` is whatever the session keeps beside each gate.
pub(crate) struct Table<T>(Mutex<State<T>>);

struct State<T> {
    gates: HashMap<GateId, Slot<T>>,
    by_call: HashMap<Digest, GateId>,
    deadlines: BTreeSet<(Time, GateId)>,
    slots_in_use: usize,
    revision: u64,
    stop: Option<Stop>,
}

struct Slot<T> {
    life: Life,
    call: Digest,
    attached: T,
}

/// Why a session takes no more calls.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Stop {
    Closed,
    Suspended,
    Superseded,
}

pub(crate) enum Admission<T> {
    Admitted,
    /// The same call has a gate already, which was joined instead.
    Joined(T),
    Full,
    Stopped(Stop),
}

impl<T: Clone> Table<T> {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(State {
            gates: HashMap::new(),
            by_call: HashMap::new(),
            deadlines: BTreeSet::new(),
            slots_in_use: 0,
            revision: 0,
            stop: None,
        }))
    }

    /// Takes a slot for a gate, which stays busy until its opening is [settled](Self::settle).
    pub(crate) fn admit(
        &self,
        (id, call, deadline): (GateId, Digest, Option<Time>),
        attached: T,
        interest: Interest,
        max_open: Option<usize>,
    ) -> Admission<T> {
        let mut state = self.state();
        if let Some(stop) = state.stop {
            return Admission::Stopped(stop);
        }
        if let Some(attached) = state.join(call, interest) {
            return Admission::Joined(attached);
        }
        if max_open.is_some_and(|cap| state.slots_in_use >= cap) {
            return Admission::Full;
        }
        let mut life = Life::new(deadline);
        life.join(interest);
        state.slots_in_use += 1;
        state.by_call.insert(call, id);
        state.deadlines.extend(deadline.map(|deadline| (deadline, id)));
        state.gates.insert(id, Slot { life, call, attached });
        Admission::Admitted
    }

    pub(crate) fn join(&self, call: Digest, interest: Interest) -> Option<T> {
        self.state().join(call, interest)
    }

    /// A waiter has gone. Says whether to bid [`Bid::Abandon`].
    pub(crate) fn leave(&self, id: GateId) -> bool {
        self.state().change(id, Life::leave).is_some_and(|(unwanted, _)| unwanted)
    }

    pub(crate) fn claim(&self, id: GateId, bid: Bid, now: Time) -> Result<(), Rebuff> {
        let mut state = self.state();
        if state.stop.is_some() && bid != Bid::Refuse {
            return Err(Rebuff::Ended);
        }
        let revision = state.revision;
        let claimed = state.change(id, |life| life.claim(bid, now, revision));
        claimed.map_or(Err(Rebuff::Ended), |(claim, _)| claim)
    }

    /// Takes the result of a write, and hands the gate back if that ended it.
    pub(crate) fn settle(&self, id: GateId, written: Written) -> Option<T> {
        self.state().change(id, |life| life.settle(written))?.1
    }

    /// Ends a gate that the store shows as ended, and hands it back unless it had ended here too.
    pub(crate) fn notice(&self, id: GateId) -> Option<T> {
        self.state().change(id, Life::end)?.1
    }

    /// Takes no more gates or answers, and gives the reason in force with the gates that are left.
    ///
    /// For [`Stop::Closed`] they stay, for the caller to refuse. Otherwise they have been let go.
    pub(crate) fn stop(&self, stop: Stop) -> (Stop, Vec<T>) {
        let mut state = self.state();
        let in_force = *state.stop.get_or_insert(stop);
        if stop == Stop::Closed {
            return (in_force, state.gates.values().map(|slot| slot.attached.clone()).collect());
        }
        let ids: Vec<_> = state.gates.keys().copied().collect();
        (in_force, ids.into_iter().filter_map(|id| state.change(id, Life::end)?.1).collect())
    }

    /// The gates that have newly passed their deadline, and the next deadline after those.
    pub(crate) fn take_overdue(&self, now: Time) -> (Vec<T>, Option<Time>) {
        let mut state = self.state();
        let mut overdue = Vec::new();
        while let Some(&(deadline, id)) = state.deadlines.first() {
            if deadline > now {
                return (overdue, Some(deadline));
            }
            state.deadlines.pop_first();
            overdue.extend(state.gates.get(&id).map(|slot| slot.attached.clone()));
        }
        (overdue, None)
    }

    /// Makes every review of the conversation so far stale.
    pub(crate) fn revise(&self) {
        self.state().revision += 1;
    }

    pub(crate) fn revision(&self) -> u64 {
        self.state().revision
    }

    pub(crate) fn get(&self, id: GateId) -> Option<T> {
        self.state().gates.get(&id).map(|slot| slot.attached.clone())
    }

    pub(crate) fn holds_slot(&self, id: GateId) -> bool {
        self.state().gates.get(&id).is_some_and(|slot| slot.life.holds_slot())
    }

    pub(crate) fn stopped(&self) -> Option<Stop> {
        self.state().stop
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.state().gates.is_empty()
    }

    pub(crate) fn slots_in_use(&self) -> usize {
        self.state().slots_in_use
    }

    fn state(&self) -> MutexGuard<'_, State<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Clone> State<T> {
    fn join(&mut self, call: Digest, interest: Interest) -> Option<T> {
        let slot = self.gates.get_mut(self.by_call.get(&call)?)?;
        slot.life.join(interest);
        Some(slot.attached.clone())
    }

    /// Every step of a life goes through here, so the count and the indexes cannot drift from it.
    fn change<R>(
        &mut self,
        id: GateId,
        step: impl FnOnce(&mut Life) -> R,
    ) -> Option<(R, Option<T>)> {
        let life = &mut self.gates.get_mut(&id)?.life;
        let held_slot = life.holds_slot();
        let result = step(life);
        self.slots_in_use -= usize::from(held_slot && !life.holds_slot());
        if !life.has_ended() {
            return Some((result, None));
        }
        let Slot { life, call, attached } = self.gates.remove(&id)?;
        self.by_call.remove(&call);
        life.deadline().map(|deadline| self.deadlines.remove(&(deadline, id)));
        Some((result, Some(attached)))
    }
}
