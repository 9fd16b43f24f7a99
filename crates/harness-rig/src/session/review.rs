//! Races a gate's review against the person.
//!
//! Invariant: review ends a gate only with a [`Proof`] whose observations still hold, and whose
//! revision is the live one as the gate is claimed.

use std::pin::pin;
use std::sync::Arc;

use harness_gate::{
    ContextDraft, Digest, EvidenceScope, PermissionReviewSubject, ReviewCoordinates, ReviewReason,
};
use uuid::Uuid;

use super::end::Miss;
use super::live::Live;
use super::{Core, Turn};
use crate::call::Prepared;
use crate::gate::{Facts, Rebuff};
use crate::ledger::{Change, EndedGate};
use crate::review::{Case, Proof, Reviewer};
use crate::support::lock;
use crate::{Ending, Event, Review, ReviewResult};

/// A context has to name a root. No evidence is gathered under this one.
const NO_WORKSPACE: &str = "/nonexistent/workspace";

pub(super) enum Plan {
    NoClassifiers,
    Skip(Review),
    Run(Arc<Reviewer>, Case),
}

impl Plan {
    pub(super) fn record_start(&self, change: Change, gate: &Facts) -> Change {
        match self {
            Self::NoClassifiers => change,
            Self::Skip(review) => {
                change.record_for_gate(gate, Event::ReviewCompleted { review: review.clone() })
            }
            Self::Run(..) => change.record_for_gate(gate, Event::ReviewStarted),
        }
    }
}

impl Core {
    pub(super) fn plan_review(
        &self,
        turn: &Turn,
        call: &Prepared,
        live: &Live,
        had: Option<&EndedGate>,
    ) -> Plan {
        let Some(reviewer) = &self.rig.reviewer else { return Plan::NoClassifiers };
        let why_not = if live.facts.unmet.ask_rule().is_some() {
            ReviewResult::AskRule
        } else if had.is_some_and(|gate| gate.ending == Ending::ApprovedByReview) {
            // Another review would let whatever changed have a second try.
            ReviewResult::Stale
        } else if self.breakers(&live.turn_counts).tripped().is_some() {
            ReviewResult::BreakerTripped
        } else {
            match self.case(reviewer, turn, call, live) {
                Ok(case) => return Plan::Run(reviewer.clone(), case),
                Err(error) => ReviewResult::NoContext(error.to_string()),
            }
        };
        Plan::Skip(Review::skipped(why_not))
    }

    fn case(
        &self,
        reviewer: &Arc<Reviewer>,
        turn: &Turn,
        call: &Prepared,
        live: &Live,
    ) -> Result<Case, harness_gate::BoxError> {
        let coordinates = ReviewCoordinates {
            session_id: uuid_for(self.id()),
            loop_id: uuid_for(turn.origin().agent().unwrap_or("")),
            turn_id: uuid_for(turn.id()),
            step_id: call.execution_id,
        };
        let root = self.stored.workspace_root.as_deref();
        let revision = self.table.revision();
        let mut draft = ContextDraft::new(
            coordinates,
            root.unwrap_or(NO_WORKSPACE),
            &reviewer.ceiling,
            reviewer.policy.revision(),
        )
        .context_revision(format!("{:016x}.{revision}", self.fence));
        if !call.request.working_directory().is_empty() {
            draft = draft.working_directory(call.request.working_directory());
        }
        let draft = lock(&self.transcript).fill(draft, call)?;
        let context = draft.build(&reviewer.context_limits)?;
        let subjects = reviewer.classifiers.iter().map(|(classifier, _)| {
            let (request, context) = (call.request.clone(), context.clone());
            PermissionReviewSubject::new(
                live.id().0,
                call.execution_id,
                classifier.revision(),
                request,
                context,
            )
        });
        let scope = root.map(|_| EvidenceScope::of(&context));
        Ok(Case::new(reviewer.clone(), subjects.collect::<Result<_, _>>()?, scope, revision))
    }

    /// Takes a stored gate to its approval, or to the person.
    pub(super) async fn review(self: Arc<Self>, live: Arc<Live>, plan: Plan) {
        match plan {
            Plan::NoClassifiers => {}
            Plan::Skip(review) => live.show_review(&self.board, review),
            Plan::Run(reviewer, case) => {
                let mut review = pin!(self.run_review(&reviewer, &live, case));
                if tokio::time::timeout(self.rig.timeouts.grace, &mut review).await.is_err() {
                    live.announce(&self.board);
                    review.await;
                }
            }
        }
        if live.facts.headless {
            self.refuse_gate(&live, Ending::Unattended);
        } else {
            live.announce(&self.board);
        }
    }

    async fn run_review(self: &Arc<Self>, reviewer: &Reviewer, live: &Arc<Live>, mut case: Case) {
        let judged = tokio::select! {
            biased;
            () = live.ended() => Err(ReviewResult::Cancelled),
            judged = self.judge(reviewer, live, &mut case) => judged,
        };
        let result = match judged {
            Ok(proof) => match self.approve_by_review(live, proof).await {
                Ok(()) => return,
                Err(Miss::Rebuffed(Rebuff::Stale)) => ReviewResult::Stale,
                Err(Miss::Failed(_)) => ReviewResult::Unrecorded,
                Err(_) => ReviewResult::Cancelled,
            },
            Err(result) => result,
        };
        if result == ReviewResult::Stale {
            self.breakers(&live.turn_counts).count_stale();
        }
        let review = case.report(result);
        drop(case);
        let event = Event::ReviewCompleted { review: review.clone() };
        live.show_review(&self.board, review);
        self.commit_or_warn(self.change().record_for_gate(&live.facts, event)).await;
    }

    async fn judge(
        &self,
        reviewer: &Reviewer,
        live: &Live,
        case: &mut Case,
    ) -> Result<Proof, ReviewResult> {
        let _running = reviewer.running.acquire().await;
        let breakers = self.breakers(&live.turn_counts);
        if breakers.tripped().is_some() {
            return Err(ReviewResult::BreakerTripped);
        }
        let time_limit = self.rig.timeouts.classifier;
        let judged = case.judge(time_limit, &live.turn_counts).await;
        let reason = judged.as_ref().err().copied().unwrap_or(ReviewReason::Eligible);
        breakers.count_review(reason, &live.facts.request);
        let proof = judged.map_err(ReviewResult::Ineligible)?;
        if proof.observations_hold(time_limit).await { Ok(proof) } else { Err(ReviewResult::Stale) }
    }
}

/// A subject names its session, agent and turn by UUID, and a host may name them by any text.
fn uuid_for(name: &str) -> Uuid {
    name.parse().ok().filter(|id: &Uuid| !id.is_nil()).unwrap_or_else(|| {
        let bytes = Digest::of_fields([name]).as_bytes().first_chunk().copied().unwrap_or_default();
        uuid::Builder::from_custom_bytes(bytes).into_uuid()
    })
}
