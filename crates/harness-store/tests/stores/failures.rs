//! A store goes bad under a session: no tool starts, every error names the cause, nothing is lost.

use std::fs;
use std::sync::Arc;

use harness_rig::store::Store;
use harness_rig::store::StoreErrorKind::{self, Corrupt, Full, Locked, ReadOnly, Unreachable};
use harness_rig::{AnswerError, Choice, Refusal, SessionError};
use libtest_mimic::Trial;

use crate::postgres::on_append;
use crate::support::host::{Host, call, define, records, session};
use crate::support::proxy::Proxy;
use crate::support::{Backend, Place, assert_is, trials};

pub(crate) fn trials() -> Vec<Trial> {
    let on_both = trials![Backend::DURABLE;
        a_store_with_a_table_missing,
        a_store_that_a_later_release_upgrades,
        a_row_that_cannot_be_read_is_not_taken_for_a_missing_one,
    ];
    let on_sqlite = trials![[Backend::Sqlite]; a_locked_file];
    let on_unix = trials![cfg!(unix).then_some(Backend::Sqlite); a_file_that_is_moved_away];
    let on_postgres =
        trials![[Backend::Postgres]; a_locked_table, a_full_or_read_only_server, a_lost_server];
    [on_both, on_sqlite, on_unix, on_postgres].into_iter().flatten().collect()
}

async fn check(
    store: Arc<dyn Store>,
    cause: StoreErrorKind,
    damage: impl AsyncFnOnce(),
    repair: impl AsyncFnOnce(),
) {
    let id = format!("{cause:?}");
    let host = Host::open(session(define(store.clone()), &id)).await;
    host.answer(call("approved", 0), Choice::ApproveOnce).await;
    let gate = host.pending(call("open", 0)).await;
    let before = records(host.scope()).await;

    damage().await;
    let (free, approved, new, answer, opening) = tokio::join!(
        host.run(call("free", 0)),
        host.run(call("approved", 0)),
        host.run(call("new", 0)),
        host.session.respond(gate.id(), Choice::ApproveOnce),
        session(define(store), "another").open(),
    );
    for refusal in [free, approved, new].map(Result::unwrap_err) {
        assert_eq!(refusal.message_for_model(), format!("The tool did not run: {cause}."));
    }
    assert_is!(answer, Err(AnswerError::Store(error)) if error.kind() == cause);
    assert_is!(opening, Err(SessionError::Store(error)) if error.kind() == cause);
    assert_eq!(host.runs(), 0);

    repair().await;
    assert_eq!(records(host.scope()).await, before);
    host.session.respond(gate.id(), Choice::ApproveOnce).await.unwrap();
    for tool in ["free", "approved", "open"] {
        host.run(call(tool, 0)).await.unwrap();
    }
}

async fn check_sql(place: &Place, cause: StoreErrorKind, [damage, repair]: [&str; 2]) {
    let store = place.open().await;
    check(store, cause, async || place.execute(damage).await, async || place.execute(repair).await)
        .await;
}

async fn a_store_with_a_table_missing(place: &Place) {
    let sql = ["ALTER TABLE entries RENAME TO lost", "ALTER TABLE lost RENAME TO entries"];
    check_sql(place, Corrupt, sql).await;
}

async fn a_store_that_a_later_release_upgrades(place: &Place) {
    let [newer, ours] = [3, 2].map(|format| place.set_format_sql(format));
    check_sql(place, StoreErrorKind::NewerFormat, [&newer, &ours]).await;
}

async fn a_row_that_cannot_be_read_is_not_taken_for_a_missing_one(place: &Place) {
    let host = Host::open(session(define(place.open().await), "s")).await;
    host.run(call("free", 0)).await.unwrap();
    place.execute("UPDATE rows SET bytes = substr(bytes, 2)").await;

    assert_is!(
        host.run(call("free", 0)).await,
        Err(Refusal::Session(SessionError::Store(error))) if error.kind() == Corrupt
    );
    assert_is!(
        session(define(place.open().await), "s").open().await,
        Err(SessionError::Store(error)) if error.kind() == Corrupt
    );
    assert_eq!(host.runs(), 1);
}

async fn a_locked_file(place: &Place) {
    let (store, other) = (place.open().await, place.sqlite());
    let execute = |sql| other.execute_batch(sql).unwrap();
    check(store, Locked, async || execute("BEGIN IMMEDIATE"), async || execute("ROLLBACK")).await;
}

/// SQLite itself would go on writing to a file that nobody else can find.
async fn a_file_that_is_moved_away(place: &Place) {
    let (file, away) = (place.file(), place.folder().join("away"));
    let replace = async || {
        fs::rename(&file, &away).unwrap();
        fs::write(&file, "").unwrap();
    };
    let put_back = async || fs::rename(&away, &file).unwrap();
    check(place.open().await, Unreachable, replace, put_back).await;
}

async fn a_locked_table(place: &Place) {
    let (store, other) = (place.open().await, place.postgres().await);
    let execute = async |sql| other.batch_execute(sql).await.unwrap();
    let lock = async || execute("BEGIN; LOCK entries IN SHARE MODE").await;
    check(store, Locked, lock, async || execute("ROLLBACK").await).await;
}

async fn a_full_or_read_only_server(place: &Place) {
    for (cause, fault) in [(Full, "RAISE disk_full"), (ReadOnly, "RAISE read_only_sql_transaction")]
    {
        let repair = async || on_append(place, "NULL").await;
        check(place.open().await, cause, async || on_append(place, fault).await, repair).await;
    }
}

async fn a_lost_server(place: &Place) {
    let proxy = Proxy::start(None).await;
    let store = Arc::new(place.options().connect(&proxy.url("localhost", "")).await.unwrap());
    check(store, Unreachable, async || proxy.set_up(false), async || proxy.set_up(true)).await;
}
