//! A store that fails never turns into an approval.

use harness_rig::store::StoreErrorKind;

use crate::support::*;

const FAULTS: [(Fault, StoreErrorKind); 3] = [
    (Fault::Full, StoreErrorKind::Full),
    (Fault::Hang, StoreErrorKind::TimedOut),
    (Fault::Panic, StoreErrorKind::Other),
];

#[tokio::test(start_paused = true)]
async fn a_call_whose_start_or_gate_cannot_be_stored_does_not_run() {
    for (fault, kind) in FAULTS {
        let (agent, store) = flaky(define().access(rules(&[(RuleEffect::Allow, "free")]))).await;
        store.set(fault);
        for tool in ["free", "gated"] {
            let result = agent.run(keyed(tool)).await;
            assert_is!(result, Err(Refusal::Session(SessionError::Store(error))) if error.kind() == kind);
        }
        assert_eq!((agent.runs(), agent.session.open_gate_count(), agent.gates().len()), (0, 0, 0));
        store.set(Fault::None);
        agent.run(keyed("free")).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_that_cannot_be_stored_has_not_happened() {
    for (fault, kind) in FAULTS {
        let (agent, store) = flaky(define()).await;
        let waiting = agent.spawn(call("x")).await;
        store.set(fault);
        let result = agent.session.respond(agent.only_gate().id(), Choice::ApproveAlways).await;
        assert_is!(result, Err(AnswerError::Store(error)) if error.kind() == kind);
        sleep(secs(5)).await;
        assert_eq!((agent.runs(), agent.session.open_gate_count()), (0, 1));
        assert!(agent.session.scope().rules().await.unwrap().is_empty());
        store.set(Fault::None);
        agent.answer(&agent.only_gate(), Choice::ApproveOnce).await;
        waiting.await.unwrap().unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_review_whose_approval_cannot_be_stored_leaves_the_gate_open() {
    let (agent, store) = flaky(reviewed(&[&Scripted::new(Reply::Allow).after(secs(1))])).await;
    let _waiting = agent.spawn(call("x")).await;
    sleep(Duration::from_millis(500)).await;
    store.set(Fault::Full);
    sleep(secs(2)).await;
    assert_eq!(
        (agent.only_gate().review().unwrap().result(), agent.runs()),
        (&ReviewResult::Unrecorded, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn refusals_take_effect_unrecorded_and_are_stored_later() {
    let (agent, store) = flaky(define().access(rules(&[(RuleEffect::Deny, "wipe")]))).await;
    let denied = agent.spawn(keyed("denied")).await;
    let gate = agent.only_gate();
    let (late, dropped) =
        (agent.spawn(keyed("late").timeout(secs(5))).await, agent.spawn(call("dropped")).await);
    store.set(Fault::Full);

    assert_is!(agent.refusal(call("wipe")).await, Refusal::Rule(_));
    assert_is!(
        agent.session.respond(gate.id(), Choice::Deny).await,
        Err(AnswerError::Unrecorded(_))
    );
    dropped.abort();
    assert_is!(denied.await.unwrap(), Err(Refusal::User(_)));
    assert_is!(late.await.unwrap(), Err(Refusal::TimedOut));
    assert_is!(
        agent.session.respond(gate.id(), Choice::ApproveOnce).await,
        Err(AnswerError::Unrecorded(_))
    );
    for again in [keyed("denied"), call("denied")] {
        assert_is!(agent.refusal(again).await, Refusal::User(_));
    }
    assert_eq!((agent.session.open_gate_count(), agent.endings().await.len()), (0, 0));
    assert_is!(agent.session.suspend().await, Err(SessionError::Store(_)));

    store.set(Fault::None);
    sleep(secs(1)).await;
    assert_eq!(agent.endings().await.len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_that_cannot_be_stored_reports_the_stores_own_error() {
    let (agent, store) = flaky(define()).await;
    let late = agent.spawn(keyed("late").timeout(secs(5))).await;
    store.set(Fault::Full);
    assert_is!(late.await.unwrap(), Err(Refusal::TimedOut));
    let suspended = agent.session.suspend().await;
    assert_is!(suspended, Err(SessionError::Store(error)) if error.kind() == StoreErrorKind::Full);
}

#[tokio::test(start_paused = true)]
async fn an_unrecorded_denial_outranks_a_yes_that_was_stored_meanwhile_for_every_holder() {
    let store = Flaky::default();
    let first =
        Agent::opening(define().store(store.clone()).build().unwrap().session(ROOT).id("s"));
    let (first, elsewhere) = (first.await, define().store(store.sound.clone()).build().unwrap());
    let gate = first.pending(keyed("x")).await;
    store.set(Fault::Full);
    first.session.respond(gate.id(), Choice::Deny).await.unwrap_err();
    let second = Agent::opening(elsewhere.session(ROOT).id("s")).await;
    second.answer(&gate, Choice::ApproveOnce).await;
    let collected = second.permit(keyed("x")).await;
    assert_is!(first.run(keyed("x")).await, Err(Refusal::User(_)));

    store.set(Fault::None);
    first.session.suspend().await.unwrap();
    assert_is!(collected.start().await, Err(Refusal::Stale));
    for again in [keyed("x"), call("x")] {
        assert_is!(second.run(again).await, Err(Refusal::User(_)));
    }
    assert_eq!(second.rulings().await[0], Ruling::DeniedBefore(gate.id()));
}

#[tokio::test(start_paused = true)]
async fn an_unrecorded_denial_is_stored_though_an_earlier_one_of_its_gate_was_lifted() {
    let store = Flaky::default();
    let session = |store| define().store(store).build().unwrap().session(ROOT).id("s");
    let first = Agent::opening(session(store.clone())).await;
    let second = Agent::joining(session(store.beside())).await;
    let gate = first.pending(keyed("x")).await;
    store.set(Fault::LostReplyAndDown);
    second.session.scope().respond(gate.id(), Choice::Deny).await.unwrap();
    second.session.user_message("try again").await.unwrap();
    let told = first.session.respond(gate.id(), Choice::Deny).await;
    assert_is!(told, Err(AnswerError::Unrecorded(_)));

    store.set(Fault::None);
    sleep(secs(5)).await;
    assert_is!(first.refusal(call("x")).await, Refusal::User(_));
}

#[tokio::test(start_paused = true)]
async fn an_unrecorded_denial_reaches_the_sessions_next_holder() {
    let store = Flaky::default();
    let first =
        Agent::opening(define().store(store.clone()).build().unwrap().session(ROOT).id("s"));
    let (first, elsewhere) = (first.await, define().store(store.sound.clone()).build().unwrap());
    let gate = first.pending(keyed("x")).await;
    store.set(Fault::Full);
    first.session.respond(gate.id(), Choice::Deny).await.unwrap_err();
    let second = Agent::opening(elsewhere.session(ROOT).id("s")).await;
    let waiting = second.spawn(keyed("x")).await;
    store.set(Fault::None);
    assert_is!(waiting.await.unwrap(), Err(Refusal::User(_)));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_arrived_counts_once_the_store_confirms_it() {
    let (agent, store) = flaky(define()).await;
    store.set(Fault::LostReply);
    let waiting = agent.spawn(keyed("x")).await;
    agent.answer(&agent.only_gate(), Choice::ApproveOnce).await;
    waiting.await.unwrap().unwrap();
    assert_is!(agent.run(keyed("x")).await, Err(Refusal::AlreadyRan(_)));
}

#[tokio::test(start_paused = true)]
async fn after_a_write_of_unknown_outcome_nothing_is_approved_until_the_store_is_read() {
    let (agent, store) = flaky(define().access(allow_all())).await;
    let (first, second) = (agent.permit(keyed("x")).await, agent.permit(call("y")).await);
    store.set(Fault::LostReadBack);
    assert_is!(first.start().await, Err(Refusal::Session(SessionError::Store(_))));
    let commits = store.batches().len();
    assert_is!(second.start().await, Err(Refusal::Session(SessionError::Store(_))));
    assert_eq!(store.batches().len(), commits);
    store.set(Fault::None);
    // The first start is in the store, but its tool never ran.
    agent.run(keyed("x")).await.unwrap();
    assert_eq!(agent.journal().await[2..4], ["execution_started", "start_withdrawn"]);
    agent.run(call("y")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_gate_that_was_stored_unknown_to_its_session_is_replaced() {
    let (agent, store) = flaky(define()).await;
    let request = || {
        ToolCall::new(RequestDraft::new("x").require(Requirement::new("k", "m", "d")), json!({}))
            .key("k")
    };
    store.set(Fault::Slow);
    let first = agent.spawn(request()).await;
    store.set(Fault::None);
    first.abort();
    sleep(secs(2)).await;
    assert_eq!(agent.endings().await, [Ending::Abandoned]);

    store.set(Fault::LostReadBack);
    agent.refusal(request()).await;
    store.set(Fault::None);
    let gate = agent.pending(request()).await;
    let [listed] = agent.session.scope().open_gates().await.unwrap().try_into().unwrap();
    assert_eq!((listed.id(), agent.endings().await.len()), (gate.id(), 2));
}

#[tokio::test(start_paused = true)]
async fn a_second_answer_waits_for_the_first_to_be_stored_or_fail() {
    for (fault, approves) in [(Fault::Slow, true), (Fault::Hang, false)] {
        let (agent, store) = flaky(define()).await;
        let waiting = agent.spawn(call("x")).await;
        let id = agent.only_gate().id();
        store.set(fault);
        let deny = async {
            settle().await;
            store.set(Fault::None);
            agent.session.respond(id, Choice::Deny).await
        };
        let (yes, no) = tokio::join!(agent.session.respond(id, Choice::ApproveOnce), deny);
        assert_eq!(
            (yes.is_ok(), no.is_ok(), waiting.await.unwrap().is_ok()),
            (approves, !approves, approves)
        );
        assert_eq!(agent.endings().await.len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn closing_can_be_tried_again() {
    let (agent, store) = flaky(define()).await;
    agent.pending(call("x")).await;
    store.set(Fault::Full);
    assert_is!(agent.session.close().await, Err(SessionError::Store(_)));
    assert_is!(agent.refusal(call("y")).await, Refusal::Session(SessionError::Closed));
    store.set(Fault::None);
    agent.session.close().await.unwrap();
    assert_eq!(agent.journal().await[2..], ["gate_ended", "session_closed"]);
}
