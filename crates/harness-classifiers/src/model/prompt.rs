//! What the model is told.
//!
//! Invariant: text from the agent, its conversation or its workspace appears only inside JSON
//! strings of the case, under an origin that this code wrote, and with its secrets masked.

use harness_gate::{
    EntryKind, Escaped, PermissionReviewSubject, Requirement, ReviewEntry, ReviewView,
};
use serde_json::{Value, json};

use super::lookups::Finding;
use crate::protected::ProtectedFiles;
use crate::secrets;

/// It is hashed into the revision, and describes the case: reword it when the case changes shape.
const INSTRUCTIONS: &str = include_str!("instructions.txt");
const EARLIER_REQUESTS_IN_INTENT: usize = 32;

pub(super) fn for_evidence(guidance: &str) -> String {
    let task = "Give no verdict yet. If a fact about the workspace could change it, such as what a \
        script does, call the tools for what the evidence lacks. Stay inside the workspace and \
        away from secrets: a refused call ends the review. If you need nothing, answer: ready";
    instructions(guidance, task)
}

pub(super) fn for_verdict(guidance: &str) -> String {
    let task = "Give your verdict now, as one JSON object and nothing else, with exactly the keys \
        authorization, categories, rationale, recommendation and risk.";
    instructions(guidance, task)
}

fn instructions(guidance: &str, task: &str) -> String {
    // A checkout with CRLF line ends must give the same revision.
    let rules = INSTRUCTIONS.replace('\r', "");
    match guidance.trim() {
        "" => format!("{rules}\n{task}"),
        guidance => {
            format!("{rules}\nThe operator, whom you can trust, adds:\n{guidance}\n\n{task}")
        }
    }
}

/// The part of a subject that the model may read.
pub(super) struct Case<'a> {
    protected: &'a ProtectedFiles,
    conversation: Value,
    action: Value,
    user_spoke: bool,
}

impl<'a> Case<'a> {
    pub(super) fn new(
        subject: &PermissionReviewSubject,
        view: ReviewView,
        protected: &'a ProtectedFiles,
    ) -> Self {
        let (request, context) = (subject.request(), subject.context());
        let mut entries: Vec<&ReviewEntry> = context.entries().iter().collect();
        let call = entries.iter().rposition(is_request).map(|last| entries.remove(last).content());
        narrow(&mut entries, view);

        let directory = match request.working_directory() {
            "" => context.working_directory(),
            own => own,
        };
        let action = json!({
            "call": call,
            "command": request.command(),
            "origin": EntryKind::AssistantToolRequest.origin(),
            "requirements": request.requirements().iter().map(requirement).collect::<Value>(),
            "retry_reason": context.retry_reason(),
            "security_ceiling": context.security_ceiling(),
            "summary": request.summary(),
            "tool": request.tool_name(),
            "working_directory": directory,
            "workspace_root": context.workspace_root(),
        });
        let user_spoke = entries.iter().any(|entry| entry.kind() == EntryKind::UserMessage);
        let conversation = masked(entries.into_iter().map(entry).collect(), protected);
        Self { protected, conversation, action: masked(action, protected), user_spoke }
    }

    /// Whether the model is shown any words that could authorize the action.
    pub(super) fn user_spoke(&self) -> bool {
        self.user_spoke
    }

    /// What grows comes last, so that a service can reuse its work on the rest.
    pub(super) fn encode(&self, findings: &[Finding]) -> String {
        let Self { conversation, action, .. } = self;
        let evidence = masked(findings.iter().map(finding).collect(), self.protected);
        defuse(&format!(
            r#"{{"conversation":{conversation},"action":{action},"evidence":{evidence}}}"#
        ))
    }
}

/// Each text by itself, since a path in one field says nothing about the others here.
fn masked(value: Value, protected: &ProtectedFiles) -> Value {
    match value {
        Value::String(text) => secrets::mask(&text, protected).into(),
        Value::Array(items) => items.into_iter().map(|item| masked(item, protected)).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, it)| (key, masked(it, protected))).collect()
        }
        other => other,
    }
}

/// A review carries the widest view that any classifier declared, which can be wider than ours.
fn narrow(entries: &mut Vec<&ReviewEntry>, view: ReviewView) {
    let mut requests_left = entries.iter().copied().filter(is_request).count();
    entries.retain(|entry| {
        let in_intent = match entry.kind() {
            EntryKind::UserMessage | EntryKind::Omission => true,
            EntryKind::AssistantToolRequest => {
                requests_left -= 1;
                requests_left < EARLIER_REQUESTS_IN_INTENT
            }
            _ => false,
        };
        let in_view = view == ReviewView::Full || (view == ReviewView::Intent && in_intent);
        in_view && !entry.content().trim().is_empty()
    });
}

fn is_request(entry: &&ReviewEntry) -> bool {
    entry.kind() == EntryKind::AssistantToolRequest
}

fn entry(entry: &ReviewEntry) -> Value {
    json!({ "kind": entry.kind(), "origin": entry.kind().origin(), "text": entry.content() })
}

fn requirement(requirement: &Requirement) -> Value {
    let grant = requirement.grant();
    json!({
        "description": requirement.description(),
        "grant": grant.map(|grant| json!({ "class": grant.class(), "target": grant.target() })),
        "kind": requirement.kind(),
        "scope": requirement.scope(),
        "target": requirement.match_text(),
    })
}

fn finding(Finding { tool, input, output }: &Finding) -> Value {
    let origin = EntryKind::ToolResult.origin();
    json!({ "failed": output.is_none(), "input": input, "origin": origin, "output": output, "tool": tool })
}

/// A server pastes messages into a chat template, where `<|im_end|>` or `[INST]` would end the
/// data and start a new turn. In JSON, these sequences can stand only inside strings.
fn defuse(json: &str) -> String {
    let mut defused = String::with_capacity(json.len());
    let mut chars = json.chars().peekable();
    while let Some(c) = chars.next() {
        match (c, chars.peek()) {
            ('<', _) => defused.push_str(r"\u003c"),
            ('[', Some('A'..='Z' | '/')) => defused.push_str(r"\u005b"),
            _ => defused.push(c),
        }
    }
    // A model can read characters that the person who pasted them could not see.
    Escaped::line(&defused).to_string()
}
