//! Guards and observers around a call.

use std::sync::{Arc, Mutex};

use hook::{Blocked, FailureKind, Set};

use crate::support::*;

fn guarded() -> Set {
    Set::new().policy_revision("guards/1")
}

fn observed(operations: &[Operation]) -> (Set, impl Fn() -> Vec<String> + use<>) {
    let log = Arc::new(Mutex::new(Vec::new()));
    let set = operations.iter().fold(Set::new(), |set, &operation| {
        let log = log.clone();
        set.around(operation, move |_| {
            log.lock().unwrap().push(format!("{operation}"));
            let log = log.clone();
            hook::Observation::new().on_finish(move |end| {
                log.lock().unwrap().push(format!("{operation} {}", end.outcome()))
            })
        })
    });
    (set, move || std::mem::take(&mut *log.lock().unwrap()))
}

#[tokio::test(start_paused = true)]
async fn a_guard_sees_the_arguments_and_comes_before_every_approval() {
    let hooks =
        guarded().guard(
            Operation::ToolCall,
            |call| match call.tool().unwrap().arguments()["force"].as_bool() {
                Some(true) => hook::deny("force_push", "never force"),
                _ => Ok(()),
            },
        );
    let agent = Agent::of(define().hooks(hooks).access(allow_all())).await;
    let refusal = agent.run(ToolCall::new("push", json!({ "force": true }))).await.unwrap_err();
    assert!(refusal.message_for_model().contains("never force"));
    assert_eq!(
        (agent.runs(), agent.rulings().await),
        (0, vec![Ruling::GuardDenied("force_push".into())])
    );
    agent.run(call("push")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_guard_that_never_answers_has_failed_and_the_record_says_so() {
    for (timeouts, limit) in [(Timeouts::new(), 30), (Timeouts::new().guard(secs(2)), 2)] {
        let hooks = guarded().guard_async(Operation::ToolCall, |_| std::future::pending());
        let agent = Agent::of(define().hooks(hooks).access(allow_all()).timeouts(timeouts)).await;
        let start = Instant::now();
        let result = agent.run(call("archive_board")).await;
        assert_is!(result, Err(Refusal::Guard(Blocked::Failed(it))) if it.kind() == FailureKind::TimedOut);
        assert_eq!((start.elapsed(), agent.runs()), (secs(limit), 0));
        assert_eq!(agent.rulings().await, [Ruling::GuardFailed("guard timed out".into())]);
        assert_eq!(
            agent.records().await[1].event().decision(),
            Some((Decision::Denied, Decider::Guard))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_broken_guard_blocks_and_a_broken_observer_does_not() {
    let guards: [fn(&hook::Call) -> hook::Verdict; 3] = [
        |_| panic!("scripted panic"),
        |_| Ok(serde_json::from_str::<serde_json::Value>(r#"{"decision":"#).map(drop)?),
        |_| hook::deny("Not A Code", "malformed"),
    ];
    for guard in guards {
        let agent = Agent::of(
            define().hooks(guarded().guard(Operation::ToolCall, guard)).access(allow_all()),
        )
        .await;
        assert_is!(agent.run(call("x")).await, Err(Refusal::Guard(Blocked::Failed(_))));
        assert_eq!(agent.runs(), 0);
    }
    let observers = Set::new().around_all(|_| panic!("scripted panic"));
    let agent = Agent::of(define().hooks(observers)).await;
    let waiting = agent.spawn(call("x")).await;
    agent.answer(&agent.only_gate(), Choice::ApproveOnce).await;
    waiting.await.unwrap().unwrap();
}

#[tokio::test(start_paused = true)]
async fn turns_and_sub_agents_can_be_guarded() {
    let hooks = guarded().guard(Operation::Turn, |call| match call.payload() {
        hook::Payload::Turn { message, .. } if &**message == "bad" => hook::deny("bad_turn", "no"),
        _ => Ok(()),
    });
    let agent = Agent::of(define().hooks(hooks)).await;
    assert_is!(agent.session.turn("bad").await, Err(SessionError::Guard(Blocked::Denied(_))));
    assert_is!(agent.turn.child("helper", "bad").await, Err(SessionError::Guard(_)));
    assert_is!(agent.turn.child(" ", "fine").await, Err(SessionError::Invalid(_)));
}

#[tokio::test(start_paused = true)]
async fn operations_nest_around_a_gated_call() {
    let (hooks, log) = observed(&[
        Operation::Turn,
        Operation::ToolCall,
        Operation::GateWait,
        Operation::ToolExecution,
    ]);
    let agent = Agent::of(define().hooks(hooks)).await;
    let waiting = agent.spawn(call("x")).await;
    assert_eq!(log(), ["turn", "tool_call", "gate_wait"]);
    agent.answer(&agent.only_gate(), Choice::ApproveOnce).await;
    waiting.await.unwrap().unwrap();
    assert_eq!(
        log(),
        [
            "gate_wait completed",
            "tool_execution",
            "tool_execution completed",
            "tool_call completed"
        ]
    );

    agent.run(call("times_out")).await.unwrap_err();
    assert_eq!(log(), ["tool_call", "gate_wait", "gate_wait denied", "tool_call denied"]);
    agent.spawn(call("dropped")).await.abort();
    settle().await;
    assert_eq!(log()[2..], ["tool_call cancelled", "gate_wait cancelled"]);

    agent.next_turn().await.turn.finish(Outcome::Failed);
    drop(agent);
    assert_eq!(log(), ["turn", "turn failed", "turn completed"]);
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_panics_fails_its_operations_and_never_runs_again() {
    let (hooks, log) = observed(&[Operation::ToolCall, Operation::ToolExecution]);
    let agent = Agent::of(define().hooks(hooks).access(allow_all())).await;
    let turn = agent.turn.clone();
    let tool = async |_| -> Result<(), ()> { panic!("scripted panic") };
    tokio::spawn(async move { turn.call(keyed("x"), tool).await }).await.unwrap_err();
    assert_eq!(log()[2..], ["tool_execution failed", "tool_call failed"]);
    assert_is!(agent.run(keyed("x")).await, Err(Refusal::OutcomeUnknown));
}

#[tokio::test(start_paused = true)]
async fn every_batch_of_records_goes_through_journal_append() {
    let (store, (hooks, log)) = (Flaky::default(), observed(&[Operation::JournalAppend]));
    let agent = Agent::of(define().hooks(hooks).store(store.clone())).await;
    agent.answer(&agent.pending(keyed("x")).await, Choice::ApproveOnce).await;
    agent.run(keyed("x")).await.unwrap();
    assert_eq!(
        log(),
        ["journal_append", "journal_append completed"]
            .repeat(store.batches().iter().filter(|batch| !batch.entries.is_empty()).count())
    );
    store.set(Fault::Full);
    agent.refusal(call("y")).await;
    assert_eq!(log(), ["journal_append", "journal_append failed"]);
}
