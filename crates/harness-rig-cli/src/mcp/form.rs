//! A gate as an elicitation form, and the filled form as an answer.
//!
//! Invariant: only a form that was accepted with an approval chosen in it approves.

use harness_rig::{Answer, Choice, Gate};
use rmcp::model::{ElicitResult, ElicitationAction};
use serde_json::{Value, json};

use super::message::Body;

pub(super) const ELICIT: &str = "elicitation/create";

/// Denial comes first, for a client that selects the first option.
const OPTIONS: [(Choice, &str); 4] = [
    (Choice::Deny, "deny"),
    (Choice::ApproveOnce, "approve once"),
    (Choice::ApproveForSession, "approve for this session"),
    (Choice::ApproveAlways, "approve always"),
];

/// At four bytes each, they fit an [`Answer`].
const MAX_FEEDBACK_CHARS: usize = 1000;

pub(super) fn params(gate: &Gate) -> Value {
    let options: Vec<_> = options(gate).map(|(_, label)| label).collect();
    json!({
        "mode": "form",
        // Some clients render Markdown, in which text can hide. Nothing of the agent's starts a line
        // of a gate, so it cannot close the fence.
        "message": format!("Allow this tool call?\n\n```\n{gate}\n```"),
        "requestedSchema": {
            "type": "object",
            "properties": {
                "decision": { "type": "string", "title": "Decision", "enum": options },
                "feedback": {
                    "type": "string",
                    "title": "If you deny: what should the agent do instead?",
                    "maxLength": MAX_FEEDBACK_CHARS,
                },
            },
            "required": ["decision"],
        },
    })
}

/// `None` if the form was dismissed, or holds none of the gate's options.
pub(super) fn answer(gate: &Gate, result: &Body) -> Option<Answer> {
    let result: ElicitResult = result.parse().ok()?;
    let field = |name| result.content.as_ref()?.get(name)?.as_str();
    let choice = match result.action {
        ElicitationAction::Accept => options(gate).find(|it| Some(it.1) == field("decision"))?.0,
        ElicitationAction::Decline => Choice::Deny,
        _ => return None,
    };
    Some(match field("feedback").map(str::trim) {
        Some(words) if choice == Choice::Deny && !words.is_empty() => {
            Answer::deny_with_feedback(words.chars().take(MAX_FEEDBACK_CHARS).collect::<String>())
        }
        _ => choice.into(),
    })
}

fn options(gate: &Gate) -> impl Iterator<Item = (Choice, &'static str)> {
    OPTIONS.into_iter().filter(|(choice, _)| gate.choices().contains(choice))
}
