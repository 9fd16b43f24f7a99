//! Drafts a call's gate, and runs its review beside the loop.
//!
//! Invariant: a review only leaves its result in memory. What that comes to is for `decide`.

use std::{future::pending, sync::Arc, time::Duration};

use harness_gate::{BoxError, ContextDraft, Digest, EvidenceScope, Unmet};
use harness_gate::{PermissionReviewSubject, ReviewCoordinates, ReviewOutcome, ReviewStatus};
use harness_hook::{Call, Operation};
use tokio::sync::oneshot;
use uuid::Uuid;

use super::shared::warn_if_unrecorded;
use super::{local_gate::LocalGate, local_gate::LocalReview, shared::Shared};
use crate::contain::lock;
use crate::decide::Reviewing;
use crate::ledger::key;
use crate::model::*;
use crate::review::{Case, Reviewer};

/// A context has to name a root. No evidence is gathered under this one.
const NO_WORKSPACE: &str = "/nonexistent/workspace";

/// A review that is ready to run.
pub(super) struct PlannedReview {
    case: Case,
    gate: GateId,
    cancelled: oneshot::Receiver<()>,
}

pub(super) fn draft(
    shared: &Shared,
    call: &Prepared,
    unmet: Unmet,
    approval: Option<Answer>,
) -> LocalGate {
    let (config, now, mask) = (&shared.config, shared.now(), &shared.config.ledger.mask);
    let holds_secret = unmet.savable().iter().any(|rule| mask.finds_secret_in(rule));
    let timeout = config.caps.timeout(call.wait, config.timeouts.gate);
    // However slow the review, a person has half of the gate's time.
    let review_time = timeout.map_or(Duration::MAX, |it| it / 2).min(config.timeouts.classifier);
    let facts = Arc::new(GateFacts {
        id: GateId(Uuid::new_v4()),
        owner: shared.ledger.owner.clone(),
        site: call.facts.site.clone(),
        request: call.facts.request.clone(),
        unmet: if holds_secret { unmet.without_savable() } else { unmet },
        opened_at: now,
        deadline: timeout.map(|it| now.plus(it)),
        headless: shared.is_headless_for(Some(call)),
        rules_last: config.timeouts.saved_rules,
        masked: mask.request(&call.facts.request),
        terms: call.facts.terms.clone(),
        masked_terms: mask.terms(&call.facts.terms),
        approvals: Vec::from_iter(approval),
        accepts_changes: call.accepts_changes(),
        in_review_until: Some(now.plus(review_time)),
    });
    let wait = || Call::gate_wait(call.origin.clone(), call.tool.clone(), facts.id.to_string());
    let is_watched = config.hooks.watches(Operation::GateWait);
    let gate_wait = is_watched.then(|| config.hooks.observe(&wait()));
    LocalGate::draft(Gate { preview: call.preview(), ..Gate::as_stored(facts) }, gate_wait)
}

/// Gives a draft its review as of the stored `conversation`, or the reason why it has none.
pub(super) fn plan_review(
    shared: &Shared,
    call: &Prepared,
    draft: &mut LocalGate,
    no_review: Option<ReviewResult>,
    conversation: Option<i64>,
) -> Option<PlannedReview> {
    let (reviewer, gate) = (shared.config.reviewer.as_ref()?, draft.gate.id());
    let build = || case(shared, reviewer, call, gate, conversation).map_err(|it| it.to_string());
    let case = no_review.map_or_else(|| build().map_err(ReviewResult::NoContext), Err);
    let skip = |why| draft.review = LocalReview::declined(Review::new(why, []));
    let case = case.map_err(skip).ok()?;
    let (cancel, cancelled) = oneshot::channel();
    (draft.review.state, draft.review.cancel) = (Reviewing::InGrace, Some(cancel));
    Some(PlannedReview { case, gate, cancelled })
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
    let root = shared.workspace_root.as_deref();
    // Before the transcript, so that no review pairs a new revision with old words.
    let revision = (shared.memory.state().session.marks.user_messages, conversation);
    let (ceiling, policy) = (&reviewer.ceiling, reviewer.policy.revision());
    let (home, cwd) = (root.unwrap_or(NO_WORKSPACE), request.working_directory());
    let draft = ContextDraft::new(coordinates, home, ceiling, policy)
        .working_directory(if cwd.is_empty() { home } else { cwd })
        .context_revision(format!("{:016x}.{}", conversation.unwrap_or(0), revision.0));
    let draft = lock(&shared.transcript).fill(draft, call)?;
    let context = draft.build(&reviewer.context_limits)?;
    let unanswered = |revision| {
        let (execution, request, context) = (call.execution_id, request.clone(), context.clone());
        let subject = PermissionReviewSubject::new(gate.0, execution, revision, request, context)?;
        Ok(ReviewOutcome::unassessed(subject, ReviewStatus::Cancelled))
    };
    let outcomes = reviewer.classifiers.iter().map(|(it, _)| unanswered(it.revision()));
    let scope = root.map(|_| EvidenceScope::of(&context));
    Ok(Case {
        outcomes: outcomes.collect::<Checked<_>>()?,
        reviewer: reviewer.clone(),
        scope,
        revision,
    })
}

impl PlannedReview {
    /// Says whether the result is for a stored gate, which may have nobody waiting to act on it.
    pub(super) async fn run(self, shared: &Shared, call: &Arc<CallFacts>) -> bool {
        let Self { mut case, gate, mut cancelled } = self;
        let leave = |state, proof, _place| {
            shared.memory.edit(call, |local, _| {
                local.signals.changed.notify_waiters();
                let known = local.undecided_mut().filter(|known| known.gate.id() == gate)?;
                let cancel = known.review.cancel.take();
                known.review = LocalReview { state, proof, _place, cancel };
                Some(!known.is_draft())
            })
        };
        let breakers = key::breakers(&call.site.turn, shared.ledger.id());
        let judge = async {
            let place = case.reviewer.running.clone().acquire_owned().await.ok();
            // It may have tripped while this review waited its turn.
            let judged = match shared.memory.tripped(&breakers) {
                Some(_) => Err(ReviewResult::BreakerTripped),
                None => case.judge(shared.config.timeouts.classifier).await,
            };
            let approved = || Arc::new(case.report(ReviewResult::Approved));
            match judged.map(Arc::new) {
                Ok(proof) => leave(Reviewing::Eligible(approved()), Some(proof), None),
                Err(why) => leave(Reviewing::Declined(case.report(why).into()), None, place),
            }
        };
        let end_grace = async {
            tokio::time::sleep(shared.config.timeouts.grace).await;
            leave(Reviewing::Running, None, None);
            pending().await
        };
        let ended = tokio::select! {
            biased;
            ended = &mut cancelled => ended,
            Some(is_stored) = judge => return is_stored,
            never = end_grace => never,
        };
        if ended.is_ok() {
            let event = |_| Event::ReviewCompleted { review: case.report(ReviewResult::Cancelled) };
            warn_if_unrecorded(shared.ledger.record(call, Some(gate), event).await);
        }
        false
    }
}

/// A subject names its session, agent and turn by UUID, and a host may name them by any text.
fn uuid_for(name: &str) -> Uuid {
    name.parse().ok().filter(|id: &Uuid| !id.is_nil()).unwrap_or_else(|| {
        let bytes = Digest::of_fields([name]).as_bytes().first_chunk().copied().unwrap_or_default();
        uuid::Builder::from_custom_bytes(bytes).into_uuid()
    })
}
