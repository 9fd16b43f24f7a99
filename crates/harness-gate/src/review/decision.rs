//! Holds one assessment against the policy.
//!
//! Invariant: only [`PermissionReviewPolicy::evaluate`] makes an eligible decision.

use super::assessment::PermissionAssessment;
use super::policy::PermissionReviewPolicy;
use super::subject::PermissionReviewSubject;
use crate::vocabulary::{ReviewReason, ReviewRecommendation};

/// Whether a review is enough for a one-shot approval.
///
/// An eligible decision is not yet an approval: its basis and observations must still hold when
/// the gate ends.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[must_use]
pub struct ReviewDecision(pub(super) ReviewReason);

impl ReviewDecision {
    /// Whether every step passed.
    pub fn is_eligible(self) -> bool {
        self.0 == ReviewReason::Eligible
    }

    /// The step that settled it.
    pub fn reason(self) -> ReviewReason {
        self.0
    }
}

impl PermissionReviewPolicy {
    /// Judges one assessment. The first failing step is the reason: policy revision, basis,
    /// recommendation, truncation, risk, absolute-human category, authorization.
    pub fn evaluate(
        &self,
        subject: &PermissionReviewSubject,
        assessment: &PermissionAssessment,
    ) -> ReviewDecision {
        let lost = subject.context().truncation();
        let material = lost.material() | (lost.applied() & self.material_truncation());
        let risk = assessment.risk();
        let authorized = |minimum| assessment.authorization() >= minimum;

        // Any failure leaves the call to a person. The order fixes only the reason, which the
        // breaker counts by: what makes the assessment meaningless comes before what it says.
        ReviewDecision(if self.revision() != subject.basis().gate_policy_revision() {
            ReviewReason::InvalidPolicy
        } else if assessment.basis() != subject.basis() {
            ReviewReason::BasisMismatch
        } else if assessment.recommendation() != ReviewRecommendation::Allow {
            ReviewReason::Recommendation
        } else if !material.is_empty() {
            ReviewReason::MaterialTruncation
        } else if risk > self.maximum_auto_risk() {
            ReviewReason::RiskCeiling
        } else if assessment.categories.intersects(self.absolute_human) {
            ReviewReason::AbsoluteHuman
        } else if !self.minimum_authorization(risk).is_some_and(authorized) {
            ReviewReason::Authorization
        } else {
            ReviewReason::Eligible
        })
    }
}
