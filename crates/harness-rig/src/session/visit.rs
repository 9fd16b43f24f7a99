//! One task's hold on what memory has of a call, and how that keeps up with the store.

use std::sync::Arc;

use super::memory::Signals;
use super::{local_gate::Phase, memory::LocalCall, memory::LocalSession, memory::Memory};
use crate::decide::{Fact, Held, Interest, Progress, Stored};
use crate::ledger::Reading;
use crate::model::{CallFacts, GateId};

/// The latest gate that an asker saw undecided.
pub(super) type Awaited = Option<GateId>;

/// Keeps the call in memory, so that all who visit it share one lock.
pub(super) struct Visit<'a> {
    memory: &'a Memory,
    pub(super) call: &'a Arc<CallFacts>,
    pub(super) signals: Arc<Signals>,
}

impl<'a> Visit<'a> {
    pub(super) fn new(memory: &'a Memory, call: &'a Arc<CallFacts>) -> Self {
        let signals = memory.edit(call, |local, _| {
            local.visitors += 1;
            local.signals.clone()
        });
        Self { memory, call, signals }
    }

    pub(super) fn edit<T>(&self, change: impl FnOnce(&mut LocalCall, &mut LocalSession) -> T) -> T {
        self.memory.edit(self.call, change)
    }

    /// Makes memory agree with what has just been read under the call's lock. `looks` is the session's
    /// count from before that read.
    pub(super) fn observe(&self, stored: &Stored, reading: &Reading, looks: u64) {
        let version = reading.version(Fact::Call);
        let is_unstarted = stored.progress == Progress::Unstarted;
        self.edit(|local, session| {
            let was_watched = local.open().map(|known| known.gate.id()) == stored.gate_id();
            session.must_look_again |=
                stored.open_gate().is_some() && !was_watched && session.looks != looks;
            if let Some(known) = local.undecided_mut() {
                if let Some(open) = stored.open_gate().filter(|open| open.id == known.gate.id()) {
                    known.open(&session.board);
                    known.catch_up(open, &session.board);
                } else if known.phase != Phase::Drafted(stored.gate_id()) || !is_unstarted {
                    local.end_gate(session, reading.known_ending.as_ref());
                }
            }
            let has_landed = local.write.as_ref().is_some_and(|it| Some(it.version) == version);
            let is_free = local.undecided().is_none() && local.refusal.is_none();
            if let (Some(open), None, true) = (stored.open_gate(), session.marks.stop, is_free) {
                // If this is an opening that we took for failed, nobody was told of the gate.
                let interest = if has_landed { Interest::Abandoned } else { Interest::Foreign };
                local.adopt(open, interest, &session.board);
            }
            // A write stays in doubt only while it can land, or is a start that has.
            let is_settled = |replaces| if has_landed { is_unstarted } else { replaces != version };
            local.write.take_if(|write| is_settled(write.replaces));
            if reading.version(Fact::Session).is_none() {
                (local.refusal, local.write) = (None, None);
            }
        });
    }

    /// Memory's part of the snapshot.
    pub(super) fn recall(&self, stored: &Stored, read: &Reading, awaited: &mut Awaited) -> Held {
        self.edit(|local, session| {
            *awaited = local.undecided().map(|known| known.gate.id()).or(*awaited);
            let gate = local.gate.as_deref();
            let gate = gate.filter(|it| it.is_draft() || Some(it.gate.id()) == stored.gate_id());
            let revision = (session.marks.user_messages, read.version(Fact::Conversation));
            let mut denials = session.denials.iter().filter(|it| it.0 == self.call.site.digest);
            Held {
                refusal: local.refusal.as_deref().map(|(gate, ending, _)| (*gate, ending.clone())),
                denial: denials.find_map(|(.., denial)| denial.upgrade()).map(Arc::unwrap_or_clone),
                has_stray_write: local.has_stray_write(),
                draft: gate.filter(|it| it.is_draft()).map(|it| it.gate.facts.clone()),
                interest: gate.map(|it| it.interest).unwrap_or_default(),
                review: gate.map(|it| it.review.state.clone()).unwrap_or_default(),
                is_review_current: gate
                    .and(local.proof())
                    .is_some_and(|it| it.revision == revision),
                awaited: gate.map(|it| &it.gate).filter(|it| Some(it.id()) == *awaited).cloned(),
                marks: session.marks_for(self.call),
            }
        })
    }
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.edit(|local, _| local.visitors -= 1);
    }
}
