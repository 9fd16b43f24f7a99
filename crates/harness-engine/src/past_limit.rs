//! Records the refusal of a call that is too large to be recorded itself.

use harness_gate::{RequestDraft, Uuid};
use harness_rig::{HostDecision, ToolCall, Turn};
use serde_json::Value;

use crate::rules::objection::reserved;

/// The call is refused whether or not this is stored.
pub(crate) async fn record(turn: &Turn, tool: &str, limit: &str) {
    let needs = RequestDraft::new(tool.trim()).require(reserved("A call that is past a limit"));
    let stand_in = ToolCall::new(needs, Value::Null).key(Uuid::new_v4().to_string());
    let recorded = turn.record_host_decision(stand_in, HostDecision::Denied(limit.to_owned()));
    if let Err(error) = recorded.await {
        tracing::warn!(%error, "a refusal could not be recorded");
    }
}
