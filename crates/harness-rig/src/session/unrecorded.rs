//! Refusals that have taken effect, and that the store does not have.

use std::{collections::HashMap, sync::Mutex};

use harness_gate::Digest;

use super::Core;
use crate::ledger::{EndedGate, StoredGate};
use crate::store::StoreError;
use crate::support::lock;
use crate::{Answer, GateId, SessionError};

#[derive(Default)]
pub(super) struct Unrecorded(Mutex<HashMap<GateId, EndedGate>>);

impl Unrecorded {
    pub(super) fn ending_of(&self, id: GateId) -> Option<EndedGate> {
        lock(&self.0).get(&id).cloned()
    }

    /// A person's denial of a call with this digest.
    pub(super) fn denial_of(&self, digest: Digest) -> Option<(GateId, Answer)> {
        let all = lock(&self.0);
        let mut same_call = all.values().filter(|gate| gate.facts.site.digest == digest);
        same_call.find_map(|gate| Some((gate.facts.id, gate.ending.denial()?.clone())))
    }

    pub(super) fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    pub(super) fn insert(&self, gate: EndedGate) {
        lock(&self.0).insert(gate.facts.id, gate);
    }

    pub(super) fn remove(&self, id: GateId) {
        lock(&self.0).remove(&id);
    }
}

impl Core {
    /// Tries again to store each of them.
    pub(super) async fn retry_unrecorded(&self) -> Result<(), SessionError> {
        let pending: Vec<_> = lock(&self.unrecorded.0).values().cloned().collect();
        for gate in pending {
            let stored = match gate.ending.denial() {
                Some(denial) => self.store_denial(&gate, denial).await.map_err(Into::into),
                None => self.commit(self.change().end_gate(&gate)).await,
            };
            match stored {
                Err(error @ SessionError::Store(_)) if !error.is_conflict() => return Err(error),
                // It is stored, or the gate has moved on without it.
                _ => self.unrecorded.remove(gate.facts.id),
            }
        }
        Ok(())
    }

    /// The person was told that it has taken effect, so it is stored whoever holds the session now,
    /// and outranks an approval that got there first.
    async fn store_denial(&self, gate: &EndedGate, denial: &Answer) -> Result<(), StoreError> {
        // Not yet spent, since a later holder notices only the answers that await collection.
        let answered = EndedGate { is_spent: false, ..gate.clone() };
        match self.scope.commit(self.change().end_gate(&answered).notify_holder(self.id())).await {
            Err(error) if error.is_conflict() => {}
            result => return result,
        }
        match self.scope.gate(gate.facts.id).await? {
            Some(StoredGate::Ended(theirs)) if theirs.ending.denial().is_none() => {
                self.scope.commit(self.change().overrule(&theirs, denial)).await
            }
            _ => Ok(()),
        }
    }
}
