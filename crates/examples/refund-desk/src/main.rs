//! A support agent makes refunds, and a desk that has no session sees to those that need people.
//!
//! The two share only a SQLite file, so they could as well be two programs. The people are scripted.

use std::time::Duration;

use harness_classifiers::Cel;
use harness_gate::{BoxError, Budget, CallRule, CallRules};
use harness_rig::{Answer, Approved, Choice, Gate, GateEvent, Ledger, Rig, Scope, ToolCall};
use harness_store::SqliteStore;
use serde_json::json;

const DAY: Duration = Duration::from_hours(24);

fn rules() -> Result<CallRules, BoxError> {
    let small = Cel::new("args.amount > 0 && args.amount <= 50 && args.currency == 'EUR'")?;
    let large = CallRule::ask("refund").when(Cel::new("args.amount > 500")?).named("large");
    let on_trial = CallRule::deny("refund").when(Cel::new("args.currency != 'EUR'")?);
    let daily = Budget::sum("small refunds", "refund", "amount", 100).window(DAY);
    Ok(CallRules::draft("refunds/1")
        .rule(CallRule::allow("refund").when(small))
        .rule(large.role("finance").approvers(2))
        .rule(on_trial.named("euros only").shadow())
        .budget(daily.when(Cel::new("args.amount <= 50")?))
        .show("refund", ["order", "amount", "currency"])
        .build()?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let file = std::env::args().nth(1).ok_or("name a file for the store")?;
    let rig = Rig::define().call_rules(rules()?).store(SqliteStore::open(&file).await?).build()?;
    let shop = Ledger::new(SqliteStore::open(&file).await?).scope("shop")?;
    tokio::select! {
        done = agent(&rig) => done?,
        failed = desk(&shop) => failed?,
    }
    for saved in shop.rules().await? {
        let (rule, by) = (saved.rule().description(), saved.approver().unwrap_or("somebody"));
        let used = if saved.last_used_at().is_some() { "used since" } else { "not used yet" };
        println!("saved by {by}, and {used}: {rule}");
    }
    for record in shop.audit(&Default::default()).await? {
        record.shadow_rules().iter().for_each(|shadow| println!("{shadow}"));
    }
    Ok(())
}

async fn agent(rig: &Rig) -> Result<(), BoxError> {
    let session = rig.session_without_workspace().scope("shop").requester("cy").open().await?;
    let turn = session.turn("See to today's complaints.").await?;
    for (order, amount, currency) in [
        (1, 45, "EUR"),
        (2, 45, "EUR"),
        (3, 45, "EUR"),
        (4, 900, "EUR"),
        (5, 300, "EUR"),
        (6, 60, "USD"),
        (6, 60, "USD"),
    ] {
        let arguments =
            json!({ "order": order, "amount": amount, "currency": currency, "iban": "DE02…" });
        let call = ToolCall::new("refund", arguments)
            .accept_changes(|changed| Some(ToolCall::new("refund", changed)));
        let pay = async |call: Approved| {
            let paid = format!("paid {}, {}", call.arguments()["amount"], call.approval());
            Ok::<_, BoxError>(
                paid + &call.note_for_model().map_or(String::new(), |it| format!(". {it}")),
            )
        };
        let for_model = turn.call(call, pay).await.unwrap_or_else(|no| Ok(no.message_for_model()));
        println!("order {order}: {}", for_model?);
    }
    Ok(session.close().await?)
}

async fn desk(shop: &Scope) -> Result<(), BoxError> {
    let mut gates = shop.gates();
    loop {
        let (_, GateEvent::Opened(gate)) = gates.next().await? else { continue };
        println!("\n{gate}\n");
        for answer in answers(&gate) {
            if let Err(refused) = shop.respond(gate.id(), answer.clone()).await {
                println!("{answer}, but {refused}");
            }
        }
    }
}

/// What the people do. A real desk takes each one's name and roles from their sign-in.
fn answers(gate: &Gate) -> Vec<Answer> {
    let yes = |name: &str, role| Answer::new(Choice::ApproveOnce).by(name).with_roles([role]);
    let always = Answer::new(Choice::ApproveAlways).for_exact_arguments().lasting(30 * DAY);
    match gate.arguments().and_then(|shown| shown.fields().get("order")?.as_u64()) {
        Some(4) => {
            vec![
                yes("dee", "support"),
                yes("cy", "finance"),
                yes("ada", "finance"),
                yes("bob", "finance"),
            ]
        }
        Some(5) => vec![Answer::approve_with_changes(json!({ "amount": 120 })).by("dee")],
        Some(6) => vec![always.by("dee")],
        _ => vec![Answer::deny_with_feedback("Offer a voucher instead.").by("dee")],
    }
}
