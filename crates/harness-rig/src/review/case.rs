//! Runs classifiers over a gated call, and checks that what they saw is still so.
//!
//! Invariant: a [`Proof`] exists only for a review that the policy found eligible. Nothing here
//! denies a call or saves a rule.

use std::{sync::Arc, time::Duration};

use harness_gate::{ContextLimits, Evidence, EvidenceBundle, EvidenceLimits, EvidenceScope};
use harness_gate::{Observation, ObservationVerifier, PermissionClassifierSet, ReviewOutcome};
use harness_gate::{PermissionReviewPolicy, PermissionReviewSubject, ReviewStatus};
use tokio::{sync::Semaphore, task::JoinSet};
use tracing::Instrument;

use crate::contain::contain;
use crate::model::{Review, ReviewResult};

/// A rig's review options, checked.
pub(crate) struct Reviewer {
    pub(crate) classifiers: PermissionClassifierSet,
    pub(crate) policy: PermissionReviewPolicy,
    pub(crate) ceiling: String,
    pub(crate) evidence: Option<EvidenceBundle>,
    pub(crate) verifier: Option<Arc<dyn ObservationVerifier>>,
    pub(crate) evidence_limits: EvidenceLimits,
    pub(crate) context_limits: ContextLimits,
    pub(crate) running: Arc<Semaphore>,
}

/// How far the conversation had got, in this process and in the store.
pub(crate) type Revision = (u64, Option<i64>);

/// One gate's review.
pub(crate) struct Case {
    pub(crate) reviewer: Arc<Reviewer>,
    /// One for each classifier. It reads as cancelled until that classifier has answered.
    pub(crate) outcomes: Vec<ReviewOutcome>,
    /// With none, every call for evidence is refused.
    pub(crate) scope: Option<EvidenceScope>,
    pub(crate) revision: Revision,
}

/// What an eligible review rests on. It is never stored, so it does not survive a restore.
pub(crate) struct Proof {
    pub(crate) revision: Revision,
    reviewer: Arc<Reviewer>,
    scope: Option<EvidenceScope>,
    observations: Vec<Observation>,
}

impl Case {
    /// Asks every classifier at once. Dropping the future cancels those that have not answered.
    pub(crate) async fn judge(&mut self, limit: Duration) -> Result<Proof, ReviewResult> {
        // A task each, so that one that computes for long holds up no other.
        let mut tasks = JoinSet::new();
        for (index, outcome) in self.outcomes.iter().enumerate() {
            let (reviewer, scope) = (self.reviewer.clone(), self.scope.clone());
            let subject = outcome.subject().clone();
            let ask = async move { (index, reviewer.ask(index, subject, scope, limit).await) };
            tasks.spawn(ask.in_current_span());
        }
        let collect = async {
            while let Some(answer) = tasks.join_next().await {
                if let Ok((index, outcome)) = answer {
                    self.outcomes.splice(index..=index, [outcome]);
                }
            }
        };
        // One that blocks its thread never sees its own time limit.
        _ = tokio::time::timeout(limit, collect).await;
        for late in self.outcomes.iter_mut().filter(|it| it.status() == ReviewStatus::Cancelled) {
            *late = ReviewOutcome::unassessed(late.subject().clone(), ReviewStatus::TimedOut);
        }

        let decision = self.reviewer.policy.combine(&self.reviewer.classifiers, &self.outcomes);
        if !decision.is_eligible() {
            return Err(ReviewResult::Ineligible(decision.reason()));
        }
        let observations = self.outcomes.iter().flat_map(|it| it.observations()).cloned().collect();
        let (reviewer, scope) = (self.reviewer.clone(), self.scope.clone());
        Ok(Proof { revision: self.revision, reviewer, scope, observations })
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
        limit: Duration,
    ) -> ReviewOutcome {
        let unassessed = |status| ReviewOutcome::unassessed(subject.clone(), status);
        let assess = async || {
            let (descriptor, classifier) = self.classifiers.iter().nth(index)?;
            if !classifier.applies(&subject) {
                return Some(unassessed(ReviewStatus::NotApplicable));
            }
            let lend = |(it, scope)| Evidence::new(it, descriptor, scope, self.evidence_limits);
            let evidence = self.evidence.as_ref().zip(scope).map_or_else(Evidence::none, lend);
            // The errors may quote the call, so they are dropped unread.
            let assessment = classifier.classify(&subject, &evidence).await.ok()?;
            ReviewOutcome::assessed(subject.clone(), assessment, evidence.finish().ok()?).ok()
        };
        match contain(limit, assess).await {
            Some(Ok(Some(outcome))) => outcome,
            Some(Err(_)) => unassessed(ReviewStatus::TimedOut),
            Some(Ok(None)) | None => unassessed(ReviewStatus::Failed),
        }
    }
}

impl Proof {
    /// Whether all that the classifiers saw is still so. With no verifier, nobody can say that it is.
    pub(crate) async fn observations_hold(&self, limit: Duration) -> bool {
        let (verifier, scope) = match (&self.reviewer.verifier, &self.scope) {
            _ if self.observations.is_empty() => return true,
            (Some(verifier), Some(scope)) => (verifier, scope),
            _ => return false,
        };
        let verified = contain(limit, || verifier.verify(scope, &self.observations)).await;
        matches!(verified, Some(Ok(Ok(()))))
    }
}
