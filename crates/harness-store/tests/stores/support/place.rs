//! Where a test's store lives. It is removed when the test ends.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_rig::store::{MemoryStore, Store, StoreError};
use harness_store::{PostgresOptions, SqliteStore};
use tempfile::TempDir;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Backend {
    Memory,
    Sqlite,
    Postgres,
}

impl Backend {
    pub(crate) const ALL: [Self; 3] = [Self::Memory, Self::Sqlite, Self::Postgres];
    pub(crate) const DURABLE: [Self; 2] = [Self::Sqlite, Self::Postgres];

    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

pub(crate) fn postgres_url() -> Option<String> {
    std::env::var("HARNESS_TEST_POSTGRES").ok().filter(|url| !url.is_empty())
}

pub(crate) struct Place {
    pub(crate) backend: Backend,
    pub(crate) schema: String,
    folder: TempDir,
    memory: MemoryStore,
}

impl Place {
    pub(crate) fn new(backend: Backend) -> Self {
        let schema = format!("test_{:016x}", fastrand::u64(..));
        Self { backend, schema, folder: tempfile::tempdir().unwrap(), memory: MemoryStore::new() }
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn file(&self) -> PathBuf {
        self.folder().join("store.db")
    }

    /// What another process passes to [`open`].
    pub(crate) fn address(&self) -> String {
        match self.backend {
            Backend::Memory => panic!("only one process can reach a memory store"),
            Backend::Sqlite => self.file().to_str().unwrap().into(),
            Backend::Postgres => format!("schema {}", self.schema),
        }
    }

    /// A new handle, which shares no connection with the others.
    pub(crate) async fn try_open(&self) -> Result<Arc<dyn Store>, StoreError> {
        match self.backend {
            Backend::Memory => Ok(Arc::new(self.memory.clone())),
            _ => open(&self.address()).await,
        }
    }

    pub(crate) async fn open(&self) -> Arc<dyn Store> {
        self.try_open().await.unwrap()
    }

    pub(crate) fn options(&self) -> PostgresOptions {
        PostgresOptions::new().schema(&self.schema)
    }

    /// A plain connection to the file.
    pub(crate) fn sqlite(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.file()).unwrap()
    }

    /// A plain connection to the server, with the store's schema as its search path.
    pub(crate) async fn postgres(&self) -> tokio_postgres::Client {
        let url = postgres_url().unwrap();
        let (client, connection) =
            tokio_postgres::connect(&url, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        client.batch_execute(&format!("SET search_path = {}", self.schema)).await.unwrap();
        client
    }

    pub(crate) fn set_format_sql(&self, format: i32) -> String {
        match self.backend {
            Backend::Sqlite => format!("PRAGMA user_version = {format}"),
            _ => format!("UPDATE harness_rig_format SET version = {format}"),
        }
    }

    /// Runs SQL behind the store's back.
    pub(crate) async fn execute(&self, sql: &str) {
        match self.backend {
            Backend::Memory => panic!("a memory store has no SQL"),
            Backend::Sqlite => self.sqlite().execute_batch(sql).unwrap(),
            Backend::Postgres => self.postgres().await.batch_execute(sql).await.unwrap(),
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        if self.backend == Backend::Postgres {
            let remove = format!("DROP SCHEMA IF EXISTS {} CASCADE", self.schema);
            // On a thread, because this one may be in a runtime.
            let remove = || super::block_on(self.execute(&remove));
            std::thread::scope(|scope| scope.spawn(remove).join().ok());
        }
    }
}

pub(crate) async fn open(address: &str) -> Result<Arc<dyn Store>, StoreError> {
    Ok(match address.strip_prefix("schema ") {
        Some(schema) => {
            Arc::new(PostgresOptions::new().schema(schema).connect(&postgres_url().unwrap()).await?)
        }
        None => Arc::new(SqliteStore::open(address).await?),
    })
}
