//! Says an answer in the form that the host understands at that stage.

use std::sync::atomic::{AtomicBool, Ordering};

use harness_engine::{HookAnswer, HookStage};
use serde_json::{Value, json};

use crate::error::Result;
use crate::output;

/// With words on standard error, both hosts take this code as a refusal.
const BLOCK: u8 = 2;
pub(crate) const UNCHECKED: &str = "The call is refused, since it could not be checked";

pub(super) struct Reply {
    pub(super) answer: HookAnswer,
    /// What the tool is to be given in place of its input.
    pub(super) input: Option<Value>,
}

/// Gives the code to exit with.
pub(super) fn send(stage: Option<HookStage>, reply: Result<Reply>) -> u8 {
    static IS_SENT: AtomicBool = AtomicBool::new(false);
    // A failure on one thread can meet the answer of another, and then has to prevail.
    if IS_SENT.swap(true, Ordering::SeqCst) {
        output::complain(UNCHECKED);
        return BLOCK;
    }
    let Reply { answer, input } = reply.unwrap_or_else(|cause| {
        output::complain(&cause);
        let what = match stage {
            Some(HookStage::PostToolUse) => "The tool ran, but that could not be recorded",
            _ => UNCHECKED,
        };
        Reply { answer: HookAnswer::Deny(format!("{what}: {cause}. Tell the user.")), input: None }
    });
    let said = match (stage, answer) {
        (_, HookAnswer::Silence) => return 0,
        (Some(HookStage::PreToolUse), HookAnswer::Allow(reason)) => pre_tool_use("allow", &reason),
        (Some(HookStage::PreToolUse), HookAnswer::AllowConfined { reason, .. })
            if let Some(input) = input =>
        {
            json!({ "hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "allow",
                "permissionDecisionReason": signed(&reason),
                "updatedInput": input,
            }})
        }
        (Some(HookStage::PreToolUse), HookAnswer::Ask(reason)) => pre_tool_use("ask", &reason),
        (Some(HookStage::PreToolUse), HookAnswer::Deny(message)) => pre_tool_use("deny", &message),
        (Some(HookStage::PermissionRequest), HookAnswer::Allow(_)) => {
            permission_request(json!({ "behavior": "allow" }))
        }
        (Some(HookStage::PermissionRequest), HookAnswer::Deny(message)) => {
            permission_request(json!({ "behavior": "deny", "message": signed(&message) }))
        }
        (Some(HookStage::PostToolUse), HookAnswer::Deny(message)) => {
            json!({ "decision": "block", "reason": signed(&message) })
        }
        _ => return BLOCK,
    };
    output::json_line(&said).map_err(output::complain).map_or(BLOCK, |()| 0)
}

fn pre_tool_use(decision: &str, reason: &str) -> Value {
    json!({ "hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": signed(reason),
    }})
}

fn permission_request(decision: Value) -> Value {
    json!({ "hookSpecificOutput": { "hookEventName": "PermissionRequest", "decision": decision } })
}

/// Claude Code moves a text of over 10,000 characters to a file.
fn signed(message: &str) -> String {
    "harness-rig: ".chars().chain(message.chars()).take(4000).collect()
}
