//! Stands in for a stateless server, before a server that needs the `initialize` handshake.
//!
//! Such a server can put no request to a stateless client, so it is told of no client capabilities.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::model::{
    DiscoverResult, ErrorCode, ErrorData, InitializeResult, ProtocolVersion, RequestId,
    ServerCapabilities,
};
use serde_json::{Value, json};

use super::message::{Body, Message};
use super::meta::Stateless;
use super::peer::Peer;

const VERSIONS: [ProtocolVersion; 1] = [ProtocolVersion::V_2026_07_28];
const HANDSHAKE_TIME: Duration = Duration::from_mins(2);
/// The fields by which to know the results that have to say how long they may be cached.
const CACHEABLE: [&str; 5] = ["tools", "prompts", "resources", "resourceTemplates", "contents"];

/// It does nothing until a stateless request comes.
#[derive(Default)]
pub(super) struct Bridge {
    is_in_use: AtomicBool,
    /// `None` if the handshake failed.
    description: OnceLock<Option<DiscoverResult>>,
}

impl Bridge {
    /// What to tell the client, if its request is not for the server.
    pub(super) async fn answer(
        &self,
        server: &Peer,
        id: &RequestId,
        method: &str,
        params: Option<&Body>,
    ) -> Option<Message> {
        let Stateless { version, .. } = Stateless::of_request(params?)?;
        if !VERSIONS.contains(&version) {
            let error = ErrorData::unsupported_protocol_version(version, &VERSIONS);
            return Some(Message::error(id.clone(), error));
        }
        if !self.is_in_use.swap(true, Ordering::SeqCst) {
            _ = self.description.set(shake_hands(server).await);
        }
        match (self.description.get().and_then(Option::as_ref), method) {
            (None, _) => {
                let error = ErrorData::internal_error("the server did not initialize", None);
                Some(Message::error(id.clone(), error))
            }
            (Some(description), "server/discover") => {
                Some(Message::result(id.clone(), description))
            }
            (_, "subscriptions/listen") => Some(Message::notification(
                "notifications/subscriptions/acknowledged",
                json!({ "_meta": { "io.modelcontextprotocol/subscriptionId": id }, "notifications": {} }),
            )),
            _ => None,
        }
    }

    /// The server's message as a stateless server would send it, if it would.
    pub(super) fn translate(&self, server: &Peer, message: Message) -> Option<Message> {
        if !self.is_in_use.load(Ordering::SeqCst) {
            return Some(message);
        }
        match message {
            Message::Request { id, method, .. } => {
                let unknown = ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "Method not found", None);
                server.offer(match &*method {
                    "ping" => Message::result(id, json!({})),
                    _ => Message::error(id, unknown),
                });
                None
            }
            Message::Notification { ref method, .. } => {
                (method == "notifications/progress").then_some(message)
            }
            Message::Response { id, reply } => {
                Some(Message::Response { id, reply: reply.map(complete) })
            }
        }
    }
}

async fn shake_hands(server: &Peer) -> Option<DiscoverResult> {
    let params = json!({
        "protocolVersion": ProtocolVersion::V_2025_11_25,
        "capabilities": {},
        "clientInfo": { "name": "harness-rig", "version": env!("CARGO_PKG_VERSION") },
    });
    let result = tokio::time::timeout(HANDSHAKE_TIME, server.ask("initialize", params));
    let mut info: InitializeResult = result.await.ok()??.parse().ok()?;
    server.send(Message::notification("notifications/initialized", json!({}))).await;

    // Only what needs no message from the server, and so without any of their options.
    let offered = json!(info.capabilities);
    let kept = ["tools", "prompts", "resources", "completions"].into_iter();
    let kept: Value =
        kept.filter(|it| offered.get(it).is_some()).map(|it| (it, json!({}))).collect();
    info.capabilities = serde_json::from_value::<ServerCapabilities>(kept).ok()?;
    Some(DiscoverResult::from_server_info(VERSIONS.into(), info))
}

fn complete(result: Body) -> Body {
    let Ok(mut fields) = result.parse::<BTreeMap<String, Body>>() else { return result };
    if CACHEABLE.iter().any(|name| fields.contains_key(*name)) {
        fields.insert("ttlMs".into(), Body::of(0));
        fields.insert("cacheScope".into(), Body::of("private"));
    }
    fields.insert("resultType".into(), Body::of("complete"));
    Body::of(fields)
}
