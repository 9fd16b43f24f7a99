//! Joins the outcomes of several classifiers.
//!
//! Invariant: every classifier that applies must agree. None can outvote another's failure.

use super::assessment::PermissionAssessment;
use super::bundle::{MAX_OBSERVATIONS, Observation};
use super::classifier::PermissionClassifierSet;
use super::decision::ReviewDecision;
use super::policy::PermissionReviewPolicy;
use super::subject::PermissionReviewSubject;
use crate::error::{ValidationError, max_items};
use crate::vocabulary::{ReviewReason, ReviewStatus};

/// How one classifier's review of its subject ended.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct ReviewOutcome {
    subject: PermissionReviewSubject,
    status: ReviewStatus,
    assessment: Option<PermissionAssessment>,
    observations: Vec<Observation>,
}

impl ReviewOutcome {
    /// The classifier gave an assessment, after evidence calls that made these observations.
    ///
    /// # Errors
    ///
    /// If there are more than 256 observations.
    pub fn assessed(
        subject: PermissionReviewSubject,
        assessment: PermissionAssessment,
        observations: Vec<Observation>,
    ) -> Result<Self, ValidationError> {
        max_items("outcome.observations", observations.len(), MAX_OBSERVATIONS)?;
        let (status, assessment) = (ReviewStatus::Allowed, Some(assessment));
        Ok(Self { subject, status, assessment, observations })
    }

    /// The classifier gave no assessment. [`ReviewStatus::Allowed`] then counts as failed.
    pub fn unassessed(subject: PermissionReviewSubject, status: ReviewStatus) -> Self {
        let status = if status == ReviewStatus::Allowed { ReviewStatus::Failed } else { status };
        Self { subject, status, assessment: None, observations: Vec::new() }
    }

    /// What the classifier was asked about.
    pub fn subject(&self) -> &PermissionReviewSubject {
        &self.subject
    }

    /// How its review ended.
    pub fn status(&self) -> ReviewStatus {
        self.status
    }

    /// Its assessment, exactly when the status is [`ReviewStatus::Allowed`].
    pub fn assessment(&self) -> Option<&PermissionAssessment> {
        self.assessment.as_ref()
    }

    /// What must still be true for the assessment to count.
    pub fn observations(&self) -> &[Observation] {
        &self.observations
    }
}

impl PermissionReviewPolicy {
    /// Judges one outcome per classifier, in their order. The decision is eligible only if at least
    /// one classifier applies and each that does is eligible.
    pub fn combine(
        &self,
        classifiers: &PermissionClassifierSet,
        outcomes: &[ReviewOutcome],
    ) -> ReviewDecision {
        // The shape of all comes before the verdict of any, so a mix-up is never reported as an opinion.
        if let Some(reason) = self.misfit(classifiers, outcomes) {
            return ReviewDecision(reason);
        }
        let mut decision = ReviewDecision(ReviewReason::NoApplicableClassifier);
        for outcome in outcomes.iter().filter(|each| each.status != ReviewStatus::NotApplicable) {
            decision = match &outcome.assessment {
                Some(assessment) => self.evaluate(&outcome.subject, assessment),
                None => ReviewDecision(ReviewReason::ClassifierStatus),
            };
            if !decision.is_eligible() {
                break;
            }
        }
        decision
    }

    /// Why the outcomes are not one review, by these classifiers, under this policy.
    fn misfit(
        &self,
        classifiers: &PermissionClassifierSet,
        outcomes: &[ReviewOutcome],
    ) -> Option<ReviewReason> {
        let Some(first) = outcomes.first().filter(|_| outcomes.len() == classifiers.iter().len())
        else {
            return Some(ReviewReason::InvalidAssessment);
        };
        classifiers.iter().zip(outcomes).find_map(|((descriptor, _), outcome)| {
            let basis = outcome.subject.basis();
            if basis.classifier_revision() != descriptor.revision() {
                return Some(ReviewReason::InvalidAssessment);
            }
            if basis.gate_policy_revision() != self.revision() {
                return Some(ReviewReason::InvalidPolicy);
            }
            let fits = outcome.subject.is_sibling_of(&first.subject)
                && outcome.assessment().is_none_or(|assessment| assessment.basis() == basis);
            (!fits).then_some(ReviewReason::InvalidAssessment)
        })
    }
}
