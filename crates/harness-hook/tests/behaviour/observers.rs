use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;

use harness_hook::{Call, Observation, Operation::ToolCall, Outcome, Runner, Set, Verdict, deny};

use crate::support::{SECRET, Trail, guarded, origin, poll_once, runner, tool_call};

#[test]
fn observers_finish_in_reverse_with_the_outcome_that_the_host_reports() {
    use Outcome::{Cancelled, Completed, Denied, Failed, Pending};
    for outcome in [Completed, Denied, Failed, Cancelled, Pending] {
        let (trail, hooks) = observed(Set::new());
        hooks.observe(&Call::step(origin(), 0)).finish(outcome);
        assert_finished_once(&trail, outcome);
    }
}

#[test]
fn an_operations_error_is_returned_and_observed_as_failed() {
    let (trail, hooks) = observed(Set::new());
    let result = pollster::block_on(hooks.run(&tool_call(), async { Err::<(), _>("disk full") }));
    assert_eq!(result.unwrap(), Err("disk full"));
    assert_finished_once(&trail, Outcome::Failed);
}

#[test]
fn an_operations_panic_reaches_the_host_and_is_observed_as_failed() {
    async fn operation() -> Result<(), ()> {
        std::panic::panic_any(7_u8)
    }
    // A finish that panics during that panic must not abort the process.
    let unruly = Set::new().around_all(|_| Observation::new().on_finish(|_| panic!("{SECRET}")));
    let (trail, hooks) = observed(unruly);
    let call = tool_call();

    // The future outlives the panic, as it does on an executor that catches one.
    let mut future = pin!(hooks.run(&call, operation()));
    let payload = catch_unwind(AssertUnwindSafe(|| poll_once(future.as_mut()))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&7_u8));
    assert_finished_once(&trail, Outcome::Failed);
}

#[test]
fn a_future_dropped_during_a_guard_or_the_operation_is_observed_as_cancelled() {
    for set in [Set::new(), guarded().guard_async(ToolCall, |_| pending())] {
        let (trail, hooks) = observed(set);
        let call = tool_call();
        assert!(poll_once(pin!(hooks.run(&call, pending::<Result<(), ()>>()))).is_pending());
        assert_finished_once(&trail, Outcome::Cancelled);
    }
}

#[test]
fn an_operation_outlives_its_runner_and_its_thread() {
    let (trail, hooks) = observed(Set::new());
    let in_flight = pollster::block_on(hooks.begin(&tool_call())).unwrap();
    drop(hooks);
    std::thread::spawn(move || drop(in_flight)).join().unwrap();
    assert_finished_once(&trail, Outcome::Cancelled);
}

#[test]
fn an_observers_panic_changes_nothing() {
    let trail = Trail::default();
    let set = Set::new()
        .around_all(trail.observer("a"))
        .around_all(|_| panic!("{SECRET}"))
        .around_all(|_| Observation::new().on_finish(|_| panic!("{SECRET}")))
        .around_all(trail.observer("b"));

    trail.run(&runner(set.clone()), &tool_call()).unwrap();
    assert_eq!(trail.take(), ["a begins", "b begins", "ran", "b completed", "a completed"]);

    let denying = set.policy_revision("v1").guard(ToolCall, |_| deny("no", "No."));
    assert_eq!(trail.run(&runner(denying), &tool_call()).unwrap_err().outcome(), Outcome::Denied);
    assert_finished_once(&trail, Outcome::Denied);
}

#[test]
fn an_observer_is_told_what_blocked_the_operation() {
    let trail = Trail::default();
    let noting = trail.clone();
    let set = guarded().guard(ToolCall, |_| deny("no", "No.")).around_all(move |_| {
        let trail = noting.clone();
        Observation::new().on_finish(move |end| trail.note(end.blocked().unwrap().to_string()))
    });
    trail.run(&runner(set), &tool_call()).unwrap_err();
    assert_eq!(trail.take(), ["denied (no): No."]);
}

#[test]
fn an_observer_is_told_why_and_with_what_the_operation_ended() {
    let trail = Trail::default();
    let noting = trail.clone();
    let set = Set::new().around_all(move |_| {
        let trail = noting.clone();
        Observation::new().on_finish(move |end| {
            assert!(!format!("{end:?}").contains(SECRET));
            let (reason, detail) = (end.reason().unwrap_or("-"), end.detail().unwrap_or(&"-"));
            trail.note(format!("{} {reason} {detail}", end.outcome()));
        })
    });
    let hooks = runner(set.clone());
    let step = || hooks.observe(&Call::step(origin(), 0));
    step().finish(Outcome::Completed);
    step().finish_with(Outcome::Denied, "rule", &SECRET);
    step().finish_with(Outcome::Pending, "gate", &7_u8);
    pollster::block_on(step().run(async { Err::<(), _>(()) })).unwrap_err();
    drop(step());
    catch_unwind(AssertUnwindSafe(|| step().span().in_scope(|| panic!("{SECRET}")))).unwrap_err();
    let verdicts: [fn() -> Verdict; 2] = [|| deny("no", SECRET), || Err(SECRET.into())];
    for verdict in verdicts {
        let guarded = set.clone().policy_revision("v1").guard(ToolCall, move |_| verdict());
        trail.run(&runner(guarded), &tool_call()).unwrap_err();
    }
    let expected = [
        "completed - -",
        "denied rule hunter2",
        "pending gate -",
        "failed error -",
        "cancelled dropped -",
        "failed panicked -",
        "denied guard_denied -",
        "failed guard_failed -",
    ];
    assert_eq!(trail.take(), expected);
}

fn observed(set: Set) -> (Trail, Runner) {
    let trail = Trail::default();
    let hooks = runner(set.around_all(trail.observer("a")).around_all(trail.observer("b")));
    (trail, hooks)
}

#[track_caller]
fn assert_finished_once(trail: &Trail, outcome: Outcome) {
    assert_eq!(
        trail.take(),
        ["a begins", "b begins", &format!("b {outcome}"), &format!("a {outcome}")]
    );
}
