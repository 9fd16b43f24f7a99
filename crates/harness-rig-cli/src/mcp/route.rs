//! Routes the messages of both peers. Each negotiates with the other, and only tool calls stop here.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use rmcp::model::{CancelledNotificationParam, RequestId};
use tokio::io::AsyncRead;

use super::call;
use super::gateway::Gateway;
use super::inbox::Inbox;
use super::message::{Body, CANCELLED, Message};
use super::meta::Capabilities;
use super::request::{TOOLS_CALL, ToolRequest};
use crate::output::complain;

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
                complain(format_args!("skipped output of the server: {}", error.message));
            });
            if let Some(mut message) = line.ok().and_then(|message| self.for_client(message)) {
                self.overhear(&message).await;
                if let Message::Response { reply: Ok(body), .. }
                | Message::Notification { params: Some(body), .. } = &mut message
                {
                    self.notes.add_to_task(body);
                }
                self.client.peer.send(message).await;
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
                    Some(id) => self.client.cancellations.fill(&id, message).err(),
                    None => Some(message),
                }
            }
            Message::Response { id, reply } => self.client.peer.take_reply(id, reply),
            message => Some(message),
        }
    }

    async fn take_call(self: &Arc<Self>, id: RequestId, params: &Body) {
        match ToolRequest::read(&self.client, id.clone(), params).await {
            Err(error) => self.client.peer.send(Message::error(id, error)).await,
            Ok((request, None)) => drop(self.calls.spawn(call::run(self.clone(), request))),
            Ok((request, Some(handle))) => {
                if let Err(request) = self.client.handles.fill(&handle, request) {
                    let text =
                        "The tool did not run: its requestState is unknown, used or expired.";
                    request.refuse(text).await;
                }
            }
        }
    }

    fn for_client(&self, message: Message) -> Option<Message> {
        if matches!(&message, Message::Notification { method, .. } if method == "notifications/tools/list_changed")
        {
            self.tools.forget();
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

    /// Learns from what the server tells the client.
    async fn overhear(&self, message: &Message) {
        match message {
            Message::Response { reply: Ok(body), .. } => {
                self.tools.overhear(body, &self.client.session).await;
                self.tasks.overhear(body).await;
            }
            Message::Notification { method, params: Some(body) }
                if method.starts_with("notifications/tasks") =>
            {
                self.tasks.overhear(body).await;
            }
            _ => {}
        }
    }

    async fn tell_client(&self, message: Message) -> Option<Message> {
        self.client.peer.send(message).await;
        None
    }
}

/// As loosely as any server might read it.
fn is_tool_call(method: &str) -> bool {
    method.trim().eq_ignore_ascii_case(TOOLS_CALL)
}
