//! Stores a person's answer. Whether that lets the call start is for `decide` to say, later.

use std::{collections::HashMap, sync::Arc};

use super::{change::Change, handle::retry, rows::Known, rows::key, rows::shelf, scope::Scope};
use crate::model::*;

/// The gate, if the answer was taken and it stays open for more people.
pub(crate) type Taken = Result<Option<Arc<GateFacts>>, AnswerError>;

impl Scope {
    /// Answers a gate. Once this succeeds the answer is durable, and the gate's session notices it.
    /// A gate that needs [more people](crate::Gate::approvers) stays open, as [`gate`](Self::gate) shows.
    ///
    /// # Errors
    ///
    /// If the gate is not in this scope, has ended, does not offer the answer, or needs other people.
    pub async fn respond(&self, gate: GateId, answer: impl Into<Answer>) -> AnswerResult {
        let answer = answer.into().checked(&self.ledger.mask)?;
        self.answer(gate, &answer, None, None, false).await.map(drop)
    }

    /// Records the time-outs that no session was left to record.
    ///
    /// Until its gate ends, a request is in the store unmasked.
    pub async fn end_overdue_gates(&self) -> StoreResult {
        for gate in self.unended(shelf::OPEN_GATES, None, &HashMap::new()).await? {
            if gate.is_overdue(self.ledger.now()) {
                self.time_out(gate.id).await?;
            }
        }
        Ok(())
    }

    /// Stores that a gate has timed out, if it is open and overdue.
    pub(super) async fn time_out(&self, id: GateId) -> StoreResult {
        retry(|| async {
            let read = self.get(&[key::gate(id)]).await?;
            let Some(StoredGate::Open(gate)) = read.gate(id, None)? else { return Ok(Some(())) };
            let mut change = self.change(Some(&gate.owner));
            if !gate.is_overdue(change.now) {
                return Ok(Some(()));
            }
            change.end_gate(&gate, &Ending::TimedOut, false);
            change.expect(key::gate(id), &read);
            change.send_mail();
            self.commit(&change).await
        })
        .await
    }

    /// A `session` answers only its own gates, and one that is `known` need not be decoded. If a
    /// person was told that their approval failed, their denial outranks that `doubted` approval.
    pub(crate) async fn answer(
        &self,
        id: GateId,
        answer: &Answer,
        session: Option<&str>,
        known: Known<'_>,
        is_doubted: bool,
    ) -> Taken {
        retry(|| async {
            let read = self.get(&[key::gate(id)]).await?;
            let stored = read.gate(id, known)?.ok_or(AnswerError::NotFound)?;
            let (gate, ending) = (stored.facts(), Ending::Answered(answer.clone()));
            if gate.headless || session.is_some_and(|session| *session != *gate.owner.session) {
                return Err(AnswerError::NotFound);
            }
            let (mut change, mut told) = (self.change(Some(&gate.owner)), Ok(None));
            let outranks = is_doubted && ending.denial().is_some();
            match stored.ended() {
                Some(first) if outranks && first.is_unused_approval() => {
                    change.overrule(&gate.call(), id, &ending, Some(first));
                }
                Some(first) => return Err(AnswerError::Ended(first.ending.clone())),
                // Stored before it is told, since an approval could still be on its way.
                None if gate.is_overdue(change.now) => {
                    change.end_gate(gate, &Ending::TimedOut, false);
                    told = Err(AnswerError::Ended(Ending::TimedOut));
                }
                None => told = Ok(take(&mut change, gate, answer)?),
            }
            if ending.is_approval() && matches!(told, Ok(None)) {
                let counts = self.get(&key::breakers(&gate.site.turn, &gate.owner.session)).await?;
                change.count(&counts, &gate.call(), &[Tally::ApprovedByPerson])?;
            }
            change.expect(key::gate(id), &read);
            change.send_mail();
            self.commit(&change).await?.map_or(Ok(None), |()| told.map(Some))
        })
        .await
    }
}

/// Ends an open gate with the answer, or adds that to its approvals.
fn take(change: &mut Change<'_>, gate: &GateFacts, answer: &Answer) -> Taken {
    let lacks_rules = answer.is_exact() && gate.savable_by(answer).is_empty();
    if !gate.choices().contains(&answer.choice()) || lacks_rules {
        return Err(AnswerError::NotOffered);
    }
    let (ending, quorum) = (Ending::Answered(answer.clone()), gate.quorum());
    if let Some(changes) = answer.changes() {
        changes.check_against(&gate.terms)?;
        // It voids the approvals so far, so a person who gave one may still do it.
        quorum.admits(answer, &[])?;
    }
    if quorum.demands.is_empty() || !ending.is_approval() {
        change.end_gate(gate, &ending, false);
        return Ok(None);
    }
    quorum.admits(answer, &gate.approvals)?;
    let mut gate = gate.clone();
    gate.approvals.push(answer.clone());
    if quorum.is_met(&gate.approvals) {
        change.end_gate(&gate, &ending, false);
        return Ok(None);
    }
    change.put_open(gate.clone());
    let call = RecordedCall::at(&change.masked_gate(&gate));
    change.record(Some(call), Event::PartlyApproved { answer: answer.clone() });
    Ok(Some(gate.into()))
}
