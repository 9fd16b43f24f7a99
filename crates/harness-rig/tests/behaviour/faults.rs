//! Ways in which a call could run without a decision, or be kept from one that it had.

use crate::support::*;

async fn deny_unrecorded(agent: &Agent, gate: &Gate) {
    let told = agent.session.respond(gate.id(), Choice::Deny).await;
    assert_is!(told, Err(AnswerError::Unrecorded(_)));
}

#[tokio::test(start_paused = true)]
async fn an_unstored_denial_stops_an_identical_call_under_review() {
    for fault in [Fault::NoDenials, Fault::DenialsHang] {
        let classifier = Scripted::new(Reply::NeedsHuman).after(secs(3));
        let (agent, store) = flaky(reviewed(&[&classifier])).await;
        let a = agent.pending(call("x")).await;
        classifier.reply(Reply::Allow);
        let _b = agent.spawn(call("x")).await;
        sleep(secs(1)).await;
        store.set(fault);
        deny_unrecorded(&agent, &a).await;
        sleep(secs(60)).await;
        assert_eq!(agent.runs(), 0, "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_unstored_denial_voids_the_permit_of_an_identical_call() {
    let classifier = Scripted::new(Reply::NeedsHuman);
    let (agent, store) = flaky(reviewed(&[&classifier])).await;
    let a = agent.pending(call("x")).await;
    classifier.reply(Reply::Allow);
    let b = agent.permit(call("x")).await;
    store.set(Fault::NoDenials);
    deny_unrecorded(&agent, &a).await;
    assert_is!(b.start().await, Err(Refusal::Stale));
}

#[tokio::test(start_paused = true)]
async fn a_denial_during_the_commit_of_an_identical_calls_start_stops_it() {
    // The denial is still owed when the start's reply comes, or has been stored by then.
    for afterwards in [Fault::NoDenials, Fault::None] {
        let classifier = Scripted::new(Reply::NeedsHuman);
        let (agent, store) = flaky(reviewed(&[&classifier])).await;
        let a = agent.pending(call("x")).await;
        classifier.reply(Reply::Allow);
        let b = agent.permit(call("x")).await;
        store.set(Fault::SlowReply);
        let (started, ()) = tokio::join!(b.start(), async {
            settle().await;
            store.set(Fault::NoDenials);
            deny_unrecorded(&agent, &a).await;
            store.set(afterwards);
        });
        assert_is!(started, Err(Refusal::Stale));
        assert_eq!(agent.session.scope().started_calls(None).await.unwrap(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_denial_that_fails_with_no_session_to_hold_it_says_that_it_is_not_confirmed() {
    let (agent, store) = flaky(define()).await;
    let gate = agent.pending(call("x")).await;
    store.set(Fault::NoDenials);
    let told = agent.session.scope().respond(gate.id(), Choice::Deny).await.unwrap_err();
    assert!(told.to_string().contains("not confirmed"), "{told}");
    assert_eq!(agent.session.scope().open_gates().await.unwrap().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_approval_covers_only_the_requirements_that_were_shown() {
    let agent = Agent::of(define()).await;
    agent.answer(&agent.pending(call("x")).await, Choice::ApproveAlways).await;
    let write = Requirement::path("fs.write", "/out");
    let request = RequestDraft::new("x").require(Requirement::tool("x")).require(write.clone());
    let waiting = agent.spawn(ToolCall::new(request, json!({}))).await;
    let first = agent.only_gate();
    assert_eq!(first.unmet().collect::<Vec<_>>(), [&write]);

    let scope = agent.session.scope();
    scope.remove_rule(&scope.rules().await.unwrap()[0]).await.unwrap();
    agent.answer(&first, Choice::ApproveOnce).await;
    settle().await;
    assert_eq!(agent.runs(), 0);
    assert_eq!(agent.only_gate().unmet().count(), 2);
    agent.answer(&agent.only_gate(), Choice::ApproveOnce).await;
    waiting.await.unwrap().unwrap();
}

/// A waiting call, whose approval was reported as failed and is in the store all the same.
async fn approved_unbeknown(fault: Fault) -> (Agent, Gate, tokio::task::JoinHandle<Ran>) {
    let (agent, store) = flaky(define()).await;
    let waiting = agent.spawn(call("x").wait_for_ever()).await;
    let gate = agent.only_gate();
    store.set(fault);
    let told = agent.session.respond(gate.id(), Choice::ApproveOnce).await;
    assert_is!(told, Err(AnswerError::Store(_)));
    settle().await;
    store.set(Fault::None);
    store.land().await;
    assert!(agent.session.scope().open_gates().await.unwrap().is_empty());
    (agent, gate, waiting)
}

#[tokio::test(start_paused = true)]
async fn an_approval_that_lands_late_is_noticed_at_once() {
    for fault in [Fault::Late, Fault::LostReadBack] {
        let (agent, ..) = approved_unbeknown(fault).await;
        sleep(secs(1)).await;
        assert_eq!((agent.gates().len(), agent.runs()), (0, 1), "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_denial_outranks_an_approval_that_was_reported_as_failed() {
    for fault in [Fault::Late, Fault::LostReadBack] {
        let (agent, gate, waiting) = approved_unbeknown(fault).await;
        let told = agent.session.respond(gate.id(), Choice::Deny).await;
        assert_is!(waiting.await.unwrap(), Err(Refusal::User(_)));
        assert_is!(told, Ok(()));
        let again = agent.session.respond(gate.id(), Choice::ApproveOnce).await;
        assert_is!(again, Err(AnswerError::Ended(ending)) if !ending.is_approval());
        assert_is!(agent.run(call("x").key(gate.call_key())).await, Err(Refusal::User(_)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_start_that_was_never_handed_over_is_given_back() {
    for fault in [Fault::Slow, Fault::SlowReply] {
        let (agent, store) = flaky(define()).await;
        agent.answer(&agent.pending(keyed("x")).await, Choice::ApproveOnce).await;
        store.set(fault);
        let dropped = agent.spawn(keyed("x")).await;
        store.set(Fault::None);
        dropped.abort();
        settle().await;
        assert_is!(agent.run(keyed("x")).await, Ok(Approval::User(_)));
        assert_is!(agent.run(keyed("x")).await, Err(Refusal::AlreadyRan(_)));
        assert_eq!(agent.runs(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn always_releases_every_waiting_call_that_its_rule_covers() {
    let agent = Agent::of(define()).await;
    for page in 0..4 {
        agent.spawn(ToolCall::new("fetch", json!(page))).await;
    }
    agent.spawn(call("other")).await;
    agent.answer(&agent.gates()[1], Choice::ApproveAlways).await;
    settle().await;
    assert_eq!(agent.runs(), 4);
    assert_eq!(agent.only_gate().request().tool_name(), "other");
}

#[tokio::test(start_paused = true)]
async fn the_store_never_holds_more_open_gates_than_the_cap() {
    let store = Flaky::default();
    let session = || {
        let define = define().gate_caps(GateCaps::new().max_open(1));
        define.store(store.clone()).build().unwrap().session(ROOT).id("s")
    };
    let agent = Agent::opening(session()).await;
    let first = agent.pending(call("a")).await;
    store.set(Fault::NoDenials);
    deny_unrecorded(&agent, &first).await;
    let second = agent.turn.submit(call("b")).await;
    assert_eq!(session().restore().await.unwrap().open_gate_count(), 1);
    assert_is!(second, Err(Refusal::Session(SessionError::Store(_))));
}
