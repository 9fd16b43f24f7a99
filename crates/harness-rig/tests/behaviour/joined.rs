//! Several processes in one session. Each has a rig of its own.

use std::num::NonZeroU32;

use harness_rig::store::{MemoryStore, Store};

use crate::support::*;

fn draft(store: &(impl Store + Clone + 'static), define: Define) -> SessionDraft {
    define.store(store.clone()).build().unwrap().session(ROOT).id("s")
}

async fn join(store: &(impl Store + Clone + 'static), define: Define) -> Agent {
    Agent::joining(draft(store, define)).await
}

/// Only the store can wake it in time.
fn never_polling() -> Define {
    define().timeouts(Timeouts::new().poll(secs(3600)))
}

#[tokio::test(start_paused = true)]
async fn an_approved_call_starts_in_only_one_process() {
    let store = MemoryStore::new();
    let (p, q) = (join(&store, never_polling()).await, join(&store, never_polling()).await);
    let waiting = [p.spawn(keyed("x")).await, q.spawn(keyed("x")).await];
    assert_eq!(p.only_gate().id(), q.only_gate().id());
    q.answer(&p.only_gate(), Choice::ApproveOnce).await;
    settle().await;
    assert!(waiting.iter().all(|task| task.is_finished()));
    assert_eq!((p.runs() + q.runs(), p.gates().len(), q.gates().len()), (1, 0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_gate_that_ends_while_the_news_of_it_is_on_its_way_is_not_waited_at() {
    let store = Flaky::default();
    let (p, q) = (join(&store.beside(), define()).await, join(&store, never_polling()).await);
    let gate = p.pending(keyed("x")).await;
    store.set(Fault::OneSlowRead);
    let waiting = q.spawn(keyed("x")).await;
    p.answer(&gate, Choice::ApproveOnce).await;
    // For this gate, it catches up with all that has been stored.
    let other = q.pending(keyed("y")).await;
    sleep(secs(2)).await;
    assert!(waiting.is_finished());
    assert_eq!((q.runs(), q.only_gate().id()), (1, other.id()));
}

#[tokio::test(start_paused = true)]
async fn processes_that_race_to_create_a_session_all_join_it() {
    let store = Flaky::default();
    store.set(Fault::Slow);
    let (p, q) = tokio::join!(join(&store, define()), join(&store, define()));
    store.set(Fault::None);
    assert_eq!(p.journal().await, ["session_opened"]);
    assert_eq!(p.pending(keyed("x")).await.id(), q.pending(keyed("x")).await.id());
}

#[tokio::test(start_paused = true)]
async fn processes_that_race_to_open_one_calls_gate_share_it() {
    let store = Flaky::default();
    let (p, q) = (join(&store, define()).await, join(&store, define()).await);
    store.set(Fault::Slow);
    let (first, second) = tokio::join!(p.pending(keyed("x")), q.pending(keyed("x")));
    assert_eq!((first.id(), q.session.open_gate_count()), (second.id(), 1));
    assert_eq!(p.journal().await, ["session_opened", "gate_opened"]);
}

#[tokio::test(start_paused = true)]
async fn a_review_under_way_gives_way_to_what_another_process_did_with_the_call() {
    let store = MemoryStore::new();
    let slow = Scripted::new(Reply::Allow).after(Duration::from_millis(200));
    let p = join(&store, reviewed(&[&slow])).await;
    let q = join(&store, reviewed(&[&Scripted::new(Reply::Allow)])).await;
    let waiting = p.spawn(keyed("x")).await;
    q.run(keyed("x")).await.unwrap();
    assert_is!(waiting.await.unwrap(), Err(Refusal::AlreadyRan(_)));
    settle().await;
    assert_eq!((p.session.open_gate_count(), p.endings().await.len()), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_passing_process_decides_a_call_in_one_commit_however_long_the_session() {
    let (store, classifier) = (Flaky::default(), Scripted::new(Reply::Allow));
    let access = || rules(&[(RuleEffect::Allow, "free"), (RuleEffect::Deny, "wipe")]);
    let mut costs = Vec::new();
    for round in 0..3 {
        for (tool, reply) in [
            ("free", Reply::Error),
            ("wipe", Reply::Error),
            ("reviewed", Reply::Allow),
            ("asked", Reply::NeedsHuman),
        ] {
            classifier.reply(reply);
            let before = (store.batches().len(), store.reads());
            let hook = draft(&store, reviewed(&[&classifier]).access(access())).headless();
            let call = call(tool).key(format!("{round}")).findable_as(tool);
            let started = Agent::joining(hook).await.turn.start(call).await;
            assert_eq!(started.is_ok(), matches!(tool, "free" | "reviewed"));
            settle().await;
            costs.push((store.batches().len() - before.0, store.reads() - before.1));
        }
    }
    assert!(costs[1..].iter().all(|(commits, _)| *commits == 1), "{costs:?}");
    assert_eq!(costs[4..8], costs[8..]);
}

#[tokio::test(start_paused = true)]
async fn joining_supersedes_nobody_and_only_the_sessions_end_stops_it() {
    let (store, open) = (MemoryStore::new(), || define().access(allow_all()));
    let holder = Agent::opening(draft(&store, open())).await;
    assert_is!(draft(&store, define()).join().await, Err(SessionError::Drift(_)));
    let drifted = Agent::joining(draft(&store, never_polling()).accept_drift(|_| true)).await;
    assert_eq!(drifted.journal().await.last().unwrap(), "configuration_adopted");
    holder.run(call("x")).await.unwrap();

    let restored = draft(&store, define()).restore().await.unwrap();
    assert_is!(holder.run(call("x")).await, Err(Refusal::Session(SessionError::Superseded)));
    assert_is!(holder.session.user_message("hi").await, Err(SessionError::Superseded));
    let waiting = drifted.spawn(call("x")).await;
    let mut gates = drifted.session.gates();
    gates.next().await;
    restored.close().await.unwrap();
    assert_is!(waiting.await.unwrap(), Err(Refusal::Session(SessionError::Closed)));
    assert_is!(gates.next().await, Some(GateEvent::Ended(_, Ending::SessionClosed)));
    assert_is!(gates.next().await, None);
    assert_is!(draft(&store, define()).join().await, Err(SessionError::Closed));
}

#[tokio::test(start_paused = true)]
async fn a_gate_that_opens_while_the_session_closes_ends_with_it() {
    let store = Flaky::default();
    let (closing, q) = (join(&store, define()).await, join(&store.beside(), define()).await);
    store.set(Fault::Slow);
    let (closed, _) = tokio::join!(closing.session.close(), q.pending(call("x")));
    closed.unwrap();
    assert_eq!(q.endings().await, [Ending::SessionClosed]);
}

#[tokio::test(start_paused = true)]
async fn a_reader_sees_the_gates_that_other_processes_open_and_end() {
    let store = MemoryStore::new();
    let p = join(&store, define()).await;
    let early = p.pending(call("early")).await;
    let desk = join(&store, never_polling()).await;
    assert_eq!(desk.only_gate().id(), early.id());
    p.answer(&early, Choice::Deny).await;
    settle().await;

    let (mut gates, start) = (desk.session.gates(), Instant::now());
    settle().await;
    let gate = p.pending(keyed("x")).await;
    assert_is!(gates.next().await, Some(GateEvent::Opened(it)) if it.id() == gate.id());
    p.answer(&gate, Choice::ApproveOnce).await;
    p.run(keyed("x")).await.unwrap();
    assert_is!(gates.next().await, Some(GateEvent::Ended(_, ending)) if ending.is_approval());
    assert!(start.elapsed() < secs(1));
}

#[tokio::test(start_paused = true)]
async fn a_store_that_cannot_wake_is_polled_and_only_while_there_is_a_gate() {
    let store = Flaky::default();
    let (p, q) = (join(&store, define()).await, join(&store.beside(), define()).await);
    let waiting = p.spawn(call("x")).await;
    let reads = store.reads();
    sleep(secs(10)).await;
    assert!((19..=21).contains(&(store.reads() - reads)), "{}", store.reads() - reads);
    q.answer(&p.only_gate(), Choice::ApproveOnce).await;
    sleep(Duration::from_millis(501)).await;
    assert!(waiting.is_finished());
    sleep(secs(1)).await;
    let reads = store.reads();
    sleep(secs(10)).await;
    assert_eq!(store.reads(), reads);
}

#[tokio::test(start_paused = true)]
async fn a_saved_rule_ends_the_gates_that_it_covers_in_every_session_of_the_scope() {
    let store = MemoryStore::new();
    let other = Agent::opening(draft(&store, never_polling()).id("other")).await;
    let (waiting, _kept) = (other.spawn(call("x")).await, other.pending(call("x")).await);
    let p = join(&store, define()).await;
    p.answer(&p.pending(call("x")).await, Choice::ApproveAlways).await;
    settle().await;
    assert_eq!(other.endings().await[1..], [Ending::AllowedByRules, Ending::AllowedByRules]);
    assert_is!(waiting.await.unwrap(), Ok(Approval::Rules(_)));
}

#[tokio::test(start_paused = true)]
async fn racing_processes_open_no_more_gates_than_the_cap() {
    let (store, capped) = (Flaky::default(), || define().gate_caps(GateCaps::new().max_open(2)));
    let agents = [(); 4].map(|()| join(&store, capped()));
    let mut tasks = Vec::new();
    for agent in agents {
        tasks.push(agent.await);
    }
    store.set(Fault::Slow);
    let mut waiting = Vec::new();
    for (index, agent) in tasks.iter().enumerate() {
        waiting.push(agent.spawn(ToolCall::new("x", json!(index)).timeout(secs(60))).await);
    }
    sleep(secs(10)).await;
    assert_eq!(tasks[0].session.scope().open_gates().await.unwrap().len(), 2);
    assert_eq!(tasks[0].rulings().await, [Ruling::OverCapacity, Ruling::OverCapacity]);
}

#[tokio::test(start_paused = true)]
async fn the_overdue_gate_of_a_process_that_has_gone_frees_its_slot() {
    let (store, capped) = (MemoryStore::new(), || define().gate_caps(GateCaps::new().max_open(1)));
    let stays = join(&store, capped()).await;
    join(&store, capped()).await.pending(call("x").timeout(secs(5))).await;
    sleep(secs(5)).await;
    stays.pending(call("y")).await;
    assert_eq!(stays.endings().await, [Ending::TimedOut]);
}

#[tokio::test(start_paused = true)]
async fn a_review_that_ends_after_the_last_slot_has_gone_is_refused_once() {
    let (store, slow) = (MemoryStore::new(), Scripted::new(Reply::NeedsHuman));
    let capped = |it: &Scripted| reviewed(&[it]).gate_caps(GateCaps::new().max_open(1));
    let p = join(&store, capped(&slow.clone().after(Duration::from_millis(100)))).await;
    let waiting = p.spawn(call("x")).await;
    join(&store, capped(&slow)).await.pending(call("y")).await;
    assert_is!(waiting.await.unwrap(), Err(Refusal::OverCapacity));
    settle().await;
    assert_eq!((p.rulings().await, p.endings().await), (vec![Ruling::OverCapacity], vec![]));
}

#[tokio::test(start_paused = true)]
async fn the_breaker_trips_across_processes_until_it_is_reset_or_the_configuration_changes() {
    let (store, classifier) = (MemoryStore::new(), Scripted::new(Reply::Error));
    let limits =
        PermissionReviewLimits::all(None).per_session(BreakerCounter::Failed, NonZeroU32::new(3));
    let define = || reviewed(&[&classifier]).permission_review_limits(limits);
    let hook = async |define| {
        Agent::joining(draft(&store, define).accept_drift(|_| true).headless()).await
    };
    let five_hooks = async |define: &dyn Fn() -> Define| {
        for _ in 0..5 {
            assert_is!(
                hook(define()).await.run(call("x")).await,
                Err(Refusal::ApprovalRequired(_))
            );
        }
        classifier.calls()
    };
    assert_eq!(five_hooks(&define).await, 3);
    let session = draft(&store, define()).restore().await.unwrap();
    assert_eq!(session.breaker_tripped(), Some(BreakerCounter::Failed));

    session.reset_breaker();
    assert_eq!(session.breaker_tripped(), None);
    settle().await;
    assert_eq!(five_hooks(&define).await, 6);
    assert_eq!(five_hooks(&|| define().access(rules(&[]))).await, 9);
}

#[tokio::test(start_paused = true)]
async fn racing_reviews_are_each_counted() {
    let (store, classifier) = (Flaky::default(), Scripted::new(Reply::Error));
    let limits = PermissionReviewLimits::all(NonZeroU32::new(2));
    let define = || reviewed(&[&classifier]).permission_review_limits(limits);
    let (p, q) = (join(&store, define()).await, join(&store, define()).await);
    store.set(Fault::Slow);
    tokio::join!(p.pending(call("a")), q.pending(call("b")));
    assert_eq!(
        (p.review_of(call("c")).await, classifier.calls()),
        (ReviewResult::BreakerTripped, 2)
    );
}

#[tokio::test(start_paused = true)]
async fn what_the_user_says_to_one_process_counts_in_all() {
    let (store, classifier) = (Flaky::default(), Scripted::new(Reply::Allow));
    let p = join(&store, reviewed(&[&classifier])).await;
    let q = join(&store.beside(), reviewed(&[&classifier])).await;
    let (before, during) = (p.permit(call("a")).await, async { p.permit(call("b")).await });
    q.session.user_message("wait").await.unwrap();
    assert_is!(before.start().await, Err(Refusal::Stale));

    let during = during.await;
    store.set(Fault::Slow);
    let (started, _) = tokio::join!(during.start(), q.session.user_message("stop"));
    assert_is!(started, Err(Refusal::Stale));
}

#[tokio::test(start_paused = true)]
async fn a_wide_view_approves_nothing_while_it_lacks_what_another_process_heard() {
    let classifier = Scripted::new(Reply::Allow).viewing(ReviewView::Intent);
    let store = Flaky::default();
    let p = join(&store, reviewed(&[&classifier])).await;
    let q = join(&store.beside(), reviewed(&[&classifier])).await;
    p.session.user_message("go on").await.unwrap();
    p.run(call("a")).await.unwrap();

    // Even if its own next message is stored over that one.
    store.set(Fault::Slow);
    _ = tokio::join!(p.session.user_message("more"), q.session.user_message("touch nothing"));
    assert_is!(p.review_of(call("b")).await, ReviewResult::NoContext(_));
    p.session.set_history(&[(EntryKind::UserMessage, "touch nothing")]);
    p.run(call("c")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_change_in_another_process_during_the_commit_stops_the_start() {
    for change in ["denial", "rule"] {
        let store = Flaky::default();
        let (p, q) = (join(&store, define()).await, join(&store.beside(), define()).await);
        let asked = Agent::joining(
            draft(&store.beside(), define().access(rules(&[(RuleEffect::Ask, "x")])))
                .accept_drift(|_| true),
        )
        .await;
        let twin = asked.pending(call("x")).await;
        q.answer(&q.pending(ToolCall::new("x", json!(0))).await, Choice::ApproveAlways).await;
        let (permit, scope) = (p.permit(call("x")).await, q.session.scope());
        store.set(Fault::Slow);
        let (started, ()) = tokio::join!(permit.start(), async {
            match change {
                "denial" => asked.answer(&twin, Choice::Deny).await,
                _ => _ = scope.remove_rule(&scope.rules().await.unwrap()[0]).await,
            }
        });
        assert_is!(started, Err(Refusal::Stale));
    }
}

#[tokio::test(start_paused = true)]
async fn a_headless_process_leaves_a_persons_gate_to_the_person() {
    let store = MemoryStore::new();
    let p = join(&store, define()).await;
    let gate = p.pending(keyed("x")).await;
    let hook = Agent::joining(draft(&store, define()).headless()).await;
    assert_eq!(hook.gates().len(), 0);
    assert_is!(hook.run(keyed("x")).await, Err(Refusal::ApprovalRequired(it)) if it.id() == gate.id());
    p.answer(&gate, Choice::ApproveOnce).await;
    hook.run(keyed("x")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_session_keeps_the_root_that_it_was_first_seen_in_until_it_is_deleted() {
    let store = Flaky::default();
    let rig = define().store(store.clone()).build().unwrap();
    let (ledger, hour) = (rig.ledger(), secs(3600));
    let root = async |id, folder| ledger.first_workspace_root(id, folder).await.unwrap();
    store.set(Fault::Slow);
    let (one, other) = tokio::join!(root("raced", ROOT), root("raced", "/ws/sub"));
    assert_eq!(one, other);
    store.set(Fault::None);
    root("s", ROOT).await;
    root("attended", "/other").await;
    ledger.delete_closed_sessions(hour).await.unwrap();
    assert_eq!(root("s", "/moved").await, ROOT);

    rig.session(ROOT).id("s").headless().join().await.unwrap();
    let attended = || rig.session("/other").id("attended");
    for draft in [attended().headless(), attended(), attended().headless()] {
        draft.join().await.unwrap();
    }
    let scopes = ledger.scopes().await.unwrap();
    assert_eq!(scopes.iter().map(Scope::name).collect::<Vec<_>>(), ["/other", ROOT]);
    sleep(2 * hour).await;
    assert_eq!(ledger.delete_idle_headless_sessions(hour).await.unwrap(), 1);
    assert_eq!([root("s", "/moved").await, root("attended", "/x").await], ["/moved", "/other"]);
    assert_eq!(ledger.delete_idle_sessions(hour).await.unwrap(), 1);
    assert_is!(ledger.first_workspace_root("a\0", ROOT).await, Err(SessionError::Invalid(_)));
}

#[tokio::test(start_paused = true)]
async fn a_process_with_looser_rules_leaves_a_stricter_ones_gate_alone() {
    let store = MemoryStore::new();
    let loose = join(&store, define().access(allow_all())).await;
    let mut gates = loose.session.gates();
    let strict = Agent::joining(draft(&store, define()).accept_drift(|_| true)).await;
    let _waiting = strict.spawn(call("x")).await;
    assert_is!(gates.next().await, Some(GateEvent::Opened(_)));
    sleep(secs(1)).await;
    assert_eq!((strict.endings().await, strict.runs()), (vec![], 0));
}

#[tokio::test(start_paused = true)]
async fn a_saved_rule_releases_a_call_that_waits_at_a_restored_gate() {
    let store = MemoryStore::new();
    join(&store, define()).await.pending(keyed("x")).await;
    let agent = join(&store, never_polling()).await;
    let waiting = agent.spawn(keyed("x")).await;
    agent.answer(&agent.pending(call("x")).await, Choice::ApproveAlways).await;
    assert_is!(waiting.await.unwrap(), Ok(Approval::Rules(_)));
}
