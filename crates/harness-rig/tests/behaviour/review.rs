//! The race between classifiers and the person.

use std::num::NonZeroUsize;

use ReviewResult::{Ineligible, NoContext};

use crate::support::*;

fn statuses(review: &Review) -> Vec<ReviewStatus> {
    review.findings().iter().map(Finding::status).collect()
}

#[tokio::test(start_paused = true)]
async fn an_eligible_review_approves_once_with_no_prompt_and_saves_nothing() {
    let classifier = Scripted::new(Reply::Allow).after(Duration::from_millis(200));
    let agent = Agent::of(reviewed(&[&classifier])).await;
    let mut gates = agent.session.gates();
    tokio::select! {
        news = gates.next() => panic!("a prompt flashed by: {news:?}"),
        ran = agent.run(call("x")) => assert_is!(ran, Ok(Approval::Review(_))),
    }
    let expected =
        ["gate_opened", "review_started", "review_completed", "gate_ended", "execution_started"];
    assert_eq!(agent.journal().await[1..6], expected);
    assert_eq!(agent.reviews().await[0].result(), &ReviewResult::Approved);
    assert!(agent.session.scope().rules().await.unwrap().is_empty());

    let _permit = agent.permit(call("x")).await;
    assert_eq!(classifier.calls(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_subject_is_bound_to_its_gate_and_execution() {
    let classifier = Scripted::new(Reply::NeedsHuman);
    let gate = Agent::of(reviewed(&[&classifier])).await.pending(call("x")).await;
    let [subject] = classifier.subjects().try_into().unwrap();
    assert_eq!(subject.basis().gate_id().to_string(), gate.id().to_string());
    assert_eq!(subject.request(), gate.request());
    assert_eq!(
        (subject.context().workspace_root(), subject.basis().security_ceiling()),
        (ROOT, "workspace-write")
    );
}

#[tokio::test(start_paused = true)]
async fn a_subject_names_its_session_by_the_hosts_uuid_unless_that_is_nil() {
    let ids = [
        ("6f1c2a9e-8d3b-4c57-9a10-2b7e5d4f3c81", true),
        ("00000000-0000-0000-0000-000000000000", false),
        ("chat-7", false),
    ];
    for (id, kept) in ids {
        let classifier = Scripted::new(Reply::Allow);
        let session = reviewed(&[&classifier]).build().unwrap().session(ROOT).id(id).headless();
        assert_is!(Agent::opening(session).await.run(call("x")).await, Ok(Approval::Review(_)));
        let named = classifier.subjects()[0].context().coordinates().session_id;
        assert_eq!(named.to_string() == id, kept, "{id}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_review_that_does_not_approve_leaves_the_gate_open_and_says_why() {
    use ReviewReason::{
        ClassifierStatus, InvalidAssessment, NoApplicableClassifier, Recommendation,
    };
    use ReviewStatus::{Allowed, Failed, NotApplicable};
    let cases = [
        (Reply::NeedsHuman, Recommendation, Allowed),
        (Reply::AllowAt(ReviewRisk::Critical), ReviewReason::RiskCeiling, Allowed),
        (Reply::AllowAt(ReviewRisk::High), ReviewReason::Authorization, Allowed),
        (Reply::NotApplicable, NoApplicableClassifier, NotApplicable),
        (Reply::AboutAnotherCall, InvalidAssessment, Allowed),
        (Reply::Error, ClassifierStatus, Failed),
        (Reply::Panic, ClassifierStatus, Failed),
        (Reply::PanicInApplies, ClassifierStatus, Failed),
    ];
    for (reply, reason, status) in cases {
        let agent = Agent::of(reviewed(&[&Scripted::new(reply)])).await;
        let waiting = agent.spawn(call("x")).await;
        let gate = agent.only_gate();
        let review = gate.review().unwrap();
        assert_eq!(
            (review.result(), statuses(review)),
            (&Ineligible(reason), vec![status]),
            "{reply:?}"
        );
        assert_eq!(gate.to_string().contains(Scripted::RATIONALE), status == Allowed);
        agent.answer(&gate, Choice::ApproveOnce).await;
        assert_is!(waiting.await.unwrap(), Ok(Approval::User(_)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_review_is_announced_after_the_grace_and_can_still_approve() {
    let agent = Agent::of(reviewed(&[&Scripted::new(Reply::Allow).after(secs(3))])).await;
    let start = Instant::now();
    let gate = agent.pending(keyed("x")).await;
    assert_eq!((start.elapsed(), gate.review()), (Duration::from_millis(250), None));
    let mut gates = agent.session.gates();
    assert_is!(gates.next().await, Some(GateEvent::Opened(_)));
    assert_is!(gates.next().await, Some(GateEvent::Ended(_, Ending::ApprovedByReview)));
    assert_is!(agent.run(keyed("x")).await, Ok(Approval::Review(_)));
}

#[tokio::test(start_paused = true)]
async fn a_classifier_has_ninety_seconds() {
    let classifiers =
        [&Scripted::named("quick", Reply::Allow), &Scripted::named("stuck", Reply::Hang)];
    let agent = Agent::of(reviewed(&classifiers)).await;
    let start = Instant::now();
    agent.pending(call("x")).await;
    let mut gates = agent.session.gates();
    gates.next().await;
    let Some(GateEvent::Reviewed(gate)) = gates.next().await else {
        panic!("no review was reported")
    };
    assert_eq!(start.elapsed(), secs(90));
    assert_eq!(statuses(gate.review().unwrap()), [ReviewStatus::Allowed, ReviewStatus::TimedOut]);
}

#[tokio::test(start_paused = true)]
async fn the_person_can_answer_first_which_cancels_the_review() {
    let agent = Agent::of(reviewed(&[&Scripted::new(Reply::Allow).after(secs(3))])).await;
    let waiting = agent.spawn(call("x")).await;
    sleep(secs(1)).await;
    agent.answer(&agent.only_gate(), Choice::Deny).await;
    assert_is!(waiting.await.unwrap(), Err(Refusal::User(_)));
    settle().await;
    let [review] = agent.reviews().await.try_into().unwrap();
    assert_eq!(
        (review.result(), statuses(&review)),
        (&ReviewResult::Cancelled, vec![ReviewStatus::Cancelled])
    );
    sleep(secs(5)).await;
    assert_eq!((agent.runs(), agent.endings().await.len()), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_denial_from_another_process_is_never_overtaken() {
    let define = reviewed(&[&Scripted::new(Reply::Allow).after(secs(3))]);
    let agent = Agent::of(define.timeouts(Timeouts::new().poll(secs(3600)))).await;
    let waiting = agent.spawn(call("x")).await;
    sleep(secs(1)).await;
    let [gate] = agent.session.scope().open_gates().await.unwrap().try_into().unwrap();
    agent.session.scope().respond(gate.id(), Choice::Deny).await.unwrap();
    assert_is!(waiting.await.unwrap(), Err(Refusal::User(_)));
    assert_eq!((agent.runs(), agent.endings().await.len()), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn review_does_not_approve_the_twin_of_a_call_that_a_person_has_just_denied() {
    let agent = Agent::of(reviewed(&[&Scripted::new(Reply::Allow).after(secs(3))])).await;
    let _twin = agent.spawn(call("x")).await;
    agent.answer(&agent.pending(call("x")).await, Choice::Deny).await;
    sleep(secs(5)).await;
    assert_eq!(
        (agent.runs(), agent.only_gate().review().unwrap().result()),
        (0, &ReviewResult::Cancelled)
    );
}

#[tokio::test(start_paused = true)]
async fn classifiers_run_together_and_are_combined_in_their_order() {
    let slow = Scripted::named("slow", Reply::NeedsHuman).after(secs(3));
    let fast = Scripted::named("fast", Reply::Error).after(secs(2));
    let agent = Agent::headless(reviewed(&[&slow, &fast])).await;
    let start = Instant::now();
    let Refusal::ApprovalRequired(gate) = agent.refusal(call("x")).await else {
        panic!("not gated")
    };
    assert_eq!(start.elapsed(), secs(3));
    assert_eq!(gate.review().unwrap().result(), &Ineligible(ReviewReason::Recommendation));

    slow.reply(Reply::Allow);
    let refusal = agent.refusal(call("x")).await;
    assert_eq!(refusal.to_string(), "approval required: a classifier gave no verdict");
    fast.reply(Reply::NotApplicable);
    agent.run(call("x")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_headless_gate_cannot_be_listed_or_answered() {
    let classifier = Scripted::new(Reply::Hang);
    let agent = Agent::headless(reviewed(&[&classifier])).await;
    let _waiting = agent.spawn(call("x")).await;
    sleep(secs(1)).await;
    assert!(
        agent.gates().is_empty() && agent.session.scope().open_gates().await.unwrap().is_empty()
    );
    let id = classifier.subjects()[0].basis().gate_id().to_string().parse().unwrap();
    assert_is!(agent.session.respond(id, Choice::ApproveOnce).await, Err(AnswerError::NotFound));
}

#[tokio::test(start_paused = true)]
async fn the_rig_bounds_the_reviews_that_run_at_once() {
    let classifier = Scripted::new(Reply::Allow).after(secs(60));
    let rig = reviewed(&[&classifier])
        .permission_review_concurrency(NonZeroUsize::new(2).unwrap())
        .build()
        .unwrap();
    let mut tasks = Vec::new();
    for _ in 0..5 {
        tasks.push(Agent::opening(rig.session(ROOT)).await.spawn(call("x")).await);
    }
    assert_eq!(classifier.calls(), 2);
    for task in tasks {
        assert_is!(task.await.unwrap(), Ok(Approval::Review(_)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_user_message_makes_a_review_stale_and_a_sibling_result_does_not() {
    let classifier = Scripted::new(Reply::Allow).viewing(ReviewView::Full).after(secs(3));
    let agent = Agent::of(reviewed(&[&classifier])).await;
    let unaffected = agent.spawn(call("a")).await;
    agent.turn.tool_result("a sibling's result");
    agent.session.turn("do the work").id("turn-1").await.unwrap();
    unaffected.await.unwrap().unwrap();

    let _overtaken = agent.spawn(call("b")).await;
    agent.session.user_message("stop").await.unwrap();
    sleep(secs(5)).await;
    assert_eq!(
        (agent.only_gate().review().unwrap().result(), agent.runs()),
        (&ReviewResult::Stale, 1)
    );
    agent.run(call("c")).await.unwrap();
    let revisions: Vec<_> =
        classifier.subjects().iter().map(|it| it.basis().context_revision().to_owned()).collect();
    assert!(revisions[0] == revisions[1] && revisions[1] != revisions[2]);
}

#[tokio::test(start_paused = true)]
async fn an_ask_rule_is_never_reviewed() {
    let classifier = Scripted::new(Reply::Allow);
    let agent = Agent::of(reviewed(&[&classifier]).access(rules(&[(RuleEffect::Ask, "x")]))).await;
    assert_eq!((agent.review_of(call("x")).await, classifier.calls()), (ReviewResult::AskRule, 0));
    assert!(agent.only_gate().to_string().ends_with("Asked by rule: ask tool.invoke x"));
}

#[tokio::test(start_paused = true)]
async fn a_call_with_no_context_goes_to_the_person() {
    let classifier = Scripted::new(Reply::Allow);
    let agent = Agent::of(reviewed(&[&classifier])).await;
    let oversize = ToolCall::new("x", json!("a".repeat(64 << 10)));
    let outside = ToolCall::new(RequestDraft::new("x").working_directory("/etc"), json!({}));
    assert_is!(agent.review_of(oversize).await, NoContext(_));
    assert_is!(agent.review_of(outside).await, NoContext(why) if why.contains("working_directory"));
    assert_eq!(classifier.calls(), 0);
}
