//! What only the connection itself can show.

use harness_gate::{Access, AccessLevel};
use harness_rig::store::{Entry, StoreErrorKind};
use harness_rig::{AuditQuery, Event, Rig, ToolCall};
use rusqlite::{StatementStatus, params_from_iter};
use tokio::sync::oneshot;

use super::names::Names;
use super::*;
use crate::sql::Select;

async fn open() -> (tempfile::TempDir, SqliteStore) {
    let folder = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(folder.path().join("store.db")).await.unwrap();
    (folder, store)
}

/// Bytes that packing cannot shorten.
fn noise(size: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..size).map(|_| random.u8(..)).collect()
}

async fn pragma(store: &SqliteStore, pragma: &str) -> i64 {
    let pragma = format!("PRAGMA {pragma}");
    store.queue.run(move |db| Ok(db.query_one(&pragma, [], |row| row.get(0))?)).await.unwrap()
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
        let entry = Entry { bytes: noise(size), ..Entry::default() };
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

/// Writes a row and `size` bytes of journal, unless the row exists.
fn create(key: &str, size: usize) -> Batch {
    let row = Row { key: key.into(), session: None, shelf: "".into(), version: 1, bytes: vec![] };
    let entries = vec![Entry { bytes: noise(size), ..Entry::default() }];
    Batch { expects: vec![(key.into(), None)], puts: vec![row], entries, ..Batch::default() }
}

/// Lists the batches while the connection is busy, so that they get one turn. Those at the places
/// `dropped` are given up before it.
async fn commit_together(
    store: &SqliteStore,
    batches: &[Batch],
    dropped: &[usize],
) -> Vec<Result<(), StoreErrorKind>> {
    let ((began, has_begun), (release, is_released)) = (oneshot::channel(), oneshot::channel());
    let busy = store.queue.run(move |_| Ok((began.send(()), is_released.blocking_recv())));
    let together = async {
        has_begun.await.unwrap();
        let mut commits = Vec::new();
        for (place, batch) in batches.iter().enumerate() {
            let mut commit = store.commit(batch);
            let mut context = std::task::Context::from_waker(std::task::Waker::noop());
            assert!(commit.as_mut().poll(&mut context).is_pending());
            commits.extend((!dropped.contains(&place)).then_some(commit));
        }
        release.send(()).unwrap();
        let mut answers = Vec::new();
        for commit in commits {
            answers.push(commit.await.map_err(|error| error.kind()));
        }
        answers
    };
    tokio::join!(busy, together).1
}

async fn sizes(store: &SqliteStore) -> Vec<usize> {
    let entries = store.entries(&EntryFilter { limit: 100, ..EntryFilter::default() }).await;
    entries.unwrap().iter().map(|stored| stored.entry.bytes.len()).collect()
}

/// In the log, the last frame of each transaction has the file's new size, and the others have 0.
async fn transactions_logged(store: &SqliteStore) -> usize {
    let frame_bytes = 24 + pragma(store, "page_size").await as usize;
    let log = std::fs::read(store.path().with_extension("db-wal")).unwrap();
    log[32..].chunks(frame_bytes).filter(|frame| frame[4..8] != [0; 4]).count()
}

#[tokio::test]
async fn commits_that_wait_together_share_a_transaction_but_not_a_conflict() {
    let (_folder, store) = open().await;
    let batches = [create("a", 1), create("a", 2), create("b", 3), create("b", 4), create("c", 5)];
    let answers = commit_together(&store, &batches, &[2]).await;
    assert_eq!(answers, [Ok(()), Err(StoreErrorKind::Conflict), Ok(()), Ok(())]);
    assert_eq!(sizes(&store).await, [1, 4, 5]);
    assert_eq!(transactions_logged(&store).await, 1);
}

#[tokio::test]
async fn a_batch_that_fails_takes_no_other_with_it() {
    let (_folder, store) = open().await;
    pragma(&store, "max_page_count = 1").await;
    // The third would conflict with the second, had that been written.
    let batches = [create("a", 1), create("b", 100_000), create("b", 3), create("a", 4)];
    let answers = commit_together(&store, &batches, &[]).await;
    assert_eq!(answers, [Ok(()), Err(StoreErrorKind::Full), Ok(()), Err(StoreErrorKind::Conflict)]);
    assert_eq!(sizes(&store).await, [1, 3]);
}

#[tokio::test]
async fn no_batch_is_answered_or_tried_again_on_the_strength_of_a_failed_commit() {
    let (_folder, store) = open().await;
    // A deferred constraint is the one way to make `COMMIT` itself fail on demand.
    let spoil = "PRAGMA foreign_keys = ON; CREATE TABLE parents (id PRIMARY KEY);
        CREATE TABLE orphans (parent REFERENCES parents DEFERRABLE INITIALLY DEFERRED);
        CREATE TRIGGER spoil AFTER INSERT ON rows WHEN new.key = 'b'
            BEGIN INSERT INTO orphans VALUES (1); END";
    store.queue.run(|db| Ok(db.execute_batch(spoil)?)).await.unwrap();
    let batches = [create("a", 1), create("a", 2), create("b", 3)];
    assert_eq!(commit_together(&store, &batches, &[]).await, [Err(StoreErrorKind::Other); 3]);
    assert_eq!(sizes(&store).await, [0; 0]);
}

#[tokio::test]
async fn deleting_sessions_gives_their_space_back() {
    let (_folder, store) = open().await;
    let empty = pragma(&store, "page_count").await;
    let mut batch = create("key", 1 << 20);
    batch.puts[0].session = Some("old".into());
    batch.entries[0].tags.session = Some("old".into());
    store.commit(&batch).await.unwrap();
    assert!(pragma(&store, "page_count").await > 10 * empty);
    assert_eq!(store.prune("", 1).await.unwrap(), 1);
    assert_eq!(pragma(&store, "page_count").await, empty);
}

#[tokio::test]
async fn a_name_goes_with_its_last_row_and_can_come_back_in_the_same_turn() {
    let (_folder, store) = open().await;
    let mut put = Batch { entries: Vec::new(), ..create("key", 0) };
    put.puts[0].session = Some("s".into());
    let delete = Batch { deletes: vec!["key".into()], ..Batch::default() };
    assert_eq!(
        commit_together(&store, &[put.clone(), delete.clone(), put.clone()], &[]).await,
        [Ok(()); 3]
    );
    assert_eq!(store.get("", &["key".into()]).await.unwrap(), put.puts);
    store.commit(&delete).await.unwrap();
    let has_names = store.queue.run(|db| Ok(db.prepare("SELECT * FROM names")?.exists([])?));
    assert!(!has_names.await.unwrap());
}

/// It counts the steps that SQLite takes, since a time would depend on the machine.
#[tokio::test]
async fn the_recent_journal_a_sessions_rows_and_the_scopes_are_read_without_a_pass_over_the_store()
{
    let (_folder, store) = open().await;
    let mut batch = Batch::default();
    for time in 0..5000 {
        batch.puts.append(&mut create(&format!("{time:0100}"), 0).puts);
        batch.entries.push(Entry { time, bytes: vec![0; 100], ..Entry::default() });
    }
    batch.puts.iter_mut().for_each(|row| row.session = Some("s".to_owned()));
    store.commit(&batch).await.unwrap();
    let steps = store.queue.run(|db| {
        let count = |select: Select<'_>, expected| {
            let mut statement = db.prepare(&select.text).unwrap();
            let found = statement.query_map(params_from_iter(&select.parameters), |_| Ok(()));
            assert_eq!(found.unwrap().count(), expected);
            statement.get_status(StatementStatus::VmStep)
        };
        let recent = EntryFilter { since: Some(4997), limit: 9, ..EntryFilter::default() };
        let in_scope = EntryFilter { scope: Names::new(db).alias("")?, ..recent.clone() };
        let [recent, in_scope] =
            [&recent, &in_scope].map(|it| count(read::select_entries(it, true), 3));
        let (scope, session) = (Names::new(db).alias("")?.unwrap(), Names::new(db).alias("s")?);
        let (shelf, after) = (create("", 0).puts.remove(0).shelf, Some(format!("{:0100}", 2500)));
        let page = count(read::select_rows(&Scan { scope, shelf, session, after, limit: 3 }), 3);
        Ok([recent, in_scope, page, count(Select::scopes("rows"), 1)])
    });
    let steps = steps.await.unwrap();
    assert!(steps.iter().all(|steps| *steps < 500), "{steps:?}");
}

#[tokio::test]
async fn in_place_a_commit_that_has_to_wait_leaves_the_runtime_free_and_lands_in_its_turn() {
    let folder = tempfile::tempdir().unwrap();
    let store = SqliteStore::open_in_place(folder.path().join("store.db")).unwrap();
    let other = rusqlite::Connection::open(store.path()).unwrap();
    for (key, queues) in [("a", true), ("b", false)] {
        let (batch, turn_of_another) = (create(key, 7), queues.then(|| file::queue(store.path())));
        other.execute_batch(if queues { "BEGIN" } else { "BEGIN IMMEDIATE" }).unwrap();
        let mut commit = store.commit(&batch);
        assert!(tokio::time::timeout(Duration::from_millis(20), &mut commit).await.is_err());
        drop(turn_of_another);
        other.execute_batch("COMMIT").unwrap();
        commit.await.unwrap();
    }
    assert_eq!(sizes(&store).await, [7, 7]);
}
