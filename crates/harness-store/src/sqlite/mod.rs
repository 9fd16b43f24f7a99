//! The store in one file.

mod failure;
mod file;
mod open;
mod read;
#[cfg(test)]
mod tests;
mod write;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use harness_rig::store::StoreErrorKind::{Other, Unreachable};
use harness_rig::store::{
    Batch, EntryFilter, Row, Scan, Store, StoreError, StoreFuture, StoredEntry,
};
use rusqlite::Connection;
use tokio::runtime::Handle;
use tokio::sync::Mutex;

use self::failure::Failure;

/// A [`Store`] in one SQLite file, which any number of processes on one machine can share.
///
/// A commit is on the disk when it returns. All work on the file runs on Tokio's blocking threads.
/// Clones share one connection, which closes with the last of them.
#[derive(Clone)]
pub struct SqliteStore {
    path: Arc<Path>,
    identity: file::Identity,
    /// Whoever waits here holds no thread. Work that has begun keeps the lock even if its future is
    /// dropped, so a later read sees how it ended.
    connection: Arc<Mutex<Database>>,
}

/// A connection that is closed off the runtime's threads, since closing copies the log into the
/// file and waits for the disk.
struct Database(Option<Connection>);

impl SqliteStore {
    /// Opens the store at `path`. If there is none, it creates the file and its folders, for their
    /// owner alone. An empty file counts as none.
    ///
    /// # Errors
    ///
    /// The [kind](StoreError::kind) names the cause. A file that is not a store, or is in a newer
    /// format, is refused and left as it was.
    pub async fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let path = path.as_ref().to_owned();
        unblock(move || {
            // SQLite gives `:memory:` and `file:…` meanings of their own, but not in a full path.
            let path = std::path::absolute(path)?;
            let connection = Arc::new(Mutex::new(Database(Some(open::connect(&path)?))));
            Ok(Self { identity: file::identity(&path)?, path: path.into(), connection })
        })
        .await
    }

    /// The file's absolute path. While the store is open, SQLite keeps two more files beside it,
    /// whose names add `-wal` and `-shm`.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T, Failure> + Send + 'static,
    ) -> StoreFuture<'_, T> {
        Box::pin(async move {
            let (asked_at, Self { path, identity, connection }) = (Instant::now(), self.clone());
            let mut database = connection.lock_owned().await;
            unblock(move || {
                // SQLite would go on using a file that no other process can find.
                if file::identity(&path)? != identity {
                    return Err(Failure::new(Unreachable, "its file has been replaced"));
                }
                let closed = || Failure::new(Other, "it is closed");
                let connection = database.0.as_mut().ok_or_else(closed)?;
                open::wait_for_locks(connection, asked_at)?;
                work(connection)
            })
            .await
        })
    }
}

impl Store for SqliteStore {
    fn get<'a>(&'a self, scope: &'a str, keys: &'a [String]) -> StoreFuture<'a, Vec<Row>> {
        let (scope, keys) = (scope.to_owned(), keys.to_vec());
        self.run(move |connection| read::get(connection, &scope, &keys))
    }

    fn scan<'a>(&'a self, scan: &'a Scan) -> StoreFuture<'a, Vec<Row>> {
        let scan = scan.clone();
        self.run(move |connection| read::scan(connection, &scan))
    }

    fn commit<'a>(&'a self, batch: &'a Batch) -> StoreFuture<'a, ()> {
        let batch = batch.clone();
        self.run(move |connection| write::commit(connection, &batch))
    }

    fn entries<'a>(&'a self, filter: &'a EntryFilter) -> StoreFuture<'a, Vec<StoredEntry>> {
        let filter = filter.clone();
        self.run(move |connection| read::entries(connection, &filter))
    }

    fn scopes(&self) -> StoreFuture<'_, Vec<String>> {
        self.run(|connection| read::scopes(connection))
    }

    fn prune<'a>(&'a self, shelf: &'a str, before: i64) -> StoreFuture<'a, u64> {
        Box::pin(async move {
            let (mut deleted, mut resume) = (0, Some(write::Place::default()));
            while let Some(from) = resume {
                let shelf = shelf.to_owned();
                let step = self.run(move |db| write::prune(db, &shelf, before, &from)).await?;
                deleted += step.deleted;
                resume = step.resume;
                if resume.is_some() {
                    // Other processes poll for the lock, and would never find it free.
                    tokio::time::sleep(open::POLL_INTERVAL * 3).await;
                }
            }
            Ok(deleted)
        })
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqliteStore").field("path", &self.path).finish_non_exhaustive()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Ok(runtime) = Handle::try_current() {
            let connection = self.0.take();
            runtime.spawn_blocking(move || drop(connection));
        }
    }
}

async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, StoreError> {
    let runtime = Handle::try_current().map_err(|error| StoreError::new(Other, error))?;
    let result = runtime.spawn_blocking(work).await;
    result.map_err(|error| StoreError::new(Other, error))?.map_err(|failure| failure.0)
}
