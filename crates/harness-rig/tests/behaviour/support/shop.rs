use serde_json::Value;

use super::*;

pub(crate) const DAY: Duration = Duration::from_hours(24);

pub(crate) fn refund(amount: impl Into<Value>) -> ToolCall {
    let amount = amount.into();
    ToolCall::new("refund", json!({ "amount": amount, "card": "CANARY" })).key(format!("r{amount}"))
}

pub(crate) fn above(limit: i64) -> impl Condition {
    move |arguments: &Value| Some(arguments["amount"].as_i64()? > limit)
}

pub(crate) fn up_to(limit: i64) -> impl Condition {
    move |arguments: &Value| Some(arguments["amount"].as_i64()? <= limit)
}

pub(crate) fn shop(add: impl FnOnce(CallRulesDraft) -> CallRulesDraft) -> Define {
    define().call_rules(add(CallRules::draft("shop/1")).build().unwrap())
}

pub(crate) fn yes(name: &str, roles: &[&str]) -> Answer {
    Answer::new(Choice::ApproveOnce).by(name).with_roles(roles.iter().copied())
}

/// One more process in the session `s`, which works for cy.
pub(crate) async fn join(define: Define, store: &Flaky) -> Agent {
    let rig = define.store(store.clone()).build().unwrap();
    Agent::joining(rig.session(ROOT).id("s").requester("cy").accept_drift(|_| true)).await
}

/// All that has been written, as text.
pub(crate) fn written(store: &Flaky) -> String {
    let bytes = store.batches().into_iter().flat_map(|batch| {
        let rows = batch.puts.into_iter().map(|row| row.bytes);
        rows.chain(batch.entries.into_iter().map(|entry| entry.bytes))
    });
    String::from_utf8(bytes.flatten().collect()).unwrap()
}

/// The scope as a process has it that has no rules and no session.
pub(crate) fn outside(store: &Flaky) -> Scope {
    define().store(store.clone()).build().unwrap().ledger().scope(ROOT).unwrap()
}
