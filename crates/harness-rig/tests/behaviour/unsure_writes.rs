//! Writes that land late or unseen, and futures that are dropped or left unpolled.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_start_that_may_still_land_is_made_to_conflict() {
    for define in [define().access(allow_all()), reviewed(&[&Scripted::new(Reply::Allow)])] {
        let (agent, store) = flaky(define).await;
        store.set(Fault::Late);
        assert_is!(agent.run(keyed("x")).await, Err(Refusal::Session(SessionError::Store(_))));
        settle().await;
        store.set(Fault::None);
        sleep(secs(1)).await;
        let commits = store.batches().len();
        sleep(secs(5)).await;
        assert_eq!((store.land().await, store.batches().len()), (0, commits));
        assert_eq!(agent.journal().await, ["session_opened"]);
        agent.run(keyed("x")).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_start_that_lands_late_is_given_back_though_nobody_asks_again() {
    let (agent, store) = flaky(define()).await;
    agent.answer(&agent.pending(keyed("x")).await, Choice::ApproveOnce).await;
    store.set(Fault::Late);
    agent.run(keyed("x")).await.unwrap_err();
    assert_eq!(store.land().await, 1);
    store.set(Fault::None);
    sleep(secs(1)).await;
    let scope = agent.session.scope();
    assert_eq!(agent.journal().await[3..], ["execution_started", "start_withdrawn"]);
    assert_eq!(scope.started_calls(None).await.unwrap(), []);
    assert_eq!(scope.answered_gates().await.unwrap().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_start_is_given_back_even_if_the_session_is_dropped_with_its_future() {
    let store = Flaky::default();
    let session =
        || define().access(allow_all()).store(store.clone()).build().unwrap().session(ROOT).id("s");
    let agent = Agent::opening(session()).await;
    store.set(Fault::SlowReply);
    agent.spawn(keyed("x")).await.abort();
    drop(agent);
    sleep(secs(3)).await;
    Agent::opening(session()).await.run(keyed("x")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_dropped_before_its_commit_stores_no_start() {
    let (agent, store) = flaky(define()).await;
    let gate = agent.pending(keyed("x")).await;
    store.set(Fault::Slow);
    // It queues behind the answer.
    tokio::join!(agent.answer(&gate, Choice::ApproveOnce), async {
        agent.spawn(keyed("x")).await.abort()
    });
    sleep(secs(5)).await;
    assert_eq!(agent.journal().await.last().unwrap(), "gate_ended");
}

#[tokio::test(start_paused = true)]
async fn a_stop_during_the_commit_of_a_start_keeps_the_tool_from_running() {
    for closes in [false, true] {
        let (agent, store) = flaky(define()).await;
        agent.answer(&agent.pending(keyed("x")).await, Choice::ApproveOnce).await;
        store.set(Fault::SlowReply);
        let waiting = agent.spawn(keyed("x")).await;
        store.set(Fault::None);
        if closes { agent.session.close().await } else { agent.session.suspend().await }.unwrap();
        assert_is!(waiting.await.unwrap(), Err(Refusal::Session(_)));
        let scope = agent.session.scope();
        assert_eq!(scope.started_calls(None).await.unwrap(), []);
        assert_eq!(scope.answered_gates().await.unwrap().len(), usize::from(!closes));
    }
}

#[tokio::test(start_paused = true)]
async fn what_happens_during_the_commit_of_a_start_stops_only_what_it_speaks_against() {
    let classifier = Scripted::new(Reply::NeedsHuman);
    for (tool, event, starts) in [
        ("person", "denial", 1),
        ("person", "message", 1),
        ("free", "message", 1),
        ("free", "denial", 1),
        ("reviewed", "denial", 1),
        ("reviewed", "message", 0),
    ] {
        classifier.reply(Reply::NeedsHuman);
        let access = rules(&[(RuleEffect::Allow, "free")]);
        let (agent, store) = flaky(reviewed(&[&classifier]).access(access)).await;
        let unrelated = agent.pending(call("other")).await;
        agent.answer(&agent.pending(keyed("person")).await, Choice::ApproveOnce).await;
        classifier.reply(Reply::Allow);
        let permit = agent.permit(keyed(tool)).await;
        store.set(Fault::SlowReply);
        let (started, ()) = tokio::join!(permit.start(), async {
            settle().await;
            store.set(Fault::None);
            match event {
                "denial" => agent.answer(&unrelated, Choice::Deny).await,
                _ => agent.session.user_message("wait").await.unwrap(),
            }
        });
        let stored = agent.journal().await.iter().filter(|it| *it == "execution_started").count();
        assert_eq!(if started.is_ok() { stored } else { 0 }, starts, "{tool} {event}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_that_lapses_during_its_commit_does_not_run() {
    let timeouts = Timeouts::new().approval(Duration::from_millis(500));
    let (agent, store) = flaky(define().access(allow_all()).timeouts(timeouts)).await;
    store.set(Fault::SlowReply);
    assert_is!(agent.run(keyed("x")).await, Err(Refusal::Lapsed));
    sleep(secs(2)).await;
    assert_eq!(agent.journal().await.last().unwrap(), "start_withdrawn");
}

#[tokio::test(start_paused = true)]
async fn a_gate_that_opens_late_is_shown_to_nobody() {
    let (agent, store) = flaky(define()).await;
    let mut gates = agent.session.gates();
    store.set(Fault::Late);
    agent.refusal(keyed("x")).await;
    assert_eq!(store.land().await, 1);
    store.set(Fault::Slow);
    tokio::time::timeout(secs(5), gates.next()).await.unwrap_err();
    assert_eq!(agent.endings().await, [Ending::Abandoned]);
}

#[tokio::test(start_paused = true)]
async fn a_time_out_that_was_told_outranks_an_approval_that_lands_after_it() {
    let (agent, store) = flaky(define()).await;
    let waiting = agent.spawn(keyed("x").timeout(secs(5))).await;
    let (gate, mut gates) = (agent.only_gate(), agent.session.gates());
    gates.next().await;
    store.set(Fault::Late);
    agent.session.scope().respond(gate.id(), Choice::ApproveOnce).await.unwrap_err();
    store.set(Fault::Full);
    assert_is!(waiting.await.unwrap(), Err(Refusal::TimedOut));
    assert_is!(gates.next().await, Some(GateEvent::Ended(_, Ending::TimedOut)));
    let late = agent.session.respond(gate.id(), Choice::Deny).await;
    assert_is!(late, Err(AnswerError::Store(_)));

    assert_eq!(store.land().await, 1);
    assert_is!(agent.run(keyed("x")).await, Err(Refusal::TimedOut));
    store.set(Fault::None);
    agent.session.suspend().await.unwrap();
    assert_eq!(agent.rulings().await, [Ruling::TimedOut]);
    assert_eq!(agent.session.scope().answered_gates().await.unwrap().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_person_who_comes_too_late_is_told_so_only_once_that_is_stored() {
    let (agent, store) = flaky(define()).await;
    let (gate, scope) = (agent.pending(keyed("x")).await, agent.session.scope());
    agent.session.suspend().await.unwrap();
    store.set(Fault::Late);
    scope.respond(gate.id(), Choice::ApproveOnce).await.unwrap_err();
    sleep(secs(300)).await;
    store.set(Fault::Full);
    assert_is!(scope.respond(gate.id(), Choice::Deny).await, Err(AnswerError::Store(_)));
    store.set(Fault::None);
    assert_is!(
        scope.respond(gate.id(), Choice::Deny).await,
        Err(AnswerError::Ended(Ending::TimedOut))
    );
    assert_eq!(store.land().await, 0);
}

#[tokio::test(start_paused = true)]
async fn an_unstored_denial_is_unstored_each_time_and_refuses_though_nothing_can_be_read() {
    let (agent, store) = flaky(define()).await;
    let waiting = agent.spawn(keyed("x")).await;
    let gate = agent.only_gate();
    store.set(Fault::LostReplyAndDown);
    for _ in 0..2 {
        let told = agent.session.respond(gate.id(), Choice::Deny).await;
        assert_is!(told, Err(AnswerError::Unrecorded(_)));
    }
    assert_is!(waiting.await.unwrap(), Err(Refusal::User(_)));
    assert_is!(agent.session.user_message("do it").await, Err(SessionError::Store(_)));
    store.set(Fault::None);
    agent.session.user_message("do it").await.unwrap();
    agent.pending(call("x")).await;
}

#[tokio::test(start_paused = true)]
async fn a_denial_that_landed_unseen_holds_until_the_user_speaks_after_it_is_confirmed() {
    let store = Flaky::default();
    let join = async |store| {
        Agent::joining(define().store(store).build().unwrap().session(ROOT).id("s")).await
    };
    let (p, q) = (join(store.clone()).await, join(store.beside()).await);
    let gate = p.pending(keyed("x")).await;
    store.set(Fault::LostReadBack);
    p.session.respond(gate.id(), Choice::Deny).await.unwrap_err();
    q.session.user_message("go ahead").await.unwrap();
    store.set(Fault::None);
    p.session.suspend().await.unwrap();
    assert_is!(q.refusal(call("x")).await, Refusal::User(_));
    q.session.user_message("go ahead").await.unwrap();
    q.pending(call("x")).await;
}

#[tokio::test(start_paused = true)]
async fn a_start_that_is_given_back_does_not_revive_an_approval_that_was_overruled() {
    let store = Flaky::default();
    let join = async |store| {
        Agent::joining(define().store(store).build().unwrap().session(ROOT).id("s")).await
    };
    let theirs = store.beside();
    let (p, q) = (join(store.clone()).await, join(theirs.clone()).await);
    let gate = p.pending(keyed("x")).await;
    store.set(Fault::Full);
    p.session.respond(gate.id(), Choice::Deny).await.unwrap_err();
    q.answer(&gate, Choice::ApproveOnce).await;
    theirs.set(Fault::SlowReply);
    q.spawn(keyed("x")).await.abort();
    store.set(Fault::None);
    p.session.suspend().await.unwrap();
    sleep(secs(3)).await;
    assert_is!(q.run(keyed("x")).await, Err(Refusal::User(_)));
}

#[tokio::test(start_paused = true)]
async fn only_a_denial_takes_back_an_approval_that_was_reported_as_failed() {
    let (agent, store) = flaky(define()).await;
    let gate = agent.pending(keyed("x")).await;
    settle().await;
    store.set(Fault::Late);
    agent.session.respond(gate.id(), Choice::ApproveOnce).await.unwrap_err();
    store.set(Fault::None);
    store.land().await;
    let again = agent.session.respond(gate.id(), Choice::ApproveAlways).await;
    assert_is!(again, Err(AnswerError::Ended(Ending::Answered(it))) if it.choice() == Choice::ApproveOnce);
    assert_eq!(agent.gates().len(), 0);
    agent.run(keyed("x")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_message_that_lands_late_lifts_no_later_denial() {
    let (agent, store) = flaky(define()).await;
    agent.answer(&agent.pending(call("x")).await, Choice::Deny).await;
    store.set(Fault::Late);
    agent.session.user_message("go on").await.unwrap_err();
    store.set(Fault::None);
    agent.session.user_message("go on").await.unwrap();
    agent.answer(&agent.pending(call("x")).await, Choice::Deny).await;
    store.land().await;
    assert_is!(agent.refusal(call("x")).await, Refusal::User(_));
}

#[tokio::test(start_paused = true)]
async fn nothing_is_owed_to_a_session_that_has_been_deleted() {
    let store = Flaky::default();
    let rig = define().store(store.clone()).build().unwrap();
    let agent = Agent::opening(rig.session(ROOT)).await;
    let gate = agent.pending(call("x")).await;
    store.set(Fault::Full);
    agent.session.respond(gate.id(), Choice::Deny).await.unwrap_err();
    sleep(secs(2)).await;
    rig.ledger().delete_idle_sessions(secs(1)).await.unwrap();
    store.set(Fault::None);
    agent.session.suspend().await.unwrap();
    assert_eq!(rig.ledger().scopes().await.unwrap().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_host_can_answer_a_gate_while_it_leaves_the_call_unpolled() {
    let (agent, store) = flaky(define().gate_caps(GateCaps::new().max_open(2))).await;
    store.set(Fault::Slow);
    let mut starting = Box::pin(agent.turn.start(call("x")));
    tokio::time::timeout(Duration::from_millis(10), &mut starting).await.unwrap_err();
    let Some(GateEvent::Opened(gate)) = agent.session.gates().next().await else { panic!() };
    agent.pending(call("y")).await;
    agent.answer(&gate, Choice::ApproveOnce).await;
    drop(starting.await.unwrap());
}
