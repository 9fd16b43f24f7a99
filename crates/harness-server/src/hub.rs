//! Follows the store's gates once, for all who listen in this process.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use harness_engine::{Error, Records};
use harness_rig::{GateEvent, GateId, Scope};
use serde_json::json;
use tokio::sync::{broadcast, watch};

use crate::view::{EndingView, GateView};

/// A listener that falls further behind is dropped, and starts again from the open gates.
const BACKLOG: usize = 1024;
const RETRY: Duration = Duration::from_secs(2);

/// One server-sent event, with the scope that may see it.
pub(crate) struct News {
    pub(crate) scope: String,
    pub(crate) event: &'static str,
    pub(crate) json: String,
}

pub(crate) struct Hub {
    news: broadcast::Sender<Arc<News>>,
    /// The announced gates that are open, with their scopes.
    open: watch::Sender<HashSet<(String, GateId)>>,
}

impl Hub {
    pub(crate) fn new() -> Self {
        Self { news: broadcast::Sender::new(BACKLOG), open: watch::Sender::default() }
    }

    pub(crate) fn news(&self) -> broadcast::Receiver<Arc<News>> {
        self.news.subscribe()
    }

    pub(crate) fn open_gates(&self) -> watch::Receiver<HashSet<(String, GateId)>> {
        self.open.subscribe()
    }

    /// It never returns.
    pub(crate) async fn follow(&self, records: &Records) {
        let mut feed = records.ledger().gates();
        loop {
            match feed.next().await {
                Ok((scope, event)) => {
                    while let Err(error) = self.tell(records, &scope, &event).await {
                        pause_after(error).await;
                    }
                }
                Err(error) => pause_after(error.into()).await,
            }
        }
    }

    async fn tell(&self, records: &Records, scope: &Scope, event: &GateEvent) -> Result<(), Error> {
        let name = scope.name().to_owned();
        let (event, json) = match event {
            GateEvent::Opened(gate) | GateEvent::PartlyApproved(gate) => {
                self.open.send_if_modified(|open| open.insert((name.clone(), gate.id())));
                if self.news.receiver_count() == 0 {
                    return Ok(());
                }
                ("gate", json!(GateView::of(records, scope, gate, None).await?))
            }
            GateEvent::Ended(id, ending) => {
                self.open.send_if_modified(|open| open.remove(&(name.clone(), *id)));
                records.forget(scope, *id).await?;
                ("ended", json!({ "id": id, "ending": EndingView::of(ending) }))
            }
            _ => return Ok(()),
        };
        _ = self.news.send(Arc::new(News { scope: name, event, json: json.to_string() }));
        Ok(())
    }
}

async fn pause_after(error: Error) {
    tracing::warn!("the gates cannot be followed: {error}");
    tokio::time::sleep(RETRY).await;
}
