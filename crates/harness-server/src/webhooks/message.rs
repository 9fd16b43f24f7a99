//! What a webhook is told. It leaves the server, so it has no arguments, and its secrets are masked.

use std::time::SystemTime;

use harness_gate::Escaped;
use harness_rig::{Ending, Gate};
use serde_json::{Value, json};

use crate::state::App;
use crate::text;
use crate::view::{self, EndingView};

/// Escaping can make five bytes of one, and Slack takes 3,000 in a section.
const MAX_SLACK_CHARACTERS: usize = 500;

/// Its id, which is the same in every try, and its body.
pub(super) fn of(
    app: &App,
    scope: &str,
    gate: &Gate,
    ending: Option<&Ending>,
    is_slack: bool,
) -> (String, Value) {
    let (request, url) = (gate.request(), app.origin.link_to(gate.id()));
    let session = harness_engine::session_name(gate);
    // A summary can end in the middle of a secret, where no mask would know it.
    let call = match request.command() {
        "" => {
            app.records().mask(&Vec::from_iter(gate.unmet().map(|it| it.description())).join("; "))
        }
        command => app.records().mask(command),
    };
    let event = if ending.is_some() { "ended" } else { "opened" };
    let id = format!("gate_{}_{event}", gate.id());
    if is_slack {
        let state = ending.map_or("Needs approval".to_owned(), |it| format!("Ended, {it}"));
        return (id, slack(&format!("{state}: {call} ({session})"), &url));
    }
    let data = json!({
        "id": gate.id(),
        "url": url,
        "scope": scope,
        "session": session,
        "requester": gate.requester(),
        "tool": request.tool_name(),
        "call": call,
        "reasons": view::reasons(gate, None),
        "deadline": gate.deadline().map(text::time),
        "ending": ending.map(EndingView::of),
    });
    let time = if ending.is_some() { SystemTime::now() } else { gate.opened_at() };
    (id, json!({ "type": format!("gate.{event}"), "timestamp": text::time(time), "data": data }))
}

/// An agent's text is `plain_text`, in which nothing mentions a person or makes a link.
fn slack(words: &str, url: &str) -> Value {
    let mut words = Escaped::line(words).to_string();
    if let Some((end, _)) = words.char_indices().nth(MAX_SLACK_CHARACTERS) {
        words.replace_range(end.., "…");
    }
    let words = words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    json!({
        "text": words,
        "mrkdwn": false,
        "unfurl_links": false,
        "blocks": [
            { "type": "section", "text": { "type": "plain_text", "text": words, "emoji": false } },
            { "type": "section", "text": { "type": "mrkdwn", "text": format!("<{url}|Open the gate>") } },
        ],
    })
}
