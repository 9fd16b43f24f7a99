use harness_hook::{
    Blocked, Call, Denial, GuardError, InFlight, Observation, Operation, Payload, Runner, Set,
    validate_set,
};

use crate::support::{SECRET, Trail, every_call, guarded, runner, tool, tool_call};

#[test]
fn four_of_the_eight_operations_can_be_guarded() {
    assert_eq!(every_call().map(|call| call.operation()), Operation::ALL);
    let guardable = Operation::ALL.iter().filter(|each| each.is_guardable());
    let names: Vec<_> = guardable.map(Operation::to_string).collect();
    assert_eq!(names, ["turn", "inference", "compaction", "tool_call"]);
}

#[test]
fn a_call_shows_hooks_what_the_host_gave_it() {
    for call in every_call() {
        let origin = call.origin();
        assert_eq!(
            (origin.session(), origin.turn(), origin.agent()),
            ("s1", Some("t1"), Some("scout"))
        );
        let intact = match call.payload() {
            Payload::Turn { message, .. } => &**message == SECRET,
            Payload::Step { index, .. } => *index == 3,
            Payload::Inference { model, request, .. } => &**model == "m1" && request[0] == SECRET,
            Payload::Compaction { transcript, .. } => transcript[0] == SECRET,
            Payload::GateWait { gate, .. } => &**gate == "g1" && call.tool() == Some(&tool()),
            Payload::JournalAppend { records, .. } => *records == 2 && call.tool().is_none(),
            _ => call.tool() == Some(&tool()),
        };
        assert!(intact, "{call:?}");
    }
}

#[test]
fn errors_name_the_field_and_the_rule_and_not_the_text() {
    let set_error = |set| validate_set(&set).unwrap_err().to_string();
    let one_guard = |operation| Set::new().guard(operation, |_| Ok(()));
    assert_eq!(
        set_error(one_guard(Operation::Turn)),
        "guards need a policy revision that is not blank: add `policy_revision`"
    );
    assert_eq!(
        set_error(guarded()),
        "a policy revision needs a guard: add one, or remove `policy_revision`"
    );
    assert_eq!(
        set_error(one_guard(Operation::Turn).policy_revision("a\nb")),
        "policy revision contains a control character"
    );
    assert_eq!(
        set_error(guarded().guard_async(Operation::Step, |_| async { Ok(()) })),
        "guard 0 is on step, which cannot be guarded: observe it with `around`"
    );

    let denial_error = |code, reason| Denial::new(code, reason).unwrap_err().to_string();
    assert_eq!(denial_error("No", "x"), "denial code does not match [a-z][a-z0-9_.-]*");
    assert_eq!(denial_error("no", " "), "denial reason is blank");
    assert_eq!(denial_error("no", &"x".repeat(1025)), "denial reason is longer than 1024 bytes");
}

#[test]
fn a_runner_tells_its_revision_and_what_it_watches() {
    let set = guarded().guard(Operation::Turn, |_| Ok(()));
    let hooks = runner(set.around(Operation::Step, |_| Observation::new()));
    let watched: Vec<_> = Operation::ALL.iter().filter(|&&each| hooks.watches(each)).collect();
    assert_eq!(watched, [&Operation::Turn, &Operation::Step]);
    assert_eq!(hooks.policy_revision(), Some("v1"));
    assert_eq!(runner(Set::new().around_all(|_| Observation::new())).policy_revision(), None);
}

#[test]
fn the_default_runner_lets_everything_run() {
    let trail = Trail::default();
    for call in every_call() {
        assert!(!Runner::default().watches(call.operation()));
        trail.run(&Runner::default(), &call).unwrap();
        assert_eq!(trail.take(), ["ran"]);
    }
}

#[test]
fn hooks_run_only_for_their_own_operation_and_only_when_it_is_routed() {
    for &hooked in Operation::ALL {
        let trail = Trail::default();
        let mut set = Set::new().around(hooked, trail.observer("a"));
        let mut expected = vec!["a begins", "ran", "a completed"];
        if hooked.is_guardable() {
            set = set.policy_revision("v1").guard(hooked, trail.guard("guard", || Ok(())));
            expected.insert(1, "guard");
        }
        let hooks = runner(set);
        for call in every_call() {
            trail.run(&hooks, &call).unwrap();
            let expected = if call.operation() == hooked { &expected[..] } else { &["ran"] };
            assert_eq!(trail.take(), expected);
        }
    }
}

#[test]
fn a_runner_is_shared_between_threads() {
    fn shareable<T: Send + Sync + 'static>() {}
    shareable::<(Set, Runner, Call, InFlight, Blocked, GuardError)>();

    let trail = Trail::default();
    let hooks = runner(Set::new().around_all(trail.observer("a")));
    let call = tool_call();
    let futures: Vec<_> = (0..8).map(|_| hooks.run(&call, async { Ok::<_, ()>(()) })).collect();
    std::thread::scope(|scope| {
        for future in futures {
            scope.spawn(|| pollster::block_on(future).unwrap());
        }
    });
    let mut events = trail.take();
    events.sort();
    assert_eq!(events, [["a begins"; 8], ["a completed"; 8]].concat());
}
