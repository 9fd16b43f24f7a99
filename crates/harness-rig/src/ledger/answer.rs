//! Stores a person's answer. Whether that lets the call start is for `decide` to say, later.

use std::sync::Arc;

use super::rows::{key, shelf};
use super::{handle::retry, scope::Scope};
use crate::model::answer::{Answer, AnswerError, Ending};
use crate::model::breaker::{PermissionReviewLimits, Tally};
use crate::model::gate::{GateFacts, GateId, StoredGate};
use crate::model::store_error::StoreError;

/// What a session can add to an answer.
#[derive(Default)]
pub(crate) struct Answerer<'a> {
    /// It answers only its own gates.
    pub(crate) session: Option<&'a str>,
    /// The gate as it knows it, which saves decoding it.
    pub(crate) gate: Option<&'a Arc<GateFacts>>,
    /// It has told a person that their approval failed, so their denial outranks that approval.
    pub(crate) has_doubted_approval: bool,
}

impl Scope {
    /// Answers a gate. Once this succeeds the answer is durable, and the gate's session notices it.
    ///
    /// # Errors
    ///
    /// If the gate is not in this scope, has ended, or does not offer the answer.
    pub async fn respond(
        &self,
        gate: GateId,
        answer: impl Into<Answer>,
    ) -> Result<(), AnswerError> {
        self.answer(gate, &answer.into(), &Answerer::default()).await.map(drop)
    }

    /// Records the time-outs that no session was left to record.
    ///
    /// Until its gate ends, a request is in the store unmasked.
    pub async fn end_overdue_gates(&self) -> Result<(), StoreError> {
        for shelf in [shelf::OPEN_GATES, shelf::HEADLESS_GATES] {
            for gate in self.unended(shelf, None).await? {
                if gate.is_overdue(self.ledger.now()) {
                    self.time_out(&gate).await?;
                }
            }
        }
        Ok(())
    }

    /// Gives the ending as it is stored.
    pub(crate) async fn answer(
        &self,
        id: GateId,
        answer: &Answer,
        by: &Answerer<'_>,
    ) -> Result<Ending, AnswerError> {
        retry(|| async {
            let read = self.get(&[key::gate(id)]).await?;
            let stored = read.gate(id, by.gate)?.ok_or(AnswerError::NotFound)?;
            let gate = stored.facts();
            if gate.headless || by.session.is_some_and(|session| *session != *gate.owner.session) {
                return Err(AnswerError::NotFound);
            }
            let ending = Ending::Answered(answer.clone().masked(&self.ledger.mask));
            let mut change = self.change(Some(&gate.owner));
            match (&stored, ending.denial()) {
                (StoredGate::Ended(first), Some(denial))
                    if by.has_doubted_approval && first.is_unused_approval() =>
                {
                    change.take_back(first, &ending);
                    change.put_denial(gate.site.digest, id, denial);
                }
                (StoredGate::Ended(first), _) => {
                    return Err(AnswerError::Ended(first.ending.clone()));
                }
                // Stored before it is told, since an approval could still be on its way.
                _ if gate.is_overdue(change.now) => {
                    return self.time_out(gate).await.map(|()| None).map_err(Into::into);
                }
                _ => {
                    answer.check(gate.choices())?;
                    change.end_gate(gate, &ending, false);
                }
            }
            if ending.is_approval() {
                let keys = key::breakers(&gate.site.turn, &gate.owner.session);
                let counts = self.get(&keys).await?;
                // This tally only resets, so it needs no limit.
                let limits = PermissionReviewLimits::all(None);
                change.count((keys, &counts), &[Tally::ApprovedByPerson], &gate.request, limits)?;
            }
            change.expect(key::gate(id), &read);
            change.send_mail();
            Ok(self.commit(&change).await?.map(|()| ending))
        })
        .await
    }

    /// Does nothing if the gate has ended.
    async fn time_out(&self, gate: &GateFacts) -> Result<(), StoreError> {
        let read = self.get(&[key::gate(gate.id)]).await?;
        if read.gate(gate.id, None)?.is_none_or(|stored| stored.ended().is_some()) {
            return Ok(());
        }
        let mut change = self.change(Some(&gate.owner));
        change.expect(key::gate(gate.id), &read);
        change.end_gate(gate, &Ending::TimedOut, false);
        change.send_mail();
        self.commit(&change).await.map(drop)
    }
}
