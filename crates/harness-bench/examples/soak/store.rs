//! A store whose requests fail, hang and panic, before they arrive or after, and whose writes come
//! late.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use harness_gate::BoxFuture;
use harness_rig::store::*;

use crate::history::Witness;
use crate::plan::Fate;
use crate::tally::count;
use crate::trouble::{meet, pause};

/// What the connections of one session share.
#[derive(Default)]
pub(crate) struct Network {
    /// Of 1,000 writes, how many go wrong in each of three ways. Reads go wrong less.
    pub(crate) faults: AtomicU64,
    pub(crate) writes_under_way: AtomicUsize,
}

pub(crate) struct UnreliableStore {
    pub(crate) sound: Arc<dyn Store>,
    pub(crate) network: Arc<Network>,
    pub(crate) witness: Arc<Witness>,
}

impl UnreliableStore {
    fn goes_wrong(&self, sides: u64) -> bool {
        self.witness.roll(sides) < self.network.faults.load(SeqCst)
    }

    /// A wait on the way there and on the way back, at which a future can be dropped or overtaken.
    async fn travel(&self, sides: u64) -> Result<(), StoreError> {
        pause(u64::from(self.witness.roll(50) == 0)).await;
        if !self.goes_wrong(sides) {
            return Ok(());
        }
        self.fail().await
    }

    async fn fail(&self) -> Result<(), StoreError> {
        let fate = match self.witness.roll(20) {
            0 => Fate::Hang,
            1..4 => Fate::Panic,
            _ => Fate::Fail,
        };
        meet(fate).await.map(drop).map_err(|_| StoreErrorKind::Unreachable.into())
    }

    fn read<'a, T: Send + 'a>(&'a self, reply: StoreFuture<'a, T>) -> StoreFuture<'a, T> {
        Box::pin(async move {
            let reply = reply.await;
            self.travel(4000).await.and(reply)
        })
    }
}

impl Store for UnreliableStore {
    fn get<'a>(&'a self, scope: &'a str, keys: &'a [String]) -> StoreFuture<'a, Vec<Row>> {
        self.read(self.sound.get(scope, keys))
    }

    fn scan<'a>(&'a self, scan: &'a Scan) -> StoreFuture<'a, Vec<Row>> {
        self.read(self.sound.scan(scan))
    }

    fn commit<'a>(&'a self, batch: &'a Batch) -> StoreFuture<'a, ()> {
        Box::pin(async move {
            self.travel(1000).await?;
            if !self.goes_wrong(1000) {
                let reply = self.sound.commit(batch).await;
                return self.travel(1000).await.and(reply);
            }
            // The connection breaks, and the write still arrives after its writer has given up.
            count("a write was late");
            let delay = self.witness.roll(40);
            let (sound, network, batch) = (self.sound.clone(), self.network.clone(), batch.clone());
            network.writes_under_way.fetch_add(1, SeqCst);
            tokio::spawn(async move {
                pause(delay).await;
                _ = sound.commit(&batch).await;
                network.writes_under_way.fetch_sub(1, SeqCst);
            });
            self.fail().await
        })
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

    fn changed<'a>(
        &'a self,
        scope: &'a str,
        seen: &'a [(String, Option<i64>)],
        poll: Duration,
    ) -> BoxFuture<'a, ()> {
        self.sound.changed(scope, seen, poll)
    }
}
