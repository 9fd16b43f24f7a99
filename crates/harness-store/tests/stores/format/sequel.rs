//! What the fixtures of format 2 hold beyond the story: the kinds of row, event and ending that
//! format 1 has not.

use std::borrow::Cow;
use std::future::{pending, ready};
use std::num::NonZeroU32;
use std::sync::Arc;

use harness_gate::{PermissionReviewSubject, RequestDraft, ReviewView};
use harness_hook::Outcome;
use harness_rig::store::Store;
use harness_rig::{
    Approval, BreakerCounter, Choice, Decision, Define, Ending, Event, HostDecision, Ledger,
    PermissionReviewLimits, Ruling, ToolCall,
};
use serde_json::json;
use tokio::sync::Notify;

use crate::support::host::{self, Host, Judge, call, minute, prompt_timeouts, records, session};
use crate::support::{assert_is, tap};

fn define(store: &Arc<dyn Store>, now: u64) -> Define {
    let judge = Judge(ReviewView::Action, |_: &PermissionReviewSubject| ready(false));
    let limits = PermissionReviewLimits::all(None)
        .per_session(BreakerCounter::NeedsHuman, NonZeroU32::new(3));
    judge
        .on(host::define(store.clone()))
        .permission_review_limits(limits)
        .mask_secrets(|text| Cow::Owned(text.replace("hunter2", "[secret]")))
        .timeouts(prompt_timeouts())
        .clock(move || minute(now))
}

async fn join(store: &Arc<dyn Store>, now: u64) -> Host {
    Host::within(session(define(store, now), "joined").join().await.unwrap()).await.unwrap()
}

fn log_in() -> ToolCall {
    ToolCall::new(RequestDraft::new("log_in").summary("with hunter2"), json!({})).key("log in")
}

pub(super) async fn write(store: &Arc<dyn Store>) {
    Ledger::new(store.clone()).first_workspace_root("joined", "/work/first").await.unwrap();
    let host = join(store, 10).await;
    host.pending(call("shared", 0)).await;
    host.answer(call("shared", 1), Choice::ApproveAlways).await;
    host.run(call("shared", 0)).await.unwrap();
    // Three reviews in a row that need a person trip the breaker.
    for waiting in [log_in(), call("unsure", 0), call("unsure", 1)] {
        host.pending(waiting).await;
    }
    drop(host.turn.start(call("free", 2).findable_as("by name")).await.unwrap().detach());
    for (number, decision) in [(3, HostDecision::Silent), (4, HostDecision::Denied("why".into()))] {
        host.turn.record_host_decision(call("free", number), decision).await.unwrap();
    }
    host.session.suspend().await.unwrap();
    withdraw_a_start(store).await;

    let headless = session(define(store, 10), "joined headless").headless().join().await.unwrap();
    Host::within(headless).await.unwrap().run(call("unsure", 2)).await.unwrap_err();
}

/// Drops a call after its start is stored, and before it is handed over.
async fn withdraw_a_start(store: &Arc<dyn Store>) {
    let signals = Arc::new([Notify::new(), Notify::new()]);
    let ([is_stored, go_on], theirs) = (&*signals, signals.clone());
    let stalling = tap(store.clone(), move |store, batch| {
        let signals = theirs.clone();
        async move {
            store.commit(&batch).await?;
            if batch.puts.iter().any(|row| row.shelf == "started_calls") {
                signals[0].notify_one();
                signals[1].notified().await;
            }
            Ok(())
        }
    });
    let host = join(&stalling, 10).await;
    tokio::select! {
        _ = host.turn.call(call("free", 5), |_| pending::<Result<(), ()>>()) => panic!("it was refused"),
        () = is_stored.notified() => {}
    }
    go_on.notify_one();
    host.session.suspend().await.unwrap();
}

pub(super) async fn goes_on_where_it_stopped(store: &Arc<dyn Store>) {
    let root = Ledger::new(store.clone()).first_workspace_root("joined", "/work/later").await;
    assert_eq!(root.unwrap(), "/work/first");
    let host = join(store, 11).await;
    assert_eq!(host.session.breaker_tripped(), Some(BreakerCounter::NeedsHuman));
    let named = host.session.find("by name").await.unwrap().unwrap();
    assert_eq!((named.key(), named.decision()), ("free 2", Decision::Allowed));
    assert!(host.scope().finish(named.started().unwrap(), Outcome::Completed).await.unwrap());

    let gate = host.pending(log_in()).await;
    assert_eq!(gate.request().summary(), "with hunter2");
    host.scope().respond(gate.id(), Choice::ApproveOnce).await.unwrap();
    assert_is!(host.run(log_in()).await, Ok(Approval::User(_)));
    assert_is!(host.run(call("free", 5)).await, Ok(Approval::Rules(_)));

    let record = records(host.scope()).await;
    assert!(!json!(record).to_string().contains("hunter2"));
    let has = |is_wanted: fn(&Event) -> bool| record.iter().any(|it| is_wanted(it.event()));
    assert!(has(|it| *it == Event::StartWithdrawn));
    assert!(has(|it| matches!(it, Event::GateEnded { ending: Ending::AllowedByRules, .. })));
    assert!(has(|it| matches!(it, Event::CallDecided { ruling: Ruling::Host(_), .. })));
}
