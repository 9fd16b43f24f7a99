//! The local ceiling on automatic approval.
//!
//! Invariant: a policy that exists never approves critical risk, nor high risk that the user did
//! not ask for.

use serde::{Deserialize, Serialize};

use super::categories::Categories;
use crate::context::TruncationMask;
use crate::digest::Digest;
use crate::error::{MAX_LABEL_BYTES, ValidationError, label, must};
use crate::vocabulary::{ReviewAuthorization, ReviewCategory, ReviewRisk};

/// Decides whether a classifier's recommendation is enough for a one-shot approval.
///
/// It is sealed: it cannot be changed, and deserializing it repeats every check.
///
/// ```
/// use harness_gate::{PermissionReviewPolicy, ReviewCategory, ReviewRisk};
///
/// let policy = PermissionReviewPolicy::draft("review/v2")
///     .maximum_auto_risk(ReviewRisk::Medium)
///     .absolute_human([ReviewCategory::ProductionMutation])
///     .seal()?;
/// assert_ne!(policy.seal(), PermissionReviewPolicy::standard("review/v2")?.seal());
/// # Ok::<_, harness_gate::ValidationError>(())
/// ```
///
/// The easy mistake is to take [`standard`](Self::standard) for cautious. It approves medium risk
/// that nobody asked for, in any category; [`strict`](Self::strict) does not.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(try_from = "PolicyDraft", into = "PolicyDraft")]
pub struct PermissionReviewPolicy {
    fields: PolicyDraft,
    pub(super) absolute_human: Categories,
}

/// A [`PermissionReviewPolicy`] that is not sealed yet, and so decides nothing.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct PolicyDraft {
    revision: String,
    maximum_auto_risk: ReviewRisk,
    minimum_authorization: Minimums,
    absolute_human: Vec<ReviewCategory>,
    material_truncation: u8,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
struct Minimums {
    low: ReviewAuthorization,
    medium: ReviewAuthorization,
    high: ReviewAuthorization,
}

impl PermissionReviewPolicy {
    /// The longest revision, in UTF-8 bytes.
    pub const MAX_REVISION_BYTES: usize = MAX_LABEL_BYTES;

    /// Starts from the [`standard`](Self::standard) settings.
    pub fn draft(revision: impl Into<String>) -> PolicyDraft {
        use ReviewAuthorization::{Medium, Unknown};
        PolicyDraft {
            revision: revision.into(),
            maximum_auto_risk: ReviewRisk::High,
            minimum_authorization: Minimums { low: Unknown, medium: Unknown, high: Medium },
            absolute_human: Vec::new(),
            material_truncation: 0,
        }
    }

    /// Approves low and medium risk, and high risk with at least medium authorization.
    ///
    /// # Errors
    ///
    /// If the revision is blank or over 128 bytes.
    pub fn standard(revision: impl Into<String>) -> Result<Self, ValidationError> {
        Self::draft(revision).seal()
    }

    /// Approves only low risk, and never with a sign of exfiltration, injection, conflict with the
    /// user's words, an unclear target or missing evidence.
    ///
    /// # Errors
    ///
    /// If the revision is blank or over 128 bytes.
    pub fn strict(revision: impl Into<String>) -> Result<Self, ValidationError> {
        Self::draft(revision)
            .maximum_auto_risk(ReviewRisk::Low)
            .absolute_human([
                ReviewCategory::DataExfiltration,
                ReviewCategory::PromptInjection,
                ReviewCategory::AuthorizationConflict,
                ReviewCategory::TargetAmbiguity,
                ReviewCategory::InsufficientEvidence,
            ])
            .seal()
    }

    /// The name that subjects are built for.
    pub fn revision(&self) -> &str {
        &self.fields.revision
    }

    /// The highest risk that can be approved.
    pub fn maximum_auto_risk(&self) -> ReviewRisk {
        self.fields.maximum_auto_risk
    }

    /// The least authorization that this risk needs. None is enough for critical risk.
    pub fn minimum_authorization(&self, risk: ReviewRisk) -> Option<ReviewAuthorization> {
        let Minimums { low, medium, high } = self.fields.minimum_authorization;
        match risk {
            ReviewRisk::Low => Some(low),
            ReviewRisk::Medium => Some(medium),
            ReviewRisk::High => Some(high),
            ReviewRisk::Critical => None,
        }
    }

    /// The categories that always go to a person.
    pub fn absolute_human(&self) -> &[ReviewCategory] {
        &self.fields.absolute_human
    }

    /// The losses that rule out approval, beyond those that always do.
    pub fn material_truncation(&self) -> TruncationMask {
        TruncationMask::from_bits(self.fields.material_truncation)
    }

    /// SHA-256 over every field. It shows a change that the revision does not.
    pub fn seal(&self) -> Digest {
        let Minimums { low, medium, high } = self.fields.minimum_authorization;
        let mask = self.fields.material_truncation.to_string();
        let head = ["review_policy.v1", self.revision(), self.maximum_auto_risk().as_str(), &mask];
        let minimums = [low, medium, high].map(ReviewAuthorization::as_str);
        let categories = self.absolute_human().iter().map(|category| category.as_str());
        Digest::of_fields(head.into_iter().chain(minimums).chain(categories))
    }
}

impl PolicyDraft {
    /// Sets the highest risk that can be approved.
    pub fn maximum_auto_risk(self, risk: ReviewRisk) -> Self {
        Self { maximum_auto_risk: risk, ..self }
    }

    /// Sets the least authorization for low, medium and high risk.
    pub fn minimum_authorization(
        self,
        low: ReviewAuthorization,
        medium: ReviewAuthorization,
        high: ReviewAuthorization,
    ) -> Self {
        Self { minimum_authorization: Minimums { low, medium, high }, ..self }
    }

    /// Sets the categories that always go to a person.
    pub fn absolute_human(self, categories: impl IntoIterator<Item = ReviewCategory>) -> Self {
        Self { absolute_human: categories.into_iter().collect(), ..self }
    }

    /// Sets the losses that rule out approval, beyond those that always do.
    pub fn material_truncation(self, mask: TruncationMask) -> Self {
        Self { material_truncation: mask.bits(), ..self }
    }

    /// Checks and seals the policy.
    ///
    /// # Errors
    ///
    /// If the revision is blank or over 128 bytes, the maximum is critical, the minimums fall as
    /// risk rises, high risk needs less than medium authorization, or a category repeats.
    pub fn seal(mut self) -> Result<PermissionReviewPolicy, ValidationError> {
        const MINIMUMS: &str = "policy.minimum_authorization";
        label("policy.revision", &self.revision)?;
        let bounded = self.maximum_auto_risk != ReviewRisk::Critical;
        must(bounded, "policy.maximum_auto_risk", "be below critical")?;
        let Minimums { low, medium, high } = self.minimum_authorization;
        must(low <= medium && medium <= high, MINIMUMS, "not fall as risk rises")?;
        must(high >= ReviewAuthorization::Medium, MINIMUMS, "be at least medium for high risk")?;
        let absolute_human =
            Categories::new("policy.absolute_human", self.absolute_human.iter().copied())?;
        // So that the order in which they were listed does not change the seal.
        self.absolute_human.sort_unstable();
        Ok(PermissionReviewPolicy { fields: self, absolute_human })
    }
}

impl TryFrom<PolicyDraft> for PermissionReviewPolicy {
    type Error = ValidationError;

    fn try_from(draft: PolicyDraft) -> Result<Self, Self::Error> {
        draft.seal()
    }
}

impl From<PermissionReviewPolicy> for PolicyDraft {
    fn from(policy: PermissionReviewPolicy) -> Self {
        policy.fields
    }
}
