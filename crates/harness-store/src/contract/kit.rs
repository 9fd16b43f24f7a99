//! What the checks are written with.

use std::fmt::Debug;
use std::sync::Arc;

use harness_rig::store::{
    Batch, Entry, EntryFilter, Row, Scan, Store, StoreError, StoreErrorKind, StoredEntry, Tags,
};

pub(super) const SCOPE: &str = "scope";
pub(super) const SHELF: &str = "shelf";

pub(super) type Handle = Arc<dyn Store>;
pub(super) type Outcome<T = ()> = Result<T, Fault>;

pub(super) struct Fault {
    pub(super) what: String,
    pub(super) source: Option<StoreError>,
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        Self { what: "the store returned an error".into(), source: Some(error) }
    }
}

impl From<tokio::task::JoinError> for Fault {
    fn from(error: tokio::task::JoinError) -> Self {
        Self { what: error.to_string(), source: None }
    }
}

pub(super) fn same<T: Debug + PartialEq<U>, U: Debug>(
    what: &str,
    found: T,
    expected: U,
) -> Outcome {
    if found == expected {
        return Ok(());
    }
    let (found, expected) = (format!("{found:?}"), format!("{expected:?}"));
    Err(Fault {
        what: format!("{what}: found {found:.500}, expected {expected:.500}"),
        source: None,
    })
}

pub(super) fn row(key: &str, version: i64) -> Row {
    let bytes = format!("{key:.20} {version}").into_bytes();
    Row { key: key.into(), session: None, shelf: SHELF.into(), version, bytes }
}

pub(super) fn row_of(session: &str, key: &str, shelf: &str) -> Row {
    Row { session: Some(session.into()), shelf: shelf.into(), ..row(key, 1) }
}

pub(super) fn entry(session: &str, time: i64) -> Entry {
    let tags = Tags { session: Some(session.into()), ..Tags::default() };
    Entry { time, tags, bytes: time.to_be_bytes().into() }
}

pub(super) fn put(rows: impl IntoIterator<Item = Row>) -> Batch {
    Batch { scope: SCOPE.into(), puts: rows.into_iter().collect(), ..Batch::default() }
}

pub(super) fn append(entries: impl IntoIterator<Item = Entry>) -> Batch {
    Batch { entries: entries.into_iter().collect(), ..put([]) }
}

pub(super) fn whole(shelf: &str) -> Scan {
    Scan { scope: SCOPE.into(), shelf: shelf.into(), session: None, after: None, limit: usize::MAX }
}

pub(super) fn everything() -> EntryFilter {
    EntryFilter { limit: usize::MAX, ..EntryFilter::default() }
}

/// The rows with these keys, sorted.
pub(super) async fn get(store: &Handle, scope: &str, keys: &[&str]) -> Outcome<Vec<Row>> {
    let keys: Vec<_> = keys.iter().map(ToString::to_string).collect();
    let mut rows = store.get(scope, &keys).await?;
    rows.sort_by(|a, b| a.key.cmp(&b.key));
    Ok(rows)
}

pub(super) async fn keys(store: &Handle, scan: Scan) -> Outcome<Vec<String>> {
    Ok(store.scan(&scan).await?.into_iter().map(|row| row.key).collect())
}

pub(super) async fn times(store: &Handle, filter: EntryFilter) -> Outcome<Vec<i64>> {
    Ok(store.entries(&filter).await?.iter().map(|stored| stored.entry.time).collect())
}

pub(super) async fn journal(store: &Handle) -> Outcome<Vec<StoredEntry>> {
    Ok(store.entries(&everything()).await?)
}

/// Commits, and returns false for a conflict.
pub(super) async fn attempt(store: &Handle, batch: &Batch) -> Outcome<bool> {
    match store.commit(batch).await {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == StoreErrorKind::Conflict => Ok(false),
        Err(error) => Err(error.into()),
    }
}
