//! What classifiers can look at, and the recheck of what they saw.

use crate::support::*;

const FAILED: ReviewResult = ReviewResult::Ineligible(ReviewReason::ClassifierStatus);

fn looker(target: &'static str) -> Scripted {
    Scripted::new(Reply::Allow).declaring("look").looking_at("look", target)
}

fn in_world(world: &World, classifier: &Scripted) -> Define {
    reviewed(&[classifier]).permission_review_evidence(world.bundle())
}

#[tokio::test(start_paused = true)]
async fn a_review_approves_on_evidence_that_still_holds() {
    let world = World::default();
    let separate = reviewed(&[&looker("file")])
        .permission_review_evidence(world.unverified())
        .permission_review_observations(world.clone());
    for define in [in_world(&world, &looker("file")), separate] {
        assert_is!(Agent::of(define).await.run(call("x")).await, Ok(Approval::Review(_)));
    }
    assert_eq!(world.looks(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_refused_call_fails_the_review_though_the_classifier_ignores_it() {
    let world = World::default();
    let declared = Scripted::named("declared", Reply::NotApplicable).declaring("look");
    let undeclared = Scripted::new(Reply::Allow).looking_at("look", "file");
    let definitions = [
        in_world(&world, &looker("outside")),
        in_world(&world, &looker("secret")),
        in_world(&world, &looker("file"))
            .permission_review_evidence_limits(EvidenceLimits::default().max_calls(0)),
        reviewed(&[&declared, &undeclared]).permission_review_evidence(world.bundle()),
        reviewed(&[&undeclared]),
    ];
    for define in definitions {
        assert_eq!(Agent::of(define).await.review_of(call("x")).await, FAILED);
    }
    assert_eq!(world.looks(), 0);

    let few_bytes = EvidenceLimits::default().max_bytes(3);
    let agent =
        Agent::of(in_world(&world, &looker("file")).permission_review_evidence_limits(few_bytes))
            .await;
    assert_eq!(agent.review_of(call("x")).await, FAILED);
}

#[tokio::test(start_paused = true)]
async fn with_no_workspace_there_is_review_but_no_evidence() {
    let world = World::default();
    let rootless = async |define: Define| {
        Agent::opening(define.build().unwrap().session_without_workspace()).await
    };
    assert_eq!(
        rootless(in_world(&world, &looker("file"))).await.review_of(call("x")).await,
        FAILED
    );
    rootless(reviewed(&[&Scripted::new(Reply::Allow)])).await.run(call("x")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_change_during_review_makes_it_stale() {
    let world = World::default();
    let agent = Agent::of(in_world(&world, &looker("file").after(secs(1)))).await;
    let _waiting = agent.spawn(call("x")).await;
    world.change();
    sleep(secs(2)).await;
    assert_eq!(agent.only_gate().review().unwrap().result(), &ReviewResult::Stale);
    assert_eq!((agent.runs(), agent.endings().await), (0, vec![]));
}

#[tokio::test(start_paused = true)]
async fn observations_that_nobody_can_vouch_for_are_stale() {
    let world = World::default();
    let unverified = reviewed(&[&looker("file")]).permission_review_evidence(world.unverified());
    for define in
        [unverified, in_world(&world, &looker("panics")), in_world(&world, &looker("hangs"))]
    {
        let Err(Refusal::ApprovalRequired(gate)) =
            Agent::headless(define).await.run(call("x")).await
        else {
            panic!("it was not left to a person");
        };
        assert_eq!(gate.review().unwrap().result(), &ReviewResult::Stale);
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_between_approval_and_start_sends_the_call_to_a_person() {
    let (world, classifier) = (World::default(), looker("file"));
    let agent = Agent::of(in_world(&world, &classifier)).await;
    let permit = agent.permit(keyed("x")).await;
    world.change();
    assert_is!(permit.start().await, Err(Refusal::Stale));
    assert_eq!((agent.review_of(keyed("x")).await, classifier.calls()), (ReviewResult::Stale, 1));
    agent.answer(&agent.only_gate(), Choice::ApproveOnce).await;
    assert_is!(agent.run(keyed("x")).await, Ok(Approval::User(_)));
}

#[tokio::test(start_paused = true)]
async fn call_asks_a_person_by_itself_when_its_approval_goes_stale() {
    let (world, store) = (World::default(), Flaky::default());
    let classifier = looker("file").after(secs(1));
    let agent = Agent::of(in_world(&world, &classifier).store(store.clone())).await;
    let waiting = agent.spawn(call("x")).await;
    sleep(Duration::from_millis(500)).await;
    store.set(Fault::Slow);
    // The review ends after one second, and its approval is stored after two.
    sleep(secs(1)).await;
    world.change();
    sleep(secs(3)).await;
    assert_eq!((agent.endings().await, agent.runs()), (vec![Ending::ApprovedByReview], 0));
    agent.answer(&agent.only_gate(), Choice::ApproveOnce).await;
    assert_is!(waiting.await.unwrap(), Ok(Approval::User(_)));
}
