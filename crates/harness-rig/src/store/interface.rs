//! The trait, and the plain data that passes through it.

use std::{sync::Arc, time::Duration};

use harness_gate::BoxFuture;

use crate::model::StoreError;

/// What a [`Store`] method returns. Make one with `Box::pin(async move { … })`.
pub type StoreFuture<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// A key, with the version that it had, or `None` if it did not exist.
pub(crate) type Version = (String, Option<i64>);
pub(super) type Seen = [Version];

/// Keeps gates, calls, saved rules and the journal, for any number of processes.
///
/// Every read sees every commit that has returned. A future can be dropped at any point; a commit
/// then happens whole or not at all.
///
/// ```
/// # use harness_rig::*;
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), harness_gate::BoxError> {
/// use harness_rig::store::{Batch, MemoryStore, Store, StoreErrorKind};
///
/// let batch = Batch { expects: vec![("key".into(), Some(7))], ..Batch::default() };
/// let error = MemoryStore::new().commit(&batch).await.unwrap_err();
/// assert_eq!(error.kind(), StoreErrorKind::Conflict);
/// # Ok(()) }
/// ```
///
/// The easy mistake is to check only the keys that a batch writes. It also expects keys that it
/// leaves alone, and keys that do not exist.
pub trait Store: Send + Sync {
    /// The rows that exist with these keys, in any order. There are at most 10,000 distinct keys.
    fn get<'a>(&'a self, scope: &'a str, keys: &'a [String]) -> StoreFuture<'a, Vec<Row>>;

    /// One page of a shelf, in the byte order of the rows' keys.
    fn scan<'a>(&'a self, scan: &'a Scan) -> StoreFuture<'a, Vec<Row>>;

    /// Applies the whole batch and makes it durable, or changes nothing.
    ///
    /// Every expectation must hold at the instant of the commit, against other processes too. If one
    /// does not, the error is [`StoreError::conflict`].
    fn commit<'a>(&'a self, batch: &'a Batch) -> StoreFuture<'a, ()>;

    /// One page of the journal, oldest first.
    fn entries<'a>(&'a self, filter: &'a EntryFilter) -> StoreFuture<'a, Vec<StoredEntry>>;

    /// Each scope that has a row, once, in byte order.
    fn scopes(&self) -> StoreFuture<'_, Vec<String>>;

    /// Deletes the rows and entries of each session that has a row on `shelf` and no entry at or after
    /// `before`, and counts those sessions. A session goes whole or not at all.
    fn prune<'a>(&'a self, shelf: &'a str, before: i64) -> StoreFuture<'a, u64>;

    /// Waits until one of these keys may have another version than the one `seen`, or for `poll` at
    /// most. `None` stands for a key that did not exist.
    ///
    /// The caller reads the rows afterwards, so returning early costs only a read. The default
    /// sleeps, which makes the caller poll. To do better, start listening first and compare the
    /// versions after that, or a commit between the two is missed. A store that wraps another should
    /// pass this on.
    fn changed<'a>(
        &'a self,
        _scope: &'a str,
        _seen: &'a [(String, Option<i64>)],
        poll: Duration,
    ) -> BoxFuture<'a, ()> {
        Box::pin(tokio::time::sleep(poll))
    }
}

/// One value, named by its scope and key.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Row {
    /// Unique in the scope.
    pub key: String,
    /// The session that it is deleted with, if any.
    pub session: Option<String>,
    /// The listing that it appears in. A write can move it to another.
    pub shelf: String,
    /// Chosen by the writer, and different for each write.
    pub version: i64,
    /// The value.
    pub bytes: Vec<u8>,
}

/// Selects rows for [`Store::scan`].
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Scan {
    /// The scope.
    pub scope: String,
    /// The shelf.
    pub shelf: String,
    /// Only the rows of this session, if set.
    pub session: Option<String>,
    /// Only keys above this one, if set.
    pub after: Option<String>,
    /// The most rows to return. Fewer means that there are no more.
    pub limit: usize,
}

/// Changes to one scope that happen together. No key is put or deleted twice, or both.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Batch {
    /// The scope.
    pub scope: String,
    /// The version that each of these keys must have beforehand, or `None` if it must not exist.
    /// A key need not be one that the batch writes.
    pub expects: Vec<(String, Option<i64>)>,
    /// Rows to insert or replace.
    pub puts: Vec<Row>,
    /// Keys to delete, if they exist.
    pub deletes: Vec<String>,
    /// Entries to append, in order.
    pub entries: Vec<Entry>,
}

/// One record of the journal.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Entry {
    /// When it happened.
    pub time: i64,
    /// What it can be found by.
    pub tags: Tags,
    /// The record.
    pub bytes: Vec<u8>,
}

/// The index keys of an [`Entry`].
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Tags {
    /// The session that it is deleted with.
    pub session: Option<String>,
    /// The host's label for that session.
    pub label: Option<String>,
    /// What was decided.
    pub decision: Option<String>,
    /// What kind of thing decided.
    pub decider: Option<String>,
    /// The person who decided.
    pub approver: Option<String>,
}

/// An [`Entry`] as it is read back.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct StoredEntry {
    /// Its place in the whole store: positive, never reused, and above that of every entry whose
    /// commit had returned when this one's began.
    pub position: i64,
    /// The scope of its batch.
    pub scope: String,
    /// The entry.
    pub entry: Entry,
}

/// Selects entries for [`Store::entries`]. Every part that is set must match.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct EntryFilter {
    /// The scope.
    pub scope: Option<String>,
    /// The tags.
    pub tags: Tags,
    /// The earliest time.
    pub since: Option<i64>,
    /// The first time that is too late.
    pub until: Option<i64>,
    /// Only positions above this one.
    pub after: i64,
    /// The most entries to return. Fewer means that there are no more.
    pub limit: usize,
}

impl<S: Store + ?Sized> Store for Arc<S> {
    fn get<'a>(&'a self, scope: &'a str, keys: &'a [String]) -> StoreFuture<'a, Vec<Row>> {
        (**self).get(scope, keys)
    }

    fn scan<'a>(&'a self, scan: &'a Scan) -> StoreFuture<'a, Vec<Row>> {
        (**self).scan(scan)
    }

    fn commit<'a>(&'a self, batch: &'a Batch) -> StoreFuture<'a, ()> {
        (**self).commit(batch)
    }

    fn entries<'a>(&'a self, filter: &'a EntryFilter) -> StoreFuture<'a, Vec<StoredEntry>> {
        (**self).entries(filter)
    }

    fn scopes(&self) -> StoreFuture<'_, Vec<String>> {
        (**self).scopes()
    }

    fn prune<'a>(&'a self, shelf: &'a str, before: i64) -> StoreFuture<'a, u64> {
        (**self).prune(shelf, before)
    }

    fn changed<'a>(&'a self, scope: &'a str, seen: &'a Seen, poll: Duration) -> BoxFuture<'a, ()> {
        (**self).changed(scope, seen, poll)
    }
}
