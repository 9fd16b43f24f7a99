//! The one claim on an approval.

use std::sync::{Arc, Mutex};

use crate::support::*;

const DAY: Duration = Duration::from_hours(24);

/// A rule set that can be tightened while a call waits.
#[derive(Clone, Default)]
struct Changing(Arc<Mutex<Option<RuleEffect>>>);

impl Changing {
    fn access(&self) -> Access {
        Access::draft("changing").rules(self.clone()).build().unwrap()
    }

    fn set(&self, effect: Option<RuleEffect>) {
        *self.0.lock().unwrap() = effect;
    }
}

impl RuleSet for Changing {
    fn find(&self, effect: RuleEffect, _: &RuleQuery<'_>) -> RuleMatch {
        if *self.0.lock().unwrap() == Some(effect) {
            RuleMatch::Yes("changing".into())
        } else {
            RuleMatch::No
        }
    }
}

async fn approved(agent: &Agent, call: impl Fn() -> ToolCall) -> Permit {
    agent.answer(&agent.pending(call()).await, Choice::ApproveOnce).await;
    agent.permit(call()).await
}

#[tokio::test(start_paused = true)]
async fn of_two_permits_for_one_call_only_one_starts() {
    let gated = Agent::of(define()).await;
    let _unused = approved(&gated, || keyed("x")).await;
    let by_review = Agent::of(reviewed(&[&Scripted::new(Reply::Allow)])).await;
    for agent in [gated, by_review, Agent::of(define().access(allow_all())).await] {
        let permits = [
            agent.permit(keyed("x")).await,
            agent.permit(keyed("x")).await,
            agent.permit(keyed("x")).await,
        ];
        let [first, second, third] = permits;
        let execution = first.start().await.unwrap();
        assert_is!(second.start().await, Err(Refusal::OutcomeUnknown));
        execution.finish(Outcome::Failed).await.unwrap();
        assert_is!(third.start().await, Err(Refusal::AlreadyRan(Outcome::Failed)));
    }
}

#[tokio::test(start_paused = true)]
async fn an_unreported_outcome_is_unknown_until_anyone_reports_it() {
    let agent = Agent::of(define().access(allow_all())).await;
    drop(agent.turn.authorize(keyed("x")).await.unwrap().start().await.unwrap());
    assert_is!(agent.run(keyed("x")).await, Err(Refusal::OutcomeUnknown));
    agent.session.close().await.unwrap();

    let scope = agent.session.scope();
    let [started] =
        scope.started_calls(Some(agent.session.id())).await.unwrap().try_into().unwrap();
    assert_eq!((started.call().key(), started.session()), ("x-1", agent.session.id()));
    assert!(scope.finish(&started, Outcome::Completed).await.unwrap());
    assert!(!scope.finish(&started, Outcome::Failed).await.unwrap());
    assert!(scope.started_calls(None).await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_fails_is_recorded_as_failed() {
    let agent = Agent::of(define().access(allow_all())).await;
    let result = agent.permit(keyed("x")).await.run(async |_| Err::<(), _>("broken")).await;
    assert_eq!(result.unwrap(), Err("broken"));
    assert_is!(agent.refusal(keyed("x")).await, Refusal::AlreadyRan(Outcome::Failed));
}

#[tokio::test(start_paused = true)]
async fn a_permit_does_not_start_once_the_session_has_stopped() {
    let (closed, suspended) = (Agent::of(define()).await, Agent::of(define()).await);
    let permits =
        (approved(&closed, || keyed("x")).await, approved(&suspended, || keyed("x")).await);
    closed.session.close().await.unwrap();
    suspended.session.suspend().await.unwrap();
    assert_is!(permits.0.start().await, Err(Refusal::Session(SessionError::Closed)));
    assert_is!(permits.1.start().await, Err(Refusal::Session(SessionError::Suspended)));
}

#[tokio::test(start_paused = true)]
async fn an_approval_lasts_a_day_and_then_needs_a_new_answer() {
    let agent = Agent::of(define()).await;
    let (in_time, late) =
        (approved(&agent, || keyed("a")).await, approved(&agent, || keyed("b")).await);
    sleep(DAY - Duration::from_millis(1)).await;
    drop(in_time.start().await.unwrap());
    settle().await;
    assert_is!(late.start().await, Err(Refusal::Lapsed));
    drop(approved(&agent, || keyed("b")).await.start().await.unwrap());
    assert!(agent.session.scope().answered_gates().await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_request_lapses_at_its_own_expiry() {
    let agent = Agent::of(define()).await;
    let expiring = |seconds: i64| {
        let request =
            RequestDraft::new("x").expires_at_unix_milli((1_800_000_000 + seconds) * 1000);
        ToolCall::new(request, json!({})).key("k")
    };
    let permit = approved(&agent, || expiring(10)).await;
    sleep(secs(10)).await;
    assert_is!(permit.start().await, Err(Refusal::Lapsed));
    assert_is!(agent.refusal(expiring(10)).await, Refusal::Lapsed);
    // A later expiry does not revive what was approved under the first.
    agent.pending(expiring(99)).await;
}

#[tokio::test(start_paused = true)]
async fn a_deny_rule_added_while_the_call_waited_outranks_any_approval() {
    let rules = Changing::default();
    let person = Agent::of(define().access(rules.access())).await;
    let review = Agent::of(reviewed(&[&Scripted::new(Reply::Allow)]).access(rules.access())).await;
    let mut permits = vec![approved(&person, || keyed("x")).await, review.permit(call("x")).await];
    rules.set(Some(RuleEffect::Allow));
    permits.push(person.permit(call("y")).await);
    rules.set(Some(RuleEffect::Deny));
    for permit in permits {
        assert_is!(permit.start().await, Err(Refusal::Rule(_)));
    }
    assert_is!(person.refusal(keyed("x")).await, Refusal::Rule(_));
}

#[tokio::test(start_paused = true)]
async fn a_deny_rule_that_comes_and_goes_leaves_a_gate_open_and_an_approval_unused() {
    let rules = Changing::default();
    let agent = Agent::of(define().access(rules.access())).await;
    agent.answer(&agent.pending(keyed("approved")).await, Choice::ApproveOnce).await;
    let open = agent.pending(keyed("open")).await;
    rules.set(Some(RuleEffect::Deny));
    for tool in ["approved", "open"] {
        assert_is!(agent.refusal(keyed(tool)).await, Refusal::Rule(_));
    }
    assert_eq!(agent.only_gate().id(), open.id());
    rules.set(None);
    agent.permit(keyed("approved")).await.start().await.map(drop).unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_ask_rule_added_meanwhile_is_met_only_by_a_person() {
    let rules = Changing::default();
    let person = Agent::of(define().access(rules.access())).await;
    let review = Agent::of(reviewed(&[&Scripted::new(Reply::Allow)]).access(rules.access())).await;
    let (by_person, by_review) =
        (approved(&person, || keyed("x")).await, review.permit(call("x")).await);
    rules.set(Some(RuleEffect::Allow));
    let by_rule = person.permit(call("y")).await;
    rules.set(Some(RuleEffect::Ask));
    assert_is!(by_person.start().await, Ok(_));
    assert_is!(by_review.start().await, Err(Refusal::Stale));
    assert_is!(by_rule.start().await, Err(Refusal::Stale));
}

#[tokio::test(start_paused = true)]
async fn a_permit_dies_with_the_saved_rule_that_it_rests_on() {
    let agent = Agent::of(define()).await;
    agent.answer(&agent.pending(call("x")).await, Choice::ApproveAlways).await;
    let permit = agent.permit(call("x")).await;
    let scope = agent.session.scope();
    scope.remove_rule(&scope.rules().await.unwrap()[0]).await.unwrap();
    assert_is!(permit.start().await, Err(Refusal::Stale));
}

#[tokio::test(start_paused = true)]
async fn a_user_message_voids_a_review_that_has_not_started_but_not_a_persons_answer() {
    let classifier = Scripted::new(Reply::Allow);
    let agent = Agent::of(reviewed(&[&classifier])).await;
    let (held, _uncollected) = (agent.permit(keyed("a")).await, agent.permit(keyed("b")).await);
    classifier.reply(Reply::NeedsHuman);
    let by_person = approved(&agent, || keyed("c")).await;
    agent.session.user_message("wait").await.unwrap();
    assert_is!(held.start().await, Err(Refusal::Stale));
    assert_eq!(agent.review_of(keyed("b")).await, ReviewResult::Stale);
    assert_is!(by_person.start().await, Ok(_));
}

#[tokio::test(start_paused = true)]
async fn denying_a_twin_voids_a_review_that_has_not_started_but_not_a_persons_answer() {
    let classifier = Scripted::new(Reply::Allow);
    let agent = Agent::of(reviewed(&[&classifier])).await;
    let by_review = agent.permit(call("x")).await;
    classifier.reply(Reply::NeedsHuman);
    let by_person = approved(&agent, || keyed("x")).await;
    agent.answer(&agent.pending(call("x")).await, Choice::Deny).await;
    assert_is!(by_review.start().await, Err(Refusal::Stale));
    assert_is!(by_person.start().await, Ok(_));
}

#[tokio::test(start_paused = true)]
async fn a_run_of_allowed_calls_needs_no_reads_and_misses_nothing_that_is_stored() {
    let store = Flaky::default();
    let (agent, strict) =
        (join(define().access(allow_all()), &store).await, join(define(), &store).await);
    let warm = async || agent.run(call("warm")).await.unwrap();
    warm().await;
    let reads = store.reads();
    agent.run(keyed("x")).await.unwrap();
    assert_eq!(store.reads(), reads);

    assert_is!(agent.run(keyed("x")).await, Err(Refusal::AlreadyRan(_)));
    strict.answer(&strict.pending(keyed("denied")).await, Choice::Deny).await;
    warm().await;
    assert_is!(agent.run(call("denied")).await, Err(Refusal::User(_)));
    warm().await;
    strict.session.close().await.unwrap();
    assert_is!(agent.run(call("late")).await, Err(Refusal::Session(SessionError::Closed)));
}
