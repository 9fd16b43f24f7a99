//! For each workload: one SHA-256 of its wire form, a whole review, and one evaluation.

use std::hint::black_box;
use std::sync::Arc;

use harness_gate::{
    BoxError, BoxFuture, ClassifierDescriptor, ContextDraft, ContextLimits, Evidence,
    PermissionAssessment, PermissionClassifier, PermissionClassifierSet, PermissionReviewSubject,
    ReviewOutcome, Uuid, ValidationError,
};
use sha2::{Digest as _, Sha256};

use crate::case::Case;
use crate::workloads::Workloads;

pub(crate) fn cases(shared: &Workloads) -> Result<Vec<Case>, BoxError> {
    let named = |revision: &String| Arc::new(Named(revision.clone())) as _;
    let classifiers = PermissionClassifierSet::new(shared.classifiers.iter().map(named))?;
    let mut cases = Vec::new();
    for workload in &shared.workloads {
        let (name, draft) = (&workload.name, workload.draft()?);
        let review =
            Review { shared: shared.clone(), ids: shared.ids()?, limits: workload.limits()? };

        let first = review.outcomes(draft.clone())?.into_iter().next().ok_or("no classifier")?;
        let subject = first.subject().clone();
        if subject.basis().subject_digest() != workload.expect.digest {
            return Err(format!("the {name} workload does not have its recorded digest").into());
        }
        let wire = subject.to_wire();
        cases.push(Case::new(format!("hash_{name}"), move || {
            black_box(Sha256::digest(black_box(&wire)));
            true
        }));

        let (policy, assessment) = (shared.policy.clone(), review.assess(&subject)?);
        cases.push(Case::new(format!("evaluate_{name}"), move || {
            black_box(&policy).evaluate(black_box(&subject), black_box(&assessment)).is_eligible()
        }));

        let classifiers = classifiers.clone();
        let whole = move |draft| {
            review.outcomes(draft).is_ok_and(|outcomes| {
                review.shared.policy.combine(&classifiers, black_box(&outcomes)).is_eligible()
            })
        };
        cases.push(Case::with_input(format!("review_{name}"), move || draft.clone(), whole));
    }
    Ok(cases)
}

struct Review {
    shared: Workloads,
    ids: (Uuid, Uuid),
    limits: ContextLimits,
}

impl Review {
    fn outcomes(&self, draft: ContextDraft) -> Result<Vec<ReviewOutcome>, ValidationError> {
        let (context, (gate, execution)) = (draft.build(&self.limits)?, self.ids);
        let outcome = |revision: &String| {
            let (request, context) = (self.shared.request.clone(), context.clone());
            let subject =
                PermissionReviewSubject::new(gate, execution, revision, request, context)?;
            let assessment = self.assess(&subject)?;
            ReviewOutcome::assessed(subject, assessment, Vec::new())
        };
        self.shared.classifiers.iter().map(outcome).collect()
    }

    fn assess(
        &self,
        subject: &PermissionReviewSubject,
    ) -> Result<PermissionAssessment, ValidationError> {
        let opinion = &self.shared.assessment;
        PermissionAssessment::new(
            subject.basis(),
            opinion.recommendation,
            opinion.risk,
            opinion.authorization,
            opinion.categories.iter().copied(),
            &opinion.rationale,
        )
    }
}

/// A classifier's own time is not the gate's, so the workload supplies its answer.
struct Named(String);

impl PermissionClassifier for Named {
    fn descriptor(&self) -> ClassifierDescriptor {
        ClassifierDescriptor::new(&self.0, &self.0)
    }

    fn classify<'a>(
        &'a self,
        _: &'a PermissionReviewSubject,
        _: &'a Evidence,
    ) -> BoxFuture<'a, Result<PermissionAssessment, BoxError>> {
        Box::pin(async { Err("this classifier only has a name".into()) })
    }
}
