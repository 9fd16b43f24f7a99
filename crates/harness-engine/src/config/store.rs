//! Opens the store that a configuration names.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, sync::Arc};

use harness_rig::Ledger;
use harness_rig::store::{MemoryStore, Store, StoreError, StoreErrorKind};
use harness_store::SqliteStore;

use super::schema::Text;
use super::{Config, places};
use crate::error::Result;

/// Enough for SQLite's log to take one step of deleting.
const RESERVE_BYTES: usize = 1 << 20;

impl Config {
    /// Opens the store, and creates it if need be.
    pub(crate) async fn open_store(&self) -> Result<Arc<dyn Store>> {
        self.open_store_with(async |path| SqliteStore::open(path).await).await
    }

    /// The same for a process that decides one call.
    pub(crate) async fn open_store_in_place(&self) -> Result<Arc<dyn Store>> {
        self.open_store_with(async |path| SqliteStore::open_in_place(path)).await
    }

    async fn open_store_with(
        &self,
        open: impl AsyncFnOnce(PathBuf) -> Result<SqliteStore, StoreError>,
    ) -> Result<Arc<dyn Store>> {
        match (&self.file.store.postgres_url_env, &self.file.store.path) {
            (Some(name), None) => self.connect(name).await,
            (Some(name), Some(_)) => {
                Err(self.fault(name.span(), "expected `path` or `postgres_url_env`, not both"))
            }
            (None, _) => {
                let store = open(self.sqlite_path()?).await?;
                self.keep_reserve();
                Ok(Arc::new(store))
            }
        }
    }

    pub(crate) async fn ledger(&self) -> Result<Ledger> {
        self.store_to_read().await.map(Ledger::new)
    }

    /// It creates none, and sets no room aside.
    pub(crate) async fn store_to_change(&self) -> Result<Arc<dyn Store>> {
        match self.existing_file() {
            Some(path) => Ok(Arc::new(SqliteStore::open(path).await?)),
            None => self.store_to_read().await,
        }
    }

    /// For a process that may only read. A store that does not exist yet reads as empty.
    pub(crate) async fn store_to_read(&self) -> Result<Arc<dyn Store>> {
        if self.file.store.postgres_url_env.is_some() {
            return self.open_store().await;
        }
        let path = self.sqlite_path()?;
        if !path.exists() {
            return Ok(Arc::new(MemoryStore::new()));
        }
        let store = match SqliteStore::open(&path).await {
            Err(error)
                if matches!(
                    error.kind(),
                    StoreErrorKind::ReadOnly | StoreErrorKind::Full | StoreErrorKind::Unreachable
                ) =>
            {
                SqliteStore::open_to_read(&path).await.or(Err(error))
            }
            opened => opened,
        };
        Ok(Arc::new(store?))
    }

    pub(crate) fn sqlite_path(&self) -> Result<PathBuf> {
        let Some(path) = &self.file.store.path else { return places::default_store() };
        let (file, _) = self.sources.locate(path.span().start);
        Ok(file.with_file_name("").join(places::expand_home(path.get_ref())))
    }

    /// Deleting needs room too, so some is set aside for the day when the disk is full.
    pub(crate) fn keep_reserve(&self) {
        let fill = |path: &Path| fs::File::create_new(path)?.write_all(&vec![1; RESERVE_BYTES]);
        let Some(path) = self.reserve() else { return };
        // Without room for it, what room there is belongs to the store.
        if fill(&path).is_err_and(|error| error.kind() == std::io::ErrorKind::StorageFull) {
            self.free_reserve();
        }
    }

    pub(crate) fn free_reserve(&self) {
        self.reserve().into_iter().for_each(|path| _ = fs::remove_file(path));
    }

    fn reserve(&self) -> Option<PathBuf> {
        Some(self.existing_file()?.with_added_extension("reserve"))
    }

    fn existing_file(&self) -> Option<PathBuf> {
        self.sqlite_path()
            .ok()
            .filter(|it| self.file.store.postgres_url_env.is_none() && it.exists())
    }

    #[cfg(feature = "postgres")]
    async fn connect(&self, name: &Text) -> Result<Arc<dyn Store>> {
        let url = self.variable(name)?;
        Ok(Arc::new(harness_store::PostgresStore::connect(&url).await.map_err(|error| {
            crate::error::Error::new(format_args!(
                "PostgreSQL: {}",
                crate::error::Error::from(error)
            ))
        })?))
    }

    #[cfg(not(feature = "postgres"))]
    async fn connect(&self, name: &Text) -> Result<Arc<dyn Store>> {
        Err(self.fault(name.span(), "this needs harness-engine's feature `postgres`"))
    }
}
