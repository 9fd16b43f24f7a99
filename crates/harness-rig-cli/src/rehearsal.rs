//! Decides calls as they would be decided, with the saved rules, and stores nothing.

use std::sync::Arc;
use std::time::Duration;

use harness_gate::RequestDraft;
use harness_rig::store::{
    Batch, EntryFilter, MemoryStore, Row, Scan, Store, StoreFuture, StoredEntry,
};
use harness_rig::{Rig, Session, ToolCall};
use serde_json::Value;

use crate::engine::Engine;
use crate::error::Result;
use crate::verdict::Verdict;

pub(crate) struct Rehearsal<'a> {
    engine: &'a Engine,
    store: Arc<Overlay>,
    /// The rig of the latest root. A batch seldom changes roots.
    latest: Option<(String, Rig)>,
}

/// Writes go to memory. A row that is not there, such as a saved rule, is read from the real store.
struct Overlay {
    memory: MemoryStore,
    real: Option<Arc<dyn Store>>,
}

impl<'a> Rehearsal<'a> {
    pub(crate) fn new(engine: &'a Engine, real: Option<Arc<dyn Store>>) -> Self {
        Self { engine, store: Arc::new(Overlay { memory: MemoryStore::new(), real }), latest: None }
    }

    pub(crate) async fn session(&mut self, root: &str) -> Result<Session> {
        Ok(self.rig(root)?.session(root).headless().open().await?)
    }

    /// Decides one call in a session of its own, and then forgets it.
    pub(crate) async fn decide(
        &mut self,
        root: &str,
        request: RequestDraft,
        arguments: impl Into<Arc<Value>>,
    ) -> Result<Verdict> {
        let session = self.session(root).await?;
        let verdict =
            Verdict::on(ToolCall::new(request, arguments), &session.turn("").await?).await;
        session.close().await?;
        self.rig(root)?.ledger().delete_closed_sessions(Duration::ZERO).await?;
        verdict
    }

    fn rig(&mut self, root: &str) -> Result<&Rig> {
        let latest = match self.latest.take().filter(|(latest, _)| latest == root) {
            Some(latest) => latest,
            None => (root.to_owned(), self.engine.rig(root, self.store.clone())?),
        };
        Ok(&self.latest.insert(latest).1)
    }
}

impl Store for Overlay {
    fn get<'a>(&'a self, scope: &'a str, keys: &'a [String]) -> StoreFuture<'a, Vec<Row>> {
        Box::pin(async move {
            let mut rows = self.memory.get(scope, keys).await?;
            if let Some(real) = self.real.as_ref().filter(|_| rows.len() < keys.len()) {
                let mut below = real.get(scope, keys).await?;
                below.retain(|row| rows.iter().all(|above| above.key != row.key));
                rows.append(&mut below);
            }
            Ok(rows)
        })
    }

    fn scan<'a>(&'a self, scan: &'a Scan) -> StoreFuture<'a, Vec<Row>> {
        self.memory.scan(scan)
    }

    fn commit<'a>(&'a self, batch: &'a Batch) -> StoreFuture<'a, ()> {
        self.memory.commit(batch)
    }

    fn entries<'a>(&'a self, filter: &'a EntryFilter) -> StoreFuture<'a, Vec<StoredEntry>> {
        self.memory.entries(filter)
    }

    fn scopes(&self) -> StoreFuture<'_, Vec<String>> {
        self.memory.scopes()
    }

    fn prune<'a>(&'a self, shelf: &'a str, before: i64) -> StoreFuture<'a, u64> {
        self.memory.prune(shelf, before)
    }
}
