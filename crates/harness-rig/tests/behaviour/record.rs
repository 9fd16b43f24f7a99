//! What a host can put on record and find again, and the spelling of what is stored.

use std::num::NonZeroU32;

use crate::support::*;

async fn past(agent: &Agent, name: &str) -> (Decision, bool) {
    let past = agent.session.find(name).await.unwrap().unwrap();
    (past.decision(), past.started().is_some())
}

#[tokio::test(start_paused = true)]
async fn a_call_is_found_by_each_of_its_names_and_its_outcome_reported_later() {
    let agent = Agent::of(define().access(allow_all())).await;
    let named = |key| call("x").key(key).findable_as(key).findable_as("any x").findable_as("any x");
    let first = agent.turn.start(named("k1")).await.unwrap().detach();
    agent.turn.start(named("k2")).await.unwrap().finish(Outcome::Pending).await.unwrap();

    let (session, scope) = (&agent.session, agent.session.scope());
    assert_eq!(session.find("k1").await.unwrap().unwrap().started(), Some(&first));
    let latest = session.find("any x").await.unwrap().unwrap();
    assert_eq!((latest.key(), latest.time()), ("k2", agent.records().await[4].time()));
    assert!(scope.finish(latest.started().unwrap(), Outcome::Failed).await.unwrap());
    assert_eq!(past(&agent, "k2").await, (Decision::Allowed, false));
    assert_eq!(scope.started_calls(None).await.unwrap(), [first]);
    for unknown in ["k3", "a\0"] {
        assert_eq!(session.find(unknown).await.unwrap(), None);
    }
    let names =
        |count| (0..count).fold(call("x"), |call, name| call.findable_as(format!("{name}")));
    agent.run(names(8)).await.unwrap();
    for bad in [names(9), call("x").findable_as("")] {
        assert_is!(agent.refusal(bad).await, Refusal::Invalid(_));
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_gives_what_its_call_was_last_told() {
    let (agent, store) = flaky(define().access(rules(&[(RuleEffect::Deny, "wipe")]))).await;
    let named = |tool| keyed(tool).findable_as(tool);
    agent.refusal(named("wipe")).await;
    assert_eq!(past(&agent, "wipe").await, (Decision::Denied, false));

    let gates = [agent.pending(named("no")).await, agent.pending(named("yes")).await];
    assert_eq!(past(&agent, "no").await, (Decision::ApprovalRequired, false));
    agent.answer(&gates[0], Choice::Deny).await;
    agent.refusal(named("no")).await;
    assert_eq!(past(&agent, "no").await, (Decision::Denied, false));

    agent.answer(&gates[1], Choice::ApproveOnce).await;
    store.set(Fault::SlowReply);
    let dropped = agent.spawn(named("yes")).await;
    assert_eq!(past(&agent, "yes").await, (Decision::Allowed, true));
    dropped.abort();
    sleep(secs(3)).await;
    assert_eq!(past(&agent, "yes").await, (Decision::Denied, false));
}

#[tokio::test(start_paused = true)]
async fn a_host_records_what_it_made_of_a_call_that_needed_a_person() {
    let agent = Agent::headless(define()).await;
    let denied = HostDecision::Denied("nobody can be asked".into());
    for (made, decision) in
        [(denied, Decision::Denied), (HostDecision::Silent, Decision::ApprovalRequired)]
    {
        let call = || keyed("x").findable_as("x");
        assert_is!(agent.run(call()).await, Err(Refusal::ApprovalRequired(_)));
        agent.turn.record_host_decision(call(), made.clone()).await.unwrap();
        let query = AuditQuery::new().decision(decision).decider(Decider::Host);
        let [record] = agent.session.scope().audit(&query).await.unwrap().try_into().unwrap();
        assert_is!(record.event(), Event::CallDecided { ruling: Ruling::Host(it), .. } if *it == made);
        assert_eq!((record.call().unwrap().key(), past(&agent, "x").await.0), ("x-1", decision));
    }
    let long = HostDecision::Denied("a".repeat(4097));
    assert_is!(
        agent.turn.record_host_decision(call("x"), long).await,
        Err(SessionError::Invalid(_))
    );
    agent.session.suspend().await.unwrap();
    let late = agent.turn.record_host_decision(call("x"), HostDecision::Silent).await;
    assert_is!(late, Err(SessionError::Suspended));
}

#[tokio::test(start_paused = true)]
async fn a_run_on_the_hosts_own_approval_resets_the_breaker_as_a_persons_does() {
    let limits = PermissionReviewLimits::all(NonZeroU32::new(2));
    let define = reviewed(&[&Scripted::new(Reply::NeedsHuman)]).permission_review_limits(limits);
    let agent = Agent::headless(define).await;
    for _ in 0..3 {
        agent.refusal(call("test")).await;
        agent.turn.record_external_run(call("test"), Outcome::Completed).await.unwrap();
    }
    assert_eq!(agent.turn.breaker_tripped(), None);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_dropped_or_times_out_under_review_is_on_record() {
    let agent = Agent::headless(reviewed(&[&Scripted::new(Reply::Hang)])).await;
    assert_is!(agent.run(call("x").timeout(secs(5))).await, Err(Refusal::TimedOut));
    assert_eq!(agent.journal().await[1..4], ["gate_opened", "review_started", "gate_ended"]);
    agent.spawn(call("y")).await.abort();
    settle().await;
    assert_eq!(agent.endings().await, [Ending::TimedOut, Ending::Abandoned]);
    let reviews = agent.reviews().await;
    assert_eq!(Vec::from_iter(reviews.iter().map(Review::result)), [&ReviewResult::Cancelled; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_review_that_never_ran_is_not_recorded_as_started() {
    let define = reviewed(&[&Scripted::new(Reply::NeedsHuman)]);
    let agent = Agent::of(define.access(rules(&[(RuleEffect::Ask, "asked")]))).await;
    agent.pending(call("asked")).await;
    agent.pending(call("reviewed")).await;
    let expected = ["review_completed", "gate_opened", "review_started", "review_completed"];
    assert_eq!(agent.journal().await[2..], expected);
}

/// The fingerprint is the released one, and each stored spelling has to be read for ever.
#[tokio::test(start_paused = true)]
async fn what_is_stored_keeps_its_spelling() {
    let classifier = Scripted::new(Reply::Error).viewing(ReviewView::Intent).declaring("look");
    let define = reviewed(&[&classifier]).permission_review_evidence(World::default().bundle());
    let store = Flaky::default();
    let rig = define.store(store.clone()).build().unwrap();
    let released = "6b4dab9f6a0050da6f4c922cee4210f01a2171c3ada3d360621edb51ed9a1d9a";
    assert_eq!(rig.manifest().fingerprint().to_string(), released);

    rig.ledger().first_workspace_root("s", ROOT).await.unwrap();
    let agent = Agent::opening(rig.session(ROOT).id("s")).await;
    agent.pending(keyed("x").findable_as("name")).await;
    let row = |prefix: &str| {
        let mut rows = store.batches().into_iter().flat_map(|batch| batch.puts);
        let row = rows.find(|row| row.key.starts_with(prefix)).unwrap();
        format!("{} {}", row.key, String::from_utf8(row.bytes).unwrap())
    };
    let rows = ["session/", "breaker//", "name/"].map(row);
    assert_eq!(
        rows,
        [
            r#"session/s {"workspace_root":"/ws","at":1800000000000}"#,
            r#"breaker//s {"by_counter":{"failed":1},"by_subject":[["120e9ba3df671d9629f5b9a35f7a4f873dbb983501e42f1f89b9a248a23e6c86",1]],"tripped":null}"#,
            r#"name/21f91fa6912867e8a774bc981a92ea93a03e100acd985aadb85386490bbe0e76 {"id":"f9e18f7bdc6284e82c865ca5509298bc3c1ff16978f51dde99baa447951f1e1b","key":"x-1","decision":"approval_required","at":1800000000000}"#,
        ]
    );
    let words = json!([
        Ending::AllowedByRules,
        Ruling::TimedOut,
        Ruling::Host(HostDecision::Silent),
        Ruling::Host(HostDecision::Denied("why".into())),
        Event::StartWithdrawn,
    ]);
    let expected = r#"["allowed_by_rules","timed_out",{"host":"silent"},{"host":{"denied":"why"}},{"type":"start_withdrawn"}]"#;
    assert_eq!(words.to_string(), expected);
}
