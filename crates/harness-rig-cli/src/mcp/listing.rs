//! What the server says of its tools.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use harness_engine::McpSession;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::message::Body;
use super::meta::Stateless;
use super::peer::Peer;
use crate::output::complain;

const LISTING_TIME: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Tools(Mutex<Known>);

#[derive(Default)]
struct Known {
    listing: Option<Listing>,
    /// How often the server has said that its tools changed.
    changes: u64,
    /// The schemas that the client was given, which are what the model goes by.
    schemas: HashMap<String, Value>,
}

struct Listing {
    tools: HashMap<String, Value>,
    made_at: Instant,
    life: Duration,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    tools: Vec<Tool>,
    next_cursor: Option<String>,
    ttl_ms: Option<u64>,
}

#[derive(Deserialize)]
struct Tool {
    name: String,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Tools {
    /// The tool as the client last saw it, less any claim that may no longer hold.
    pub(super) fn as_overheard(&self, tool: &str) -> Value {
        json!({ "inputSchema": self.known().schemas.get(tool) })
    }

    /// Asks the server itself, since a client may call a tool that it listed long ago, or never.
    pub(super) async fn as_listed(
        &self,
        tool: &str,
        server: &Peer,
        client: Option<&Stateless>,
    ) -> Option<Value> {
        let is_fresh = |it: &&Listing| it.made_at.elapsed() < it.life;
        if let Some(listing) = self.known().listing.as_ref().filter(is_fresh) {
            return listing.tools.get(tool).cloned();
        }
        let until_settled = async {
            loop {
                let changes = self.known().changes;
                let listing = list(server, client).await?;
                let mut known = self.known();
                if known.changes == changes {
                    return Some(known.listing.insert(listing).tools.get(tool).cloned());
                }
            }
        };
        let listed = tokio::time::timeout(LISTING_TIME, until_settled).await.ok().flatten();
        listed.unwrap_or_else(|| {
            complain("the server did not list its tools, so none counts as read-only");
            None
        })
    }

    /// Takes any result, and learns from one that lists tools.
    pub(super) async fn overhear(&self, result: &Body, session: &McpSession) {
        let Ok(Page { tools, next_cursor, .. }) = result.parse() else { return };
        let schema =
            |mut tool: Tool| (tool.name, tool.rest.remove("inputSchema").unwrap_or_default());
        self.known().schemas.extend(tools.into_iter().map(schema));
        if next_cursor.is_none() {
            let names: Vec<_> = self.known().schemas.keys().cloned().collect();
            session.note_tools(&names).await;
        }
    }

    pub(super) fn forget(&self) {
        let mut known = self.known();
        (known.listing, known.changes) = (None, known.changes + 1);
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn list(server: &Peer, client: Option<&Stateless>) -> Option<Listing> {
    // A stateless server announces changes only to subscribers, and gives a lifetime instead.
    let unstated_life = if client.is_some() { Duration::ZERO } else { Duration::MAX };
    let mut listing =
        Listing { tools: HashMap::new(), made_at: Instant::now(), life: Duration::MAX };
    let mut params: Map<_, _> = client.iter().map(|it| ("_meta".into(), json!(it))).collect();
    loop {
        let page: Page = server.ask("tools/list", &params).await?.parse().ok()?;
        listing.life = listing.life.min(page.ttl_ms.map_or(unstated_life, Duration::from_millis));
        for tool in page.tools {
            // Nobody knows which of two tools with one name would run.
            listing
                .tools
                .entry(tool.name)
                .and_modify(|it| it["annotations"] = Value::Null)
                .or_insert(tool.rest.into());
        }
        let Some(cursor) = page.next_cursor else { return Some(listing) };
        params.insert("cursor".into(), cursor.into());
    }
}
