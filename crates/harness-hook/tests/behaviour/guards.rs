use std::error::Error;
use std::future::{Ready, poll_fn};
use std::io;
use std::pin::pin;
use std::task::Poll;

use harness_hook::{
    Blocked, Denial, FailureKind, Operation, Operation::ToolCall, Outcome, Set, Verdict, deny,
};

use crate::support::{
    PanicsOnDrop, SECRET, Trail, every_call, failure, guarded, poll_once, runner, tool_call,
};

#[test]
fn observers_begin_in_order_then_guards_run_in_order() {
    let trail = Trail::default();
    let second = trail.guard("2", || Ok(()));
    let set = guarded()
        .guard(ToolCall, trail.guard("1", || Ok(())))
        .around(ToolCall, trail.observer("a"))
        .guard_async(ToolCall, move |call| std::future::ready(second(&call)))
        .around_all(trail.observer("b"))
        .guard(ToolCall, trail.guard("3", || Ok(())));
    trail.run(&runner(set), &tool_call()).unwrap();
    assert_eq!(
        trail.take(),
        ["a begins", "b begins", "1", "2", "3", "ran", "b completed", "a completed"]
    );
}

#[test]
fn a_denial_stops_later_guards_and_the_operation() {
    for set in either_kind(|| deny("no", "Not today.")) {
        let Blocked::Denied(denial) = blocks(set, Outcome::Denied) else { panic!("not a denial") };
        assert_eq!(denial, Denial::new("no", "Not today.").unwrap());
    }
}

#[test]
fn every_guardable_operation_can_be_denied() {
    for call in every_call().iter().filter(|call| call.operation().is_guardable()) {
        let trail = Trail::default();
        let hooks = runner(guarded().guard(call.operation(), |_| deny("no", "No.")));
        assert_eq!(trail.run(&hooks, call).unwrap_err().to_string(), "denied (no): No.");
        assert!(trail.take().is_empty());
    }
}

#[test]
fn an_error_a_panic_or_a_malformed_denial_blocks_as_a_failure() {
    let check = |verdict, kind| {
        for set in either_kind(verdict) {
            assert_eq!(failure(blocks(set, Outcome::Failed)).kind(), kind);
        }
    };
    check(|| Err(io::Error::other(SECRET).into()), FailureKind::Error);
    check(|| Err("plain text".into()), FailureKind::Error);
    check(|| panic!("{SECRET}"), FailureKind::Panic);
    check(|| std::panic::panic_any(PanicsOnDrop), FailureKind::Panic);
    check(|| deny("Bad Code", "Fine."), FailureKind::MalformedDenial);
    check(|| deny("fine", "two\nlines"), FailureKind::MalformedDenial);
    check(|| Err(Denial::new("", "")?.into()), FailureKind::MalformedDenial);
}

#[test]
fn an_async_guard_fails_if_it_panics_before_or_after_its_future_runs() {
    let before = guarded().guard_async(ToolCall, |_| -> Ready<Verdict> { panic!("{SECRET}") });
    let after = guarded().guard_async(ToolCall, |_| {
        let held = PanicsOnDrop;
        poll_fn(move |_| {
            let _ = &held;
            Poll::Ready(Ok(()))
        })
    });
    for set in [before, after] {
        assert_eq!(failure(blocks(set, Outcome::Failed)).kind(), FailureKind::Panic);
    }
}

#[test]
fn a_failure_names_its_guard_and_gives_the_cause_only_as_its_source() {
    let set = guarded()
        .guard(Operation::Turn, |_| Ok(()))
        .guard(ToolCall, |_| Err(io::Error::other(SECRET).into()));
    let blocked = blocks(set, Outcome::Failed);
    assert_eq!(blocked.to_string(), "guard 1 of tool_call returned an error");
    assert!(!format!("{blocked:?}").contains(SECRET));
    assert_eq!(blocked.source().unwrap().downcast_ref::<io::Error>().unwrap().to_string(), SECRET);
    let failure = failure(blocked);
    assert_eq!((failure.operation(), failure.index()), (ToolCall, 1));
}

#[test]
fn a_guard_can_be_tested_without_a_runner() {
    assert_eq!(deny("no", "No.").unwrap_err().denial().map(Denial::code), Some("no"));
    assert_eq!(deny("No", "No.").unwrap_err().denial(), None);
}

#[test]
fn passing_a_sync_guard_allocates_nothing() {
    let hooks = runner(guarded().guard(ToolCall, |_| Ok(())));
    let call = tool_call();
    let allocations = allocation_counter::measure(|| {
        let result = poll_once(pin!(hooks.run(&call, async { Ok::<_, ()>(7) })));
        assert!(matches!(result, Poll::Ready(Ok(Ok(7)))));
    });
    assert_eq!(allocations.count_total, 0);
}

fn either_kind(verdict: fn() -> Verdict) -> [Set; 2] {
    [
        guarded().guard(ToolCall, move |_| verdict()),
        guarded().guard_async(ToolCall, move |_| async move { verdict() }),
    ]
}

/// Checks that neither a later guard nor the operation runs, and that observers hear `outcome`.
fn blocks(set: Set, outcome: Outcome) -> Blocked {
    let trail = Trail::default();
    let set = set
        .guard(ToolCall, trail.guard("later", || Ok(())))
        .around(ToolCall, trail.observer("a"))
        .around(ToolCall, trail.observer("b"));
    let blocked = trail.run(&runner(set), &tool_call()).unwrap_err();
    assert_eq!(blocked.outcome(), outcome);
    assert_eq!(
        trail.take(),
        ["a begins", "b begins", &format!("b {outcome}"), &format!("a {outcome}")]
    );
    blocked
}
