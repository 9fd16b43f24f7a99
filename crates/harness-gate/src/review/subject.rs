//! The exact thing that one classifier is asked about.
//!
//! Invariant: a subject's digest covers every byte of its basis, request and context.

use std::sync::Arc;

use uuid::Uuid;

use super::basis::{BasisFields, ReviewBasis};
use super::encode::write_subject_head;
use crate::context::ReviewContext;
use crate::digest::Digest;
use crate::error::{
    MAX_LABEL_BYTES, ValidationError, Violation, ensure, max_bytes, must, not_empty,
};
use crate::json::{Json, canonical_uuid};
use crate::request::Request;

pub(crate) const MAX_WIRE_BYTES: usize = 1 << 20;

/// A request in its context, bound to one gate and one classifier. It is cheap to clone.
///
/// ```
/// # use harness_gate::*;
/// # let id = Uuid::from_u128(1);
/// # let at = ReviewCoordinates { session_id: id, loop_id: id, turn_id: id, step_id: id };
/// # let context = ContextDraft::new(at, "/ws", "workspace-write", "review/v1")
/// #     .entry(EntryKind::UserMessage, "run the tests")
/// #     .entry(EntryKind::AssistantToolRequest, "cargo test")
/// #     .build(&ContextLimits::default())?;
/// let (gate, execution) = (Uuid::from_u128(2), Uuid::from_u128(3));
/// let request = RequestDraft::new("test").require(Requirement::tool("test")).build()?;
/// let subject = PermissionReviewSubject::new(gate, execution, "judge/v1", request, context)?;
/// assert_eq!(PermissionReviewSubject::from_wire(&subject.to_wire())?, subject);
/// # Ok::<_, harness_gate::ValidationError>(())
/// ```
///
/// The easy mistake is to trust a subject from elsewhere because its digest is right. The digest is
/// no signature: anyone can compute one.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct PermissionReviewSubject {
    basis: ReviewBasis,
    request: Request,
    context: ReviewContext,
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
        let head = |json: &mut Json| write_subject_head(json, &basis, &request);
        let (length, hash) = Json::hash(head, &[context.canonical_json(), b"}"]);
        max_bytes("subject", length, MAX_WIRE_BYTES)?;
        basis.subject_digest = Digest::of_hash(hash);
        Ok(Self { basis: ReviewBasis(Arc::new(basis)), request, context })
    }

    /// The canonical JSON, in UTF-8. It holds the conversation, so do not log it.
    pub fn to_wire(&self) -> Vec<u8> {
        let mut json = Json::with_capacity(1000 + self.context.canonical_json().len());
        write_subject_head(&mut json, &self.basis.0, &self.request);
        json.raw(self.context.canonical_json()).raw("}");
        json.bytes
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
