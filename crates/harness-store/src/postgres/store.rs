//! The store's methods, each on a connection from the pool.

use std::fmt;

use harness_rig::store::{
    Batch, EntryFilter, Row, Scan, Store, StoreError, StoreFuture, StoredEntry,
};

use super::pool::Pool;
use super::schema::Schema;
use super::{format, read, write};

/// A [`Store`] in one schema of a PostgreSQL database, which any number of machines can share.
///
/// A commit is in the server's log when it returns, and waits only for others that touch the same
/// keys. Clones share one pool of connections.
#[derive(Clone)]
pub struct PostgresStore {
    pool: Pool,
    schema: Schema,
}

impl PostgresStore {
    pub(super) async fn open(pool: Pool, schema: Schema) -> Result<Self, StoreError> {
        pool.with(async |db| format::prepare(db, &schema).await).await?;
        Ok(Self { pool, schema })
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
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore").field("schema", &self.schema.name()).finish_non_exhaustive()
    }
}
