//! Drafts a call's gate, and runs its review beside the loop.
//!
//! Invariant: a review only leaves its result in memory. What that comes to is for `decide`.

use std::{future::pending, sync::Arc};

use harness_gate::{
    BoxError, ContextDraft, Digest, EvidenceScope, PermissionReviewSubject, ReviewCoordinates,
    Unmet,
};
use harness_hook::{Call, Operation};
use tokio::sync::oneshot;
use uuid::Uuid;

use super::local_gate::{LocalGate, LocalReview};
use super::shared::Shared;
use crate::contain::lock;
use crate::ledger::rows::key;
use crate::model::call::{CallFacts, Prepared};
use crate::model::error::SessionError;
use crate::model::gate::{Gate, GateFacts, GateId};
use crate::model::review::{Review, ReviewResult};
use crate::review::case::{Case, Reviewer, Revision};

/// A context has to name a root. No evidence is gathered under this one.
const NO_WORKSPACE: &str = "/nonexistent/workspace";

/// A review that is ready to run.
pub(super) struct PlannedReview {
    reviewer: Arc<Reviewer>,
    case: Case,
    gate: Arc<GateFacts>,
    cancelled: oneshot::Receiver<()>,
}

/// Drafts a gate in the place of the one that it `replaces`, as of the stored `conversation`.
pub(super) fn draft(
    shared: &Shared,
    call: &Prepared,
    (unmet, no_review): (Unmet, Option<ReviewResult>),
    (replaces, conversation): (Option<GateId>, Option<i64>),
) -> (LocalGate, Option<PlannedReview>) {
    let (config, now) = (&shared.config, shared.now());
    let mask = &config.ledger.mask;
    let holds_secret = unmet.savable().iter().any(|rule| mask.finds_secret_in(rule));
    let facts = Arc::new(GateFacts {
        id: GateId(Uuid::new_v4()),
        owner: shared.ledger.owner.clone(),
        site: call.facts.site.clone(),
        request: call.facts.request.clone(),
        unmet: if holds_secret { unmet.without_savable() } else { unmet },
        opened_at: now,
        deadline: config.caps.timeout(call.wait, config.timeouts.gate).map(|it| now.plus(it)),
        headless: shared.opening.is_headless,
        masked: mask.request(&call.facts.request),
    });
    let gate = Gate { preview: call.preview(), ..Gate::as_stored(facts.clone()) };
    let mut local = LocalGate::draft(gate, replaces);
    if config.hooks.watches(Operation::GateWait) {
        let wait = Call::gate_wait(call.origin.clone(), call.tool.clone(), facts.id.to_string());
        local.gate_wait = Some(config.hooks.observe(&wait));
    }
    let Some(reviewer) = config.reviewer.clone() else { return (local, None) };
    let build = || {
        let built = case(shared, &reviewer, call, facts.id, conversation);
        built.map_err(|error| ReviewResult::NoContext(mask.text(&error.to_string())))
    };
    match no_review.map_or_else(build, Err) {
        Ok(case) => {
            let (cancel, cancelled) = oneshot::channel();
            local.review = LocalReview::Running { is_in_grace: true };
            local.cancel_review = Some(cancel);
            (local, Some(PlannedReview { reviewer, case, gate: facts, cancelled }))
        }
        Err(why) => {
            local.review = LocalReview::declined(Review::skipped(why));
            (local, None)
        }
    }
}

fn case(
    shared: &Shared,
    reviewer: &Arc<Reviewer>,
    call: &Prepared,
    gate: GateId,
    conversation: Option<i64>,
) -> Result<Case, BoxError> {
    let CallFacts { site, request, .. } = &*call.facts;
    let coordinates = ReviewCoordinates {
        session_id: uuid_for(shared.ledger.id()),
        loop_id: uuid_for(site.agent.as_deref().unwrap_or("")),
        turn_id: uuid_for(&site.turn),
        step_id: call.execution_id,
    };
    let root = shared.opening.workspace_root.as_deref();
    // Before the transcript, so that no review pairs a new revision with old words.
    let revision = Revision { local: shared.memory.marks().user_messages, stored: conversation };
    let (ceiling, policy) = (&reviewer.ceiling, reviewer.policy.revision());
    let mut draft = ContextDraft::new(coordinates, root.unwrap_or(NO_WORKSPACE), ceiling, policy)
        .context_revision(format!("{:016x}.{}", conversation.unwrap_or(0), revision.local));
    if !request.working_directory().is_empty() {
        draft = draft.working_directory(request.working_directory());
    }
    let draft = lock(&shared.transcript).fill(draft, call)?;
    let context = draft.build(&reviewer.context_limits)?;
    let subjects = reviewer.classifiers.iter().map(|(classifier, _)| {
        let (revision, request, context) =
            (classifier.revision(), request.clone(), context.clone());
        PermissionReviewSubject::new(gate.0, call.execution_id, revision, request, context)
    });
    let scope = root.map(|_| EvidenceScope::of(&context));
    Ok(Case::new(reviewer.clone(), subjects.collect::<Result<_, _>>()?, scope, revision))
}

impl PlannedReview {
    /// Says whether the result is for a stored gate, which may have nobody waiting to act on it.
    pub(super) async fn run(self, shared: &Shared, call: &Arc<CallFacts>) -> bool {
        let Self { reviewer, mut case, gate, mut cancelled } = self;
        let timeouts = shared.config.timeouts;
        let leave = |review| {
            shared.memory.edit(call, |local, _| {
                local.signals.changed.notify_waiters();
                let known = local.undecided_gate().filter(|known| known.gate.id() == gate.id)?;
                known.review = review;
                Some(known.is_open())
            })
        };
        let judge = async {
            let place = reviewer.running.clone().acquire_owned().await.ok();
            // It may have tripped while this review waited its turn.
            match shared.memory.tripped(&key::breakers(&call.site.turn, shared.ledger.id())) {
                Some(_) => (Err(ReviewResult::BreakerTripped), place),
                None => (case.judge(timeouts.classifier).await, place),
            }
        };
        let end_grace = async {
            tokio::time::sleep(timeouts.grace).await;
            leave(LocalReview::Running { is_in_grace: false });
            pending().await
        };
        let ended = tokio::select! {
            biased;
            ended = &mut cancelled => ended,
            (judged, _place) = judge => {
                let review = match judged {
                    Ok(proof) => LocalReview::Eligible(Arc::new(proof)),
                    Err(why) => LocalReview::Declined { review: case.report(why).into(), _place },
                };
                match leave(review) {
                    Some(is_stored) => return is_stored,
                    None => cancelled.await,
                }
            }
            never = end_grace => never,
        };
        if ended.is_ok() {
            let review = case.report(ReviewResult::Cancelled);
            warn_if_unrecorded(shared.ledger.record_review(&gate, review).await);
        }
        false
    }
}

/// For a record whose loss changes no decision.
pub(super) fn warn_if_unrecorded(result: Result<(), SessionError>) {
    if let Err(SessionError::Store(error)) = result {
        tracing::warn!(%error, "a record could not be stored");
    }
}

/// A subject names its session, agent and turn by UUID, and a host may name them by any text.
fn uuid_for(name: &str) -> Uuid {
    name.parse().ok().filter(|id: &Uuid| !id.is_nil()).unwrap_or_else(|| {
        let bytes = Digest::of_fields([name]).as_bytes().first_chunk().copied().unwrap_or_default();
        uuid::Builder::from_custom_bytes(bytes).into_uuid()
    })
}
