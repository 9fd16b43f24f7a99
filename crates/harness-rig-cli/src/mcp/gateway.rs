//! Routes the messages of both peers. Each negotiates with the other, and only tool calls stop here.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::model::{CancelledNotificationParam, RequestId};
use tokio::io::AsyncRead;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::bridge::Bridge;
use super::call;
use super::inbox::Inbox;
use super::message::{Body, CANCELLED, Message};
use super::meta::Capabilities;
use super::name::ServerName;
use super::peer::Peer;
use super::read_only::ReadOnlyTools;
use super::request::{TOOLS_CALL, ToolRequest};
use super::slots::Slots;
use super::turns::Turns;
use crate::engine::Engine;

pub(super) struct Gateway {
    pub(super) client: Peer,
    pub(super) server: Peer,
    pub(super) engine: Engine,
    pub(super) name: ServerName,
    pub(super) root: String,
    /// Whose answers those from the client are.
    pub(super) user: String,
    pub(super) turns: Turns,
    /// Only a trusted server is asked.
    pub(super) read_only: Option<ReadOnlyTools>,
    pub(super) bridge: Option<Bridge>,
    pub(super) initialized_with_forms: AtomicBool,
    pub(super) calls: TaskTracker,
    /// For each tool request that the client is waiting on.
    pub(super) cancellations: Slots<RequestId, Message>,
    /// For each call that waits for the client to repeat its request.
    pub(super) handles: Slots<String, ToolRequest>,
    pub(super) client_gone: CancellationToken,
    pub(super) server_gone: CancellationToken,
}

impl Gateway {
    /// Ends with the client's input.
    pub(super) async fn read_client(
        self: &Arc<Self>,
        input: impl AsyncRead + Unpin,
    ) -> io::Result<()> {
        let mut inbox = Inbox::new(input);
        while let Some(line) = inbox.next().await? {
            let for_server = match line {
                Ok(message) => self.intercept(message).await,
                Err(error) => self.tell_client(Message::error(None, error)).await,
            };
            if let Some(message) = for_server {
                self.server.send(message).await;
            }
        }
        Ok(())
    }

    /// Ends with the server's output.
    pub(super) async fn read_server(&self, output: impl AsyncRead + Unpin) -> io::Result<()> {
        let mut inbox = Inbox::new(output);
        while let Some(line) = inbox.next().await? {
            let line = line.map_err(|error| {
                crate::output::complain(format_args!(
                    "skipped output of the server: {}",
                    error.message
                ));
            });
            if let Some(message) = line.ok().and_then(|message| self.for_client(message)) {
                self.client.send(message).await;
            }
        }
        Ok(())
    }

    /// Takes what is for the gateway, and gives back what is for the server.
    async fn intercept(self: &Arc<Self>, message: Message) -> Option<Message> {
        if let (Some(bridge), Message::Request { id, method, params }) = (&self.bridge, &message)
            && let Some(answer) = bridge.answer(&self.server, id, method, params.as_ref()).await
        {
            return self.tell_client(answer).await;
        }
        match message {
            Message::Request { id, method, params } if is_tool_call(&method) => {
                self.take_call(id, &params.unwrap_or_default()).await;
                None
            }
            // Without an id it could be neither asked about nor refused.
            Message::Notification { method, .. } if is_tool_call(&method) => None,
            Message::Request { ref method, params: Some(ref params), .. }
                if method == "initialize" =>
            {
                let forms = Capabilities::of_initialize(params).is_some_and(|it| it.shows_forms());
                self.initialized_with_forms.store(forms, Ordering::SeqCst);
                Some(message)
            }
            Message::Notification { ref method, params: Some(ref params) }
                if method == CANCELLED =>
            {
                match params.parse::<CancelledNotificationParam>().ok().and_then(|it| it.request_id)
                {
                    Some(id) => self.cancellations.fill(&id, message).err(),
                    None => Some(message),
                }
            }
            Message::Response { id, reply } => self.client.take_reply(id, reply),
            message => Some(message),
        }
    }

    async fn take_call(self: &Arc<Self>, id: RequestId, params: &Body) {
        match ToolRequest::read(self, id.clone(), params) {
            Err(error) => self.client.send(Message::error(id, error)).await,
            Ok((request, None)) => drop(self.calls.spawn(call::run(self.clone(), request))),
            Ok((request, Some(handle))) => {
                if let Err(request) = self.handles.fill(&handle, request) {
                    let text =
                        "The tool did not run: its requestState is unknown, used or expired.";
                    request.refuse(text).await;
                }
            }
        }
    }

    fn for_client(&self, message: Message) -> Option<Message> {
        if let Message::Notification { method, .. } = &message
            && method == "notifications/tools/list_changed"
            && let Some(tools) = &self.read_only
        {
            tools.forget();
        }
        let message = match &self.bridge {
            Some(bridge) => bridge.translate(&self.server, message)?,
            None => message,
        };
        match message {
            Message::Response { id, reply } => self.server.take_reply(id, reply),
            message => Some(message),
        }
    }

    async fn tell_client(&self, message: Message) -> Option<Message> {
        self.client.send(message).await;
        None
    }
}

/// As loosely as any server might read it.
fn is_tool_call(method: &str) -> bool {
    method.trim().eq_ignore_ascii_case(TOOLS_CALL)
}
