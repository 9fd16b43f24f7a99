//! The order of a subject's fields. Digests cover these bytes, so it can never change.

use super::basis::BasisFields;
use crate::json::Json;
use crate::request::Request;
use crate::requirement::Requirement;

pub(crate) const VERSION: &str = "permission_review_subject.v1";
pub(crate) const GATE_KIND: &str = "harness.permission";

/// A subject up to its context. The context and a closing brace complete it.
pub(super) fn write_subject_head(json: &mut Json, basis: &BasisFields, request: &Request) {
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
