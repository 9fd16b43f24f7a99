//! Waits for the rig's decision, and puts its gate to the person in the way that the client allows.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::Ordering;

use harness_gate::Escaped;
use harness_rig::{
    Answer, AnswerError, Choice, Gate, GateEvent, Gates, Permit, Refusal, ToolCall, Turn,
};
use serde_json::json;

use super::form::{self, ELICIT};
use super::gateway::Gateway;
use super::message::Body;
use super::request::{InputRequired, ToolRequest};
use super::waiting;

/// Our key in `inputRequests`.
const QUESTION: &str = "approval";

/// The permit, with the request that now waits for the call.
///
/// `None` if the call was refused or the client no longer wants it, which abandons an open gate.
pub(super) async fn decide(
    gateway: &Gateway,
    turn: &Turn,
    call: ToolCall,
    key: &str,
    mut request: ToolRequest,
) -> Option<(ToolRequest, Permit)> {
    let mut gates = turn.session().gates();
    let mut decision = pin!(turn.authorize(call));
    let mut on_show = None;
    let decision = loop {
        let gate = tokio::select! {
            biased;
            _ = request.cancelled() => return None,
            decision = &mut decision => break decision,
            () = gateway.client_gone.cancelled(), if on_show.is_some() => return None,
            Some(gate) = next_gate(&mut gates, key) => gate,
        };
        let Some(arguments) = gate.preview() else {
            request.refuse("The tool did not run: its arguments are too long to ask about.").await;
            return None;
        };
        on_show = Some(waiting::show(gate.id(), arguments));

        let result = match &request.stateless {
            Some(client) if client.capabilities.shows_forms() => {
                let result;
                (request, result) = ask_by_retry(request, &gate).await?;
                Some(result)
            }
            None if gateway.initialized_with_forms.load(Ordering::SeqCst) => tokio::select! {
                biased;
                _ = request.cancelled() => return None,
                result = gateway.client.ask(ELICIT, form::params(&gate)) => result,
                decision = &mut decision => break decision,
                () = gateway.client_gone.cancelled() => return None,
            },
            _ => None,
        };
        let Some(result) = result else {
            let (tool, id) = (Escaped::line(gate.request().tool_name()), gate.id());
            crate::output::complain(format_args!(
                "{tool} waits at gate {id}: see `harness-rig gates list`"
            ));
            continue;
        };
        if let Err(text) = respond(gateway, turn, &gate, form::answer(&gate, &result)).await {
            request.refuse(text).await;
            return None;
        }
    };
    match decision {
        Ok(permit) => return Some((request, permit)),
        Err(refusal) => request.refuse(refusal.message_for_model()).await,
    }
    None
}

async fn next_gate(gates: &mut Gates, key: &str) -> Option<Gate> {
    loop {
        if let GateEvent::Opened(gate) = gates.next().await?
            && gate.call_key() == key
        {
            return Some(gate);
        }
    }
}

/// Since 2026-07-28 the question is a result, and its answer comes with the request's repetition.
async fn ask_by_retry(mut request: ToolRequest, gate: &Gate) -> Option<(ToolRequest, Body)> {
    loop {
        let question = json!({ QUESTION: { "method": ELICIT, "params": form::params(gate) } });
        request = request.ask_for_input(InputRequired::new(question)).await?;
        let responses = request.input_responses.take().and_then(|body| body.parse().ok());
        if let Some(result) = responses.and_then(|mut all: HashMap<String, _>| all.remove(QUESTION))
        {
            return Some((request, result));
        }
    }
}

/// The error is for the model, if the call ends here whatever the rig decides.
async fn respond(
    gateway: &Gateway,
    turn: &Turn,
    gate: &Gate,
    answer: Option<Answer>,
) -> Result<(), String> {
    let answer = answer.ok_or("The tool did not run: the user was asked, and did not decide.")?;
    let answer = answer.by(&gateway.user).with_note("answered in the MCP client");
    match turn.session().respond(gate.id(), answer.clone()).await {
        Ok(()) => Ok(()),
        // A form cannot always be withdrawn, so its gate may have been approved in the meantime.
        Err(_) if answer.choice() == Choice::Deny => Err(Refusal::User(answer).message_for_model()),
        Err(AnswerError::Ended(_)) => Ok(()),
        Err(error) => Err(format!("The tool did not run: its approval was not stored: {error}.")),
    }
}
