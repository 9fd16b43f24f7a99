//! What a session keeps when its host is gone. Each host here has a new rig and a new connection.

use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use harness_gate::{PermissionReviewPolicy, PermissionReviewSubject, ReviewView};
use harness_hook::Outcome;
use harness_rig::store::{StoreError, StoreErrorKind};
use harness_rig::{
    AnswerError, Approval, AuditQuery, Choice, Decider, Ending, Event, Gate, Refusal, SessionError,
    Submitted,
};
use libtest_mimic::Trial;

use crate::support::host::{Host, Judge, call, define, minute, records, session};
use crate::support::{Backend, Place, assert_is, tap, trials};

pub(crate) fn trials() -> Vec<Trial> {
    trials![Backend::DURABLE;
        a_call_that_started_never_runs_again,
        an_open_gate_comes_back_with_its_first_deadline,
        a_gate_that_expired_meanwhile_refuses_a_late_yes,
        a_yes_after_a_restore_needs_no_second_prompt,
        a_policy_loosened_under_the_same_revision_is_refused,
        saved_rules_reach_as_far_as_they_were_meant_to,
        a_start_whose_reply_is_lost_runs_once,
        an_ungated_call_commits_once_before_its_tool_starts,
    ]
}

async fn host_at(place: &Place, now: u64) -> Host {
    Host::open(session(define(place.open().await).clock(move || minute(now)), "s")).await
}

async fn a_call_that_started_never_runs_again(place: &Place) {
    let [voucher, finished, waiting] = [15, 16, 17].map(|amount| call("issue_voucher", amount));
    let first = host_at(place, 0).await;
    for each in [&voucher, &finished, &waiting] {
        first.answer(each.clone(), Choice::ApproveOnce).await;
    }
    first.run(finished.clone()).await.unwrap();
    drop(first.turn.authorize(voucher.clone()).await.unwrap().start().await.unwrap());
    drop(first);

    for now in [1, 2] {
        let host = host_at(place, now).await;
        let [started] = host.scope().started_calls(Some("s")).await.unwrap().try_into().unwrap();
        assert_eq!(started.call().key(), "issue_voucher 15");
        assert_is!(host.run(voucher.clone()).await, Err(Refusal::OutcomeUnknown));
        assert_is!(host.run(finished.clone()).await, Err(Refusal::AlreadyRan(Outcome::Completed)));
        assert_eq!(host.run(waiting.clone()).await.is_ok(), now == 1);
        assert_eq!(host.runs(), usize::from(now == 1));
    }

    let host = host_at(place, 3).await;
    let started = host.scope().started_calls(None).await.unwrap();
    assert!(host.scope().finish(&started[0], Outcome::Failed).await.unwrap());
    assert_is!(host.run(voucher).await, Err(Refusal::AlreadyRan(Outcome::Failed)));
}

async fn open_for_ten_minutes(place: &Place) -> Gate {
    host_at(place, 0).await.pending(call("rotate_logs", 0).timeout(Duration::from_mins(10))).await
}

async fn an_open_gate_comes_back_with_its_first_deadline(place: &Place) {
    let gate = open_for_ten_minutes(place).await;
    let host = host_at(place, 3).await;
    let [listed] = host.session.gates().list().try_into().unwrap();
    assert_eq!((listed.id(), listed.deadline()), (gate.id(), Some(minute(10))));
    assert_eq!(listed.request(), gate.request());

    host.session.respond(gate.id(), Choice::ApproveOnce).await.unwrap();
    assert_is!(host.run(call("rotate_logs", 0)).await, Ok(Approval::User(_)));
    assert_eq!(host.runs(), 1);
}

async fn a_gate_that_expired_meanwhile_refuses_a_late_yes(place: &Place) {
    let gate = open_for_ten_minutes(place).await;
    let host = host_at(place, 11).await;
    assert!(host.session.gates().list().is_empty());
    let timeouts = host.scope().audit(&AuditQuery::new().decider(Decider::Timeout)).await;
    let [timeout] = timeouts.unwrap().try_into().unwrap();
    assert_eq!(timeout.call().unwrap().gate(), Some(gate.id()));

    let late = host.scope().respond(gate.id(), Choice::ApproveOnce).await;
    assert_is!(late, Err(AnswerError::Ended(Ending::TimedOut)));
    assert_is!(host.run(call("rotate_logs", 0)).await, Err(Refusal::TimedOut));
    assert_eq!(host.runs(), 0);
}

async fn a_yes_after_a_restore_needs_no_second_prompt(place: &Place) {
    let gate = host_at(place, 0).await.pending(call("close_ticket", 31)).await;
    host_at(place, 1).await.session.respond(gate.id(), Choice::ApproveOnce).await.unwrap();

    let host = host_at(place, 2).await;
    let Ok(Submitted::Permitted(permit)) = host.turn.submit(call("close_ticket", 31)).await else {
        panic!("the yes was not collected")
    };
    permit.run(async |_| Ok::<_, Infallible>(())).await.unwrap().unwrap();

    let before = records(host.scope()).await;
    let again = host.session.respond(gate.id(), Choice::ApproveOnce).await;
    assert_is!(again, Err(AnswerError::Ended(Ending::Answered(_))));
    assert_is!(host.run(call("close_ticket", 31)).await, Err(Refusal::AlreadyRan(_)));
    assert_eq!(records(host.scope()).await, before);
}

async fn a_policy_loosened_under_the_same_revision_is_refused(place: &Place) {
    let under = async |policy: Result<_, _>| {
        let judge = Judge(ReviewView::Action, |_: &PermissionReviewSubject| ready(false));
        session(judge.under(policy.unwrap(), define(place.open().await)), "s")
    };
    let holder = Host::open(under(PermissionReviewPolicy::strict("policy/1")).await).await;
    holder.answer(call("deploy", 0), Choice::ApproveOnce).await;

    let loosened = async || under(PermissionReviewPolicy::standard("policy/1")).await;
    for refused in [loosened().await, loosened().await.accept_drift(|_| false)] {
        assert_is!(
            refused.restore().await,
            Err(SessionError::Drift(all)) if all.len() == 1 && all[0].field() == "review.policy_seal"
        );
    }
    holder.run(call("deploy", 0)).await.unwrap();

    let adopted = loosened().await.accept_drift(|_| true).restore().await.unwrap();
    let last = records(adopted.scope()).await.pop().unwrap();
    assert_is!(last.event(), Event::ConfigurationAdopted { .. });
    assert_eq!(loosened().await.restore().await.unwrap().differences(), []);
}

async fn saved_rules_reach_as_far_as_they_were_meant_to(place: &Place) {
    let first = host_at(place, 0).await;
    first.answer(call("always", 0), Choice::ApproveAlways).await;
    first.answer(call("for_now", 0), Choice::ApproveForSession).await;

    let restored = host_at(place, 1).await;
    let sibling = Host::open(session(define(place.open().await), "sibling")).await;
    let stranger = Host::open(session(define(place.open().await), "s").scope("other")).await;
    for (host, reach) in
        [(&restored, [true, true]), (&sibling, [true, false]), (&stranger, [false; 2])]
    {
        for (tool, is_allowed) in ["always", "for_now"].into_iter().zip(reach) {
            let submitted = host.turn.submit(call(tool, 1)).await.unwrap();
            assert_eq!(matches!(submitted, Submitted::Permitted(_)), is_allowed, "{tool}");
        }
    }
    for rule in sibling.scope().rules().await.unwrap() {
        assert!(sibling.scope().remove_rule(&rule).await.unwrap());
    }
    restored.pending(call("always", 2)).await;
}

async fn a_start_whose_reply_is_lost_runs_once(place: &Place) {
    let store = tap(place.open().await, async |store, batch| {
        store.commit(&batch).await?;
        Err(StoreError::from(StoreErrorKind::Unreachable))
    });
    let host = Host::open(session(define(store), "s")).await;
    host.answer(call("issue_voucher", 15), Choice::ApproveOnce).await;
    host.run(call("issue_voucher", 15)).await.unwrap();
    assert_is!(host.run(call("issue_voucher", 15)).await, Err(Refusal::AlreadyRan(_)));
    assert_eq!(host.runs(), 1);
}

async fn an_ungated_call_commits_once_before_its_tool_starts(place: &Place) {
    let commits = Arc::new(AtomicUsize::new(0));
    let counter = commits.clone();
    let store = tap(place.open().await, move |store, batch| {
        counter.fetch_add(1, SeqCst);
        async move { store.commit(&batch).await }
    });
    let host = Host::open(session(define(store), "s")).await;
    host.answer(call("saved", 0), Choice::ApproveAlways).await;
    for tool in ["free", "saved"] {
        commits.store(0, SeqCst);
        let count = async |_| Ok::<_, Infallible>(commits.load(SeqCst));
        assert_eq!(host.turn.call(call(tool, 1), count).await.unwrap(), Ok(1), "{tool}");
    }
}
