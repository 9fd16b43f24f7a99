use std::sync::{Arc, Mutex};

use harness_rig::store::*;

use super::{Duration, sleep};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Fault {
    #[default]
    None,
    /// Commits fail, and reads work.
    Full,
    Hang,
    Panic,
    /// Commits take a second.
    Slow,
    /// Commits are stored, and then reported as failed.
    LostReply,
    /// The same, and reads fail too.
    LostReplyAndDown,
}

/// A memory store whose commits go wrong on request.
#[derive(Clone, Default)]
pub(crate) struct Flaky {
    pub(crate) sound: MemoryStore,
    fault: Arc<Mutex<Fault>>,
    stored: Arc<Mutex<Vec<Batch>>>,
}

impl Flaky {
    pub(crate) fn set(&self, fault: Fault) {
        *self.fault.lock().unwrap() = fault;
    }

    pub(crate) fn batches(&self) -> Vec<Batch> {
        self.stored.lock().unwrap().clone()
    }

    fn fault(&self) -> Fault {
        *self.fault.lock().unwrap()
    }

    async fn store(&self, batch: &Batch) -> Result<(), StoreError> {
        self.sound.commit(batch).await?;
        self.stored.lock().unwrap().push(batch.clone());
        Ok(())
    }
}

impl Store for Flaky {
    fn get<'a>(&'a self, scope: &'a str, keys: &'a [String]) -> StoreFuture<'a, Vec<Row>> {
        match self.fault() {
            Fault::LostReplyAndDown => Box::pin(async { Err(StoreErrorKind::Unreachable.into()) }),
            _ => self.sound.get(scope, keys),
        }
    }

    fn commit<'a>(&'a self, batch: &'a Batch) -> StoreFuture<'a, ()> {
        Box::pin(async move {
            match self.fault() {
                Fault::None => self.store(batch).await,
                Fault::Full => Err(StoreErrorKind::Full.into()),
                Fault::Hang => std::future::pending().await,
                Fault::Panic => panic!("scripted panic"),
                Fault::Slow => {
                    sleep(Duration::from_secs(1)).await;
                    self.store(batch).await
                }
                Fault::LostReply | Fault::LostReplyAndDown => {
                    self.store(batch).await.and(Err(StoreErrorKind::Unreachable.into()))
                }
            }
        })
    }

    fn scan<'a>(&'a self, scan: &'a Scan) -> StoreFuture<'a, Vec<Row>> {
        self.sound.scan(scan)
    }

    fn entries<'a>(&'a self, filter: &'a EntryFilter) -> StoreFuture<'a, Vec<StoredEntry>> {
        self.sound.entries(filter)
    }

    fn scopes(&self) -> StoreFuture<'_, Vec<String>> {
        self.sound.scopes()
    }

    fn prune<'a>(&'a self, shelf: &'a str, before: i64) -> StoreFuture<'a, u64> {
        self.sound.prune(shelf, before)
    }
}
