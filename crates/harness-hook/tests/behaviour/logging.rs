use std::cell::RefCell;
use std::future::pending;
use std::io;
use std::pin::pin;
use std::sync::Once;

use harness_hook::{
    Call, GuardError, Observation, Operation::ToolCall, Outcome, Set, Tool, deny, tracing_observer,
};
use serde_json::Value;
use tracing::{Span, info, info_span};

use crate::support::{SECRET, Trail, every_call, guarded, origin, poll_once, runner, tool_call};

#[test]
fn later_callbacks_and_the_operation_run_under_an_observers_span() {
    fn observer(name: &'static str, span: fn() -> Span) -> impl Fn(&Call) -> Observation {
        move |_| {
            info!("{name} begins");
            Observation::new().span(span()).on_finish(move |_| info!("{name} ends"))
        }
    }
    let set = guarded()
        .around_all(observer("a", || info_span!("outer")))
        .around_all(observer("b", || info_span!("inner")))
        .around_all(observer("c", Span::none))
        .guard(ToolCall, |_| {
            info!("guard");
            Ok(())
        })
        .guard_async(ToolCall, |_| async {
            info!("async guard");
            Ok(())
        });
    let lines = logged(|| {
        let operation = async {
            info!("operation");
            pending::<Result<(), ()>>().await
        };
        let (hooks, call) = (runner(set), tool_call());
        let future = pin!(hooks.run(&call, operation));
        assert!(poll_once(future).is_pending());
        info!("another task");
    });
    let expected = [
        "INFO a begins",
        "INFO outer: b begins",
        "INFO outer:inner: c begins",
        "INFO outer:inner: guard",
        "INFO outer:inner: async guard",
        "INFO outer:inner: operation",
        "INFO another task",
        "INFO outer:inner: c ends",
        "INFO outer:inner: b ends",
        "INFO outer: a ends",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn an_observers_panic_is_logged_without_its_payload() {
    let set = Set::new()
        .around_all(|_| panic!("{SECRET}"))
        .around_all(|_| Observation::new().on_finish(|_| panic!("{SECRET}")));
    let expected = [
        r#"ERROR an observer panicked operation="tool_call" phase="begin""#,
        r#"ERROR an observer panicked operation="tool_call" phase="finish""#,
    ];
    assert_eq!(logged_by(set, &tool_call()), expected);
}

#[test]
fn the_tracing_observer_records_ids_and_the_outcome_and_no_content() {
    let tool = r#" gen_ai.tool.name="shell" gen_ai.tool.call.id="c1""#;
    let gate = format!(r#"{tool} gate="g1""#);
    let expected = [
        ("invoke_agent scout", Some("invoke_agent"), ""),
        ("step", None, " step=3"),
        ("chat m1", Some("chat"), r#" gen_ai.request.model="m1""#),
        ("compaction", None, ""),
        ("tool_call shell", None, tool),
        ("gate_wait shell", None, &gate),
        ("execute_tool shell", Some("execute_tool"), tool),
        ("journal_append", None, ""),
    ];
    for (call, (name, conventional, fields)) in every_call().iter().zip(expected) {
        let mut names = format!(r#"otel.name="{name}" operation="{}""#, call.operation());
        names.extend(conventional.map(|name| format!(r#" gen_ai.operation.name="{name}""#)));
        let ids = r#"gen_ai.conversation.id="s1" turn="t1" gen_ai.agent.name="scout""#;
        let end = r#"outcome="completed""#;
        assert_eq!(
            logged_by(Set::new().around_all(tracing_observer), call),
            [format!("INFO operation{{{names} {ids}{fields} {end}}}: operation ended {end}")]
        );
    }
}

#[test]
fn only_a_failure_marks_its_span_as_an_error() {
    let hooks = runner(Set::new().around_all(tracing_observer));
    let step = || hooks.observe(&Call::step(origin(), 0));
    let lines = logged(|| {
        step().finish_with(Outcome::Failed, "store", &SECRET);
        step().finish(Outcome::Failed);
        step().finish_with(Outcome::Denied, "rule", &SECRET);
        step().finish(Outcome::Pending);
    });
    let ends = lines.iter().map(|line| line.split_once("step=0 ").unwrap().1);
    let ends: Vec<_> = ends.map(|end| end.split_once('}').unwrap().0).collect();
    let expected = [
        r#"outcome="failed" reason="store" otel.status_code="ERROR" error.type="store""#,
        r#"outcome="failed" otel.status_code="ERROR" error.type="_OTHER""#,
        r#"outcome="denied" reason="rule""#,
        r#"outcome="pending""#,
    ];
    assert_eq!(ends, expected);
    assert!(!lines.concat().contains(SECRET));
}

#[test]
fn the_tracing_observer_leaves_out_what_a_guard_wrote() {
    let traced = || guarded().around_all(tracing_observer);
    let denied = logged_by(traced().guard(ToolCall, |_| deny("no", SECRET)), &tool_call()).concat();
    let failed = logged_by(traced().guard(ToolCall, |_| Err(SECRET.into())), &tool_call()).concat();
    assert!(denied.ends_with(r#"outcome="denied" code="no""#), "{denied}");
    assert!(failed.starts_with("WARN"), "{failed}");
    assert!(failed.ends_with("failure=guard 0 of tool_call returned an error"), "{failed}");
    assert!(!denied.contains(SECRET) && !failed.contains(SECRET));
}

#[test]
fn a_tools_name_cannot_forge_a_log_line() {
    let call = Call::tool_call(origin(), Tool::new("c1", "x\nINFO \u{1b}[2J", Value::Null));
    let lines = logged_by(Set::new().around_all(tracing_observer), &call);
    assert_eq!(lines.len(), 1);
    assert!(!lines[0].contains(char::is_control));
}

#[test]
fn debug_shows_no_arguments_transcript_or_guard_text() {
    let errors = [deny("no", SECRET).unwrap_err(), GuardError::from(SECRET)];
    let shown = format!("{:#?} {errors:?}", every_call());
    assert!(shown.contains("shell") && !shown.contains(SECRET), "{shown}");
}

fn logged_by(set: Set, call: &Call) -> Vec<String> {
    logged(|| drop(Trail::default().run(&runner(set), call)))
}

/// One global subscriber writes to a buffer for each thread. Scoped subscribers would race over
/// tracing's global cache of which call sites are enabled.
fn logged(work: impl FnOnce()) -> Vec<String> {
    static SUBSCRIBE: Once = Once::new();
    SUBSCRIBE.call_once(|| {
        let format = tracing_subscriber::fmt().without_time().with_target(false).with_ansi(false);
        format.with_writer(|| ThreadLog).init();
    });
    LOG.take();
    work();
    String::from_utf8(LOG.take()).unwrap().lines().map(|line| line.trim().to_owned()).collect()
}

thread_local!(static LOG: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });

struct ThreadLog;

impl io::Write for ThreadLog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.with_borrow_mut(|log| log.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
