//! What the fixtures hold: every kind of row, event, ruling and ending.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use harness_gate::{PermissionReviewPolicy, PermissionReviewSubject, ReviewView};
use harness_hook::{Call, Operation, Outcome, Set, deny};
use harness_rig::store::Store;
use harness_rig::{Answer, Choice, GateCaps, GateEvent, SessionDraft};

use crate::support::host::{Host, Judge, SCOPE, call, define, minute, prompt_timeouts};

fn draft(store: &Arc<dyn Store>, id: &str, now: u64, policy: &str) -> SessionDraft {
    let guard = |call: &Call| match call.tool().map(|tool| tool.name()) {
        Some("guarded") => deny("off_limits", "Not that one."),
        Some("faulty") => Err(std::io::Error::other("broken").into()),
        _ => Ok(()),
    };
    let judge = Judge(ReviewView::Action, |subject: &PermissionReviewSubject| {
        ready(subject.request().tool_name() == "harmless")
    });
    let define = judge
        .under(PermissionReviewPolicy::standard(policy).unwrap(), define(store.clone()))
        .hooks(Set::new().policy_revision("guards/1").guard(Operation::ToolCall, guard))
        .gate_caps(GateCaps::new().max_open(2).max_timeout(Duration::from_hours(1)))
        .timeouts(prompt_timeouts())
        .clock(move || minute(now));
    define.build().unwrap().session("/work/é").scope(SCOPE).id(id).label("story")
}

/// A session as the story left it, at this minute.
pub(super) fn session(store: &Arc<dyn Store>, id: &str, now: u64) -> SessionDraft {
    draft(store, id, now, "policy/2")
}

pub(super) async fn write(store: &Arc<dyn Store>) {
    let first = Host::open(draft(store, "main", 0, "policy/1")).await;
    first.pending(call("expired", 0)).await;
    first.session.suspend().await.unwrap();

    let host = Host::open(session(store, "main", 10).accept_drift(|_| true)).await;
    for (tool, runs) in [
        ("free", true),
        ("harmless", true),
        ("forbidden", false),
        ("guarded", false),
        ("faulty", false),
    ] {
        assert_eq!(host.run(call(tool, 0)).await.is_ok(), runs);
    }
    drop(host.turn.authorize(call("free", 1)).await.unwrap().start().await.unwrap());
    host.turn.record_external_run(call("external", 0), Outcome::Failed).await.unwrap();
    host.run(call("patient", 0).timeout(Duration::from_hours(2))).await.unwrap_err();

    host.answer(call("removed", 0), Choice::ApproveAlways).await;
    host.scope().remove_rule(&host.scope().rules().await.unwrap()[0]).await.unwrap();
    host.answer(call("always", 0), Answer::new(Choice::ApproveAlways).by("operator")).await;
    host.answer(call("for_now", 0), Choice::ApproveForSession).await;
    host.answer(call("approved", 0), Answer::new(Choice::ApproveOnce).with_note("as planned"))
        .await;
    host.answer(call("denied", 0), Answer::deny_with_feedback("Use staging.")).await;
    host.run(call("denied", 0).key("twin")).await.unwrap_err();

    abandon(&host).await;
    let child = Host { turn: host.turn.child("helper", "tidy up").await.unwrap(), ..host.clone() };
    child.pending(call("risky", 0)).await;
    host.pending(call("open", 0)).await;
    host.run(call("crowded", 0)).await.unwrap_err();
    host.session.suspend().await.unwrap();

    let closed = Host::open(session(store, "closed", 10)).await;
    closed.pending(call("open", 1)).await;
    closed.session.close().await.unwrap();
    let headless = Host::open(session(store, "headless", 10).headless()).await;
    headless.run(call("open", 2)).await.unwrap_err();
    headless.session.suspend().await.unwrap();
}

async fn abandon(host: &Host) {
    let mut gates = host.session.gates();
    tokio::select! {
        result = host.run(call("abandoned", 0)) => panic!("{result:?}"),
        opened = gates.next() => assert!(matches!(opened, Some(GateEvent::Opened(_)))),
    }
    gates.next().await.unwrap();
}
