//! Reads `permission_review_subject.v1`.
//!
//! Invariant: each of the wire's shapes becomes a domain value only through that value's checks.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use uuid::Uuid;

use crate::context::{
    ContextDraft, ReviewContext, ReviewCoordinates, ReviewEntry, ReviewTruncation, TruncationMask,
};
use crate::error::{Checked, ValidationError, Violation, ensure, max_bytes, must};
use crate::json::{canonical_uuid, object, objects};
use crate::request::{Request, RequestDraft};
use crate::requirement::Requirement;
use crate::review::{GATE_KIND, MAX_WIRE_BYTES, PermissionReviewSubject, ReviewBasis, VERSION};
use crate::vocabulary::{EntryKind, EntryOrigin};

impl PermissionReviewSubject {
    /// Reads a `permission_review_subject.v1` document, in any key order, spacing and escaping.
    ///
    /// # Errors
    ///
    /// If it is over 1 MiB; has an unknown, missing, repeated or null field; breaks any rule of a
    /// request, context or subject; or does not have the digest that it states.
    pub fn from_wire(document: &[u8]) -> Result<Self, ValidationError> {
        max_bytes("subject", document.len(), MAX_WIRE_BYTES)?;
        decode_subject(document)
    }
}

fn decode_subject(document: &[u8]) -> Checked<PermissionReviewSubject> {
    let mut reader = serde_json::Deserializer::from_slice(document);
    let wire: WireSubject = object(&mut reader)
        .and_then(|wire| reader.end().map(|()| wire))
        // serde's own message can quote the document.
        .map_err(|e| Violation::Malformed { line: e.line(), column: e.column() }.at("subject"))?;
    ensure(wire.version == VERSION, "subject.version", Violation::NotOneOf(&[VERSION]))?;
    ensure(wire.gate_kind == GATE_KIND, "subject.gate_kind", Violation::NotOneOf(&[GATE_KIND]))?;
    let subject = PermissionReviewSubject::new(
        wire.basis.gate_id(),
        wire.basis.tool_execution_id(),
        wire.basis.classifier_revision(),
        wire.request.check()?,
        wire.context.check()?,
    )?;
    must(*subject.basis() == wire.basis, "subject.basis", "agree with the context and digest")?;
    Ok(subject)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WireSubject {
    version: String,
    gate_kind: String,
    basis: ReviewBasis,
    #[serde(deserialize_with = "object")]
    request: WireRequest<'static>,
    #[serde(deserialize_with = "object")]
    context: WireContext,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct WireRequest<'a> {
    tool_name: Cow<'a, str>,
    summary: Cow<'a, str>,
    execution_id: Cow<'a, str>,
    command: Cow<'a, str>,
    working_directory: Cow<'a, str>,
    expires_at_unix_milli: i64,
    #[serde(deserialize_with = "objects")]
    requirements: Vec<WireRequirement<'a>>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct WireRequirement<'a> {
    kind: Cow<'a, str>,
    scope: Cow<'a, str>,
    r#match: Cow<'a, str>,
    description: Cow<'a, str>,
    grant_class: Cow<'a, str>,
    grant_target: Cow<'a, str>,
    #[serde(deserialize_with = "objects")]
    candidates: Vec<WireCandidate<'a>>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct WireCandidate<'a> {
    kind: Cow<'a, str>,
    r#match: Cow<'a, str>,
    description: Cow<'a, str>,
    grant_class: Cow<'a, str>,
    grant_target: Cow<'a, str>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WireContext {
    #[serde(deserialize_with = "object")]
    coordinates: WireCoordinates,
    context_revision: String,
    workspace_root: String,
    working_directory: String,
    retry_reason: String,
    security_ceiling: String,
    gate_policy_revision: String,
    #[serde(deserialize_with = "objects")]
    entries: Vec<WireEntry>,
    #[serde(deserialize_with = "object")]
    truncation: WireTruncation,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WireCoordinates {
    #[serde(with = "canonical_uuid")]
    session_id: Uuid,
    #[serde(with = "canonical_uuid")]
    loop_id: Uuid,
    #[serde(with = "canonical_uuid")]
    turn_id: Uuid,
    #[serde(with = "canonical_uuid")]
    step_id: Uuid,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WireEntry {
    origin: EntryOrigin,
    kind: EntryKind,
    content: String,
    truncated: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WireTruncation {
    applied: u8,
    material: u8,
    omitted_entries: u64,
    omitted_bytes: u64,
}

impl WireRequest<'_> {
    fn check(self) -> Checked<Request> {
        let draft = RequestDraft::new(self.tool_name)
            .summary(self.summary)
            .execution_id(self.execution_id)
            .command(self.command)
            .working_directory(self.working_directory)
            .expires_at_unix_milli(self.expires_at_unix_milli);
        let mut requirements = self.requirements.into_iter();
        requirements.try_fold(draft, |draft, wire| Ok(draft.require(wire.check()?)))?.build()
    }
}

impl<'a> WireRequirement<'a> {
    fn of(requirement: &'a Requirement) -> Self {
        let (class, target) = requirement.grant_pair();
        let candidates = requirement.candidates().iter().map(|candidate| WireCandidate {
            kind: requirement.kind().into(),
            r#match: candidate.match_text().into(),
            description: candidate.description().into(),
            grant_class: class.into(),
            grant_target: target.into(),
        });
        Self {
            kind: requirement.kind().into(),
            scope: requirement.scope().into(),
            r#match: requirement.match_text().into(),
            description: requirement.description().into(),
            grant_class: class.into(),
            grant_target: target.into(),
            candidates: candidates.collect(),
        }
    }

    fn check(self) -> Checked<Requirement> {
        let mut requirement =
            Requirement::new(self.kind, self.r#match, self.description).with_scope(self.scope);
        if !(self.grant_class.is_empty() && self.grant_target.is_empty()) {
            requirement = requirement.with_grant(self.grant_class, self.grant_target);
        }
        self.candidates.into_iter().try_fold(requirement, |requirement, candidate| {
            let inherits = candidate.kind == requirement.kind()
                && (&*candidate.grant_class, &*candidate.grant_target) == requirement.grant_pair();
            must(inherits, "candidate", "have its requirement's kind and grant")?;
            Ok(requirement.with_candidate(candidate.r#match, candidate.description))
        })
    }
}

impl WireContext {
    fn check(self) -> Checked<ReviewContext> {
        let entries =
            self.entries.into_iter().map(|WireEntry { origin, kind, content, truncated }| {
                must(origin == kind.origin(), "entry.origin", "be that of its kind")?;
                Ok(ReviewEntry { kind, content, truncated })
            });
        let WireCoordinates { session_id, loop_id, turn_id, step_id } = self.coordinates;
        let fields = ContextDraft {
            coordinates: ReviewCoordinates { session_id, loop_id, turn_id, step_id },
            context_revision: self.context_revision.into(),
            workspace_root: self.workspace_root,
            working_directory: self.working_directory,
            retry_reason: self.retry_reason,
            security_ceiling: self.security_ceiling.into(),
            gate_policy_revision: self.gate_policy_revision.into(),
            entries: entries.collect::<Checked<_>>()?,
        };
        let truncation = ReviewTruncation {
            applied: TruncationMask::from_bits(self.truncation.applied),
            material: TruncationMask::from_bits(self.truncation.material),
            omitted_entries: self.truncation.omitted_entries,
            omitted_bytes: self.truncation.omitted_bytes,
        };
        ReviewContext::decoded(fields, truncation)
    }
}

impl Serialize for Request {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let wire = WireRequest {
            tool_name: self.tool_name().into(),
            summary: self.summary().into(),
            execution_id: self.execution_id().into(),
            command: self.command().into(),
            working_directory: self.working_directory().into(),
            expires_at_unix_milli: self.expires_at_unix_milli(),
            requirements: self.requirements().iter().map(WireRequirement::of).collect(),
        };
        wire.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Request {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        object::<WireRequest<'_>, D>(deserializer)?.check().map_err(D::Error::custom)
    }
}

/// Reads the `context` of a subject's wire form.
impl<'de> Deserialize<'de> for ReviewContext {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        object::<WireContext, D>(deserializer)?.check().map_err(D::Error::custom)
    }
}
