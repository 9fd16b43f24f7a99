//! The one claim on an approval.
//!
//! Invariant: a call starts only by a compare-and-set of its row, made by the session's holder, after
//! everything that its approval rested on has been checked again.

use harness_gate::AccessDecision;

use super::Core;
use crate::call::{Clearance, Prepared};
use crate::review::Proof;
use crate::support::lock;
use crate::{Approval, Event, RecordedCall, Refusal, Ruling, StartedCall};

impl Core {
    pub(crate) async fn start(
        &self,
        call: &Prepared,
        clearance: &Clearance,
    ) -> Result<StartedCall, Refusal> {
        let gate = clearance.gate.as_ref();
        let started = self.recheck_and_claim(call, clearance).await;
        // A review's approval that is spent or stale can never be used again.
        if let (Some(gate), Ok(_) | Err(Refusal::Stale)) = (gate, &started) {
            lock(&self.proofs).remove(&gate.facts.id);
        }
        if let Err(Refusal::Stale) = started {
            // Having started may be just what made it stale, and is the more useful thing to say.
            self.gate_of(call).await?;
        }
        started
    }

    async fn recheck_and_claim(
        &self,
        call: &Prepared,
        clearance: &Clearance,
    ) -> Result<StartedCall, Refusal> {
        let Clearance { approval, request, lapses_at, gate, proof } = clearance;
        self.check_open()?;
        let decision = match approval {
            Approval::Rules(_) => self.authorize(request).await?,
            // Only deny and ask rules matter now, and nobody can save those.
            _ => self.ask_rules(request, &|_| false),
        };
        let ruling = match (decision, approval) {
            (AccessDecision::Deny(by), _) => {
                return Err(self.refuse(call, Ruling::Denied(by.clone()), Refusal::Rule(by)).await);
            }
            (AccessDecision::Allow(grounds), Approval::Rules(_)) => Some(Ruling::Allowed(grounds)),
            (AccessDecision::Gate(_), Approval::Rules(_)) => return Err(Refusal::Stale),
            (AccessDecision::Gate(unmet), Approval::Review(_)) if unmet.ask_rule().is_some() => {
                return Err(Refusal::Stale);
            }
            _ => None,
        };
        if let Some(proof) = proof {
            self.recheck_review(proof).await?;
        }
        self.check_open()?;
        if self.now() >= *lapses_at {
            return Err(Refusal::Lapsed);
        }

        let approving_gate = gate.as_ref().filter(|_| ruling.is_none()).map(|gate| gate.facts.id);
        let recorded = RecordedCall::new(&call.site, request, approving_gate);
        let mut change = self.change().take_call(call.id, gate.as_ref());
        if !matches!(approval, Approval::User(_)) {
            change = change.unless_denied(&call.site, &self.stored.owner);
        }
        if let Some(ruling) = ruling {
            change = change.record(
                Some(recorded.clone()),
                Event::CallDecided { request: request.clone(), ruling },
            );
        }
        let owner = self.stored.owner.clone();
        let started = StartedCall { id: call.id, version: change.version(), owner, call: recorded };
        match self.commit(change.start_call(&started)).await {
            Ok(()) => Ok(started),
            Err(error) if error.is_conflict() => Err(Refusal::Stale),
            Err(error) => Err(error.into()),
        }
    }

    /// The revision comes last, since the user can speak while the observations are being verified.
    async fn recheck_review(&self, proof: &Proof) -> Result<(), Refusal> {
        if proof.observations_hold(self.rig.timeouts.classifier).await
            && proof.revision == self.table.revision()
        {
            return Ok(());
        }
        self.breakers(&proof.turn_counts).count_stale();
        Err(Refusal::Stale)
    }
}
