//! One `tools/call` request that the client is waiting on.
//!
//! Invariant: the server gets only the fields that are named here, with the approved arguments.

use std::sync::Arc;
use std::time::Duration;

use harness_engine::{Arguments, McpSession, parse_arguments};
use harness_gate::Uuid;
use rmcp::model::{CallToolResult, ContentBlock, ErrorData, RequestId, ResultType};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;

use super::message::{Body, Message, Reply};
use super::meta::Stateless;
use super::peer::Peer;
use super::slots::{Slot, Slots};

pub(super) const TOOLS_CALL: &str = "tools/call";

/// How long a handle is kept for a client that has not come back.
const HANDLE_LIFE: Duration = Duration::from_hours(1);

/// The client, with its session and its requests.
pub(super) struct Client {
    pub(super) peer: Peer,
    pub(super) session: McpSession,
    /// For each tool request that it is waiting on.
    pub(super) cancellations: Slots<RequestId, Message>,
    /// For each call that waits for it to repeat its request.
    pub(super) handles: Slots<String, ToolRequest>,
    pub(super) gone: CancellationToken,
}

pub(super) struct ToolRequest {
    pub(super) id: RequestId,
    pub(super) name: String,
    pub(super) arguments: Arguments,
    pub(super) stateless: Option<Stateless>,
    pub(super) input_responses: Option<Body>,
    meta: Option<Body>,
    task: Option<Body>,
    cancellation: Slot<RequestId, Message>,
    client: Arc<Client>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Params<Given, Json> {
    name: String,
    arguments: Option<Given>,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    input_responses: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    request_state: Option<String>,
}

/// A result that asks the client to repeat its request with more input.
#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct InputRequired {
    #[serde(skip_serializing_if = "Option::is_none")]
    input_requests: Option<Body>,
    pub(super) request_state: Option<String>,
    result_type: ResultType,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Option<Body>,
}

impl ToolRequest {
    /// The request, and the handle with which it continues an earlier one.
    pub(super) async fn read(
        client: &Arc<Client>,
        id: RequestId,
        body: &Body,
    ) -> Result<(Self, Option<String>), ErrorData> {
        let params: Params<&RawValue, Body> =
            body.parse().map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        let arguments = parse_arguments(params.arguments.map_or("{}", RawValue::get));
        if let Err(why) = &arguments {
            client.session.note_unreadable(&params.name, why).await;
        }
        let arguments = arguments.map_err(|error| error.to_string()).and_then(|it| {
            it.json().starts_with('{').then_some(it).ok_or("expected an object".into())
        });
        let arguments = arguments
            .map_err(|why| ErrorData::invalid_params(format!("`arguments`: {why}"), None))?;
        let cancellation = client.cancellations.reserve(id.clone());
        let request = Self {
            id,
            name: params.name,
            arguments,
            stateless: Stateless::of_request(body),
            input_responses: params.input_responses,
            meta: params.meta,
            task: params.task,
            cancellation: cancellation
                .ok_or_else(|| ErrorData::invalid_request("this id is in use", None))?,
            client: client.clone(),
        };
        Ok((request, params.request_state))
    }

    pub(super) fn params_for_server(&self, arguments: &Arguments, state: Option<String>) -> Body {
        Body::of(Params {
            name: self.name.clone(),
            arguments: Some(arguments),
            meta: self.meta.as_ref(),
            task: self.task.as_ref(),
            input_responses: self.input_responses.as_ref(),
            request_state: state,
        })
    }

    /// Ends when the client cancels the request, with its notification.
    pub(super) async fn cancelled(&mut self) -> Message {
        self.cancellation.filled().await
    }

    pub(super) async fn answer(self, reply: Reply) {
        let Self { id, client, cancellation, .. } = self;
        // The id is free again as soon as the client has the reply.
        drop(cancellation);
        client.session.note_activity();
        client.peer.send(Message::Response { id: Some(id), reply }).await;
    }

    /// Answers with a tool error, which the client hands to the model.
    pub(super) async fn refuse(self, text: impl Into<String>) {
        // A client that asked for a task can read no tool result in its place.
        let reply = if self.task.is_some() {
            Err(Body::of(ErrorData::invalid_request(text.into(), None)))
        } else {
            let mut result = CallToolResult::error(vec![ContentBlock::text(text)]);
            result.result_type = self.stateless.is_some().then_some(ResultType::COMPLETE);
            Ok(Body::of(result))
        };
        self.answer(reply).await;
    }

    /// Asks the client for input, under a handle that is good once and for this call alone.
    ///
    /// Gives the request that brings the input, or `None` if none does.
    pub(super) async fn ask_for_input(self, mut question: InputRequired) -> Option<Self> {
        let (client, name, arguments) =
            (self.client.clone(), self.name.clone(), self.arguments.clone());
        let handle = Uuid::new_v4().to_string();
        let mut retry = client.handles.reserve(handle.clone())?;
        question.result_type = ResultType::INPUT_REQUIRED;
        question.request_state = Some(handle);
        self.answer(Ok(Body::of(question))).await;

        let retry = tokio::time::timeout(HANDLE_LIFE, retry.filled());
        let retry = client.gone.run_until_cancelled(retry).await?.ok()?;
        if retry.name == name && retry.arguments.json() == arguments.json() {
            return Some(retry);
        }
        retry.refuse("The tool did not run: its requestState belongs to a different call.").await;
        None
    }
}

impl InputRequired {
    pub(super) fn new(input_requests: impl Serialize) -> Self {
        Self { input_requests: Some(Body::of(input_requests)), ..Self::default() }
    }

    /// `None` for any other result.
    pub(super) fn of_result(result: &Body) -> Option<Self> {
        result.parse().ok().filter(|it: &Self| it.result_type.is_input_required())
    }
}
