use harness_gate::ReviewDecision;
#[allow(unused_imports, reason = "it is in scope, and the decision does not have it")]
use serde::Deserialize;

fn main() {
    let _ = ReviewDecision::default();
    let _ = ReviewDecision::deserialize(serde_json::json!("eligible"));
}
