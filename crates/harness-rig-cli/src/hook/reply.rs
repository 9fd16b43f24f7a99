//! Says an answer in the form that the host understands for the event.

use std::process::ExitCode;

use serde_json::{Value, json};

use super::Host;
use super::input::{Event, Input};
use crate::error::Error;
use crate::output;
use crate::verdict::{Verdict, asks};

/// With words on standard error, both hosts take this code as a refusal.
const BLOCK: u8 = 2;

pub(super) enum Reply {
    /// The agent's own settings decide.
    Silence,
    Say(Value),
    Failure(Option<Event>, Error),
}

impl Reply {
    /// `reason` is for the person. What a denial says goes to the model.
    pub(super) fn to(verdict: &Verdict, reason: &str, host: Host, input: &Input) -> Self {
        // Codex fails a hook that asks, and goes ahead. So may Claude Code when it skips permissions.
        let can_ask = host == Host::Claude && !input.is_in_mode("bypassPermissions");
        let said = match (verdict, input.event) {
            (Verdict::Deny(refusal), event) => denial(event, &refusal.message_for_model()),
            (Verdict::Allow(_), Event::PermissionRequest) => {
                Some(permission_request(json!({ "behavior": "allow" })))
            }
            // Codex takes an approval only when it was about to ask.
            (Verdict::Allow(_), _) => (host == Host::Claude).then(|| pre_tool_use("allow", reason)),
            (Verdict::Ask(_), Event::PermissionRequest) => None,
            (Verdict::Ask(gate), event) => match gate.ask_rule() {
                None => None,
                Some(_) if can_ask => Some(pre_tool_use("ask", reason)),
                Some(rule) => denial(
                    event,
                    &format!(
                        "The tool did not run: {}, and none can be asked from here. Do not work around \
                     the refusal. If the call is needed, ask the user to make it.",
                        asks(rule)
                    ),
                ),
            },
        };
        said.map_or(Self::Silence, Self::Say)
    }

    pub(super) fn send(self) -> ExitCode {
        let said = match self {
            Self::Silence => return ExitCode::SUCCESS,
            Self::Say(json) => Some(json),
            Self::Failure(event, cause) => {
                output::complain(&cause);
                let what = match event {
                    Some(Event::PostToolUse) => "The tool ran, but that could not be recorded",
                    _ => "The call is refused, since it could not be checked",
                };
                let message = format!("{what}: {cause}. Tell the user.");
                event.and_then(|event| denial(event, &message))
            }
        };
        match said.map(|json| output::json_line(&json).map_err(output::complain)) {
            Some(Ok(())) => ExitCode::SUCCESS,
            _ => BLOCK.into(),
        }
    }
}

fn denial(event: Event, message: &str) -> Option<Value> {
    match event {
        Event::PreToolUse => Some(pre_tool_use("deny", message)),
        Event::PermissionRequest => {
            Some(permission_request(json!({ "behavior": "deny", "message": signed(message) })))
        }
        Event::PostToolUse => Some(json!({ "decision": "block", "reason": signed(message) })),
        Event::SessionStart | Event::PostToolUseFailure | Event::Other => None,
    }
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
