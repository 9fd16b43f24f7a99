//! The store in one file.

mod failure;
mod file;
mod group;
mod names;
mod open;
mod packing;
mod prune;
mod queue;
mod read;
#[cfg(test)]
mod tests;
mod watch;
mod write;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use harness_gate::BoxFuture;
use harness_rig::store::{
    Batch, EntryFilter, Row, Scan, Store, StoreError, StoreFuture, StoredEntry,
};

use self::queue::{Queue, Worker};

/// A [`Store`] in one SQLite file, which any number of processes on one machine can share.
///
/// A commit is on the disk when it returns. All work on the file runs on Tokio's blocking threads,
/// unless it is [opened in place](Self::open_in_place).
/// Clones share one connection, which closes with the last of them. Commits that wait for it at the
/// same time share one write to the disk, so give a process's sessions clones of one store.
#[derive(Clone)]
pub struct SqliteStore {
    queue: Arc<Queue>,
}

impl SqliteStore {
    /// Opens the store at `path`. If there is none, it creates the file and its folders, for their
    /// owner alone. An empty file counts as none. A store in an older format is upgraded, whole or
    /// not at all.
    ///
    /// # Errors
    ///
    /// The [kind](StoreError::kind) names the cause, and the source names the file. A file that is not a store, or is in a newer
    /// format, is refused and left as it was.
    pub async fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        Ok(Self { queue: Queue::open(path.as_ref().to_owned(), open::connect).await? })
    }

    /// [`open`](Self::open) for a process that decides one call and exits. The work is done on the thread that asks
    /// for it, since to hand it to another takes longer than most of it does.
    ///
    /// That thread runs no other task meanwhile, and no time limit of the runtime's can end the work. A commit that has
    /// to wait for another process still waits on a blocking thread.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn open_in_place(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        Ok(Self { queue: Queue::new(path.as_ref(), open::connect, Worker::Caller)? })
    }

    /// Opens a store only to read it, as on a read-only or full disk. It creates and upgrades nothing.
    ///
    /// If no other process has the store open, it is read without locks, so a process that then starts
    /// to write it can make a read fail or miss something.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open). Every commit fails.
    pub async fn open_to_read(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        Ok(Self { queue: Queue::open(path.as_ref().to_owned(), open::connect_to_read).await? })
    }

    /// The file's absolute path. While the store is open, SQLite keeps two more files beside it,
    /// whose names add `-wal` and `-shm`. Writers queue at a third, which adds `-queue`.
    pub fn path(&self) -> &Path {
        self.queue.path()
    }

    /// Looks for other connections' commits, when no other waiter does, until it is dropped.
    async fn look_out(&self) {
        let _only_one = self.queue.watch.become_lookout().await;
        loop {
            tokio::time::sleep(watch::LOOK_INTERVAL).await;
            let watch = self.queue.watch.clone();
            _ = self.queue.run(move |db| Ok(watch.look(db)?)).await;
        }
    }
}

impl Store for SqliteStore {
    fn get<'a>(&'a self, scope: &'a str, keys: &'a [String]) -> StoreFuture<'a, Vec<Row>> {
        let (scope, keys) = (scope.to_owned(), keys.to_vec());
        Box::pin(self.queue.run(move |db| read::with(db, |it| it.get(scope, &keys))))
    }

    fn scan<'a>(&'a self, scan: &'a Scan) -> StoreFuture<'a, Vec<Row>> {
        let scan = scan.clone();
        Box::pin(self.queue.run(move |db| read::with(db, |it| it.scan(scan))))
    }

    fn commit<'a>(&'a self, batch: &'a Batch) -> StoreFuture<'a, ()> {
        Box::pin(self.queue.commit(write::Packed::of(batch)))
    }

    fn entries<'a>(&'a self, filter: &'a EntryFilter) -> StoreFuture<'a, Vec<StoredEntry>> {
        let filter = filter.clone();
        Box::pin(self.queue.run(move |db| read::with(db, |it| it.entries(filter))))
    }

    fn scopes(&self) -> StoreFuture<'_, Vec<String>> {
        Box::pin(self.queue.run(|db| read::with(db, |it| it.scopes())))
    }

    fn prune<'a>(&'a self, shelf: &'a str, before: i64) -> StoreFuture<'a, u64> {
        Box::pin(async move {
            let (mut deleted, mut resume) = (0, Some(prune::Place::default()));
            while let Some(from) = resume {
                let shelf = shelf.to_owned();
                let step = self.queue.run(move |db| prune::step(db, &shelf, before, &from)).await?;
                self.queue.watch.pruned();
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

    fn changed<'a>(
        &'a self,
        scope: &'a str,
        seen: &'a [(String, Option<i64>)],
        poll: Duration,
    ) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let waiter = self.queue.watch.add(scope, seen.iter().map(|(key, _)| key));
            let read = |keys: Vec<_>| async move { self.get(scope, &keys).await };
            tokio::select! {
                () = waiter.until_changed(seen, read) => {}
                () = self.look_out() => {}
                () = tokio::time::sleep(poll) => {}
            }
        })
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqliteStore").field("path", &self.path()).finish_non_exhaustive()
    }
}
