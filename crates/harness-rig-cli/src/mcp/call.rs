//! One tool call, from its first request to the server's result. It can span several requests.
//!
//! Invariant: nothing else sends `tools/call` to the server, and this needs an [`Execution`] to.

use std::sync::Arc;

use harness_hook::Outcome;
use harness_rig::Execution;

use super::decide::decide;
use super::gateway::Gateway;
use super::request::{InputRequired, TOOLS_CALL, ToolRequest};
use super::tasks::finish;

pub(super) async fn run(gateway: Arc<Gateway>, request: ToolRequest) {
    if let Some((request, execution)) = decide(&gateway, request).await {
        forward(&gateway, request, execution).await;
    }
}

/// The server may ask the client for input on the way. Those rounds are the same execution.
async fn forward(gateway: &Gateway, mut request: ToolRequest, execution: Execution) {
    // Any so far were meant for us.
    request.input_responses = None;
    let mut state = None;
    loop {
        let params = request.params_for_server(execution.approved().checked_arguments(), state);
        let sending = gateway.server.send_request(request.id.clone(), TOOLS_CALL, params);
        let sent = tokio::select! {
            biased;
            _ = request.cancelled() => None,
            sent = sending => sent,
        };
        let Some(mut awaited) = sent else { break };
        let reply = tokio::select! {
            biased;
            reply = awaited.filled() => reply,
            // Left unfinished, since nobody knows how far it got.
            () = gateway.server_gone.cancelled() => {
                return request.refuse("The server stopped. The tool may or may not have run.").await;
            }
            // Nor here, since a server need not heed a cancellation.
            notification = request.cancelled() => return gateway.server.send(notification).await,
        };
        drop(awaited);

        let Some(mut question) = reply.as_ref().ok().and_then(InputRequired::of_result) else {
            let note = execution.approved().note_for_model();
            gateway.tasks.settle(execution, &reply).await;
            return request.answer(gateway.notes.add(reply, note)).await;
        };
        state = question.request_state.take();
        let Some(retry) = request.ask_for_input(question).await else { break };
        request = retry;
    }
    finish(execution, Outcome::Cancelled).await;
}
