//! The cost of routing a tool call with 1 KiB of arguments through hooks.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use criterion::Criterion;
use harness_hook::{Call, Observation, Operation, Origin, Runner, Set, SetError, Tool};
use serde_json::json;

fn main() -> Result<(), SetError> {
    let mut criterion = Criterion::default().configure_from_args();
    let origin = Origin::new("session").with_turn("turn");
    let tool = Tool::new("call", "write_file", json!({ "content": "x".repeat(1024) }));

    for (name, guards, observers) in [("hooks_1", 1, 0), ("hooks_8", 4, 4)] {
        let runner = runner(guards, observers)?;
        criterion.bench_function(name, |bencher| {
            bencher.iter(|| {
                // A host builds the payload anew for each call, so that is timed too.
                let call = Call::tool_call(origin.clone(), tool.clone());
                let run = pin!(runner.run(black_box(&call), async { Ok::<_, ()>(()) }));
                let result = run.poll(&mut Context::from_waker(Waker::noop()));
                assert!(matches!(result, Poll::Ready(Ok(Ok(())))));
            });
        });
    }
    criterion.final_summary();
    Ok(())
}

fn runner(guards: usize, observers: usize) -> Result<Runner, SetError> {
    let mut set = Set::new().policy_revision("bench");
    for _ in 0..guards {
        set = set.guard(Operation::ToolCall, |call| {
            black_box(call.tool());
            Ok(())
        });
    }
    for _ in 0..observers {
        set = set.around(Operation::ToolCall, |call| {
            let operation = call.operation();
            Observation::new().on_finish(move |ending| {
                black_box((operation, ending.outcome()));
            })
        });
    }
    Runner::new(set)
}
