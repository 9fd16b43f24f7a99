use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use harness_hook::{Blocked, Call, GuardFailure, Observation, Origin, Runner, Set, Tool, Verdict};
use serde_json::json;

/// Stands for everything that must stay out of logs and `Debug` output.
pub(crate) const SECRET: &str = "hunter2";

pub(crate) fn origin() -> Origin {
    Origin::new("s1").with_turn("t1").with_agent("scout")
}

pub(crate) fn tool() -> Tool {
    Tool::new("c1", "shell", json!({ "command": SECRET }))
}

pub(crate) fn tool_call() -> Call {
    Call::tool_call(origin(), tool())
}

/// One call of each operation, in the order of `Operation::ALL`.
pub(crate) fn every_call() -> [Call; 8] {
    [
        Call::turn(origin(), SECRET),
        Call::step(origin(), 3).into(),
        Call::inference(origin(), "m1", json!([SECRET])),
        Call::compaction(origin(), json!([SECRET])),
        tool_call(),
        Call::gate_wait(origin(), tool(), "g1").into(),
        Call::tool_execution(origin(), tool()).into(),
        Call::journal_append(origin(), 2).into(),
    ]
}

pub(crate) fn guarded() -> Set {
    Set::new().policy_revision("v1")
}

pub(crate) fn runner(set: Set) -> Runner {
    Runner::new(set).unwrap()
}

pub(crate) fn failure(blocked: Blocked) -> GuardFailure {
    match blocked {
        Blocked::Failed(failure) => failure,
        Blocked::Denied(denial) => panic!("expected a failure, not {denial}"),
    }
}

pub(crate) fn poll_once<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

pub(crate) struct PanicsOnDrop;

impl Drop for PanicsOnDrop {
    fn drop(&mut self) {
        panic!("{SECRET}");
    }
}

/// Makes hooks that note when they run.
#[derive(Clone, Default)]
pub(crate) struct Trail(Arc<Mutex<Vec<String>>>);

impl Trail {
    pub(crate) fn note(&self, event: impl Into<String>) {
        self.0.lock().unwrap().push(event.into());
    }

    pub(crate) fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    pub(crate) fn observer(&self, name: &'static str) -> impl Fn(&Call) -> Observation + use<> {
        let trail = self.clone();
        move |_| {
            trail.note(format!("{name} begins"));
            let trail = trail.clone();
            Observation::new().on_finish(move |end| trail.note(format!("{name} {}", end.outcome())))
        }
    }

    pub(crate) fn guard(
        &self,
        name: &'static str,
        verdict: fn() -> Verdict,
    ) -> impl Fn(&Call) -> Verdict + use<> {
        let trail = self.clone();
        move |_| {
            trail.note(name);
            verdict()
        }
    }

    /// Runs an operation that notes "ran" and succeeds.
    pub(crate) fn run(&self, runner: &Runner, call: &Call) -> Result<(), Blocked> {
        let operation = async {
            self.note("ran");
            Ok::<_, ()>(())
        };
        pollster::block_on(runner.run(call, operation)).map(Result::unwrap)
    }
}
