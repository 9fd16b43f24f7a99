//! Refusals that have taken effect, and that the store does not have.

use std::{collections::HashMap, sync::Mutex};

use harness_gate::Digest;

use crate::ledger::EndedGate;
use crate::support::lock;
use crate::{Answer, GateId};

#[derive(Default)]
pub(super) struct Unrecorded(Mutex<HashMap<GateId, (EndedGate, Retry)>>);

#[derive(Eq, PartialEq)]
enum Retry {
    Pending,
    Never,
}

impl Unrecorded {
    pub(super) fn ending_of(&self, id: GateId) -> Option<EndedGate> {
        lock(&self.0).get(&id).map(|(gate, _)| gate.clone())
    }

    /// A person's denial of a call with this digest.
    pub(super) fn denial_of(&self, digest: Digest) -> Option<(GateId, Answer)> {
        let same_call = self.pending().into_iter().filter(|gate| gate.facts.site.digest == digest);
        same_call.filter_map(|gate| Some((gate.facts.id, gate.ending.denial()?.clone()))).next()
    }

    pub(super) fn pending(&self) -> Vec<EndedGate> {
        let all = lock(&self.0);
        all.values()
            .filter(|(_, retry)| *retry == Retry::Pending)
            .map(|(gate, _)| gate.clone())
            .collect()
    }

    pub(super) fn insert(&self, gate: EndedGate) {
        lock(&self.0).insert(gate.facts.id, (gate, Retry::Pending));
    }

    pub(super) fn remove(&self, id: GateId) {
        lock(&self.0).remove(&id);
    }

    /// The store has another end for the gate. That stands, unless it would overrule a person's denial.
    pub(super) fn give_up(&self, id: GateId) {
        let mut all = lock(&self.0);
        if let Some((gate, _)) = all.remove(&id).filter(|(gate, _)| gate.ending.denial().is_some())
        {
            all.insert(id, (gate, Retry::Never));
        }
    }
}
