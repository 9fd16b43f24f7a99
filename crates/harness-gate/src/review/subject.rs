//! The exact thing that one classifier is asked about.
//!
//! Invariant: a subject's digest covers every byte of its basis, request and context.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::error::{MAX_LABEL_BYTES, Violation, ensure, max_bytes, must, not_empty};
use crate::wire::{self, canonical_uuid};
use crate::{Digest, Request, ReviewContext, ValidationError};

const MAX_WIRE_BYTES: usize = 1 << 20;

/// A request in its context, bound to one gate and one classifier. It is cheap to clone.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct PermissionReviewSubject {
    basis: ReviewBasis,
    request: Request,
    context: ReviewContext,
}

/// The identity of a subject. An assessment counts only for the subject with the same basis.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(transparent)]
pub struct ReviewBasis(#[serde(deserialize_with = "wire::object")] Arc<BasisFields>);

#[derive(Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BasisFields {
    #[serde(with = "canonical_uuid")]
    pub(crate) gate_id: Uuid,
    #[serde(with = "canonical_uuid")]
    pub(crate) tool_execution_id: Uuid,
    pub(crate) subject_digest: Digest,
    pub(crate) context_revision: Arc<str>,
    pub(crate) gate_policy_revision: Arc<str>,
    pub(crate) classifier_revision: String,
    pub(crate) security_ceiling: Arc<str>,
}

impl PermissionReviewSubject {
    /// Binds a request and a context to a gate, an execution and a classifier.
    ///
    /// # Errors
    ///
    /// If an id is nil, a revision is empty or over 128 bytes, the request names another
    /// execution, or the wire form would be over 1 MiB.
    pub fn new(
        gate_id: Uuid,
        tool_execution_id: Uuid,
        classifier_revision: &str,
        request: Request,
        context: ReviewContext,
    ) -> Result<Self, ValidationError> {
        ensure(!gate_id.is_nil(), "basis.gate_id", Violation::Empty)?;
        ensure(!tool_execution_id.is_nil(), "basis.tool_execution_id", Violation::Empty)?;
        for (field, revision) in [
            ("basis.classifier_revision", classifier_revision),
            ("basis.gate_policy_revision", context.gate_policy_revision()),
        ] {
            not_empty(field, revision)?;
            max_bytes(field, revision.len(), MAX_LABEL_BYTES)?;
        }
        let named = request.execution_id();
        let agrees = named.is_empty() || canonical_uuid::spells(named, tool_execution_id);
        must(agrees, "request.execution_id", "be the basis's tool_execution_id")?;

        let shared = context.fields();
        let mut basis = BasisFields {
            gate_id,
            tool_execution_id,
            subject_digest: Digest::ZERO,
            context_revision: shared.context_revision.clone(),
            gate_policy_revision: shared.gate_policy_revision.clone(),
            classifier_revision: classifier_revision.to_owned(),
            security_ceiling: shared.security_ceiling.clone(),
        };
        let head = wire::encode_subject_head(&basis, &request);
        let parts = [&head, context.canonical_json(), b"}"];
        max_bytes("subject", parts.iter().map(|part| part.len()).sum(), MAX_WIRE_BYTES)?;
        basis.subject_digest = Digest::of_concatenation(&parts);
        Ok(Self { basis: ReviewBasis(Arc::new(basis)), request, context })
    }

    /// Reads a `permission_review_subject.v1` document, in any key order, spacing and escaping.
    ///
    /// # Errors
    ///
    /// If it is over 1 MiB; has an unknown, missing, repeated or null field; breaks any rule of a
    /// request, context or subject; or does not have the digest that it states.
    pub fn from_wire(document: &[u8]) -> Result<Self, ValidationError> {
        max_bytes("subject", document.len(), MAX_WIRE_BYTES)?;
        wire::decode_subject(document)
    }

    /// The canonical JSON, in UTF-8. It holds the conversation, so do not log it.
    pub fn to_wire(&self) -> Vec<u8> {
        let head = wire::encode_subject_head(&self.basis.0, &self.request);
        [&head, self.context.canonical_json(), b"}"].concat()
    }

    /// Its identity, for an assessment to carry.
    pub fn basis(&self) -> &ReviewBasis {
        &self.basis
    }

    /// What the call needs.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// The conversation around it.
    pub fn context(&self) -> &ReviewContext {
        &self.context
    }

    /// Whether the two differ in nothing but their classifier. The context holds the other labels.
    pub(super) fn is_sibling_of(&self, other: &Self) -> bool {
        self.basis.gate_id() == other.basis.gate_id()
            && self.basis.tool_execution_id() == other.basis.tool_execution_id()
            && self.request == other.request
            && self.context == other.context
    }
}

impl ReviewBasis {
    /// The gate under review.
    pub fn gate_id(&self) -> Uuid {
        self.0.gate_id
    }

    /// The one execution that an approval would be for.
    pub fn tool_execution_id(&self) -> Uuid {
        self.0.tool_execution_id
    }

    /// SHA-256 of the subject's wire form, with zeros in this field's place.
    pub fn subject_digest(&self) -> Digest {
        self.0.subject_digest
    }

    /// The state of the conversation.
    pub fn context_revision(&self) -> &str {
        &self.0.context_revision
    }

    /// The policy that judges the assessment.
    pub fn gate_policy_revision(&self) -> &str {
        &self.0.gate_policy_revision
    }

    /// The classifier that is asked.
    pub fn classifier_revision(&self) -> &str {
        &self.0.classifier_revision
    }

    /// The host's name for the most that its sandbox permits.
    pub fn security_ceiling(&self) -> &str {
        &self.0.security_ceiling
    }
}
