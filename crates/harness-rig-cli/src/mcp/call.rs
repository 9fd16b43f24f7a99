//! One tool call, from its first request to the server's result. It can span several requests.
//!
//! Invariant: nothing else sends `tools/call` to the server, and this needs an [`Execution`] to.

use std::sync::Arc;

use harness_gate::Uuid;
use harness_hook::Outcome;
use harness_rig::{Execution, Refusal, ToolCall};
use serde::Deserialize;
use serde_json::Value;

use super::decide::decide;
use super::gateway::Gateway;
use super::message::Reply;
use super::request::{InputRequired, TOOLS_CALL, ToolRequest};

/// An approval can go stale twice: a rule's and then a review's.
const MAX_RESTARTS: usize = 2;
/// The rig's limit. A larger call can still be allowed by a rule.
const MAX_PREVIEW_BYTES: usize = 1 << 20;

pub(super) async fn run(gateway: Arc<Gateway>, request: ToolRequest) {
    if let Some((request, execution)) = start(&gateway, request).await {
        forward(&gateway, request, execution).await;
    }
}

/// `None` if the call was refused, or the client no longer wants it.
async fn start(gateway: &Gateway, mut request: ToolRequest) -> Option<(ToolRequest, Execution)> {
    let key = Uuid::new_v4().to_string();
    let call = describe(gateway, &request).await.key(&key);
    let mut restarts = 0..MAX_RESTARTS;
    let refusal = match gateway.turns.current().await {
        Err(error) => error.into(),
        Ok(turn) => loop {
            let permit;
            (request, permit) = decide(gateway, &turn, call.clone(), &key, request).await?;
            match permit.start().await {
                Ok(execution) => return Some((request, execution)),
                Err(Refusal::Stale) if restarts.next().is_some() => {}
                Err(refusal) => break refusal,
            }
        },
    };
    request.refuse(refusal.message_for_model()).await;
    None
}

async fn describe(gateway: &Gateway, request: &ToolRequest) -> ToolCall {
    let Gateway { engine, name, root, server, .. } = gateway;
    let ToolRequest { name: tool, arguments, stateless, .. } = request;
    let claims_read_only = match &gateway.read_only {
        Some(tools) => tools.has(tool, server, stateless.as_ref()).await,
        None => false,
    };
    let needs = engine.mcp_request(name.as_str(), tool, claims_read_only, arguments, root);
    let call = ToolCall::new(needs, arguments.clone());
    // The preview is part of what a denial remembers, which the order of keys must not change.
    let mut arguments = Value::clone(arguments);
    arguments.sort_all_objects();
    let preview = format!("{arguments:#}");
    if preview.len() <= MAX_PREVIEW_BYTES { call.preview(preview) } else { call }
}

/// The server may ask the client for input on the way. Those rounds are the same execution.
async fn forward(gateway: &Gateway, mut request: ToolRequest, execution: Execution) {
    // Any so far were meant for us.
    request.input_responses = None;
    let mut state = None;
    loop {
        let params = request.params_for_server(execution.approved().arguments(), state);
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
            notification = request.cancelled() => break gateway.server.send(notification).await,
        };
        drop(awaited);

        let Some(mut question) = reply.as_ref().ok().and_then(InputRequired::of_result) else {
            finish(execution, outcome(&reply)).await;
            return request.answer(reply).await;
        };
        state = question.request_state.take();
        let Some(retry) = request.ask_for_input(question).await else { break };
        request = retry;
    }
    finish(execution, Outcome::Cancelled).await;
}

fn outcome(reply: &Reply) -> Outcome {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct ToolResult {
        is_error: Option<bool>,
    }
    match reply.as_ref().map(|result| result.parse()) {
        Ok(Ok(ToolResult { is_error: None | Some(false) })) => Outcome::Completed,
        _ => Outcome::Failed,
    }
}

async fn finish(execution: Execution, outcome: Outcome) {
    if let Err(error) = execution.finish(outcome).await {
        crate::output::complain(format_args!(
            "a tool ran, but its outcome could not be recorded: {error}"
        ));
    }
}
