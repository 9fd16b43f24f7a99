//! What the test targets share: a second writer of the wire form, and a classifier that only has a name.

use std::sync::Arc;

use harness_gate::*;
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

/// The keys of each kind of object, in wire order.
const SHAPES: &[&str] = &[
    "version gate_kind basis request context",
    "gate_id tool_execution_id subject_digest context_revision gate_policy_revision \
     classifier_revision security_ceiling",
    "tool_name summary execution_id command working_directory expires_at_unix_milli requirements",
    "kind scope match description grant_class grant_target candidates",
    "coordinates context_revision workspace_root working_directory retry_reason security_ceiling \
     gate_policy_revision entries truncation",
    "session_id loop_id turn_id step_id",
    "origin kind content truncated",
    "applied material omitted_entries omitted_bytes",
];

/// Canonical JSON by way of `serde_json`, sharing no code with the crate's own writer.
pub(crate) fn canonical(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let has = |shape: &str, key: &String| shape.split(' ').any(|each| each == key);
            let shape = SHAPES.iter().find(|shape| fields.keys().all(|key| has(shape, key)));
            let member = |key| Some(format!("\"{key}\":{}", canonical(fields.get(key)?)));
            let members: Vec<_> = shape.unwrap().split(' ').filter_map(member).collect();
            format!("{{{}}}", members.join(","))
        }
        Value::Array(items) => {
            format!("[{}]", items.iter().map(canonical).collect::<Vec<_>>().join(","))
        }
        _ => ['<', '>', '&', '\u{2028}', '\u{2029}'].iter().fold(value.to_string(), |text, &c| {
            text.replace(c, &format!("\\u{:04x}", u32::from(c)))
        }),
    }
}

/// A subject document with the digest that its other fields call for, valid or not.
pub(crate) fn rehashed(mut document: Value) -> Vec<u8> {
    document["basis"]["subject_digest"] = json!("0".repeat(64));
    let digest = Sha256::digest(canonical(&document));
    let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    document["basis"]["subject_digest"] = json!(hex);
    canonical(&document).into_bytes()
}

/// A context's wire form, read from its getters.
pub(crate) fn context_json(context: &ReviewContext) -> Value {
    let (at, lost) = (context.coordinates(), context.truncation());
    let entry = |entry: &ReviewEntry| {
        json!({
            "origin": entry.kind().origin(),
            "kind": entry.kind(),
            "content": entry.content(),
            "truncated": entry.is_truncated(),
        })
    };
    json!({
        "coordinates": {
            "session_id": at.session_id.to_string(),
            "loop_id": at.loop_id.to_string(),
            "turn_id": at.turn_id.to_string(),
            "step_id": at.step_id.to_string(),
        },
        "context_revision": context.context_revision(),
        "workspace_root": context.workspace_root(),
        "working_directory": context.working_directory(),
        "retry_reason": context.retry_reason(),
        "security_ceiling": context.security_ceiling(),
        "gate_policy_revision": context.gate_policy_revision(),
        "entries": context.entries().iter().map(entry).collect::<Vec<_>>(),
        "truncation": {
            "applied": lost.applied().bits(),
            "material": lost.material().bits(),
            "omitted_entries": lost.omitted_entries(),
            "omitted_bytes": lost.omitted_bytes(),
        },
    })
}

pub(crate) struct Named(pub(crate) ClassifierDescriptor);

impl PermissionClassifier for Named {
    fn descriptor(&self) -> ClassifierDescriptor {
        self.0.clone()
    }

    fn classify<'a>(
        &'a self,
        _: &'a PermissionReviewSubject,
        _: &'a Evidence,
    ) -> BoxFuture<'a, Result<PermissionAssessment, BoxError>> {
        panic!("the tests supply the outcomes")
    }
}

pub(crate) fn classifiers(
    revisions: impl IntoIterator<Item = impl Into<String>>,
) -> Result<PermissionClassifierSet, ValidationError> {
    PermissionClassifierSet::new(revisions.into_iter().enumerate().map(|(index, revision)| {
        Arc::new(Named(ClassifierDescriptor::new(format!("name-{index}"), revision))) as _
    }))
}
