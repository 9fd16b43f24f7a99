//! The ready-made observer.

use tracing::Span;
use tracing::field::Empty;

use crate::blocked::Blocked;
use crate::call::{Call, Payload, Tool};
use crate::ending::Ending;
use crate::observer::Observation;
use crate::operation::{Operation, Outcome};

/// An observer that runs each operation under an `INFO` span named `operation`, and logs its end.
///
/// ```
/// let set = harness_hook::Set::new().around_all(harness_hook::tracing_observer);
/// ```
///
/// A field has its name from OpenTelemetry's conventions for generative AI, where they have one.
///
/// | Field | Holds |
/// | --- | --- |
/// | `otel.name` | the name to export the span under, such as `execute_tool shell` |
/// | `operation` | the [`Operation`] |
/// | `gen_ai.operation.name` | `invoke_agent` for a turn, `chat` for an inference, `execute_tool` for a tool's execution |
/// | `gen_ai.conversation.id`, `turn`, `gen_ai.agent.name` | the [`Origin`](crate::Origin) |
/// | `gen_ai.tool.name`, `gen_ai.tool.call.id` | the [`Tool`]'s name and key |
/// | `gen_ai.request.model`, `gate`, `step` | the model's name, the gate's id, the step's index |
/// | `outcome`, `reason` | the [`Ending`] |
/// | `otel.status_code`, `error.type` | `ERROR` and the reason, if the operation failed |
///
/// The closing event has `outcome` and a denial's `code`, and is a warning if a guard failed.
/// Arguments, messages, transcripts, denial reasons and guards' errors are never recorded.
pub fn tracing_observer(call: &Call) -> Observation {
    let origin = call.origin();
    let (mut model, mut gate, mut step) = (None, None, None);
    match call.payload() {
        Payload::Inference { model: name, .. } => model = Some(&**name),
        Payload::GateWait { gate: id, .. } => gate = Some(&**id),
        Payload::Step { index } => step = Some(*index),
        _ => {}
    }
    // All at once, since a sampler sees only what a span is created with.
    let span = tracing::info_span!(
        "operation",
        otel.name = exported_name(call),
        operation = call.operation().as_str(),
        gen_ai.operation.name = conventional_name(call.operation()),
        gen_ai.conversation.id = origin.session(),
        turn = origin.turn(),
        gen_ai.agent.name = origin.agent(),
        gen_ai.tool.name = call.tool().map(Tool::name),
        gen_ai.tool.call.id = call.tool().map(Tool::key),
        gen_ai.request.model = model,
        gate,
        step,
        outcome = Empty,
        reason = Empty,
        otel.status_code = Empty,
        "error.type" = Empty,
    );
    Observation::new().span(span.clone()).on_finish(move |ending| record_end(&span, ending))
}

/// A tool call has none: it may never run, and the conventions allow one span for each execution.
fn conventional_name(operation: Operation) -> Option<&'static str> {
    match operation {
        Operation::Turn => Some("invoke_agent"),
        Operation::Inference => Some("chat"),
        Operation::ToolExecution => Some("execute_tool"),
        _ => None,
    }
}

/// A string rather than a `Display` value, which a log would print without escaping it.
fn exported_name(call: &Call) -> String {
    let operation = conventional_name(call.operation()).unwrap_or(call.operation().as_str());
    let subject = match call.payload() {
        Payload::Turn { .. } => call.origin().agent(),
        Payload::Inference { model, .. } => Some(&**model),
        _ => call.tool().map(Tool::name),
    };
    subject.map_or_else(|| operation.to_owned(), |subject| format!("{operation} {subject}"))
}

fn record_end(span: &Span, ending: Ending<'_>) {
    let outcome = ending.outcome().as_str();
    span.record("outcome", outcome);
    if let Some(reason) = ending.reason() {
        span.record("reason", reason);
    }
    if ending.outcome() == Outcome::Failed {
        span.record("otel.status_code", "ERROR");
        span.record("error.type", ending.reason().unwrap_or("_OTHER"));
    }
    match ending.blocked() {
        None => tracing::info!(outcome, "operation ended"),
        Some(Blocked::Denied(denial)) => {
            tracing::info!(outcome, code = denial.code(), "operation ended");
        }
        Some(Blocked::Failed(failure)) => tracing::warn!(outcome, %failure, "operation ended"),
    }
}
