//! What only the connection itself can show.

use harness_gate::{Access, AccessLevel};
use harness_rig::store::{Entry, StoreErrorKind};
use harness_rig::{AuditQuery, Event, Rig, ToolCall};

use super::*;

async fn open() -> (tempfile::TempDir, SqliteStore) {
    let folder = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(folder.path().join("store.db")).await.unwrap();
    (folder, store)
}

async fn pragma(store: &SqliteStore, pragma: &str) -> i64 {
    let pragma = format!("PRAGMA {pragma}");
    store.run(move |db| Ok(db.query_one(&pragma, [], |row| row.get(0))?)).await.unwrap()
}

#[tokio::test]
async fn commits_wait_for_the_disk() {
    let (_folder, store) = open().await;
    assert_eq!(pragma(&store, "synchronous").await, 2, "2 is FULL");
    assert_eq!(pragma(&store, "fullfsync").await, 1);
}

#[tokio::test]
async fn a_full_store_says_so_and_keeps_what_it_had() {
    let (_folder, store) = open().await;
    let batch = |size| {
        let entry = Entry { bytes: vec![7; size], ..Entry::default() };
        Batch { entries: vec![Entry::default(), entry], ..Batch::default() }
    };
    let everything = EntryFilter { limit: 10, ..EntryFilter::default() };
    store.commit(&batch(10)).await.unwrap();
    let before = store.entries(&everything).await.unwrap();

    // SQLite reports this limit with the code that it uses for a full disk.
    pragma(&store, "max_page_count = 1").await;
    assert_eq!(store.commit(&batch(100_000)).await.unwrap_err().kind(), StoreErrorKind::Full);
    assert_eq!(store.entries(&everything).await.unwrap(), before);

    pragma(&store, "max_page_count = 1000").await;
    store.commit(&batch(100_000)).await.unwrap();
    assert_eq!(store.entries(&everything).await.unwrap().len(), 4);
}

#[tokio::test]
async fn no_tool_starts_unrecorded_in_a_full_store() {
    let (_folder, store) = open().await;
    let access = Access::draft("open/1").default_level(AccessLevel::Allow).build().unwrap();
    let rig = Rig::define().access(access).store(store.clone()).build().unwrap();
    let session = rig.session_without_workspace().open().await.unwrap();
    let turn = session.turn("do the work").await.unwrap();
    pragma(&store, "max_page_count = 1").await;

    // The pages that the file has already take a few calls.
    let mut runs = 0;
    let refusal = loop {
        let tool = async |_| {
            runs += 1;
            Ok::<_, ()>(())
        };
        if let Err(refusal) = turn.call(ToolCall::new("tool", serde_json::json!({})), tool).await {
            break refusal;
        }
    };
    assert_eq!(refusal.to_string(), "the store is full");
    let records = rig.ledger().audit(&AuditQuery::new()).await.unwrap();
    assert_eq!(records.iter().filter(|it| *it.event() == Event::ExecutionStarted).count(), runs);
}
