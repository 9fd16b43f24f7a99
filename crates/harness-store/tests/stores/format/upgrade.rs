//! A store goes from format 1 to format 2 whole or not at all, whoever else is using it.

use std::fs;
use std::process::Command;
use std::time::Duration;

use harness_rig::store::StoreErrorKind::ReadOnly;
use harness_rig::store::{Batch, EntryFilter, Store};
use harness_store::SqliteStore;
use libtest_mimic::Trial;
use tokio::time::sleep;

use super::fixture;
use crate::postgres::{connect_with, until_stalled};
use crate::support::child::Child;
use crate::support::{Backend, Place, create, fails, trials};

pub(super) fn trials() -> Vec<Trial> {
    let on_both = trials![Backend::DURABLE;
        an_upgraded_store_is_laid_out_like_a_new_one,
        many_processes_upgrade_one_store_at_once,
    ];
    let on_sqlite = trials![cfg!(unix).then_some(Backend::Sqlite); a_kill_leaves_the_file_in_one_format_or_the_other];
    let with_aliases =
        trials![[Backend::Sqlite]; old_names_and_bytes_are_not_taken_for_aliases_or_frames];
    let on_postgres = trials![[Backend::Postgres];
        a_kill_halfway_leaves_the_schema_in_the_old_format,
        an_upgrade_waits_for_the_writes_of_an_older_release,
        who_may_not_upgrade_a_store_can_still_read_it,
    ];
    [on_both, on_sqlite, with_aliases, on_postgres].into_iter().flatten().collect()
}

/// Read behind the store's back, since opening it would upgrade it.
#[derive(Debug, PartialEq)]
struct State {
    format: String,
    layout: String,
    contents: String,
}

async fn state(place: &Place) -> State {
    let [format, layout, contents] = match place.backend {
        Backend::Sqlite => [
            "SELECT user_version || ' ' || integrity_check FROM pragma_user_version, pragma_integrity_check",
            "SELECT group_concat(sql ORDER BY name) FROM sqlite_schema",
            "SELECT (SELECT group_concat(key || version || hex(bytes) ORDER BY key) FROM rows) ||
                 count(*) || ' ' || sum(position * length(bytes)) FROM entries",
        ]
        .map(|query| place.sqlite().query_one(query, [], |row| row.get(0)).unwrap()),
        _ => {
            let query = "SELECT (SELECT string_agg(version || ' ok', '') FROM harness_rig_format),
                (SELECT string_agg(replace(indexdef, schemaname, ''), '' ORDER BY indexname)
                    FROM pg_indexes WHERE schemaname = current_schema),
                (SELECT string_agg(rows::text, '' ORDER BY key) FROM rows) ||
                    string_agg(entries::text, '' ORDER BY position) FROM entries";
            let row = place.postgres().await.query_one(query, &[]).await.unwrap();
            [0, 1, 2].map(|column| row.get(column))
        }
    };
    State { format, layout, contents }
}

async fn layout_of_a_new_store(backend: Backend) -> String {
    let place = Place::new(backend);
    place.open().await.commit(&create("key")).await.unwrap();
    state(&place).await.layout
}

async fn an_upgraded_store_is_laid_out_like_a_new_one(place: &Place) {
    fixture::install(place, 1).await;
    let old = state(place).await;
    let (_store, layout) = (place.open().await, layout_of_a_new_store(place.backend).await);
    assert_ne!(old.layout, layout);
    assert_eq!(state(place).await, State { format: "2 ok".into(), layout, ..old });
}

async fn old_names_and_bytes_are_not_taken_for_aliases_or_frames(place: &Place) {
    fixture::install(place, 1).await;
    let old = "DELETE FROM rows; DELETE FROM entries;
        INSERT INTO rows VALUES ('3', 'k', '4', '', 1, x'28B52FFD00');
        INSERT INTO entries (scope, time, session, bytes) VALUES ('3', 0, '4', x'FF00')";
    place.execute(old).await;
    let read = async |store: &dyn Store, scope: &str| {
        let filter = EntryFilter { scope: Some(scope.into()), limit: 9, ..EntryFilter::default() };
        (store.get(scope, &["k".into()]).await.unwrap(), store.entries(&filter).await.unwrap())
    };
    let before = read(&SqliteStore::open_to_read(place.file()).await.unwrap(), "3").await;
    assert_eq!((before.0[0].bytes.len(), &*before.1[0].entry.bytes), (5, &[0xFF, 0][..]));

    let store = place.open().await;
    store.commit(&Batch { scope: "new".into(), ..create("k") }).await.unwrap();
    assert_eq!(read(&*store, "3").await, before);
    assert_eq!(store.scopes().await.unwrap(), ["3", "new"]);
    for alias in ["4", "5", "6"] {
        assert_eq!(read(&*store, alias).await, Default::default());
    }
}

async fn many_processes_upgrade_one_store_at_once(place: &Place) {
    fixture::install(place, 1).await;
    let mut children: Vec<_> = (0..8).map(|_| Child::start("opener", place)).collect();
    children.iter_mut().zip(0..).for_each(|(child, number)| child.tell(&format!("key {number}")));
    for mut child in children {
        assert_eq!(child.hear().unwrap(), "written");
    }
    assert_eq!(state(place).await.format, "2 ok");
}

/// Where SIGKILL falls is up to the scheduler, and the test holds wherever that is. So that some
/// deaths are sure to fall inside the upgrade, others come from a limit on the size of its log.
async fn a_kill_leaves_the_file_in_one_format_or_the_other(place: &Place) {
    fixture::install(place, 1).await;
    let many = "WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 30000)
        INSERT INTO entries (scope, time, bytes) SELECT '', n << 44, x'00' FROM up";
    place.execute(many).await;
    let (old, file) = (state(place).await, fs::read(place.file()).unwrap());
    let layout = layout_of_a_new_store(place.backend).await;
    let new = State { format: "2 ok".into(), layout, contents: old.contents.clone() };

    for (logged, is_by_limit) in (1..8).flat_map(|step| [false, true].map(|it| (step * 70_000, it)))
    {
        let place = Place::new(place.backend);
        fs::write(place.file(), &file).unwrap();
        let log = place.file().with_extension("db-wal");
        let log_bytes = || fs::metadata(&log).map_or(0, |log| log.len());
        let limit = if is_by_limit { (logged / 512).to_string() } else { "$(ulimit -f)".into() };
        let mut command = Command::new("sh");
        command.arg("-c").arg(format!(r#"ulimit -c 0; ulimit -f {limit}; exec "$0" "$@""#));
        command.arg(std::env::current_exe().unwrap());
        let mut child = Child::start_with(command, "holder", &place);
        child.tell("open");
        while child.is_running() && log_bytes() < logged {
            std::thread::yield_now();
        }
        drop(child);
        assert!(log_bytes() + 512 > logged, "it died before it had logged {logged} bytes");

        let left = state(&place).await;
        assert!(left == old || (left == new && !is_by_limit), "{} {}", left.format, left.layout);
        let _store = place.open().await;
        assert!(state(&place).await == new, "the next process did not finish the upgrade");
    }
}

async fn a_kill_halfway_leaves_the_schema_in_the_old_format(place: &Place) {
    fixture::install(place, 1).await;
    let (old, staller, number) = (state(place).await, place.postgres().await, fastrand::i64(..));
    // The version is the last thing that an upgrade writes.
    let stall = format!(
        "SELECT pg_advisory_lock({number});
         CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             SET LOCAL lock_timeout = 0; PERFORM pg_advisory_xact_lock({number}); RETURN NEW; END $$;
         CREATE TRIGGER stall AFTER UPDATE ON harness_rig_format EXECUTE FUNCTION stall()"
    );
    staller.batch_execute(&stall).await.unwrap();
    let mut child = Child::start("holder", place);
    child.tell("open");
    until_stalled(&staller).await;
    drop(child);
    drop(staller);

    assert_eq!(state(place).await, old);
    let (_store, layout) = (place.open().await, layout_of_a_new_store(place.backend).await);
    assert_eq!(state(place).await, State { format: "2 ok".into(), layout, ..old });
}

/// Such a write has seen format 1, so it must be in the store before anyone sees format 2.
async fn an_upgrade_waits_for_the_writes_of_an_older_release(place: &Place) {
    fixture::install(place, 1).await;
    let older = place.postgres().await;
    older.batch_execute("BEGIN; SELECT max(version) FROM harness_rig_format").await.unwrap();
    let mut opening = std::pin::pin!(place.open());
    tokio::select! {
        _ = &mut opening => panic!("the upgrade did not wait"),
        () = until_stalled(&older) => older.batch_execute("COMMIT").await.unwrap(),
    }
    opening.await.commit(&create("key")).await.unwrap();
}

async fn who_may_not_upgrade_a_store_can_still_read_it(place: &Place) {
    let records = fixture::install(place, 1).await.len();
    let (old, store) =
        (state(place).await, connect_with(place, "-c default_transaction_read_only=on").await);
    let filter = EntryFilter { since: Some(0), limit: 1000, ..EntryFilter::default() };
    assert_eq!(store.entries(&filter).await.unwrap().len(), records);
    let refusal = fails(store.commit(&create("key")).await, ReadOnly);
    assert!(refusal.contains("it has format 1: open it once as its owner"), "{refusal}");
    assert_eq!(state(place).await, old);
}

/// Opens the store when it is told to, and keeps it open for longer than an upgrade is watched.
pub(crate) async fn holder(address: &str) {
    crate::support::child::hear();
    let _store = crate::support::open(address).await.unwrap();
    sleep(Duration::from_mins(2)).await;
}
