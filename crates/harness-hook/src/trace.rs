//! The ready-made observer.

use tracing::field::Empty;

use crate::{Blocked, Call, Observation, Payload, Tool};

/// An observer that runs each operation under an `INFO` span named `operation`, and logs its end.
///
/// The span has `operation`, `session` and, at the end, `outcome`; and, where they apply, `turn`,
/// `agent`, `tool`, `call`, `gate`, `model` and `step`. The closing event has `outcome` and a
/// denial's `code`, and is a warning if a guard failed. Arguments, messages, transcripts, denial
/// reasons and guards' errors are never recorded.
///
/// ```
/// let set = harness_hook::Set::new().around_all(harness_hook::tracing_observer);
/// ```
pub fn tracing_observer(call: &Call) -> Observation {
    let origin = call.origin();
    let span = tracing::info_span!(
        "operation",
        operation = call.operation().as_str(),
        session = origin.session(),
        turn = origin.turn(),
        agent = origin.agent(),
        tool = call.tool().map(Tool::name),
        call = call.tool().map(Tool::key),
        gate = Empty,
        model = Empty,
        step = Empty,
        outcome = Empty,
    );
    match call.payload() {
        Payload::GateWait { gate, .. } => span.record("gate", &**gate),
        Payload::Inference { model, .. } => span.record("model", &**model),
        Payload::Step { index } => span.record("step", index),
        _ => &span,
    };
    Observation::new().span(span.clone()).on_finish(move |ending| {
        let outcome = ending.outcome().as_str();
        span.record("outcome", outcome);
        match ending.blocked() {
            None => tracing::info!(outcome, "operation ended"),
            Some(Blocked::Denied(denial)) => {
                tracing::info!(outcome, code = denial.code(), "operation ended");
            }
            Some(Blocked::Failed(failure)) => tracing::warn!(outcome, %failure, "operation ended"),
        }
    })
}
