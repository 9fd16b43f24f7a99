//! A session that changes hands.

use harness_rig::store::{MemoryStore, Store};

use crate::support::*;

fn session(store: &MemoryStore, define: Define) -> SessionDraft {
    define.store(store.clone()).build().unwrap().session(ROOT).id("s")
}

#[tokio::test(start_paused = true)]
async fn an_open_gate_comes_back_for_a_person_alone_with_its_first_deadline() {
    let (store, classifier) = (MemoryStore::new(), Scripted::new(Reply::Allow).after(secs(80)));
    let rotate = || keyed("rotate_logs").timeout(secs(600)).preview("diff");
    let first = Agent::opening(session(&store, reviewed(&[&classifier])).label("nightly")).await;
    let waiting = first.spawn(rotate()).await;
    sleep(secs(60)).await;
    let gate = first.only_gate();
    first.session.suspend().await.unwrap();
    assert_is!(waiting.await.unwrap(), Err(Refusal::Session(SessionError::Suspended)));
    assert_is!(first.session.close().await, Err(SessionError::Suspended));

    sleep(secs(120)).await;
    let capped = reviewed(&[&classifier]).gate_caps(GateCaps::new().max_open(0));
    let second = Agent::opening(session(&store, capped)).await;
    let restored = second.only_gate();
    assert_eq!(
        (restored.id(), restored.deadline(), restored.preview()),
        (gate.id(), gate.deadline(), None)
    );
    assert_eq!(second.pending(rotate()).await.preview(), Some("diff"));
    sleep(secs(200)).await;
    second.answer(&restored, Choice::ApproveOnce).await;
    assert_is!(second.run(rotate()).await, Ok(Approval::User(_)));
    assert_eq!(classifier.calls(), 1);
    assert!(second.records().await.iter().all(|record| record.session_label() == Some("nightly")));
}

#[tokio::test(start_paused = true)]
async fn a_gate_that_expired_meanwhile_is_recorded_as_timed_out() {
    let store = MemoryStore::new();
    let gate = Agent::opening(session(&store, define())).await.pending(keyed("x")).await;
    sleep(secs(301)).await;
    let agent = Agent::opening(session(&store, define())).await;
    assert_eq!((agent.gates().len(), agent.endings().await), (0, vec![Ending::TimedOut]));
    assert_is!(
        agent.session.respond(gate.id(), Choice::ApproveOnce).await,
        Err(AnswerError::Ended(_))
    );
}

#[tokio::test(start_paused = true)]
async fn a_persons_answers_survive_and_a_reviews_approval_does_not() {
    let (store, classifier) = (MemoryStore::new(), Scripted::new(Reply::Allow));
    let first = Agent::opening(session(&store, reviewed(&[&classifier]))).await;
    drop(first.permit(keyed("reviewed")).await);
    classifier.reply(Reply::NeedsHuman);
    first.answer(&first.pending(keyed("approved")).await, Choice::ApproveOnce).await;
    first.answer(&first.pending(call("denied")).await, Choice::Deny).await;
    drop(first);

    classifier.reply(Reply::Allow);
    let second = Agent::opening(session(&store, reviewed(&[&classifier]))).await;
    assert_eq!(second.review_of(keyed("reviewed")).await, ReviewResult::Stale);
    assert_is!(second.run(keyed("approved")).await, Ok(Approval::User(_)));
    assert_is!(second.run(call("denied")).await, Err(Refusal::User(_)));
    second.next_turn().await.run(call("denied")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_earlier_holder_can_start_and_end_nothing_but_can_report_an_outcome() {
    let (store, access) =
        (MemoryStore::new(), || define().access(rules(&[(RuleEffect::Allow, "free")])));
    let first = Agent::opening(session(&store, access())).await;
    let (execution, permit) = (
        first.permit(keyed("free")).await.start().await.unwrap(),
        first.permit(call("free")).await,
    );
    let (dropped, waiting) = (first.spawn(keyed("a")).await, first.spawn(keyed("b")).await);
    let second = Agent::opening(session(&store, access())).await;

    dropped.abort();
    assert_is!(waiting.await.unwrap(), Err(Refusal::Session(SessionError::Superseded)));
    assert_is!(permit.start().await, Err(Refusal::Session(SessionError::Superseded)));
    assert_is!(first.session.close().await, Err(SessionError::Superseded));
    execution.finish(Outcome::Completed).await.unwrap();
    assert_is!(second.run(keyed("free")).await, Err(Refusal::AlreadyRan(_)));
    assert_eq!(second.endings().await, []);

    // Answering needs no hold on the session.
    let gate = second.pending(keyed("a")).await;
    first.answer(&gate, Choice::ApproveOnce).await;
    second.run(keyed("a")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_waiting_holder_learns_that_it_has_been_superseded() {
    let store = MemoryStore::new();
    let waiting = Agent::opening(session(&store, define())).await.spawn(call("x")).await;
    let start = Instant::now();
    let _second = session(&store, define()).restore().await.unwrap();
    assert_is!(waiting.await.unwrap(), Err(Refusal::Session(SessionError::Superseded)));
    assert!(start.elapsed() < secs(1));
}

#[tokio::test(start_paused = true)]
async fn of_two_racing_restores_one_wins() {
    let store = Flaky::default();
    let rig = define().store(store.clone()).build().unwrap();
    rig.session(ROOT).id("s").open().await.unwrap();
    store.set(Fault::Slow);
    let (a, b) =
        tokio::join!(rig.session(ROOT).id("s").restore(), rig.session(ROOT).id("s").restore());
    assert_is!(
        (a, b),
        (Ok(_), Err(SessionError::Superseded)) | (Err(SessionError::Superseded), Ok(_))
    );
}

#[tokio::test(start_paused = true)]
async fn only_a_stored_session_that_is_not_closed_can_be_restored() {
    let store = MemoryStore::new();
    assert_is!(session(&store, define()).restore().await, Err(SessionError::NotFound));
    let opened = session(&store, define()).open().await.unwrap();
    assert_is!(
        session(&store, define()).scope("other").restore().await,
        Err(SessionError::NotFound)
    );
    opened.close().await.unwrap();
    assert!(opened.scope().session("s").await.unwrap().unwrap().is_closed());
    assert_is!(session(&store, define()).open().await, Err(SessionError::Closed));
}

#[tokio::test(start_paused = true)]
async fn drift_is_refused_with_its_differences_unless_it_is_accepted() {
    let classifier = Scripted::new(Reply::Allow);
    let strict =
        || reviewed_under(PermissionReviewPolicy::strict("policy/1").unwrap(), &[&classifier]);
    type Case<'a> = (Define, &'a dyn Fn() -> Define, &'a [&'a str]);
    let cases: [Case<'_>; 3] = [
        (strict(), &|| reviewed(&[&classifier]), &["review.policy_seal"]),
        (define(), &strict, &["review"]),
        (strict(), &|| define().access(allow_all()), &["access_revision", "review"]),
    ];
    for (before, after, fields) in cases {
        let store = MemoryStore::new();
        let holder = Agent::opening(session(&store, before)).await;
        for refused in [session(&store, after()), session(&store, after()).accept_drift(|_| false)]
        {
            let Err(SessionError::Drift(differences)) = refused.restore().await else {
                panic!("it was restored")
            };
            assert_eq!(differences.iter().map(Difference::field).collect::<Vec<_>>(), fields);
        }
        _ = holder.turn.submit(call("undisturbed")).await.unwrap();

        let adopted = Agent::opening(session(&store, after()).accept_drift(|_| true)).await;
        assert_eq!(adopted.session.differences().len(), fields.len());
        assert_eq!(adopted.journal().await.last().unwrap(), "configuration_adopted");
        assert_eq!(session(&store, after()).restore().await.unwrap().differences(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn switching_review_off_is_only_information_and_moving_the_root_is_not() {
    let store = MemoryStore::new();
    session(&store, reviewed(&[&Scripted::new(Reply::Allow)])).open().await.unwrap();
    let restored = session(&store, define()).restore().await.unwrap();
    assert_eq!(restored.differences()[0].to_string(), "review was on and is now none");
    let moved = define().store(store).build().unwrap().session("/moved").scope(ROOT).id("s");
    assert_is!(moved.restore().await, Err(SessionError::Drift(it)) if it[0].field() == "workspace_root");
}

#[tokio::test(start_paused = true)]
async fn more_gates_than_one_page_come_back() {
    let store = MemoryStore::new();
    let first = Agent::opening(session(&store, define())).await;
    for index in 0..1001 {
        first.pending(ToolCall::new("x", json!(index))).await;
    }
    assert_eq!(session(&store, define()).restore().await.unwrap().gates().list().len(), 1001);
}

#[tokio::test(start_paused = true)]
async fn reopening_any_earlier_turn_lifts_no_denial() {
    let store = MemoryStore::new();
    let first = Agent::opening(session(&store, define())).await;
    let gate = first.pending(call("x")).await;
    first.session.turn("go on").id("turn-2").await.unwrap();
    first.answer(&gate, Choice::Deny).await;

    let second = Agent::opening(session(&store, define())).await;
    let reopened = second.on(second.session.turn("go on").id("turn-2").await.unwrap());
    assert_is!(reopened.refusal(call("x")).await, Refusal::User(_));
    second.on(second.session.turn("again").id("turn-3").await.unwrap()).pending(call("x")).await;
}

#[tokio::test(start_paused = true)]
async fn a_name_that_no_session_can_have_finds_nothing() {
    let agent = Agent::of(define()).await;
    let scope = agent.session.scope();
    assert_eq!(scope.session("a\0").await.unwrap(), None);
    assert_eq!(scope.started_calls(Some("a\0")).await.unwrap(), []);
    assert_eq!(scope.audit(&AuditQuery::new().approver("a\0")).await.unwrap(), []);
}

#[tokio::test(start_paused = true)]
async fn a_headless_gate_that_format_1_left_under_review_ends_as_unattended() {
    let (scratch, store) = (Flaky::default(), MemoryStore::new());
    let draft = define().store(scratch.clone()).build().unwrap().session(ROOT).id("s");
    Agent::opening(draft).await.pending(keyed("x")).await;
    for mut batch in scratch.batches() {
        for row in batch.puts.iter_mut().filter(|row| row.shelf == "open_gates") {
            let json = String::from_utf8(row.bytes.clone()).unwrap();
            row.bytes = json.replace(r#""headless":false"#, r#""headless":true"#).into();
            row.shelf = "headless_gates".into();
        }
        store.commit(&batch).await.unwrap();
    }
    let agent = Agent::opening(session(&store, define())).await;
    assert_eq!((agent.gates().len(), agent.endings().await), (0, vec![Ending::Unattended]));
}
