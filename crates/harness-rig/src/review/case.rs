//! Runs classifiers over a gated call, and checks that what they saw is still so.
//!
//! Invariant: a [`Proof`] exists only for a review that the policy found eligible. Nothing here
//! denies a call or saves a rule.

use std::{sync::Arc, time::Duration};

use harness_gate::{
    ContextLimits, Evidence, EvidenceBundle, EvidenceLimits, EvidenceScope, Observation,
    ObservationVerifier, PermissionClassifierSet, PermissionReviewPolicy, PermissionReviewSubject,
    ReviewOutcome, ReviewStatus,
};
use tokio::{sync::Semaphore, task::JoinSet};
use tracing::Instrument;

use crate::contain::{Fault, contain};
use crate::model::breaker::PermissionReviewLimits;
use crate::model::review::{Review, ReviewResult};

/// A rig's review options, checked.
pub(crate) struct Reviewer {
    pub(crate) classifiers: PermissionClassifierSet,
    pub(crate) policy: PermissionReviewPolicy,
    pub(crate) ceiling: String,
    pub(crate) evidence: Option<EvidenceBundle>,
    pub(crate) verifier: Option<Arc<dyn ObservationVerifier>>,
    pub(crate) evidence_limits: EvidenceLimits,
    pub(crate) context_limits: ContextLimits,
    pub(crate) limits: PermissionReviewLimits,
    pub(crate) running: Arc<Semaphore>,
}

/// How far the conversation had got, in this process and in the store.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) struct Revision {
    pub(crate) local: u64,
    pub(crate) stored: Option<i64>,
}

/// One gate's review.
pub(crate) struct Case {
    reviewer: Arc<Reviewer>,
    /// One for each classifier. It reads as cancelled until that classifier has answered.
    outcomes: Vec<ReviewOutcome>,
    scope: Option<EvidenceScope>,
    revision: Revision,
}

/// What an eligible review rests on. It is never stored, so it does not survive a restore.
pub(crate) struct Proof {
    pub(crate) review: Arc<Review>,
    pub(crate) revision: Revision,
    reviewer: Arc<Reviewer>,
    scope: Option<EvidenceScope>,
    observations: Vec<Observation>,
}

impl Case {
    /// With no `scope`, every call for evidence is refused.
    pub(crate) fn new(
        reviewer: Arc<Reviewer>,
        subjects: Vec<PermissionReviewSubject>,
        scope: Option<EvidenceScope>,
        revision: Revision,
    ) -> Self {
        let unanswered = |subject| ReviewOutcome::unassessed(subject, ReviewStatus::Cancelled);
        Self { reviewer, outcomes: subjects.into_iter().map(unanswered).collect(), scope, revision }
    }

    /// Asks every classifier at once. Dropping the future cancels those that have not answered.
    pub(crate) async fn judge(&mut self, time_limit: Duration) -> Result<Proof, ReviewResult> {
        // A task each, so that one that computes for long holds up no other.
        let mut tasks = JoinSet::new();
        for (index, outcome) in self.outcomes.iter().enumerate() {
            let (reviewer, scope) = (self.reviewer.clone(), self.scope.clone());
            let subject = outcome.subject().clone();
            let task =
                async move { (index, reviewer.ask(index, subject, scope, time_limit).await) };
            tasks.spawn(task.in_current_span());
        }
        let collect = async {
            while let Some(answer) = tasks.join_next().await {
                let Ok((index, outcome)) = answer else { continue };
                if let Some(slot) = self.outcomes.get_mut(index) {
                    *slot = outcome;
                }
            }
        };
        // One that blocks its thread never sees its own time limit.
        _ = tokio::time::timeout(time_limit, collect).await;
        for late in self.outcomes.iter_mut().filter(|each| each.status() == ReviewStatus::Cancelled)
        {
            *late = ReviewOutcome::unassessed(late.subject().clone(), ReviewStatus::TimedOut);
        }

        let decision = self.reviewer.policy.combine(&self.reviewer.classifiers, &self.outcomes);
        if !decision.is_eligible() {
            return Err(ReviewResult::Ineligible(decision.reason()));
        }
        Ok(Proof {
            review: Arc::new(self.report(ReviewResult::Approved)),
            revision: self.revision,
            reviewer: self.reviewer.clone(),
            scope: self.scope.clone(),
            observations: self
                .outcomes
                .iter()
                .flat_map(|each| each.observations())
                .cloned()
                .collect(),
        })
    }

    pub(crate) fn report(&self, result: ReviewResult) -> Review {
        let names = self.reviewer.classifiers.iter().map(|(descriptor, _)| descriptor.name());
        Review::new(result, names.zip(&self.outcomes))
    }
}

impl Reviewer {
    async fn ask(
        &self,
        index: usize,
        subject: PermissionReviewSubject,
        scope: Option<EvidenceScope>,
        time_limit: Duration,
    ) -> ReviewOutcome {
        let assess = async || {
            let (descriptor, classifier) =
                self.classifiers.iter().nth(index).ok_or(ReviewStatus::Failed)?;
            if !classifier.applies(&subject) {
                return Err(ReviewStatus::NotApplicable);
            }
            let evidence = match (&self.evidence, &scope) {
                (Some(bundle), Some(scope)) => {
                    Evidence::new(bundle, descriptor, scope.clone(), self.evidence_limits)
                }
                _ => Evidence::none(),
            };
            // The errors may quote the call, so they are dropped unread.
            let assessment = classifier.classify(&subject, &evidence).await.ok();
            let (assessment, seen) =
                assessment.zip(evidence.finish().ok()).ok_or(ReviewStatus::Failed)?;
            ReviewOutcome::assessed(subject.clone(), assessment, seen)
                .map_err(|_| ReviewStatus::Failed)
        };
        let status = match contain(time_limit, assess).await {
            Ok(Ok(outcome)) => return outcome,
            Ok(Err(status)) => status,
            Err(Fault::TimedOut) => ReviewStatus::TimedOut,
            Err(Fault::Panicked) => ReviewStatus::Failed,
        };
        ReviewOutcome::unassessed(subject, status)
    }
}

impl Proof {
    /// Whether all that the classifiers saw is still so. With no verifier, nobody can say that it is.
    pub(crate) async fn observations_hold(&self, time_limit: Duration) -> bool {
        if self.observations.is_empty() {
            return true;
        }
        let Some((verifier, scope)) = self.reviewer.verifier.as_ref().zip(self.scope.as_ref())
        else {
            return false;
        };
        matches!(
            contain(time_limit, || verifier.verify(scope, &self.observations)).await,
            Ok(Ok(()))
        )
    }
}
