//! When review stops trying.

use std::num::NonZeroU32;

use BreakerCounter::{Failed, Identical, NeedsHuman, Stale};

use crate::support::*;

fn only(per_session: bool, counter: BreakerCounter, limit: u32) -> PermissionReviewLimits {
    let (off, limit) = (PermissionReviewLimits::all(None), NonZeroU32::new(limit));
    if per_session { off.per_session(counter, limit) } else { off.per_turn(counter, limit) }
}

async fn limited(classifier: &Scripted, counter: BreakerCounter, limit: u32) -> Agent {
    Agent::of(reviewed(&[classifier]).permission_review_limits(only(true, counter, limit))).await
}

/// Submits a distinct call for each reply, and says after how many the breaker had tripped.
async fn trips_after(counter: BreakerCounter, replies: &[Reply]) -> Option<usize> {
    let classifier = Scripted::new(Reply::Allow);
    let agent = limited(&classifier, counter, 2).await;
    for (index, reply) in replies.iter().enumerate() {
        classifier.reply(*reply);
        _ = agent.turn.submit(call(&format!("tool{index}"))).await.unwrap();
        if let Some(tripped) = agent.session.breaker_tripped() {
            assert_eq!(tripped, counter);
            return Some(index + 1);
        }
    }
    None
}

#[tokio::test(start_paused = true)]
async fn an_outage_falls_to_the_person_and_blocks_no_work() {
    let classifier = Scripted::new(Reply::Error);
    let define = || {
        let limits = PermissionReviewLimits::all(NonZeroU32::new(3));
        reviewed(&[&classifier])
            .permission_review_limits(limits)
            .access(rules(&[(RuleEffect::Allow, "free")]))
    };
    let agent = Agent::of(define()).await;
    for index in 0..6 {
        let waiting = agent.spawn(call(&format!("tool{index}"))).await;
        agent.answer(&agent.only_gate(), Choice::ApproveOnce).await;
        assert_is!(waiting.await.unwrap(), Ok(Approval::User(_)));
    }
    agent.run(call("free")).await.unwrap();
    assert_eq!((classifier.calls(), agent.turn.breaker_tripped()), (3, Some(Failed)));
    let reviews = agent.reviews().await;
    assert_eq!(
        (reviews[0].findings()[0].status(), reviews[0].findings()[0].risk()),
        (ReviewStatus::Failed, None)
    );
    assert_eq!(reviews[3].result(), &ReviewResult::BreakerTripped);

    assert_is!(
        Agent::headless(define()).await.run(call("x")).await,
        Err(Refusal::ApprovalRequired(_))
    );
}

#[tokio::test(start_paused = true)]
async fn each_counter_counts_its_own_reasons_and_an_eligible_review_resets_two() {
    use Reply::{AboutAnotherCall, Allow, AllowAt, Error, NotApplicable};
    let (human, risky) = (Reply::NeedsHuman, AllowAt(ReviewRisk::Critical));
    assert_eq!(trips_after(NeedsHuman, &[human, Error, NotApplicable, risky]).await, Some(4));
    assert_eq!(
        trips_after(NeedsHuman, &[human, Allow, human, AllowAt(ReviewRisk::High)]).await,
        Some(4)
    );
    assert_eq!(
        trips_after(Failed, &[Error, human, NotApplicable, AboutAnotherCall]).await,
        Some(4)
    );
    assert_eq!(trips_after(Failed, &[Error, Allow, Error, Error]).await, Some(4));
    assert_eq!(trips_after(Identical, &[human, human, Error, Error]).await, None);
    assert_eq!(trips_after(Stale, &[human, human, Error, Error]).await, None);
}

#[tokio::test(start_paused = true)]
async fn by_default_the_twentieth_trips_it() {
    let agent = Agent::of(reviewed(&[&Scripted::new(Reply::NeedsHuman)])).await;
    for index in 0..20 {
        assert_eq!(agent.turn.breaker_tripped(), None);
        agent.pending(call(&format!("tool{index}"))).await;
    }
    assert_eq!((agent.session.breaker_tripped(), agent.gates().len()), (Some(NeedsHuman), 20));
}

#[tokio::test(start_paused = true)]
async fn approved_test_runs_trip_nothing_and_denied_ones_do() {
    for (choice, expected) in [(Choice::ApproveOnce, None), (Choice::Deny, Some(NeedsHuman))] {
        let agent = Agent::of(reviewed(&[&Scripted::new(Reply::NeedsHuman)])).await;
        for run in 0..25 {
            agent.answer(&agent.pending(ToolCall::new("test", json!(run))).await, choice).await;
        }
        assert_eq!(agent.turn.breaker_tripped(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn identical_reviews_are_counted_for_the_latest_64_subjects() {
    for (others, expected) in [(63, Some(Identical)), (64, None)] {
        let classifier = Scripted::new(Reply::NeedsHuman);
        let agent = limited(&classifier, Identical, 2).await;
        agent.pending(ToolCall::new("probe", json!(1))).await;
        for index in 0..others {
            agent.pending(call(&format!("tool{index}"))).await;
        }
        agent.answer(&agent.gates()[1], Choice::Deny).await;
        classifier.reply(Reply::Allow);
        agent.run(call("eligible")).await.unwrap();
        classifier.reply(Reply::Error);
        agent.pending(ToolCall::new("probe", json!(2))).await;
        assert_eq!(agent.session.breaker_tripped(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn lost_rechecks_count_as_stale() {
    let agent =
        limited(&Scripted::new(Reply::Allow).after(Duration::from_millis(100)), Stale, 2).await;
    let permit = agent.permit(call("a")).await;
    let _waiting = agent.spawn(call("b")).await;
    agent.session.user_message("wait").await.unwrap();
    sleep(secs(1)).await;
    assert_eq!(agent.session.breaker_tripped(), None);
    permit.start().await.unwrap_err();
    assert_eq!(agent.session.breaker_tripped(), Some(Stale));
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_review_counts_nowhere() {
    let limits = PermissionReviewLimits::all(NonZeroU32::new(1));
    let agent =
        Agent::of(reviewed(&[&Scripted::new(Reply::Hang)]).permission_review_limits(limits)).await;
    agent.answer(&agent.pending(call("x")).await, Choice::Deny).await;
    sleep(secs(100)).await;
    assert_eq!(agent.turn.breaker_tripped(), None);
}

#[tokio::test(start_paused = true)]
async fn it_stops_review_for_the_turn_or_session_until_it_is_reset() {
    for per_session in [false, true] {
        let classifier = Scripted::new(Reply::Error);
        let agent = Agent::of(reviewed(&[&classifier]).permission_review_limits(only(
            per_session,
            Failed,
            1,
        )))
        .await;
        agent.on(agent.turn.child("helper", "task").await.unwrap()).pending(call("a")).await;
        classifier.reply(Reply::Allow);
        let reopened = agent.on(agent.session.turn("do the work").id("turn-1").await.unwrap());
        assert_eq!(reopened.review_of(call("b")).await, ReviewResult::BreakerTripped);
        assert_eq!(agent.session.breaker_tripped().is_some(), per_session);
        let next = agent.next_turn().await.turn.submit(call("c")).await.unwrap();
        assert_eq!(matches!(next, Submitted::Pending(_)), per_session);

        agent.turn.reset_breaker();
        assert_is!(agent.run(call("d")).await, Ok(Approval::Review(_)));
    }
}

#[tokio::test(start_paused = true)]
async fn reviews_that_were_queued_when_it_tripped_do_not_run() {
    let classifier = Scripted::new(Reply::Error).after(secs(1));
    let define =
        reviewed(&[&classifier]).permission_review_concurrency(std::num::NonZeroUsize::MIN);
    let agent = Agent::of(define.permission_review_limits(only(true, Failed, 1))).await;
    let _waiting = (agent.spawn(call("a")).await, agent.spawn(call("b")).await);
    sleep(secs(5)).await;
    assert_eq!(classifier.calls(), 1);
}
