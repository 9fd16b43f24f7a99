//! Which of its tools the server marks as read-only.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::meta::Stateless;
use super::peer::Peer;

const LISTING_TIME: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct ReadOnlyTools(Mutex<Known>);

#[derive(Default)]
struct Known {
    listing: Option<Listing>,
    /// How often the server has said that its tools changed.
    changes: u64,
}

struct Listing {
    is_read_only: HashMap<String, bool>,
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
    #[serde(default)]
    annotations: Value,
}

impl ReadOnlyTools {
    /// Asks the server itself, since a client may call a tool that it listed long ago, or never.
    pub(super) async fn has(&self, tool: &str, server: &Peer, client: Option<&Stateless>) -> bool {
        let is_fresh = |it: &&Listing| it.made_at.elapsed() < it.life;
        if let Some(listing) = self.known().listing.as_ref().filter(is_fresh) {
            return listing.marks(tool);
        }
        let until_settled = async {
            loop {
                let changes = self.known().changes;
                let listing = list(server, client).await?;
                let mut known = self.known();
                if known.changes == changes {
                    return Some(known.listing.insert(listing).marks(tool));
                }
            }
        };
        let is_marked = tokio::time::timeout(LISTING_TIME, until_settled).await.ok().flatten();
        is_marked.unwrap_or_else(|| {
            crate::output::complain(
                "the server did not list its tools, so none counts as read-only",
            );
            false
        })
    }

    pub(super) fn forget(&self) {
        let mut known = self.known();
        *known = Known { listing: None, changes: known.changes + 1 };
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Listing {
    fn marks(&self, tool: &str) -> bool {
        self.is_read_only.get(tool) == Some(&true)
    }
}

async fn list(server: &Peer, client: Option<&Stateless>) -> Option<Listing> {
    // A stateless server announces changes only to subscribers, and gives a lifetime instead.
    let unstated_life = if client.is_some() { Duration::ZERO } else { Duration::MAX };
    let mut listing =
        Listing { is_read_only: HashMap::new(), made_at: Instant::now(), life: Duration::MAX };
    let mut params: Map<_, _> = client.iter().map(|it| ("_meta".into(), json!(it))).collect();
    loop {
        let page: Page = server.ask("tools/list", &params).await?.parse().ok()?;
        listing.life = listing.life.min(page.ttl_ms.map_or(unstated_life, Duration::from_millis));
        for tool in page.tools {
            let is_marked = tool.annotations.get("readOnlyHint") == Some(&Value::Bool(true));
            *listing.is_read_only.entry(tool.name).or_insert(true) &= is_marked;
        }
        let Some(cursor) = page.next_cursor else { return Some(listing) };
        params.insert("cursor".into(), cursor.into());
    }
}
