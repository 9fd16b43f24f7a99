//! What a whole call costs that one of 1,000 rules on arguments allows, against one that access allows.
//!
//! The store is the in-memory one, and the runtime has one thread. The rigs take turns.

use std::time::Instant;

use harness_classifiers::Cel;
use harness_gate::*;
use harness_rig::{Define, Rig, ToolCall};
use serde_json::json;

const RULES: usize = 1000;
const SMALL: &str = "args.amount > 0 && args.amount <= 50 && args.currency == 'EUR'";

/// The tool of the rule with this number, and what the rule says beyond [`SMALL`].
type Shape = fn(usize) -> (String, String);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let shapes: [(&str, Shape); 4] = [
        ("each for its own tool", |n| (format!("refund{n}"), "true".into())),
        ("for one tool, each for a customer", |n| {
            ("refund".into(), format!("args.customer == 'c{n}'"))
        }),
        ("for one tool, each for a range", |n| {
            ("refund".into(), format!("args.order >= {n} && args.order < {}", n + 1))
        }),
        ("for one tool, each with a test that no index knows", |n| {
            ("refund".into(), format!("args.customer.endsWith('c{n}')"))
        }),
    ];
    for (name, shape) in shapes {
        let (mut draft, start) = (CallRules::draft("bench"), Instant::now());
        for (tool, more) in (0..RULES).map(shape) {
            draft =
                draft.rule(CallRule::allow(&*tool).when(Cel::new(&format!("{more} && {SMALL}"))?));
        }
        let (rules, compiled_in) = (draft.build()?, start.elapsed());
        let open = Access::draft("bench").default_level(AccessLevel::Allow).build()?;
        let (mut by_access, mut by_rule) = (Vec::new(), Vec::new());
        for _ in 0..9 {
            by_access.extend(micros(Rig::define().access(open.clone()), shape).await?);
            by_rule.extend(micros(Rig::define().call_rules(rules.clone()), shape).await?);
        }
        let (access, rule) = (median(by_access), median(by_rule));
        println!(
            "{RULES} rules, {name}: {rule:.1} µs against {access:.1} µs, {:.2} times",
            rule / access
        );
        println!("  compiled in {compiled_in:.0?}");
    }
    Ok(())
}

/// One call for each rule.
async fn micros(define: Define, shape: Shape) -> Result<Vec<f64>, BoxError> {
    let turn = define.build()?.session("/ws").headless().open().await?.turn("work").await?;
    let mut times = Vec::new();
    for n in 0..RULES {
        let arguments =
            json!({ "amount": 5, "currency": "EUR", "customer": format!("c{n}"), "order": n });
        let (call, start) = (ToolCall::new(&*shape(n).0, arguments), Instant::now());
        turn.call(call, async |_| Ok::<_, BoxError>(())).await??;
        times.push(start.elapsed().as_secs_f64() * 1e6);
    }
    Ok(times)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}
