//! The order of the fields. Digests cover these bytes, so it can never change.

use super::{GATE_KIND, VERSION, json::Json};
use crate::review::BasisFields;
use crate::{ContextDraft, Request, Requirement, ReviewEntry, ReviewTruncation};

/// A subject up to its context. The context and a closing brace complete it.
pub(crate) fn encode_subject_head(basis: &BasisFields, request: &Request) -> Vec<u8> {
    let mut json = Json(Vec::with_capacity(1000));
    json.word(r#"{"version":"#, VERSION)
        .word(r#","gate_kind":"#, GATE_KIND)
        .uuid(r#","basis":{"gate_id":"#, basis.gate_id)
        .uuid(r#","tool_execution_id":"#, basis.tool_execution_id)
        .word(r#","subject_digest":"#, basis.subject_digest.hex())
        .text(r#","context_revision":"#, &basis.context_revision)
        .text(r#","gate_policy_revision":"#, &basis.gate_policy_revision)
        .text(r#","classifier_revision":"#, &basis.classifier_revision)
        .text(r#","security_ceiling":"#, &basis.security_ceiling)
        .text(r#"},"request":{"tool_name":"#, request.tool_name())
        .text(r#","summary":"#, request.summary())
        .text(r#","execution_id":"#, request.execution_id())
        .text(r#","command":"#, request.command())
        .text(r#","working_directory":"#, request.working_directory())
        .number(r#","expires_at_unix_milli":"#, request.expires_at_unix_milli())
        .list(r#","requirements":"#, request.requirements(), write_requirement)
        .raw(r#"},"context":"#);
    json.0
}

pub(crate) fn encode_context(
    fields: &ContextDraft,
    entries: &[ReviewEntry],
    truncation: ReviewTruncation,
) -> Vec<u8> {
    let unescaped: usize = entries.iter().map(|entry| entry.content.len() + 80).sum();
    let mut json = Json(Vec::with_capacity(600 + unescaped + unescaped / 4));
    json.uuid(r#"{"coordinates":{"session_id":"#, fields.coordinates.session_id)
        .uuid(r#","loop_id":"#, fields.coordinates.loop_id)
        .uuid(r#","turn_id":"#, fields.coordinates.turn_id)
        .uuid(r#","step_id":"#, fields.coordinates.step_id)
        .text(r#"},"context_revision":"#, &fields.context_revision)
        .text(r#","workspace_root":"#, &fields.workspace_root)
        .text(r#","working_directory":"#, &fields.working_directory)
        .text(r#","retry_reason":"#, &fields.retry_reason)
        .text(r#","security_ceiling":"#, &fields.security_ceiling)
        .text(r#","gate_policy_revision":"#, &fields.gate_policy_revision)
        .list(r#","entries":"#, entries, write_entry);
    write_truncation(&mut json, truncation);
    json.raw("}");
    json.0
}

pub(crate) fn entry_bytes(entry: &ReviewEntry) -> usize {
    let mut json = Json::default();
    write_entry(&mut json, entry);
    json.0.len()
}

pub(crate) fn truncation_bytes(truncation: ReviewTruncation) -> usize {
    let mut json = Json::default();
    write_truncation(&mut json, truncation);
    json.0.len()
}

fn write_requirement(json: &mut Json, requirement: &Requirement) {
    let (class, target) = requirement.grant_pair();
    let shared = |json: &mut Json, match_text: &str, description: &str| {
        json.text(r#","match":"#, match_text)
            .text(r#","description":"#, description)
            .text(r#","grant_class":"#, class)
            .text(r#","grant_target":"#, target);
    };
    json.text(r#"{"kind":"#, requirement.kind()).text(r#","scope":"#, requirement.scope());
    shared(json, requirement.match_text(), requirement.description());
    json.list(r#","candidates":"#, requirement.candidates(), |json, candidate| {
        json.text(r#"{"kind":"#, requirement.kind());
        shared(json, candidate.match_text(), candidate.description());
        json.raw("}");
    })
    .raw("}");
}

fn write_entry(json: &mut Json, entry: &ReviewEntry) {
    json.word(r#"{"origin":"#, entry.kind.origin().as_str())
        .word(r#","kind":"#, entry.kind.as_str())
        .text(r#","content":"#, &entry.content)
        .raw(if entry.truncated { r#","truncated":true}"# } else { r#","truncated":false}"# });
}

fn write_truncation(json: &mut Json, truncation: ReviewTruncation) {
    json.number(r#","truncation":{"applied":"#, truncation.applied.bits())
        .number(r#","material":"#, truncation.material.bits())
        .number(r#","omitted_entries":"#, truncation.omitted_entries)
        .number(r#","omitted_bytes":"#, truncation.omitted_bytes)
        .raw("}");
}
