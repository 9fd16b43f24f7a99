//! A person's answer, given through a session.
//!
//! Invariant: a denial refuses identical calls here from before its write begins, so however that
//! write goes, none starts after the person is told that the call is denied.

use std::sync::Arc;

use super::{drive::settle, memory::LocalCall, memory::LocalSession, memory::State};
use super::{shared::Shared, visit::Visit, watch::nudge};
use crate::model::*;

/// It holds the call's lock, so run it [to its end](Shared::run_to_end).
pub(super) async fn respond(shared: Arc<Shared>, id: GateId, answer: Answer) -> AnswerResult {
    let (scope, session) = (&shared.ledger.scope, Some(shared.ledger.id()));
    let answer = answer.checked(&shared.config.ledger.mask)?;
    let call_at = |state: &State| Some(state.calls.get(state.by_gate.get(&id)?)?.facts.clone());
    let Some(call) = call_at(&shared.memory.state()) else {
        return scope.answer(id, &answer, session, None, false).await.map(drop);
    };
    let visit = Visit::new(&shared.memory, &call);
    let open_gate = |local: &LocalCall| {
        let known = local.open().filter(|known| known.gate.id() == id)?;
        Some((known.gate.facts.clone(), known.has_doubted_approval))
    };
    let is_denial = answer.choice() == Choice::Deny;
    let (denial, owes) = visit.edit(|local, LocalSession { marks, denials, .. }| {
        let denial = open_gate(local).filter(|_| is_denial).map(|_| {
            let denial = Arc::new(Denial { gate: id, answer: answer.clone() });
            marks.denials += 1;
            denials.push((call.site.digest, marks.denials, Arc::downgrade(&denial)));
            denial
        });
        (denial, local.owes())
    });
    // What has happened to the gate already comes first.
    let settled = if owes { settle(&shared, call.clone()).await } else { Ok(()) };
    let cause = settled.err().unwrap_or(StoreErrorKind::Other.into());

    let _lock = visit.signals.lock.lock().await;
    let (refusal, open) = visit.edit(|local, _| (local.refusal.clone(), open_gate(local)));
    // It has ended here, but that is not stored, so it is not told as final.
    if let Some((.., denial)) = refusal.as_deref().filter(|(gate, ..)| *gate == id) {
        return Err(if denial.is_some() { AnswerError::Unrecorded(cause) } else { cause.into() });
    }
    let (gate, is_doubted) = open.unzip();
    let result = scope.answer(id, &answer, session, gate.as_ref(), is_doubted == Some(true)).await;
    let saves = matches!(answer.choice(), Choice::ApproveForSession | Choice::ApproveAlways);
    let is_simple = result.is_ok() && !saves;
    let answered = Ending::Answered(answer);
    let result = visit.edit(|local, session| {
        match (&result, local.undecided_mut().filter(|_| gate.is_some())) {
            (Ok(Some(open)), Some(known)) => known.catch_up(open, &session.board),
            (Ok(None), Some(_)) => local.end_gate(session, Some(&answered)),
            (Err(AnswerError::Ended(first)), Some(_)) => local.end_gate(session, Some(first)),
            (Err(AnswerError::Store(error)), Some(_)) if denial.is_some() => {
                local.end_gate(session, Some(&answered));
                local.refusal = Some(Box::new((id, answered, denial)));
                return Err(AnswerError::Unrecorded(error.clone()));
            }
            (Err(AnswerError::Store(_)), Some(known)) => known.has_doubted_approval = true,
            _ => {}
        }
        result.map(drop)
    });
    // There may be a denial to store, an approval to look out for, or gates that a rule covers.
    if !is_simple {
        nudge(&shared);
    }
    result
}
