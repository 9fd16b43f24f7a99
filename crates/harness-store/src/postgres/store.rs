//! The store's methods, each on a connection from the pool.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use harness_gate::BoxFuture;
use harness_rig::store::StoreErrorKind::TimedOut;
use harness_rig::store::{
    Batch, EntryFilter, Row, Scan, Store, StoreError, StoreFuture, StoredEntry,
};

use super::notices::Listener;
use super::pool::{Endpoint, Pool};
use super::schema::Schema;
use super::{format, read, write};
use crate::sql::PATIENCE;

/// A [`Store`] in one schema of a PostgreSQL database, which any number of machines can share.
///
/// A commit is in the server's log when it returns, and waits only for others that touch the same
/// keys. Clones share one pool of connections.
#[derive(Clone)]
pub struct PostgresStore {
    pool: Pool,
    schema: Schema,
    listener: Arc<Listener>,
}

impl PostgresStore {
    pub(super) async fn open(
        endpoint: Endpoint,
        schema: Schema,
        connections: usize,
    ) -> Result<Self, StoreError> {
        let pool = Pool::new(&endpoint, connections)?;
        pool.with(async |db| format::prepare(db, &schema).await).await?;
        Ok(Self { pool, listener: Arc::new(Listener::new(endpoint, schema.clone())), schema })
    }

    /// As a task, since waits are often dropped, and a query that is dropped costs its connection.
    async fn get_to_the_end(&self, scope: &str, keys: Vec<String>) -> Result<Vec<Row>, StoreError> {
        let (store, scope) = (self.clone(), scope.to_owned());
        let read = async move { tokio::time::timeout(PATIENCE, store.get(&scope, &keys)).await };
        tokio::spawn(read).await.ok().and_then(Result::ok).unwrap_or(Err(TimedOut.into()))
    }
}

impl Store for PostgresStore {
    fn get<'a>(&'a self, scope: &'a str, keys: &'a [String]) -> StoreFuture<'a, Vec<Row>> {
        Box::pin(self.pool.with(async move |db| read::get(db, &self.schema, scope, keys).await))
    }

    fn scan<'a>(&'a self, scan: &'a Scan) -> StoreFuture<'a, Vec<Row>> {
        Box::pin(self.pool.with(async move |db| read::scan(db, &self.schema, scan).await))
    }

    fn commit<'a>(&'a self, batch: &'a Batch) -> StoreFuture<'a, ()> {
        Box::pin(async move {
            let applied = self.pool.with(async |db| write::commit(db, &self.schema, batch).await);
            if applied.await? { Ok(()) } else { Err(StoreError::conflict()) }
        })
    }

    fn entries<'a>(&'a self, filter: &'a EntryFilter) -> StoreFuture<'a, Vec<StoredEntry>> {
        Box::pin(self.pool.with(async move |db| read::entries(db, &self.schema, filter).await))
    }

    fn scopes(&self) -> StoreFuture<'_, Vec<String>> {
        Box::pin(self.pool.with(async move |db| read::scopes(db, &self.schema).await))
    }

    fn prune<'a>(&'a self, shelf: &'a str, before: i64) -> StoreFuture<'a, u64> {
        Box::pin(
            self.pool.with(async move |db| write::prune(db, &self.schema, shelf, before).await),
        )
    }

    fn changed<'a>(
        &'a self,
        scope: &'a str,
        seen: &'a [(String, Option<i64>)],
        poll: Duration,
    ) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let waiter = self.listener.add(scope, seen.iter().map(|(key, _)| key));
            let changed = waiter.until_changed(seen, |keys| self.get_to_the_end(scope, keys));
            _ = tokio::time::timeout(poll, changed).await;
        })
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore").field("schema", &self.schema.name()).finish_non_exhaustive()
    }
}
