//! What only this process knows about a session's calls.
//!
//! Invariant: memory can refuse a call or wake it, and never approve it. A call is here only while
//! something visits it, its gate is undecided, or something about it is still to be stored or used.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};

use harness_gate::Digest;
use harness_hook::{InFlight, Outcome};
use tokio::sync::{Mutex as AsyncMutex, Notify};

use super::board::Board;
use super::local_gate::{LocalGate, LocalReview};
use crate::contain::lock;
use crate::decide::snapshot::Marks;
use crate::model::gate::{Denial, GateId};
use crate::model::{answer::Ending, breaker::BreakerCounter, call::CallFacts};
use crate::model::{error::Stop, time::Time};

const REMEMBERED_TURNS: usize = 16;

#[derive(Default)]
pub(super) struct Memory {
    state: Mutex<State>,
    pub(super) board: Arc<Board>,
}

#[derive(Default)]
struct State {
    calls: HashMap<Digest, LocalCall>,
    by_gate: HashMap<GateId, Digest>,
    stop: Option<Stop>,
    marks: Marks,
    /// By the digest of what they refuse. Each lasts while it is being stored, or is owed.
    denials: Vec<(Digest, Weak<Denial>)>,
    /// The breakers that had tripped when they were last read, and those that are to be reset.
    tripped: HashMap<String, BreakerCounter>,
    resets: Vec<String>,
    recent_turns: VecDeque<Digest>,
}

pub(super) struct LocalCall {
    pub(super) facts: Arc<CallFacts>,
    pub(super) signals: Arc<Signals>,
    pub(super) visitors: usize,
    pub(super) waiters: usize,
    pub(super) gate: Option<LocalGate>,
    pub(super) refusal: Option<Box<UnstoredRefusal>>,
    pub(super) write: Option<UnconfirmedWrite>,
    /// Observers are the host's code, so they are told once the lock is free.
    finished: Option<Box<(InFlight, Option<Ending>)>>,
}

#[derive(Default)]
pub(super) struct Signals {
    /// Held from a read to its commit, so that this process never races itself for a call.
    pub(super) lock: AsyncMutex<()>,
    pub(super) changed: Notify,
}

pub(super) struct UnstoredRefusal {
    pub(super) gate: GateId,
    pub(super) ending: Ending,
    /// Keeps identical calls refused.
    pub(super) _denial: Option<Arc<Denial>>,
}

/// A write to the call's row that failed, or a start that is not handed over yet.
pub(super) struct UnconfirmedWrite {
    pub(super) version: i64,
    pub(super) replaces: Option<i64>,
    /// Once this is gone, nobody will act on the write.
    pub(super) asker: Weak<()>,
}

/// What the whole session adds to a call's snapshot.
pub(super) struct Surroundings<'a> {
    pub(super) board: &'a Board,
    pub(super) stop: Option<Stop>,
    pub(super) marks: Marks,
    pub(super) denials: &'a [(Digest, Weak<Denial>)],
}

impl LocalCall {
    pub(super) fn undecided_gate(&mut self) -> Option<&mut LocalGate> {
        self.gate.as_mut().filter(|gate| gate.is_undecided())
    }

    /// Ends its gate here, if that is undecided, and wakes those who wait.
    pub(super) fn end_gate(&mut self, board: &Board, ending: Option<&Ending>) {
        if let Some(gate) = self.undecided_gate() {
            self.finished = gate.end(board, ending).map(|wait| Box::new((wait, ending.cloned())));
            self.signals.changed.notify_waiters();
        }
    }

    /// Whether there is something about it that the store should be told.
    pub(super) fn owes(&self) -> bool {
        self.refusal.is_some()
            || self.write.as_ref().is_some_and(|write| write.asker.strong_count() == 0)
            || self.gate.as_ref().is_some_and(|gate| gate.is_undecided() && gate.is_abandoned)
    }

    pub(super) fn open_gate(&self) -> Option<&LocalGate> {
        self.gate.as_ref().filter(|gate| gate.is_open())
    }

    pub(super) fn needs_watching(&self) -> bool {
        self.open_gate().is_some() || self.owes()
    }

    /// When it has to be settled without anybody asking.
    pub(super) fn due_at(&self) -> Option<Time> {
        let facts = self.open_gate().map(|local| &local.gate.facts);
        if self.owes() || facts?.headless { Some(Time(0)) } else { facts?.deadline }
    }

    fn is_needed(&self) -> bool {
        let has_gate =
            self.gate.as_ref().is_some_and(|it| it.is_undecided() || it.proof().is_some());
        self.visitors > 0 || has_gate || self.refusal.is_some() || self.write.is_some()
    }
}

impl Memory {
    /// Every change to a call goes through here, so that the index and the observers keep up.
    pub(super) fn edit<T>(
        &self,
        call: &Arc<CallFacts>,
        change: impl FnOnce(&mut LocalCall, &Surroundings<'_>) -> T,
    ) -> T {
        let mut state = lock(&self.state);
        let State { calls, by_gate, stop, marks, denials, .. } = &mut *state;
        let local = calls.entry(call.id).or_insert_with(|| LocalCall {
            facts: call.clone(),
            signals: Arc::default(),
            visitors: 0,
            waiters: 0,
            gate: None,
            refusal: None,
            write: None,
            finished: None,
        });
        let gate_id = |local: &LocalCall| local.gate.as_ref().map(|local| local.gate.id());
        let before = gate_id(local);
        let around = Surroundings { board: &self.board, stop: *stop, marks: *marks, denials };
        let result = change(local, &around);
        let (finished, is_needed) = (local.finished.take(), local.is_needed());
        let after = gate_id(local).filter(|_| is_needed);
        if before != after {
            before.map(|gate| by_gate.remove(&gate));
            by_gate.extend(after.map(|gate| (gate, call.id)));
        }
        if !is_needed {
            calls.remove(&call.id);
        }
        drop(state);
        match finished.map(|it| *it) {
            Some((wait, Some(ending))) => {
                let (outcome, reason) = ending.outcome();
                wait.finish_with(outcome, reason, &ending);
            }
            Some((wait, None)) => wait.finish(Outcome::Cancelled),
            None => {}
        }
        result
    }

    /// What `pick` makes of each call.
    pub(super) fn select<T>(&self, pick: impl FnMut(&LocalCall) -> Option<T>) -> Vec<T> {
        lock(&self.state).calls.values().filter_map(pick).collect()
    }

    pub(super) fn calls(&self, is_wanted: impl Fn(&LocalCall) -> bool) -> Vec<Arc<CallFacts>> {
        self.select(|call| is_wanted(call).then(|| call.facts.clone()))
    }

    pub(super) fn call_at(&self, gate: GateId) -> Option<Arc<CallFacts>> {
        let state = lock(&self.state);
        Some(state.calls.get(state.by_gate.get(&gate)?)?.facts.clone())
    }

    pub(super) fn needs_watching(&self) -> bool {
        let state = lock(&self.state);
        !state.resets.is_empty() || state.calls.values().any(LocalCall::needs_watching)
    }

    /// Refuses the calls with this digest, for as long as the result is kept.
    pub(super) fn deny(&self, digest: Digest, denial: Denial) -> Arc<Denial> {
        let (mut state, denial) = (lock(&self.state), Arc::new(denial));
        state.marks.denials += 1;
        state.denials.retain(|(_, denial)| denial.strong_count() > 0);
        state.denials.push((digest, Arc::downgrade(&denial)));
        denial
    }

    /// Makes every review so far stale.
    pub(super) fn revise(&self) {
        lock(&self.state).marks.user_messages += 1;
        self.forget_approvals();
    }

    pub(super) fn marks(&self) -> Marks {
        lock(&self.state).marks
    }

    pub(super) fn stopped(&self) -> Option<Stop> {
        lock(&self.state).stop
    }

    /// Takes no more calls, wakes those that wait, and gives the reason in force.
    pub(super) fn stop(&self, stop: Stop) -> Stop {
        let mut state = lock(&self.state);
        state.marks.is_stopped = true;
        state.calls.values().for_each(|call| call.signals.changed.notify_waiters());
        *state.stop.get_or_insert(stop)
    }

    pub(super) fn stopped_by_store(&self, stop: Stop) {
        self.stop(stop);
        self.release((stop == Stop::Closed).then_some(&Ending::SessionClosed), |_| false);
    }

    /// Lets go of the gates of a session that has stopped, but for those that it `keeps`.
    pub(super) fn release(&self, ending: Option<&Ending>, keeps: impl Fn(&LocalGate) -> bool) {
        for call in self.calls(|call| call.gate.as_ref().is_some_and(|gate| !keeps(gate))) {
            self.edit(&call, |local, _| local.end_gate(&self.board, ending));
        }
        self.forget_approvals();
        self.board.close();
    }

    pub(super) fn note_breakers(&self, breakers: Vec<(String, Option<BreakerCounter>)>) {
        let State { tripped, resets, .. } = &mut *lock(&self.state);
        for (key, counter) in breakers {
            match counter.filter(|_| !resets.contains(&key)) {
                Some(counter) => tripped.insert(key, counter),
                None => tripped.remove(&key),
            };
        }
    }

    /// The counter of the last of these breakers that has tripped.
    pub(super) fn tripped(&self, keys: &[String]) -> Option<BreakerCounter> {
        let state = lock(&self.state);
        keys.iter().rev().find_map(|key| state.tripped.get(key).copied())
    }

    /// Gives the breakers whose reset is not stored, after `change` has had its way with them.
    pub(super) fn resets(&self, change: impl FnOnce(&mut Vec<String>)) -> Vec<String> {
        let State { tripped, resets, .. } = &mut *lock(&self.state);
        change(resets);
        resets.sort_unstable();
        resets.dedup();
        tripped.retain(|key, _| !resets.contains(key));
        resets.clone()
    }

    pub(super) fn has_opened_turn(&self, id_and_message: Digest) -> bool {
        lock(&self.state).recent_turns.contains(&id_and_message)
    }

    pub(super) fn note_turn(&self, id_and_message: Digest) {
        let turns = &mut lock(&self.state).recent_turns;
        turns.push_front(id_and_message);
        turns.truncate(REMEMBERED_TURNS);
    }

    /// Frees what is kept for reviews' approvals that can no longer start.
    fn forget_approvals(&self) {
        let is_approved = |gate: &LocalGate| !gate.is_undecided() && gate.proof().is_some();
        for call in self.calls(|call| call.gate.as_ref().is_some_and(is_approved)) {
            self.edit(&call, |local, _| {
                let approved = local.gate.iter_mut().filter(|gate| is_approved(gate));
                approved.for_each(|gate| gate.review = LocalReview::Over);
            });
        }
    }
}
