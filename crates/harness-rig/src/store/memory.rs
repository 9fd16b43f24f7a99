//! The store that a rig has unless it is given another.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::future::{poll_fn, ready};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::{Arc, Mutex, Weak};
use std::{task::Poll, time::Duration};

use harness_gate::BoxFuture;
use tokio::sync::Notify;

use super::interface::Tags;
use super::{interface::Batch, interface::EntryFilter, interface::Row, interface::Scan};
use super::{interface::Seen, interface::Store, interface::StoreFuture, interface::StoredEntry};
use crate::contain::lock;
use crate::model::StoreError;

/// A [`Store`] that lasts as long as the process. Clones share their contents.
///
/// It grows with every call, until [`Ledger`](crate::Ledger) is asked to delete old sessions.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    scopes: BTreeMap<String, Rows>,
    journal: Vec<StoredEntry>,
    last_position: i64,
    /// By key, whatever the scope: a needless wake costs only a read.
    listeners: HashMap<String, Weak<Notify>>,
}

#[derive(Default)]
struct Rows {
    by_key: HashMap<Arc<str>, Row>,
    /// By shelf. Each key is listed under no session, and under its own.
    listings: BTreeMap<String, BTreeMap<Option<String>, BTreeSet<Arc<str>>>>,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn with<T: Send + 'static>(&self, work: impl FnOnce(&mut Contents) -> T) -> StoreFuture<'_, T> {
        Box::pin(ready(Ok(work(&mut lock(&self.0)))))
    }
}

impl Store for MemoryStore {
    fn get<'a>(&'a self, scope: &'a str, keys: &'a [String]) -> StoreFuture<'a, Vec<Row>> {
        self.with(|contents| {
            let rows = contents.scopes.get(scope);
            keys.iter().filter_map(|key| rows?.by_key.get(&**key).cloned()).collect()
        })
    }

    fn scan<'a>(&'a self, scan: &'a Scan) -> StoreFuture<'a, Vec<Row>> {
        self.with(|it| it.scopes.get(&scan.scope).and_then(|it| it.scan(scan)).unwrap_or_default())
    }

    fn commit<'a>(&'a self, batch: &'a Batch) -> StoreFuture<'a, ()> {
        let Contents { scopes, journal, last_position, listeners } = &mut *lock(&self.0);
        let rows = match scopes.get_mut(&batch.scope) {
            Some(rows) => rows,
            None => scopes.entry(batch.scope.clone()).or_default(),
        };
        if !rows.hold(&batch.expects) {
            return Box::pin(ready(Err(StoreError::conflict())));
        }
        batch.deletes.iter().for_each(|key| _ = rows.remove(key));
        batch.puts.iter().for_each(|row| rows.put(row));
        let written = batch.puts.iter().map(|row| &row.key).chain(&batch.deletes);
        written.filter_map(|key| listeners.get(key)?.upgrade()).for_each(|it| it.notify_waiters());
        for entry in batch.entries.iter().cloned() {
            *last_position += 1;
            let (position, scope) = (*last_position, batch.scope.clone());
            journal.push(StoredEntry { position, scope, entry });
        }
        Box::pin(ready(Ok(())))
    }

    fn entries<'a>(&'a self, filter: &'a EntryFilter) -> StoreFuture<'a, Vec<StoredEntry>> {
        self.with(|Contents { journal, .. }| {
            let earlier = journal.partition_point(|stored| stored.position <= filter.after);
            let found = journal.iter().skip(earlier).filter(|stored| selects(filter, stored));
            found.take(filter.limit).cloned().collect()
        })
    }

    fn scopes(&self) -> StoreFuture<'_, Vec<String>> {
        self.with(|contents| {
            let in_use = contents.scopes.iter().filter(|(_, rows)| !rows.by_key.is_empty());
            in_use.map(|(scope, _)| scope.clone()).collect()
        })
    }

    fn prune<'a>(&'a self, shelf: &'a str, before: i64) -> StoreFuture<'a, u64> {
        self.with(|Contents { scopes, journal, .. }| {
            let owner = |it: &StoredEntry| (it.scope.clone(), it.entry.tags.session.clone());
            let mut doomed = HashSet::new();
            for (scope, rows) in scopes.iter_mut() {
                rows.listings.values_mut().for_each(|it| it.retain(|_, keys| !keys.is_empty()));
                let sessions = rows.listings.get(shelf).into_iter().flat_map(BTreeMap::keys);
                doomed.extend(sessions.flatten().map(|it| (scope.clone(), Some(it.clone()))));
            }
            for recent in journal.iter().filter(|stored| stored.entry.time >= before) {
                doomed.remove(&owner(recent));
            }
            journal.retain(|stored| !doomed.contains(&owner(stored)));
            journal.shrink_to_fit();
            scopes.retain(|scope, rows| {
                let is_doomed = |row: &&Row| doomed.contains(&(scope.clone(), row.session.clone()));
                let keys = rows.by_key.values().filter(is_doomed).map(|row| row.key.clone());
                Vec::from_iter(keys).iter().for_each(|key| _ = rows.remove(key));
                !rows.by_key.is_empty()
            });
            doomed.len() as u64
        })
    }

    fn changed<'a>(&'a self, scope: &'a str, seen: &'a Seen, poll: Duration) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let listeners: Vec<_> = seen.iter().map(|(key, _)| lock(&self.0).listen(key)).collect();
            let mut wakes: Vec<_> = listeners.iter().map(|it| Box::pin(it.notified())).collect();
            if lock(&self.0).scopes.get(scope).unwrap_or(&Rows::default()).hold(seen) {
                let any = poll_fn(|context| {
                    let mut polls = wakes.iter_mut().map(|wake| wake.as_mut().poll(context));
                    polls.find(Poll::is_ready).unwrap_or(Poll::Pending)
                });
                _ = tokio::time::timeout(poll, any).await;
            }
        })
    }
}

impl Contents {
    fn listen(&mut self, key: &str) -> Arc<Notify> {
        // Only when the table would grow, so that the sweep costs little on average.
        if self.listeners.len() == self.listeners.capacity() {
            self.listeners.retain(|_, listener| listener.strong_count() > 0);
        }
        let slot = self.listeners.entry(key.to_owned()).or_default();
        let listener = slot.upgrade().unwrap_or_default();
        *slot = Arc::downgrade(&listener);
        listener
    }
}

impl Rows {
    fn hold(&self, versions: &Seen) -> bool {
        versions.iter().all(|(key, it)| self.by_key.get(&**key).map(|row| row.version) == *it)
    }

    fn scan(&self, scan: &Scan) -> Option<Vec<Row>> {
        let keys = self.listings.get(&scan.shelf)?.get(&scan.session)?;
        let start = scan.after.as_deref().map_or(Unbounded, Excluded);
        let page = keys.range::<str, _>((start, Unbounded)).take(scan.limit);
        page.map(|key| self.by_key.get(key).cloned()).collect()
    }

    fn put(&mut self, row: &Row) {
        if let Some(old) = self.by_key.get_mut(&*row.key)
            && (&old.shelf, &old.session) == (&row.shelf, &row.session)
        {
            (old.version, old.bytes) = (row.version, row.bytes.clone());
            return;
        }
        let key = self.remove(&row.key).unwrap_or_else(|| row.key.as_str().into());
        for session in [&None, &row.session] {
            match self.listings.get_mut(&row.shelf).and_then(|it| it.get_mut(session)) {
                Some(keys) => keys,
                None => self
                    .listings
                    .entry(row.shelf.clone())
                    .or_default()
                    .entry(session.clone())
                    .or_default(),
            }
            .insert(key.clone());
        }
        self.by_key.insert(key, row.clone());
    }

    fn remove(&mut self, key: &str) -> Option<Arc<str>> {
        let (key, Row { shelf, session, .. }) = self.by_key.remove_entry(key)?;
        let listings = self.listings.get_mut(&shelf)?;
        // An empty listing stays, since a shelf such as that of started calls is soon filled again.
        [None, session]
            .iter()
            .for_each(|it| _ = listings.get_mut(it).map(|keys| keys.remove(&key)));
        Some(key)
    }
}

fn selects(filter: &EntryFilter, StoredEntry { scope, entry, .. }: &StoredEntry) -> bool {
    fn each(tags: &Tags) -> [&Option<String>; 5] {
        let Tags { session, label, decision, decider, approver } = tags;
        [session, label, decision, decider, approver]
    }
    let mut tags = each(&filter.tags).into_iter().zip(each(&entry.tags));
    filter.scope.as_ref().is_none_or(|wanted| wanted == scope)
        && tags.all(|(wanted, tag)| wanted.is_none() || wanted == tag)
        && filter.since.is_none_or(|since| entry.time >= since)
        && filter.until.is_none_or(|until| entry.time < until)
}

debug_only!(MemoryStore, |_|);
