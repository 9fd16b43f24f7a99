//! A canary in all that must not be kept is in no file, table or log. What was displayed is there.

use std::future::ready;

use harness_gate::{PermissionReviewSubject, RequestDraft, ReviewView};
use harness_hook::{Operation, Set, deny, tracing_observer};
use harness_rig::{Approval, Choice, ToolCall};
use libtest_mimic::Trial;
use serde_json::json;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::support::child::{self, Child};
use crate::support::host::{Host, Judge, RATIONALE, define, prompt_timeouts, session};
use crate::support::{Backend, Place, assert_is, open, trials};

pub(crate) fn trials() -> Vec<Trial> {
    trials![Backend::DURABLE; the_canary_is_in_no_store_and_no_log]
}

const DISPLAYED: &str = "the summary that was displayed";

/// Takes calls down every path, with its log at the finest level on standard output. It is a process
/// of its own so that the log has every thread's events.
pub(crate) async fn confidant(address: &str) {
    let log = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    log.with_span_events(FmtSpan::FULL).init();
    let draft = async || {
        let hooks = Set::new().around_all(tracing_observer).policy_revision("guards/1");
        let hooks = hooks.guard(Operation::ToolCall, |call| match call.tool().unwrap().name() {
            "guarded" => deny("no", "CANARY reason"),
            _ => Ok(()),
        });
        let judge = Judge(ReviewView::Full, |subject: &PermissionReviewSubject| {
            let mut read = subject.context().entries().iter();
            let has_read_it = read.any(|entry| entry.content() == "CANARY result");
            ready(has_read_it && subject.request().tool_name() == "reviewed")
        });
        let define = judge.on(define(open(address).await.unwrap()));
        session(define.hooks(hooks).timeouts(prompt_timeouts()), "s")
    };
    let secret = |tool: &str| {
        let request = RequestDraft::new(tool).summary(DISPLAYED);
        ToolCall::new(request, json!({ "CANARY key": "CANARY value" })).key(tool)
    };
    let previewed = |tool| secret(tool).preview("CANARY preview");

    let host = Host::open(draft().await).await;
    host.session.user_message("CANARY message").await.unwrap();
    host.turn.assistant_message("CANARY prose");
    host.turn.tool_result("CANARY result");
    host.turn.child("helper", "CANARY task").await.unwrap();
    assert_is!(host.run(previewed("reviewed")).await, Ok(Approval::Review(_)));
    for output in [Ok("CANARY output"), Err("CANARY error")] {
        let call = secret("free").key(output.is_ok().to_string());
        assert_eq!(host.turn.call(call, async |_| output).await.unwrap(), output);
    }
    for tool in ["forbidden", "guarded"] {
        host.run(previewed(tool)).await.unwrap_err();
    }
    host.answer(previewed("denied"), Choice::Deny).await;
    host.answer(secret("saved"), Choice::ApproveAlways).await;
    let prompt = host.pending(previewed("open")).await.to_string();
    assert!(prompt.contains("CANARY preview") && prompt.contains(RATIONALE), "{prompt}");
    host.session.suspend().await.unwrap();

    let host = Host::open(draft().await).await;
    host.run(secret("saved")).await.unwrap();
    host.session.close().await.unwrap();
    println!("done");
    child::hear();
}

async fn the_canary_is_in_no_store_and_no_log(place: &Place) {
    let mut confidant = Child::start("confidant", place);
    let lines = std::iter::repeat_with(|| confidant.hear().expect("the child ended"));
    let log: String = lines.take_while(|line| line != "done").collect();
    let while_open = everything_in(place).await;
    confidant.finish();

    let once_closed = everything_in(place).await;
    for (text, expected) in [(log, "reviewed"), (while_open, DISPLAYED), (once_closed, DISPLAYED)] {
        assert!(text.contains(expected), "the search is blind");
        assert_eq!(text.find("CANARY"), None);
    }
}

/// Every byte of every file, or every column of every table.
async fn everything_in(place: &Place) -> String {
    if place.backend == Backend::Sqlite {
        let files = place.folder().read_dir().unwrap();
        return files
            .map(|file| crate::support::unpacked::text_of(&file.unwrap().path()))
            .collect();
    }
    let db = place.postgres().await;
    db.batch_execute("SET bytea_output = escape").await.unwrap();
    let tables = "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema";
    let mut text = String::new();
    for table in db.query(tables, &[]).await.unwrap() {
        let query = format!("SELECT whole::text FROM {} AS whole", table.get::<_, &str>(0));
        text.extend(db.query(&query, &[]).await.unwrap().iter().map(|row| row.get::<_, &str>(0)));
    }
    text
}
