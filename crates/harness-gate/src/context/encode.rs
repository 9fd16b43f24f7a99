//! The order of a context's fields. Digests cover these bytes, so it can never change.

use super::draft::ContextDraft;
use super::entry::ReviewEntry;
use super::truncation::ReviewTruncation;
use crate::json::Json;

#[derive(Eq, PartialEq)]
pub(super) struct Built {
    pub(super) fields: ContextDraft,
    pub(super) truncation: ReviewTruncation,
    /// Encoded once, however many classifiers' digests cover it.
    pub(super) canonical_json: Vec<u8>,
}

impl Built {
    pub(super) fn new(fields: ContextDraft, truncation: ReviewTruncation) -> Self {
        let canonical_json = encode_context(&fields, &fields.entries, truncation);
        Self { fields, truncation, canonical_json }
    }
}

pub(super) fn encode_context(
    fields: &ContextDraft,
    entries: &[ReviewEntry],
    truncation: ReviewTruncation,
) -> Vec<u8> {
    let unescaped: usize = entries.iter().map(|entry| entry.content.len() + 80).sum();
    let mut json = Json::with_capacity(600 + unescaped + unescaped / 4);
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
    json.bytes
}

pub(super) fn entry_bytes(entry: &ReviewEntry) -> usize {
    let mut json = Json::default();
    write_entry(&mut json, entry);
    json.bytes.len()
}

pub(super) fn truncation_bytes(truncation: ReviewTruncation) -> usize {
    let mut json = Json::default();
    write_truncation(&mut json, truncation);
    json.bytes.len()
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
