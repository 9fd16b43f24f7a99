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
    /// One commit is stored and reported as failed, and reads fail from then on.
    LostReadBack,
    /// Commits are stored at once, and the reply takes a second.
    SlowReply,
    /// Commits are reported as timed out, and arrive when they are told to [land](Flaky::land).
    Late,
    /// Only the commits that hold a denial fail.
    NoDenials,
    /// Only those hang.
    DenialsHang,
    /// The next read of a gate is made at once, and its reply takes a second.
    OneSlowRead,
}

/// A memory store whose commits go wrong on request.
#[derive(Clone, Default)]
pub(crate) struct Flaky {
    pub(crate) sound: MemoryStore,
    fault: Arc<Mutex<Fault>>,
    stored: Arc<Mutex<Vec<Batch>>>,
    reads: Arc<Mutex<usize>>,
    late: Arc<Mutex<Vec<Batch>>>,
}

impl Flaky {
    pub(crate) fn set(&self, fault: Fault) {
        *self.fault.lock().unwrap() = fault;
    }

    pub(crate) fn batches(&self) -> Vec<Batch> {
        self.stored.lock().unwrap().clone()
    }

    /// Lets the late commits arrive, and counts those that did not conflict.
    pub(crate) async fn land(&self) -> usize {
        let (late, mut landed) = (std::mem::take(&mut *self.late.lock().unwrap()), 0);
        for batch in late {
            landed += usize::from(self.store(&batch).await.is_ok());
        }
        landed
    }

    pub(crate) fn reads(&self) -> usize {
        *self.reads.lock().unwrap()
    }

    /// Another process's way to the same contents, which fails by itself.
    pub(crate) fn beside(&self) -> Self {
        Self { sound: self.sound.clone(), ..Self::default() }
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
        *self.reads.lock().unwrap() += 1;
        match self.fault() {
            Fault::LostReplyAndDown => Box::pin(async { Err(StoreErrorKind::Unreachable.into()) }),
            Fault::OneSlowRead if keys.iter().any(|key| key.starts_with("gate/")) => {
                Box::pin(async move {
                    self.set(Fault::None);
                    let rows = self.sound.get(scope, keys).await;
                    sleep(Duration::from_secs(1)).await;
                    rows
                })
            }
            _ => self.sound.get(scope, keys),
        }
    }

    fn commit<'a>(&'a self, batch: &'a Batch) -> StoreFuture<'a, ()> {
        Box::pin(async move {
            let denies = batch.puts.iter().any(|row| row.shelf == "denials");
            match self.fault() {
                Fault::NoDenials if denies => Err(StoreErrorKind::Full.into()),
                Fault::DenialsHang if denies => std::future::pending().await,
                Fault::None | Fault::OneSlowRead | Fault::NoDenials | Fault::DenialsHang => {
                    self.store(batch).await
                }
                Fault::SlowReply => {
                    let result = self.store(batch).await;
                    sleep(Duration::from_secs(1)).await;
                    result
                }
                Fault::LostReadBack => {
                    self.set(Fault::LostReplyAndDown);
                    self.store(batch).await.and(Err(StoreErrorKind::Unreachable.into()))
                }
                Fault::Late => {
                    self.late.lock().unwrap().push(batch.clone());
                    Err(StoreErrorKind::TimedOut.into())
                }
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
