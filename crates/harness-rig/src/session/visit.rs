//! One task's hold on what memory has of a call, and how that keeps up with the store.

use std::sync::Arc;

use super::local_gate::{LocalGate, Phase};
use super::memory::{LocalCall, Memory, Signals, Surroundings};
use crate::decide::snapshot::{Doubt, Held, Progress, Stored};
use crate::ledger::step::Reading;
use crate::model::call::CallFacts;
use crate::model::gate::{Gate, GateFacts, GateId, StoredGate};
use crate::review::case::Revision;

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

    pub(super) fn edit<T>(&self, change: impl FnOnce(&mut LocalCall, &Surroundings<'_>) -> T) -> T {
        self.memory.edit(self.call, change)
    }

    /// The call's gate, if it is undecided here.
    pub(super) fn undecided_gate(&self) -> Option<Arc<GateFacts>> {
        self.edit(|local, _| Some(local.undecided_gate()?.gate.facts.clone()))
    }

    /// Makes memory agree with what has just been read under the call's lock.
    pub(super) fn observe(&self, stored: &Stored, reading: &Reading) {
        self.edit(|local, around| {
            let stored_id = stored.gate.as_ref().map(|gate| gate.facts().id);
            let open = stored.gate.as_ref().filter(|gate| gate.ended().is_none());
            if let Some(known) = local.undecided_gate() {
                if open.is_some() && stored_id == Some(known.gate.id()) {
                    known.open(around.board);
                } else if known.phase != Phase::Drafted(stored_id)
                    || stored.progress != Progress::Unstarted
                {
                    local.end_gate(around.board, reading.known_ending.as_ref());
                }
            }
            let has_landed =
                local.write.as_ref().map(|it| Some(it.version) == reading.call_version);
            if let Some(StoredGate::Open(facts)) = open
                && local.undecided_gate().is_none()
                && local.refusal.is_none()
                && around.stop.is_none()
            {
                // If this is an opening that we took for failed, nobody was told of the gate.
                local.adopt(facts, has_landed == Some(true), around);
            }
            local.write.take_if(|write| match has_landed {
                Some(true) => stored.progress != Progress::Started,
                _ => write.replaces != reading.call_version,
            });
            if reading.is_deleted {
                (local.refusal, local.write) = (None, None);
            }
        });
    }

    /// Memory's part of the snapshot. `awaited` is the latest gate that the asker saw undecided.
    pub(super) fn recall(
        &self,
        (stored, reading): (&Stored, &Reading),
        awaited: &mut Option<GateId>,
    ) -> Held {
        self.edit(|local, around| {
            *awaited = local.undecided_gate().map(|known| known.gate.id()).or(*awaited);
            let stored_id = stored.gate.as_ref().map(|gate| gate.facts().id);
            let gate =
                local.gate.as_ref().filter(|it| it.is_draft() || Some(it.gate.id()) == stored_id);
            let revision =
                Revision { local: around.marks.user_messages, stored: reading.conversation };
            let mut denials = around.denials.iter().filter(|(of, _)| *of == self.call.site.digest);
            let write = local.write.as_ref().filter(|write| write.asker.strong_count() == 0);
            Held {
                stop: around.stop,
                refusal: local.refusal.as_ref().map(|it| (it.gate, it.ending.clone())),
                denial: denials.find_map(|(_, denial)| denial.upgrade()).map(Arc::unwrap_or_clone),
                doubt: write.map(|write| match Some(write.version) == reading.call_version {
                    true => Doubt::Unhanded,
                    false => Doubt::MayLand,
                }),
                draft: gate.filter(|it| it.is_draft()).map(|it| it.gate.facts.clone()),
                is_abandoned: gate.is_some_and(|it| it.is_abandoned),
                review: gate.map(|it| it.review.as_of(revision)).unwrap_or_default(),
                awaited: gate.map(|it| &it.gate).filter(|it| Some(it.id()) == *awaited).cloned(),
                marks: around.marks,
            }
        })
    }
}

impl LocalCall {
    /// Takes on a gate that is open in the store, for a person alone.
    pub(super) fn adopt(
        &mut self,
        facts: &Arc<GateFacts>,
        is_abandoned: bool,
        around: &Surroundings<'_>,
    ) {
        let draft = LocalGate::draft(Gate::as_stored(facts.clone()), None);
        self.gate.insert(LocalGate { is_kept: true, is_abandoned, ..draft }).open(around.board);
    }
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.edit(|local, _| local.visitors -= 1);
    }
}
