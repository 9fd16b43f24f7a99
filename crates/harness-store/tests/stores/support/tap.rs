//! Puts a function in place of a store's commits.

use std::sync::Arc;
use std::time::Duration;

use harness_gate::BoxFuture;
use harness_rig::store::{
    Batch, EntryFilter, Row, Scan, Store, StoreError, StoreFuture, StoredEntry,
};

/// The store, the function, and whether it wakes waiters.
struct Tap<F>(Arc<dyn Store>, F, bool);

pub(crate) fn tap<F>(
    store: Arc<dyn Store>,
    commit: impl Fn(Arc<dyn Store>, Batch) -> F + Send + Sync + 'static,
) -> Arc<dyn Store>
where
    F: Future<Output = Result<(), StoreError>> + Send + 'static,
{
    Arc::new(Tap(store, commit, true))
}

/// The same store, but for leaving its waiters to poll.
pub(crate) fn deaf(store: Arc<dyn Store>) -> Arc<dyn Store> {
    Arc::new(Tap(store, async |store: Arc<dyn Store>, batch| store.commit(&batch).await, false))
}

impl<C, F> Store for Tap<C>
where
    C: Fn(Arc<dyn Store>, Batch) -> F + Send + Sync,
    F: Future<Output = Result<(), StoreError>> + Send + 'static,
{
    fn commit<'a>(&'a self, batch: &'a Batch) -> StoreFuture<'a, ()> {
        Box::pin(self.1(self.0.clone(), batch.clone()))
    }

    fn get<'a>(&'a self, scope: &'a str, keys: &'a [String]) -> StoreFuture<'a, Vec<Row>> {
        self.0.get(scope, keys)
    }

    fn scan<'a>(&'a self, scan: &'a Scan) -> StoreFuture<'a, Vec<Row>> {
        self.0.scan(scan)
    }

    fn entries<'a>(&'a self, filter: &'a EntryFilter) -> StoreFuture<'a, Vec<StoredEntry>> {
        self.0.entries(filter)
    }

    fn scopes(&self) -> StoreFuture<'_, Vec<String>> {
        self.0.scopes()
    }

    fn prune<'a>(&'a self, shelf: &'a str, before: i64) -> StoreFuture<'a, u64> {
        self.0.prune(shelf, before)
    }

    fn changed<'a>(
        &'a self,
        scope: &'a str,
        seen: &'a [(String, Option<i64>)],
        poll: Duration,
    ) -> BoxFuture<'a, ()> {
        if self.2 { self.0.changed(scope, seen, poll) } else { Box::pin(tokio::time::sleep(poll)) }
    }
}
