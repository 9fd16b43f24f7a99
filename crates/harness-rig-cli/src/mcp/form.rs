//! A gate as an elicitation form, and the filled form as an answer.
//!
//! Invariant: only a form that was accepted with an approval chosen in it approves.

use harness_rig::{Answer, Choice, Gate};
use rmcp::model::{ElicitResult, ElicitationAction};
use serde_json::{Map, Value, json};

use super::message::Body;

pub(super) const ELICIT: &str = "elicitation/create";

/// Denial comes first, for a client that selects the first option.
const OPTIONS: [(Choice, &str); 5] = [
    (Choice::Deny, "deny"),
    (Choice::ApproveOnce, "approve once"),
    (Choice::ApproveWithChanges, "approve with changes"),
    (Choice::ApproveForSession, "approve for this session"),
    (Choice::ApproveAlways, "approve always"),
];

/// At four bytes each, they fit an [`Answer`].
const MAX_FEEDBACK_CHARS: usize = 1000;

pub(super) fn params(gate: &Gate) -> Value {
    let options: Vec<_> = options(gate).into_iter().map(|(_, label)| label).collect();
    let mut fields = Map::new();
    fields.insert(
        "decision".into(),
        json!({ "type": "string", "title": "Decision", "enum": options }),
    );
    let title = "If you deny: what should the agent do instead?";
    fields.insert(
        "feedback".into(),
        json!({ "type": "string", "title": title, "maxLength": MAX_FEEDBACK_CHARS }),
    );
    if gate.choices().contains(&Choice::ApproveWithChanges) {
        let title = r#"With changes: the arguments to replace, as JSON, such as {"amount": 40}"#;
        fields.insert("changes".into(), json!({ "type": "string", "title": title }));
    }
    json!({
        "mode": "form",
        // Some clients render Markdown, in which text can hide. Nothing of the agent's starts a line
        // of a gate, so it cannot close the fence.
        "message": format!("Allow this tool call?\n\n```\n{gate}\n```"),
        "requestedSchema": { "type": "object", "properties": fields, "required": ["decision"] },
    })
}

/// `None` if the form was dismissed, or holds none of the gate's options.
pub(super) fn answer(gate: &Gate, result: &Body) -> Option<Answer> {
    let result: ElicitResult = result.parse().ok()?;
    let field = |name| result.content.as_ref()?.get(name)?.as_str();
    let text = |name| field(name).map(str::trim).filter(|text| !text.is_empty());
    let answer = match result.action {
        ElicitationAction::Accept => {
            options(gate).into_iter().find(|it| Some(&*it.1) == field("decision"))?.0
        }
        ElicitationAction::Decline => Choice::Deny.into(),
        _ => return None,
    };
    Some(match (answer.choice(), text("feedback"), text("changes")) {
        (Choice::Deny, Some(words), _) => {
            Answer::deny_with_feedback(words.chars().take(MAX_FEEDBACK_CHARS).collect::<String>())
        }
        (Choice::Deny, ..) | (_, _, None) => answer,
        // Whoever writes changes does not want the call as it is, whichever approval they choose.
        (_, _, Some(json)) => {
            let changes = harness_engine::parse_arguments(json).unwrap_or_default();
            Answer::approve_with_changes(Value::clone(changes.value()))
        }
    })
}

fn options(gate: &Gate) -> Vec<(Answer, String)> {
    let offered = OPTIONS.into_iter().filter(|(choice, _)| gate.choices().contains(choice));
    let spell_out = |(choice, label): (Choice, &str)| match choice {
        Choice::ApproveForSession | Choice::ApproveAlways if !gate.savable_exactly().is_empty() => {
            vec![
                (
                    Answer::new(choice).for_exact_arguments(),
                    format!("{label}, with these exact arguments"),
                ),
                (choice.into(), format!("{label}, with any arguments")),
            ]
        }
        _ => vec![(choice.into(), label.to_owned())],
    };
    offered.flat_map(spell_out).collect()
}
