//! Stores a person's answer. Whether that lets the call start is for `decide` to say, later.

use std::collections::HashMap;

use super::{handle::retry, rows::Known, rows::key, rows::shelf, scope::Scope};
use crate::model::{Answer, AnswerError, AnswerResult, Choice, Ending, GateId, StoreResult, Tally};

impl Scope {
    /// Answers a gate. Once this succeeds the answer is durable, and the gate's session notices it.
    ///
    /// # Errors
    ///
    /// If the gate is not in this scope, has ended, or does not offer the answer.
    pub async fn respond(&self, gate: GateId, answer: impl Into<Answer>) -> AnswerResult {
        self.answer(gate, &answer.into().checked(&self.ledger.mask)?, None, None, false).await
    }

    /// Records the time-outs that no session was left to record.
    ///
    /// Until its gate ends, a request is in the store unmasked.
    pub async fn end_overdue_gates(&self) -> StoreResult {
        for gate in self.unended(shelf::OPEN_GATES, None, &HashMap::new()).await? {
            // An answer that comes too late stores the time-out in its place.
            if gate.is_overdue(self.ledger.now())
                && let Err(AnswerError::Store(error)) = self.respond(gate.id, Choice::Deny).await
            {
                return Err(error);
            }
        }
        Ok(())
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
    ) -> AnswerResult {
        retry(|| async {
            let read = self.get(&[key::gate(id)]).await?;
            let stored = read.gate(id, known)?.ok_or(AnswerError::NotFound)?;
            let (gate, ending) = (stored.facts(), Ending::Answered(answer.clone()));
            if gate.headless || session.is_some_and(|session| *session != *gate.owner.session) {
                return Err(AnswerError::NotFound);
            }
            let (mut change, mut told) = (self.change(Some(&gate.owner)), Ok(Some(())));
            let is_offered = gate.choices().contains(&answer.choice());
            let outranks = is_doubted && !ending.is_approval();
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
                None if is_offered => change.end_gate(gate, &ending, false),
                None => return Err(AnswerError::NotOffered),
            }
            if ending.is_approval() && told.is_ok() {
                let counts = self.get(&key::breakers(&gate.site.turn, &gate.owner.session)).await?;
                change.count(&counts, &gate.call(), &[Tally::ApprovedByPerson])?;
            }
            change.expect(key::gate(id), &read);
            change.send_mail();
            self.commit(&change).await?.map_or(Ok(None), |()| told)
        })
        .await
    }
}
