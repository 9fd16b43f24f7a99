//! Caps, timeouts, and the ways in which a gate ends unanswered.

use crate::support::*;

fn lifetime(gate: &Gate) -> Option<Duration> {
    gate.deadline().map(|deadline| deadline.duration_since(gate.opened_at()).unwrap())
}

#[tokio::test(start_paused = true)]
async fn at_the_cap_a_call_is_refused_until_a_gate_ends() {
    let define = define().gate_caps(GateCaps::new().max_open(2));
    let agent = Agent::of(define.access(rules(&[(RuleEffect::Allow, "free")]))).await;
    let first = agent.pending(call("a")).await;
    agent.pending(call("b")).await;
    assert_is!(agent.run(call("c")).await, Err(Refusal::OverCapacity));
    assert_eq!((agent.runs(), agent.rulings().await), (0, vec![Ruling::OverCapacity]));
    agent.run(call("free")).await.unwrap();

    agent.answer(&first, Choice::ApproveOnce).await;
    assert_eq!(agent.session.open_gate_count(), 1);
    agent.pending(call("c")).await;
    assert_is!(agent.refusal(call("d")).await, Refusal::OverCapacity);
}

#[tokio::test(start_paused = true)]
async fn a_gate_under_review_counts_against_the_cap() {
    let classifier = Scripted::new(Reply::Allow).after(Duration::from_millis(100));
    let agent = Agent::of(reviewed(&[&classifier]).gate_caps(GateCaps::new().max_open(1))).await;
    let _first = agent.spawn(call("a")).await;
    assert!(agent.gates().is_empty());
    assert_is!(agent.refusal(call("b")).await, Refusal::OverCapacity);
}

#[tokio::test(start_paused = true)]
async fn a_gate_times_out_as_a_denial_after_five_minutes() {
    let agent = Agent::of(define()).await;
    let start = Instant::now();
    let waiting = agent.spawn(keyed("x")).await;
    let gate = agent.only_gate();
    assert_is!(waiting.await.unwrap(), Err(Refusal::TimedOut));
    assert_eq!((start.elapsed(), agent.session.open_gate_count()), (secs(300), 0));
    let late = agent.session.respond(gate.id(), Choice::ApproveOnce).await;
    assert_is!(late, Err(AnswerError::Ended(Ending::TimedOut)));
    assert_is!(agent.refusal(keyed("x")).await, Refusal::TimedOut);
    assert_eq!((agent.endings().await, agent.runs()), (vec![Ending::TimedOut], 0));
}

#[tokio::test(start_paused = true)]
async fn each_gate_keeps_its_own_deadline() {
    let agent = Agent::of(define().timeouts(Timeouts::new().poll(secs(3600)))).await;
    let start = Instant::now();
    let long = agent.spawn(call("a").timeout(secs(50))).await;
    let short = agent.spawn(call("b").timeout(secs(7))).await;
    short.await.unwrap().unwrap_err();
    assert_eq!((start.elapsed().as_secs(), agent.gates().len()), (7, 1));
    long.await.unwrap().unwrap_err();
    assert_eq!(start.elapsed(), secs(50));
}

#[tokio::test(start_paused = true)]
async fn an_answer_after_the_deadline_is_late_even_if_no_timer_has_fired() {
    let skew = std::sync::Arc::new(std::sync::Mutex::new(Duration::ZERO));
    let clock = skew.clone();
    let agent =
        Agent::of(Rig::define().clock(move || std::time::UNIX_EPOCH + *clock.lock().unwrap()))
            .await;
    let gate = agent.pending(call("x")).await;
    *skew.lock().unwrap() = secs(300);
    assert!(agent.session.scope().open_gates().await.unwrap().is_empty());
    let late = agent.session.respond(gate.id(), Choice::ApproveOnce).await;
    assert_is!(late, Err(AnswerError::Ended(Ending::TimedOut)));
    let remote = agent.session.scope().respond(gate.id(), Choice::ApproveOnce).await;
    assert_is!(remote, Err(AnswerError::Ended(Ending::TimedOut)));
    sleep(secs(1)).await;
    assert_eq!(agent.endings().await, [Ending::TimedOut]);
}

#[tokio::test(start_paused = true)]
async fn the_timeout_cap_lowers_the_default_and_refuses_more() {
    let agent = Agent::of(define().gate_caps(GateCaps::new().max_timeout(secs(120)))).await;
    assert_eq!(lifetime(&agent.pending(call("a")).await), Some(secs(120)));
    assert_eq!(lifetime(&agent.pending(call("b").timeout(secs(120))).await), Some(secs(120)));
    assert_eq!(lifetime(&agent.pending(call("c").timeout(secs(9))).await), Some(secs(9)));
    assert_is!(agent.refusal(call("d").timeout(secs(121))).await, Refusal::TimeoutTooLong);
    assert_is!(agent.refusal(call("e").wait_for_ever()).await, Refusal::TimeoutTooLong);

    let roomy = Agent::of(define().gate_caps(GateCaps::new().max_timeout(secs(900)))).await;
    assert_eq!(lifetime(&roomy.pending(call("a")).await), Some(secs(300)));
}

#[tokio::test(start_paused = true)]
async fn with_no_cap_a_gate_can_wait_for_ever() {
    let agent = Agent::of(define().timeouts(Timeouts::new().poll(secs(3600)))).await;
    let waiting = agent.spawn(call("x").wait_for_ever()).await;
    agent.pending(call("y").timeout(Duration::MAX)).await;
    sleep(secs(30 * 86_400)).await;
    let [gate, _] = agent.gates().try_into().unwrap();
    assert_eq!(gate.deadline(), None);
    agent.answer(&gate, Choice::ApproveOnce).await;
    waiting.await.unwrap().unwrap();
}

#[tokio::test(start_paused = true)]
async fn dropping_the_waiter_frees_the_slot_at_once_and_a_retry_gets_a_new_gate() {
    let agent = Agent::of(define()).await;
    let mut waiting = Box::pin(agent.run(keyed("x")));
    tokio::time::timeout(secs(1), &mut waiting).await.unwrap_err();
    let first = agent.only_gate();
    drop(waiting);
    assert_eq!(agent.session.open_gate_count(), 0);
    assert_ne!(agent.pending(keyed("x")).await.id(), first.id());
    assert_eq!(agent.endings().await, [Ending::Abandoned]);
}

#[tokio::test(start_paused = true)]
async fn a_gate_stays_while_anything_wants_it() {
    let agent = Agent::of(define()).await;
    agent.pending(keyed("submitted")).await;
    agent.spawn(keyed("submitted")).await.abort();
    let _stays = agent.spawn(keyed("shared")).await;
    agent.spawn(keyed("shared")).await.abort();
    settle().await;
    assert_eq!((agent.gates().len(), agent.endings().await), (2, vec![]));
}

#[tokio::test(start_paused = true)]
async fn closing_ends_every_gate_and_all_further_work() {
    let agent = Agent::of(define()).await;
    let waiting = agent.spawn(call("a")).await;
    let gate = agent.pending(call("b")).await;
    agent.answer(&agent.pending(call("uncollected")).await, Choice::ApproveOnce).await;
    agent.session.close().await.unwrap();
    agent.session.close().await.unwrap();

    assert_is!(waiting.await.unwrap(), Err(Refusal::Session(SessionError::Closed)));
    assert_is!(agent.refusal(call("c")).await, Refusal::Session(SessionError::Closed));
    assert_is!(agent.session.turn("more").await, Err(SessionError::Closed));
    let late = agent.session.respond(gate.id(), Choice::ApproveOnce).await;
    assert_is!(late, Err(AnswerError::Ended(Ending::SessionClosed)));
    assert_eq!(agent.endings().await[1..], [Ending::SessionClosed, Ending::SessionClosed]);
    assert_eq!(agent.journal().await.iter().filter(|it| *it == "session_closed").count(), 1);
    assert!(agent.session.scope().answered_gates().await.unwrap().is_empty());
    assert_eq!(agent.session.open_gate_count(), 0);
}

#[tokio::test(start_paused = true)]
async fn no_task_outlives_its_session() {
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    let (closed, dropped) =
        (Agent::of(reviewed(&[&Scripted::new(Reply::Hang)])).await, Agent::of(define()).await);
    for tool in ["a", "b", "c"] {
        closed.pending(call(tool)).await;
        dropped.pending(call(tool)).await;
    }
    assert!(tasks() > 0);
    closed.session.close().await.unwrap();
    drop(dropped);
    settle().await;
    assert_eq!(tasks(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_stream_replays_open_gates_and_reports_their_ends() {
    let agent = Agent::of(define()).await;
    let early = agent.pending(call("early")).await;
    agent.answer(&agent.pending(call("over")).await, Choice::Deny).await;
    let mut gates = agent.session.gates();
    assert_is!(gates.next().await, Some(GateEvent::Opened(gate)) if gate.id() == early.id());

    let (news, late) = tokio::join!(gates.next(), agent.pending(call("late")));
    assert_is!(news, Some(GateEvent::Opened(gate)) if gate.id() == late.id());
    let (news, ()) = tokio::join!(gates.next(), agent.answer(&early, Choice::Deny));
    assert_is!(news, Some(GateEvent::Ended(id, Ending::Answered(_))) if id == early.id());

    agent.session.close().await.unwrap();
    assert_is!(gates.next().await, Some(GateEvent::Ended(id, Ending::SessionClosed)) if id == late.id());
    assert_is!(gates.next().await, None);
}
