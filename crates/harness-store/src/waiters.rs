//! Those in this process who wait for rows to change.
//!
//! Invariant: a waiter is listed before it reads its rows, so a commit is either seen by that read
//! or wakes it afterwards.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use harness_rig::store::{Batch, Row, StoreError};
use tokio::sync::Notify;

/// A hash of a row's scope and key. A collision costs one needless read.
pub(crate) type Topic = i64;

#[derive(Default)]
pub(crate) struct Waiters {
    /// By topic, and then by a number for each waiter.
    listed: Mutex<BTreeMap<(Topic, u64), Arc<Notify>>>,
    next_number: AtomicU64,
}

/// One waiter's place in the list, until it is dropped.
pub(crate) struct Waiter<'a> {
    waiters: &'a Waiters,
    places: Vec<(Topic, u64)>,
    woken: Arc<Notify>,
}

impl Waiters {
    pub(crate) fn add(&self, topics: impl Iterator<Item = Topic>) -> Waiter<'_> {
        let (number, woken) = (self.next_number.fetch_add(1, Ordering::Relaxed), Arc::default());
        let places: Vec<_> = topics.map(|topic| (topic, number)).collect();
        self.listed().extend(places.iter().map(|place| (*place, Arc::clone(&woken))));
        Waiter { waiters: self, places, woken }
    }

    pub(crate) fn wake(&self, topics: impl Iterator<Item = Topic>) {
        let listed = self.listed();
        if !listed.is_empty() {
            let waiting = topics.flat_map(|topic| listed.range((topic, 0)..=(topic, u64::MAX)));
            waiting.for_each(|(_, woken)| woken.notify_one());
        }
    }

    pub(crate) fn wake_all(&self) {
        self.listed().values().for_each(|woken| woken.notify_one());
    }

    #[cfg(feature = "postgres")]
    pub(crate) fn is_empty(&self) -> bool {
        self.listed().is_empty()
    }

    fn listed(&self) -> MutexGuard<'_, BTreeMap<(Topic, u64), Arc<Notify>>> {
        self.listed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Waiter<'_> {
    /// Returns once `read` gives other versions than those `seen`. A read that fails counts as no
    /// change, which keeps the caller from spinning on a store that is down.
    pub(crate) async fn until_changed<F: Future<Output = Result<Vec<Row>, StoreError>>>(
        self,
        seen: &[(String, Option<i64>)],
        read: impl Fn(Vec<String>) -> F,
    ) {
        let differs = |rows: Vec<Row>| {
            let versions: BTreeMap<_, _> = rows.iter().map(|row| (&row.key, row.version)).collect();
            seen.iter().any(|(key, version)| versions.get(key) != version.as_ref())
        };
        while !read(seen.iter().map(|(key, _)| key.clone()).collect()).await.is_ok_and(differs) {
            self.woken.notified().await;
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut listed = self.waiters.listed();
        self.places.iter().for_each(|place| drop(listed.remove(place)));
    }
}

/// The keys that a batch changes.
pub(crate) fn written(batch: &Batch) -> impl Iterator<Item = &String> {
    batch.puts.iter().map(|row| &row.key).chain(&batch.deletes)
}
