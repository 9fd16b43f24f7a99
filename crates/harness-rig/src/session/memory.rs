//! What only this process knows about a session and its calls.
//!
//! Invariant: memory can refuse a call or wake it, and never approve it. A call is here only while
//! something visits it, its gate is undecided, or something about it is still to be stored or used.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use harness_gate::Digest;
use harness_hook::{InFlight, Outcome};
use tokio::sync::{Mutex as AsyncMutex, Notify};

use super::{board::Board, local_gate::LocalGate, local_gate::LocalReview, local_gate::Phase};
use crate::contain::lock;
use crate::decide::{Interest, Marks, Reviewing};
use crate::model::*;
use crate::review::Proof;

#[derive(Default)]
pub(super) struct Memory(Mutex<State>);

#[derive(Default)]
pub(super) struct State {
    pub(super) session: LocalSession,
    pub(super) calls: HashMap<Digest, LocalCall>,
    pub(super) by_gate: HashMap<GateId, Digest>,
}

#[derive(Default)]
pub(super) struct LocalSession {
    pub(super) board: Arc<Board>,
    pub(super) marks: Marks,
    /// Whether rules started its latest call, and so may well start the next.
    pub(super) rules_started_last: bool,
    /// How often it has compared its open gates with the store's.
    pub(super) looks: u64,
    /// A gate has opened here on a read that may be older than the last look, and so may have ended.
    pub(super) must_look_again: bool,
    /// By the digest of what they refuse, with their marks. Each is alive while it is being stored
    /// or is owed.
    pub(super) denials: Vec<(Digest, u64, Weak<Denial>)>,
    /// By their keys: the breakers that had tripped when last read, and those to be reset.
    pub(super) tripped: HashMap<String, BreakerCounter>,
    pub(super) resets: BTreeSet<String>,
    /// Digests of the latest turns' ids and messages.
    pub(super) recent_turns: VecDeque<Digest>,
    /// Observers are the host's code, so they hear of a gate's end once the lock is free.
    ended: Option<(InFlight, Option<Ending>)>,
}

pub(super) struct LocalCall {
    pub(super) facts: Arc<CallFacts>,
    pub(super) signals: Arc<Signals>,
    pub(super) visitors: usize,
    pub(super) waiters: usize,
    pub(super) gate: Option<Box<LocalGate>>,
    pub(super) refusal: Option<Box<UnstoredRefusal>>,
    pub(super) write: Option<UnconfirmedWrite>,
}

/// A denial or time-out, with what keeps identical calls refused.
type UnstoredRefusal = (GateId, Ending, Option<Arc<Denial>>);

#[derive(Default)]
pub(super) struct Signals {
    /// Held from a read to its commit, so that this process never races itself for a call.
    pub(super) lock: AsyncMutex<()>,
    pub(super) changed: Notify,
}

/// A write to the call's row that failed, or a start that is not handed over yet.
pub(super) struct UnconfirmedWrite {
    pub(super) version: i64,
    pub(super) replaces: Option<i64>,
    /// Once this is gone, nobody will act on the write.
    pub(super) asker: Weak<()>,
}

impl LocalSession {
    /// Only the denials of identical calls count.
    pub(super) fn marks_for(&self, call: &CallFacts) -> Marks {
        let latest = self.denials.iter().rfind(|(digest, ..)| *digest == call.site.digest);
        Marks { denials: latest.map_or(0, |(_, mark, _)| *mark), ..self.marks }
    }
}

impl LocalCall {
    pub(super) fn undecided(&self) -> Option<&LocalGate> {
        self.gate.as_deref().filter(|gate| gate.phase != Phase::Ended)
    }

    pub(super) fn undecided_mut(&mut self) -> Option<&mut LocalGate> {
        self.gate.as_deref_mut().filter(|gate| gate.phase != Phase::Ended)
    }

    pub(super) fn open(&self) -> Option<&LocalGate> {
        self.undecided().filter(|gate| !gate.is_draft())
    }

    pub(super) fn proof(&self) -> Option<&Arc<Proof>> {
        self.gate.as_ref()?.review.proof.as_ref()
    }

    /// Its review was eligible, and for this reason does not approve.
    pub(super) fn decline(&mut self, why: ReviewResult) {
        let Some(gate) = &mut self.gate else { return };
        let Reviewing::Eligible(review) = &gate.review.state else { return };
        gate.review = LocalReview::declined(review.overtaken(why));
    }

    /// Frees what was kept for a review's approval, once that can no longer start.
    pub(super) fn forget_approval(&mut self) {
        if let Some(gate) = self.gate.as_mut().filter(|gate| gate.phase == Phase::Ended) {
            gate.review = LocalReview::default();
        }
    }

    /// Takes on a gate that is open in the store, for a person alone.
    pub(super) fn adopt(&mut self, facts: &Arc<GateFacts>, interest: Interest, board: &Board) {
        let draft = LocalGate::draft(Gate::as_stored(facts.clone()), None);
        self.gate.insert(Box::new(LocalGate { interest, ..draft })).open(board);
    }

    /// Ends its gate here, if that is undecided, and wakes those who wait.
    pub(super) fn end_gate(&mut self, session: &mut LocalSession, ending: Option<&Ending>) {
        if let Some(gate) = self.undecided_mut() {
            gate.end(&session.board, ending);
            session.ended = gate.gate_wait.take().map(|wait| (wait, ending.cloned()));
            self.signals.changed.notify_waiters();
        }
    }

    /// Whether there is something about it that the store should be told.
    pub(super) fn owes(&self) -> bool {
        let is_abandoned = self.undecided().is_some_and(|it| it.interest == Interest::Abandoned);
        self.refusal.is_some() || self.has_stray_write() || is_abandoned
    }

    pub(super) fn has_stray_write(&self) -> bool {
        self.write.as_ref().is_some_and(|write| write.asker.strong_count() == 0)
    }

    /// When it has to be settled though nobody asks, if it needs watching at all.
    pub(super) fn due_at(&self) -> Option<Time> {
        let facts = self.open().map(|local| &local.gate.facts);
        let is_due = self.owes() || facts?.headless;
        Some(if is_due { Time(0) } else { facts?.deadline.unwrap_or(Time(i64::MAX)) })
    }
}

impl Memory {
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }

    /// Every change to a call goes through here, so that the index and the observers keep up.
    pub(super) fn edit<T>(
        &self,
        call: &Arc<CallFacts>,
        change: impl FnOnce(&mut LocalCall, &mut LocalSession) -> T,
    ) -> T {
        let mut state = self.state();
        let State { session, calls, by_gate } = &mut *state;
        let local = calls.entry(call.id).or_insert_with(|| {
            let (signals, visitors, waiters, gate, refusal, write) = Default::default();
            LocalCall { facts: call.clone(), signals, visitors, waiters, gate, refusal, write }
        });
        let before = local.gate.as_ref().map(|local| local.gate.id());
        let (result, ended) = (change(local, session), session.ended.take());
        let is_in_use = local.visitors > 0 || local.write.is_some() || local.refusal.is_some();
        let is_needed = is_in_use || local.undecided().is_some() || local.proof().is_some();
        let after = local.gate.as_ref().map(|local| local.gate.id()).filter(|_| is_needed);
        if before != after {
            before.map(|gate| by_gate.remove(&gate));
            by_gate.extend(after.map(|gate| (gate, call.id)));
        }
        if !is_needed {
            calls.remove(&call.id);
        }
        drop(state);
        match ended {
            Some((wait, Some(end))) => wait.finish_with(end.outcome().0, end.outcome().1, &end),
            Some((wait, None)) => wait.finish(Outcome::Cancelled),
            None => {}
        }
        result
    }

    pub(super) fn calls(&self, is_wanted: impl Fn(&LocalCall) -> bool) -> Vec<Arc<CallFacts>> {
        self.state().calls.values().filter(|it| is_wanted(it)).map(|it| it.facts.clone()).collect()
    }

    /// Makes every review so far stale.
    pub(super) fn revise(&self) {
        self.state().session.marks.user_messages += 1;
        self.state().session.denials.retain(|(.., denial)| denial.strong_count() > 0);
        for call in self.calls(|call| call.proof().is_some()) {
            self.edit(&call, |local, _| local.forget_approval());
        }
    }

    /// Takes no more calls, wakes those that wait, and gives the reason in force.
    pub(super) fn stop(&self, stop: Stop) -> Stop {
        let mut state = self.state();
        state.calls.values().for_each(|call| call.signals.changed.notify_waiters());
        *state.session.marks.stop.get_or_insert(stop)
    }

    /// Stops, and lets go of the gates. Only a suspended session still stores its abandonments.
    pub(super) fn release(&self, stop: Stop) {
        self.stop(stop);
        let ending = (stop == Stop::Closed).then_some(&Ending::SessionClosed);
        for call in self.calls(|call| stop != Stop::Suspended || !call.owes()) {
            self.edit(&call, |local, session| local.end_gate(session, ending));
        }
        self.revise();
        self.state().session.board.close();
    }

    /// The counter of the last of these breakers that has tripped.
    pub(super) fn tripped(&self, keys: &[String]) -> Option<BreakerCounter> {
        let LocalSession { tripped, resets, .. } = &self.state().session;
        let mut keys = keys.iter().rev().filter(|key| !resets.contains(*key));
        keys.find_map(|key| tripped.get(key).copied())
    }
}
