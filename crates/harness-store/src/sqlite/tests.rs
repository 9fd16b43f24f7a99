//! What only the connection itself can show.

use harness_rig::store::Entry;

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
