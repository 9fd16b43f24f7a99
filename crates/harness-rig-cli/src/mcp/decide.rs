//! Waits for the engine's decision, and puts its gate to the person in the way that the client allows.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::Ordering;

use harness_gate::{Approvers, Escaped};
use harness_rig::{Answer, AnswerError, Choice, Execution, Gate, Refusal};
use serde_json::json;
use tokio::sync::mpsc;

use super::form::{self, ELICIT};
use super::gateway::Gateway;
use super::message::Body;
use super::request::{InputRequired, ToolRequest};
use crate::output::complain;

/// Our key in `inputRequests`.
const QUESTION: &str = "approval";

/// The call that has started, with the request that now waits for it.
///
/// `None` if the call was refused or the client no longer wants it, which abandons an open gate.
pub(super) async fn decide(
    gateway: &Gateway,
    mut request: ToolRequest,
) -> Option<(ToolRequest, Execution)> {
    let Gateway { client, tools, server, .. } = gateway;
    let (tool, arguments) = (request.name.clone(), request.arguments.clone());
    let listed = match client.session.trusts_server().await {
        true => tools.as_listed(&tool, server, request.stateless.as_ref()).await,
        false => None,
    };
    let listed = listed.unwrap_or_else(|| tools.as_overheard(&tool));
    let ((opened, mut gates), mut is_asking) = (mpsc::unbounded_channel(), false);
    let mut decision =
        pin!(client.session.start(&tool, arguments, &listed, |gate| _ = opened.send(gate)));
    let decision = loop {
        let gate = tokio::select! {
            biased;
            _ = request.cancelled() => return None,
            decision = &mut decision => break decision,
            () = client.gone.cancelled(), if is_asking => return None,
            Some(gate) = gates.recv() => gate,
        };
        is_asking = true;

        // The form reaches only the requester.
        let demands = gate.approvers();
        let is_for_others =
            !demands.is_empty() && demands.iter().all(Approvers::excludes_requester);
        let result = match &request.stateless {
            _ if is_for_others => None,
            Some(client) if client.capabilities.shows_forms() => {
                let result;
                (request, result) = ask_by_retry(request, &gate).await?;
                Some(result)
            }
            None if gateway.initialized_with_forms.load(Ordering::SeqCst) => tokio::select! {
                biased;
                _ = request.cancelled() => return None,
                result = client.peer.ask(ELICIT, form::params(&gate)) => result,
                decision = &mut decision => break decision,
                () = client.gone.cancelled() => return None,
            },
            _ => None,
        };
        let Some(result) = result else {
            let (tool, id) = (Escaped::line(gate.request().tool_name()), gate.id());
            complain(format_args!("{tool} waits at gate {id}: see `harness-rig gates list`"));
            continue;
        };
        if let Err(text) = respond(gateway, &gate, form::answer(&gate, &result)).await {
            request.refuse(text).await;
            return None;
        }
    };
    match decision {
        Ok(execution) => return Some((request, execution)),
        Err(refusal) => request.refuse(refusal.message_for_model()).await,
    }
    None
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
async fn respond(gateway: &Gateway, gate: &Gate, answer: Option<Answer>) -> Result<(), String> {
    let session = &gateway.client.session;
    let Some(answer) = answer else {
        // Somebody may have answered elsewhere while the form was up.
        return match session.session().scope().await.gate(gate.id()).await {
            Ok(Some((_, Some(_)))) => Ok(()),
            _ => Err("The tool did not run: the user was asked, and did not decide.".to_owned()),
        };
    };
    let answer = answer.with_note("answered in the MCP client");
    match session.respond(gate.id(), answer.clone()).await {
        Ok(()) => Ok(()),
        Err(error @ AnswerError::Unqualified(_)) => {
            complain(format_args!("gate {} stays open, since {error}", gate.id()));
            Ok(())
        }
        // A form cannot always be withdrawn, so its gate may have been approved in the meantime.
        Err(_) if answer.choice() == Choice::Deny => Err(Refusal::User(answer).message_for_model()),
        Err(AnswerError::Ended(_)) => Ok(()),
        Err(error) => Err(format!("The tool did not run: its approval was not taken: {error}.")),
    }
}
