//! The command hooks of Claude Code and Codex.

mod claude;
mod codex;
mod failures;
mod many_rules;
mod powershell;
mod record;

use serde_json::{Value, json};

use crate::home::Home;
use crate::run::Run;

const PRE: &str = "PreToolUse";
const PROMPT: &str = "PermissionRequest";
const POST: &str = "PostToolUse";

const RULES: &str = "[rules]
commands = { allow = ['make deploy'], ask = ['git log *'], deny = ['git push *'] }
write.deny = ['*.lock']
tools = { allow = ['mcp__notes__*'], deny = ['mcp__*__drop'] }";

impl Home {
    pub(crate) fn event(&self, name: &str, tool: &str, input: Value) -> Value {
        let mut event = json!({
            "session_id": "agent-1",
            "transcript_path": null,
            "cwd": self.workspace(),
            "permission_mode": "default",
            "hook_event_name": name,
            "tool_name": tool,
            "tool_input": input,
        });
        if name != PROMPT {
            event["tool_use_id"] = "use-1".into();
        }
        event
    }

    pub(crate) fn claude(&self, event: &Value) -> String {
        said(&self.feed(&["hook", "claude"], event.to_string())).0
    }

    fn codex(&self, event: &Value) -> String {
        said(&self.feed(&["hook", "codex"], event.to_string())).0
    }

    fn bash(&self, name: &str, command: &str) -> Value {
        self.event(name, "Bash", json!({ "command": command }))
    }
}

fn with(mut event: Value, key: &str, value: impl Into<Value>) -> Value {
    event[key] = value.into();
    event
}

/// The decision and its reason. The reply must have no other key, since Codex fails on one.
#[track_caller]
fn said(run: &Run) -> (String, String) {
    assert_eq!(run.code, 0, "{run:?}");
    if run.out.is_empty() {
        return ("silence".to_owned(), String::new());
    }
    let reply: Value = serde_json::from_str(&run.out).unwrap();
    let body = &reply["hookSpecificOutput"];
    let (word, reason, expected) = if body["hookEventName"] == PRE {
        let (word, reason) = (&body["permissionDecision"], &body["permissionDecisionReason"]);
        let expected = json!({
            "hookEventName": PRE,
            "permissionDecision": word,
            "permissionDecisionReason": reason,
        });
        (word, reason, expected)
    } else {
        let (word, reason) = (&body["decision"]["behavior"], &body["decision"]["message"]);
        let decision = match word.as_str() {
            Some("allow") => json!({ "behavior": "allow" }),
            _ => json!({ "behavior": "deny", "message": reason }),
        };
        (word, reason, json!({ "hookEventName": PROMPT, "decision": decision }))
    };
    assert_eq!(reply, json!({ "hookSpecificOutput": expected }));
    (word.as_str().unwrap().to_owned(), reason.as_str().unwrap_or("").to_owned())
}
