//! A tool call with 1 KiB of arguments, routed through hooks.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use harness_hook::{Call, Observation, Operation, Origin, Runner, Set, SetError, Tool};
use serde_json::json;

use crate::case::Case;

pub(crate) fn cases() -> Result<Vec<Case>, SetError> {
    Ok(vec![case("hooks_1", 1, 0)?, case("hooks_8", 4, 4)?])
}

fn case(name: &str, guards: usize, observers: usize) -> Result<Case, SetError> {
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
    let runner = Runner::new(set)?;
    let origin = Origin::new("session").with_turn("turn");
    let tool = Tool::new("call", "write_file", json!({ "content": "x".repeat(1024) }));
    Ok(Case::new(name, move || {
        // A host builds the payload anew for each call, so that is timed too.
        let call = Call::tool_call(origin.clone(), tool.clone());
        let run = pin!(runner.run(black_box(&call), async { Ok::<_, ()>(()) }));
        matches!(run.poll(&mut Context::from_waker(Waker::noop())), Poll::Ready(Ok(Ok(()))))
    }))
}
