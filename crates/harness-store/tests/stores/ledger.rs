//! Reading the record, and deleting old sessions, through a rig.

use std::time::Duration;

use harness_rig::{
    Answer, AuditQuery, Choice, Decider, Decision, Ledger, Record, Refusal, SessionError,
};
use libtest_mimic::Trial;

use crate::support::host::{Host, SCOPE, call, define, minute, session};
use crate::support::{Backend, Place, assert_is, trials};

pub(crate) fn trials() -> Vec<Trial> {
    trials![Backend::ALL;
        every_query_gives_the_same_records_at_any_page_size,
        old_sessions_are_deleted_and_rules_for_the_scope_stay,
    ]
}

async fn host_at(place: &Place, scope: &str, id: &str, now: u64) -> Host {
    let define = define(place.open().await).clock(move || minute(now));
    Host::open(session(define, id).scope(scope).label(format!("job {}", now % 2))).await
}

async fn every_query_gives_the_same_records_at_any_page_size(place: &Place) {
    const ODD_NAME: &str = "Zo\u{eb} O'Neil; --%";
    for (now, (scope, id)) in (0..).zip([(SCOPE, "a"), ("other", "a"), (SCOPE, "b")]) {
        let host = host_at(place, scope, id, now).await;
        host.run(call("free", 0)).await.unwrap();
        host.run(call("forbidden", 0)).await.unwrap_err();
        host.answer(call("deploy", 0), Answer::new(Choice::ApproveOnce).by("ana")).await;
        host.answer(call("deploy", 1), Answer::new(Choice::Deny).by(ODD_NAME)).await;
    }
    let ledger = Ledger::new(place.open().await);
    let all = ledger.audit(&AuditQuery::new()).await.unwrap();
    assert_eq!(all.len(), 27);

    let any = AuditQuery::new;
    fn decided(record: &Record) -> (Option<Decision>, Option<Decider>) {
        record.event().decision().unzip()
    }
    type Selects = fn(&Record) -> bool;
    let queries: [(AuditQuery, Selects); 8] = [
        (any(), |_| true),
        (any().session("a"), |it| it.session() == Some("a")),
        (any().session_label("job 0"), |it| it.session_label() == Some("job 0")),
        (any().since(minute(1)), |it| it.time() >= minute(1)),
        (any().until(minute(2)), |it| it.time() < minute(2)),
        (any().decision(Decision::Denied), |it| decided(it).0 == Some(Decision::Denied)),
        (any().approver(ODD_NAME), |it| it.event().approver() == Some(ODD_NAME)),
        (any().session("b").decision(Decision::Allowed).decider(Decider::User), |it| {
            it.session() == Some("b") && it.event().approver() == Some("ana")
        }),
    ];
    let scope = ledger.scope(SCOPE).unwrap();
    for (query, selects) in queries {
        let expected: Vec<_> = all.iter().filter(|it| selects(it)).cloned().collect();
        assert_eq!(ledger.audit(&query).await.unwrap(), expected, "{query:?}");
        let expected: Vec<_> = expected.into_iter().filter(|it| it.scope() == SCOPE).collect();
        assert!(!expected.is_empty(), "{query:?}");
        for size in [1, 4, 100] {
            let mut after = 0;
            for page in expected.chunks(size).chain([&[][..]]) {
                let query = query.clone().after(after).limit(size);
                assert_eq!(scope.audit(&query).await.unwrap(), page, "{query:?}");
                after = page.last().map_or(after, Record::position);
            }
        }
    }
}

async fn old_sessions_are_deleted_and_rules_for_the_scope_stay(place: &Place) {
    let mut hosts = Vec::new();
    for (id, now) in [("closed long ago", 0), ("closed", 50), ("idle", 0), ("in use", 50)] {
        let host = host_at(place, SCOPE, id, now).await;
        host.answer(call(&format!("saved{}", hosts.len()), 0), Choice::ApproveAlways).await;
        host.pending(call("deploy", 0).wait_for_ever()).await;
        if id.starts_with("closed") {
            host.session.close().await.unwrap();
        }
        hosts.push(host);
    }
    let rig = define(place.open().await).clock(|| minute(60)).build().unwrap();
    let (ledger, scope) = (rig.ledger(), rig.ledger().scope(SCOPE).unwrap());
    let left = async || {
        let records = scope.audit(&AuditQuery::new()).await.unwrap();
        let mut ids: Vec<_> = records.iter().map(|it| it.session().unwrap().to_owned()).collect();
        ids.dedup();
        ids
    };

    assert_eq!(ledger.delete_idle_sessions(Duration::MAX).await.unwrap(), 0);
    assert_eq!(ledger.delete_closed_sessions(Duration::from_mins(30)).await.unwrap(), 1);
    assert_eq!(left().await, ["closed", "idle", "in use"]);
    assert_eq!(ledger.delete_idle_sessions(Duration::from_mins(30)).await.unwrap(), 1);
    assert_eq!(left().await, ["closed", "in use"]);

    let [gate] = scope.open_gates().await.unwrap().try_into().unwrap();
    assert_eq!((gate.session(), scope.session("idle").await.unwrap()), ("in use", None));
    assert_is!(
        hosts[2].run(call("free", 0)).await,
        Err(Refusal::Session(SessionError::Superseded))
    );
    for saved_by_a_deleted_session in ["saved0", "saved2"] {
        hosts[3].run(call(saved_by_a_deleted_session, 0)).await.unwrap();
    }
}
