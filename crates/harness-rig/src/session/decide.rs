//! Takes a call that its guards have passed to a clearance, a refusal or a gate.

use std::sync::Arc;

use harness_gate::{AccessDecision, Request};

use super::live::Ticket;
use super::{Core, Turn};
use crate::call::{Clearance, Prepared};
use crate::gate::Interest;
use crate::ledger::{CallState, Denial, EndedGate, StoredGate, key};
use crate::store::StoreError;
use crate::support::{Time, lock};
use crate::{Approval, Ending, Event, Gate, GateId, RecordedCall, Refusal, Ruling, SessionError};

/// An attempt is repeated only after something else has moved the same call on.
const MAX_ATTEMPTS: usize = 8;

pub(super) enum Decided {
    Cleared(Clearance),
    Pending(Gate),
}

/// `Ok(None)` means that the call has moved on, and has to be looked up again.
type Attempt = Result<Option<Decided>, Refusal>;

impl Core {
    pub(super) async fn decide(
        self: &Arc<Self>,
        turn: &Turn,
        call: &mut Prepared,
        interest: Interest,
    ) -> Result<Decided, Refusal> {
        for _ in 0..MAX_ATTEMPTS {
            let attempt = self.attempt(turn, call, interest).await?;
            call.may_be_stored = true;
            if let Some(decided) = attempt {
                return Ok(decided);
            }
        }
        Err(StoreError::conflict().into())
    }

    /// Records a refusal that no gate made. It stands even if that fails.
    pub(super) async fn refuse(
        &self,
        call: &Prepared,
        ruling: Ruling,
        refusal: Refusal,
    ) -> Refusal {
        let event = Event::CallDecided { request: call.request.clone(), ruling };
        let recorded = RecordedCall::new(&call.site, &call.request, None);
        self.commit_or_warn(self.change().record(Some(recorded), event)).await;
        refusal
    }

    /// The gate that the call is on, if any. A call that has started is refused.
    pub(super) async fn gate_of(&self, call: &Prepared) -> Result<Option<GateId>, Refusal> {
        match self.scope.row(key::call(call.id)).await?.map(|row| row.value()).transpose()? {
            None => Ok(None),
            Some(CallState::Gated(gate)) => Ok(Some(gate)),
            Some(CallState::Started(_)) => Err(Refusal::OutcomeUnknown),
            Some(CallState::Finished(outcome)) => Err(Refusal::AlreadyRan(outcome)),
        }
    }

    async fn attempt(
        self: &Arc<Self>,
        turn: &Turn,
        call: &Prepared,
        interest: Interest,
    ) -> Attempt {
        self.check_open()?;
        let gate = if call.may_be_stored { self.gate_of(call).await? } else { None };
        let decision = match self.authorize(&call.request).await? {
            AccessDecision::Deny(by) => {
                return Err(self.refuse(call, Ruling::Denied(by.clone()), Refusal::Rule(by)).await);
            }
            AccessDecision::Allow(grounds) => Ok(grounds),
            AccessDecision::Gate(unmet) => Err(unmet),
        };
        if self.now() >= expiry(&call.request) {
            return Err(Refusal::Lapsed);
        }

        let mut had = None;
        if let Some(id) = gate {
            let stored = self.scope.gate(id).await?;
            if let Some(StoredGate::Ended(gate)) = &stored {
                self.notice(gate);
            }
            if let Some(live) = self.table.join(call.id, interest) {
                live.show_preview(&self.board, call.preview());
                return self.wait(call, Ticket { core: self.clone(), live, interest }).await;
            }
            let Some(gate) = self.ended(id, stored).await? else { return Ok(None) };
            if let Some(clearance) = self.collect(call, &gate).await? {
                return Ok(Some(Decided::Cleared(clearance)));
            }
            had = Some(gate);
        }
        self.check_not_denied(call).await?;
        match decision {
            Ok(grounds) => {
                let clearance =
                    self.clearance(call, Approval::Rules(grounds), &call.request, self.now());
                Ok(Some(Decided::Cleared(Clearance { gate: had, ..clearance })))
            }
            Err(unmet) => {
                self.wait(call, self.admit(turn, call, unmet, had.as_ref(), interest).await?).await
            }
        }
    }

    /// The end of a gate that is not live here, or `None` if the store has to be read again.
    async fn ended(
        &self,
        id: GateId,
        stored: Option<StoredGate>,
    ) -> Result<Option<EndedGate>, Refusal> {
        if let Some(gate) = self.unrecorded.ending_of(id) {
            if let Some(answer) = gate.ending.denial() {
                return Err(Refusal::User(answer.clone()));
            }
            self.retry_unrecorded().await?;
            return Ok(None);
        }
        match stored {
            Some(StoredGate::Ended(gate)) => Ok(Some(gate)),
            // It has only just ended, and this write loses. Or its opening reached the store after
            // the session had given up on it, and nothing else would ever end it.
            Some(StoredGate::Open(facts)) => {
                self.check_open()?;
                let gate = EndedGate::new(facts, Ending::Abandoned, self.now());
                match self.commit(self.change().end_gate(&gate)).await {
                    Err(error) if !error.is_conflict() => Err(error.into()),
                    _ => Ok(None),
                }
            }
            None => Ok(None),
        }
    }

    async fn wait(&self, call: &Prepared, ticket: Ticket) -> Attempt {
        let gate = match ticket.wait().await {
            Some(Ok(gate)) => gate,
            Some(Err(error)) if error.is_conflict() => return Ok(None),
            Some(Err(error)) => return Err(error.into()),
            None if self.is_headless => return Err(Refusal::ApprovalRequired(ticket.live.gate())),
            None => return Ok(Some(Decided::Pending(ticket.live.gate()))),
        };
        match (self.collect(call, &gate).await?, gate.ending.denial()) {
            (Some(clearance), _) => Ok(Some(Decided::Cleared(clearance))),
            (None, Some(answer)) => Err(Refusal::User(answer.clone())),
            _ if gate.ending == Ending::Unattended => {
                Err(Refusal::ApprovalRequired(ticket.live.gate()))
            }
            _ => Ok(None),
        }
    }

    /// Takes a gate's answer. `None` means that it has none that is still good.
    async fn collect(
        &self,
        call: &Prepared,
        gate: &EndedGate,
    ) -> Result<Option<Clearance>, Refusal> {
        let proof = lock(&self.proofs).get(&gate.facts.id).cloned();
        let approval = match (&gate.ending, &proof) {
            (Ending::TimedOut, _) => return Err(Refusal::TimedOut),
            (Ending::SessionClosed, _) => return Err(SessionError::Closed.into()),
            _ if gate.is_spent => return Ok(None),
            (Ending::Answered(answer), _) if gate.ending.is_approval() => {
                Approval::User(answer.clone())
            }
            (Ending::Answered(answer), _) => {
                self.commit_or_warn(self.change().take_call(call.id, Some(gate))).await;
                return Err(Refusal::User(answer.clone()));
            }
            (Ending::ApprovedByReview, Some(proof)) => Approval::Review(proof.review.clone()),
            _ => return Ok(None),
        };
        let proof = proof.filter(|_| gate.ending == Ending::ApprovedByReview);
        let clearance = self.clearance(call, approval, &gate.facts.request, gate.at);
        Ok((self.now() < clearance.lapses_at).then(|| Clearance {
            gate: Some(gate.clone()),
            proof,
            ..clearance
        }))
    }

    async fn check_not_denied(&self, call: &Prepared) -> Result<(), Refusal> {
        if !self.has_had_gates() {
            return Ok(());
        }
        // Memory first: a denial leaves it only once the store has it.
        let mut denial = self.unrecorded.denial_of(call.site.digest);
        if denial.is_none() {
            let row = self.scope.row(key::denial(call.site.digest, self.id())).await?;
            denial = row.map(|row| row.value()).transpose()?.map(|it: Denial| (it.gate, it.answer));
        }
        let Some((gate, answer)) = denial else { return Ok(()) };
        Err(self.refuse(call, Ruling::DeniedBefore(gate), Refusal::User(answer)).await)
    }

    fn clearance(
        &self,
        call: &Prepared,
        approval: Approval,
        judged: &Request,
        at: Time,
    ) -> Clearance {
        let lapses_at =
            at.plus(self.rig.timeouts.approval).min(expiry(judged)).min(expiry(&call.request));
        Clearance { approval, request: judged.clone(), lapses_at, gate: None, proof: None }
    }
}

fn expiry(request: &Request) -> Time {
    Time(request.expires_at_unix_milli())
}
