//! The way to the client or to the server, and the replies that the gateway itself awaits from it.

use std::io;

use harness_gate::Uuid;
use rmcp::model::RequestId;
use serde::Serialize;
use serde_json::json;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

use super::message::{Body, CANCELLED, Message, Reply};
use super::slots::{Slot, Slots};

/// A peer that does not read holds up whoever writes to it, as a pipe would.
const QUEUED_MESSAGES: usize = 16;

pub(super) struct Peer {
    /// `None` closes the stream.
    queue: mpsc::Sender<Option<Message>>,
    awaited: Slots<RequestId, Reply>,
    /// Starts the ids of our own requests. The other peer never sees it, so it cannot put a question
    /// of its own under the id of one of ours.
    own_prefix: String,
}

/// Cancels a request of ours when dropped.
struct Withdrawal<'a>(&'a Peer, Option<RequestId>);

impl Peer {
    pub(super) fn new(sink: impl AsyncWrite + Send + Unpin + 'static) -> Self {
        let (queue, queued) = mpsc::channel(QUEUED_MESSAGES);
        tokio::spawn(write(sink, queued));
        Self { queue, awaited: Slots::default(), own_prefix: format!("{}/", Uuid::new_v4()) }
    }

    /// A peer that has gone misses it.
    pub(super) async fn send(&self, message: Message) {
        _ = self.queue.send(Some(message)).await;
    }

    /// Sends without waiting. A peer that is not reading misses it.
    pub(super) fn offer(&self, message: Message) {
        _ = self.queue.try_send(Some(message));
    }

    /// Sends a request, and keeps its reply from the other peer. `None` if the id is in use.
    pub(super) async fn send_request(
        &self,
        id: RequestId,
        method: &str,
        params: Body,
    ) -> Option<Slot<RequestId, Reply>> {
        let reply = self.awaited.reserve(id.clone())?;
        self.send(Message::Request { id, method: method.to_owned(), params: Some(params) }).await;
        Some(reply)
    }

    /// Makes a request of our own, and gives its result unless that is an error. Dropping the future
    /// cancels the request.
    pub(super) async fn ask(&self, method: &str, params: impl Serialize) -> Option<Body> {
        let id = RequestId::String(format!("{}{}", self.own_prefix, Uuid::new_v4()).into());
        let mut reply = self.send_request(id.clone(), method, Body::of(params)).await?;
        let mut withdrawal = Withdrawal(self, Some(id));
        let reply = reply.filled().await;
        withdrawal.1 = None;
        reply.ok()
    }

    /// Takes a response from this peer, and gives it back if it is for the other one.
    pub(super) fn take_reply(&self, id: Option<RequestId>, reply: Reply) -> Option<Message> {
        let Some(id) = id else { return Some(Message::Response { id, reply }) };
        let reply = self.awaited.fill(&id, reply).err()?;
        let is_late = matches!(&id, RequestId::String(id) if id.starts_with(&self.own_prefix));
        (!is_late).then_some(Message::Response { id: Some(id), reply })
    }

    /// Writes what is queued, and closes the stream.
    pub(super) async fn close(&self) {
        _ = self.queue.send(None).await;
        self.closed().await;
    }

    /// Ends once nothing more can be written.
    pub(super) async fn closed(&self) {
        self.queue.closed().await;
    }
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.1.take() {
            self.0.offer(Message::notification(CANCELLED, json!({ "requestId": id })));
        }
    }
}

async fn write(
    mut sink: impl AsyncWrite + Unpin,
    mut queued: mpsc::Receiver<Option<Message>>,
) -> io::Result<()> {
    while let Some(Some(message)) = queued.recv().await {
        sink.write_all(&message.into_line()?).await?;
        sink.flush().await?;
    }
    Ok(())
}
