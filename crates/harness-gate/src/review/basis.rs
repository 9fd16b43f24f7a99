//! What binds an assessment to one subject.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::digest::Digest;
use crate::json::{self, canonical_uuid};

/// The identity of a subject. An assessment counts only for the subject with the same basis.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(transparent)]
pub struct ReviewBasis(#[serde(deserialize_with = "json::object")] pub(super) Arc<BasisFields>);

#[derive(Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BasisFields {
    #[serde(with = "canonical_uuid")]
    pub(super) gate_id: Uuid,
    #[serde(with = "canonical_uuid")]
    pub(super) tool_execution_id: Uuid,
    pub(super) subject_digest: Digest,
    pub(super) context_revision: Arc<str>,
    pub(super) gate_policy_revision: Arc<str>,
    pub(super) classifier_revision: String,
    pub(super) security_ceiling: Arc<str>,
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
