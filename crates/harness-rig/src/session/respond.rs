//! A person's answer, given through a session.
//!
//! Invariant: a denial refuses identical calls here from before its write begins, so however that
//! write goes, none starts after the person is told that the call is denied.

use std::sync::Arc;

use super::memory::UnstoredRefusal;
use super::{drive::settle, shared::Shared, visit::Visit, watch::nudge};
use crate::ledger::answer::Answerer;
use crate::model::answer::{Answer, AnswerError, Choice, Ending};
use crate::model::gate::{Denial, GateId};
use crate::model::store_error::StoreErrorKind;

/// It holds the call's lock, so run it [to its end](Shared::run_to_end).
pub(super) async fn respond(
    shared: Arc<Shared>,
    id: GateId,
    answer: Answer,
) -> Result<(), AnswerError> {
    let result = store_answer(&shared, id, &answer).await;
    // There may be a denial to store, an approval to look out for, or a rule that covers other gates.
    if result.is_err() || !matches!(answer.choice(), Choice::ApproveOnce | Choice::Deny) {
        nudge(&shared);
    }
    result
}

async fn store_answer(
    shared: &Arc<Shared>,
    id: GateId,
    answer: &Answer,
) -> Result<(), AnswerError> {
    let (scope, session) = (&shared.ledger.scope, Some(shared.ledger.id()));
    let Some(call) = shared.memory.call_at(id) else {
        return scope
            .answer(id, answer, &Answerer { session, ..Answerer::default() })
            .await
            .map(drop);
    };
    let visit = Visit::new(&shared.memory, &call);
    let open_gate = || {
        visit.edit(|local, _| {
            let known = local.open_gate().filter(|known| known.gate.id() == id)?;
            Some((known.gate.facts.clone(), known.has_doubted_approval))
        })
    };
    let denial = match open_gate() {
        Some((gate, _)) if answer.choice() == Choice::Deny => {
            answer.check(gate.choices())?;
            let answer = answer.clone().masked(&shared.config.ledger.mask);
            Some(shared.memory.deny(call.site.digest, Denial { gate: id, answer }))
        }
        _ => None,
    };
    // What has happened to the gate already comes first.
    let settled = match visit.edit(|local, _| local.owes()) {
        true => settle(shared, &call).await,
        false => Ok(()),
    };

    let _lock = visit.signals.lock.lock().await;
    let unstored = visit.edit(|local, _| {
        local.refusal.as_ref().filter(|it| it.gate == id).map(|it| it.ending.clone())
    });
    match unstored {
        Some(Ending::Answered(_)) if answer.choice() == Choice::Deny => {
            return Err(AnswerError::Unrecorded(
                settled.err().unwrap_or(StoreErrorKind::Other.into()),
            ));
        }
        Some(ending) => return Err(AnswerError::Ended(ending)),
        None => {}
    }
    let (gate, has_doubted_approval) = open_gate().unzip();
    let by = Answerer {
        session,
        gate: gate.as_ref(),
        has_doubted_approval: has_doubted_approval == Some(true),
    };
    let result = scope.answer(id, answer, &by).await;
    if gate.is_none() {
        return result.map(drop);
    }
    visit.edit(|local, around| {
        match (&result, denial) {
            (Ok(ending) | Err(AnswerError::Ended(ending)), _) => {
                local.end_gate(around.board, Some(ending))
            }
            (Err(AnswerError::Store(error)), Some(denial)) => {
                let ending = Ending::Answered(denial.answer.clone());
                local.end_gate(around.board, Some(&ending));
                local.refusal =
                    Some(Box::new(UnstoredRefusal { gate: id, ending, _denial: Some(denial) }));
                return Err(AnswerError::Unrecorded(error.clone()));
            }
            (Err(AnswerError::Store(_)), None) => {
                local.gate.iter_mut().for_each(|known| known.has_doubted_approval = true);
            }
            (Err(_), _) => {}
        }
        result.map(drop)
    })
}
