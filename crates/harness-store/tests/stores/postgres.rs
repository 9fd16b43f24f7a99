//! The server: sharing it, losing it, and finding it in a bad state.

use std::num::NonZeroUsize;
use std::time::Duration;

use harness_rig::store::StoreErrorKind::{Corrupt, Full, Locked, NotAStore, ReadOnly, Unreachable};
use harness_rig::store::{Batch, Store};
use harness_store::contract::checks;
use harness_store::{PostgresOptions, PostgresStore};
use libtest_mimic::Trial;
use tokio_postgres::Client;

use crate::support::proxy::Proxy;
use crate::support::{Backend, Place, create, created, fails, postgres_url, trials};

pub(crate) fn trials() -> Vec<Trial> {
    trials![[Backend::Postgres];
        a_schema_with_other_tables_is_refused_and_an_empty_one_is_used,
        a_schema_can_have_any_name_that_fits,
        a_stalled_commit_holds_up_only_its_own_keys,
        a_dropped_commit_leaves_no_transaction_in_the_pool,
        the_servers_defaults_weaken_nothing,
        a_read_only_server_can_be_read,
        the_servers_faults_are_named,
        a_lost_server_is_unreachable_until_it_is_back,
        a_silent_server_is_unreachable,
        a_waiter_hears_of_what_it_missed_while_the_server_was_lost,
    ]
}

pub(crate) async fn connect_with(place: &Place, settings: &str) -> PostgresStore {
    let url = postgres_url().unwrap();
    let separator = if url.contains('?') { '&' } else { '?' };
    place.options().connect(&format!("{url}{separator}options={settings}")).await.unwrap()
}

/// Runs PL/pgSQL whenever an entry is appended.
pub(crate) async fn on_append(place: &Place, body: &str) {
    let sql = format!(
        "CREATE OR REPLACE FUNCTION on_append() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN {body}; RETURN NEW; END $$;
         CREATE OR REPLACE TRIGGER on_append BEFORE INSERT ON entries
             FOR EACH ROW EXECUTE FUNCTION on_append()"
    );
    place.execute(&sql).await;
}

async fn a_schema_with_other_tables_is_refused_and_an_empty_one_is_used(place: &Place) {
    place.execute(&format!("CREATE SCHEMA {}; CREATE TABLE notes ()", place.schema)).await;
    fails(place.try_open().await, NotAStore);
    place.execute("DROP TABLE notes").await;
    place.open().await.commit(&create("key")).await.unwrap();
}

async fn a_schema_can_have_any_name_that_fits(place: &Place) {
    let connect = async |name: &str| {
        PostgresOptions::new().schema(name).connect(&postgres_url().unwrap()).await
    };
    let store = connect(&format!("{} \"Odd\"; '$1", place.schema)).await.unwrap();
    store.commit(&create("key")).await.unwrap();
    let rename = format!("ALTER SCHEMA \"{0} \"\"Odd\"\"; '$1\" RENAME TO {0}", place.schema);
    place.execute(&rename).await;
    assert_eq!(created(&place.open().await).await, ["key"]);

    for name in ["", "a\0b", &"x".repeat(64)] {
        assert!(fails(connect(name).await, Unreachable).contains("1 to 63 bytes"));
    }
}

/// Makes a commit of the key `stalled` wait, with its locks held, until the client is dropped.
async fn stall(place: &Place) -> Client {
    let number = fastrand::i64(..);
    let wait = format!("PERFORM pg_advisory_xact_lock({number})");
    on_append(
        place,
        &format!("SET LOCAL lock_timeout = 0; IF NEW.bytes = 'stalled' THEN {wait}; END IF"),
    )
    .await;
    let client = place.postgres().await;
    client.batch_execute(&format!("SELECT pg_advisory_lock({number})")).await.unwrap();
    client
}

pub(crate) async fn until_stalled(staller: &Client) {
    let waiters = "SELECT FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))";
    while staller.query(waiters, &[]).await.unwrap().is_empty() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

async fn a_stalled_commit_holds_up_only_its_own_keys(place: &Place) {
    let store = place.open().await;
    let staller = stall(place).await;
    let commit = async |key| {
        let mut batch = create(key);
        batch.expects.push(("something that every session reads".into(), None));
        store.commit(&batch).await
    };
    let meanwhile = async {
        until_stalled(&staller).await;
        commit("other").await.unwrap();
        assert_eq!(created(&store).await, ["other"]);
        fails(store.commit(&Batch { entries: vec![], ..create("stalled") }).await, Locked);
        drop(staller);
    };
    tokio::join!(commit("stalled"), meanwhile).0.unwrap();
    assert_eq!(created(&store).await.len(), 2);
}

async fn a_dropped_commit_leaves_no_transaction_in_the_pool(place: &Place) {
    let options = place.options().max_connections(NonZeroUsize::MIN);
    let store = options.connect(&postgres_url().unwrap()).await.unwrap();
    let (staller, batch) = (stall(place).await, create("stalled"));
    tokio::select! {
        result = store.commit(&batch) => panic!("the commit did not stall: {result:?}"),
        () = until_stalled(&staller) => drop(staller),
    }
    // On the same connection, this would commit both.
    store.commit(&create("later")).await.unwrap();
    assert_eq!(created(&store).await, ["later"]);
    store.commit(&batch).await.unwrap();
}

async fn the_servers_defaults_weaken_nothing(place: &Place) {
    let settings = "-c default_transaction_isolation=repeatable\\ read -c synchronous_commit=off";
    let (a, b) = (connect_with(place, settings).await, connect_with(place, settings).await);
    on_append(place, "ASSERT current_setting('synchronous_commit') = 'on'").await;
    a.commit(&create("key")).await.unwrap();
    let race = checks().find(|check| check.name() == "expectations_on_unwritten_keys_hold");
    race.unwrap().run(a, b).await.unwrap();
}

async fn a_read_only_server_can_be_read(place: &Place) {
    place.open().await.commit(&create("old")).await.unwrap();
    let store = connect_with(place, "-c default_transaction_read_only=on").await;
    fails(store.commit(&create("new")).await, ReadOnly);
    assert_eq!(created(&store).await, ["old"]);
}

/// The test cannot fill or damage the server's disk, so a trigger raises the server's own conditions.
async fn the_servers_faults_are_named(place: &Place) {
    let store = place.open().await;
    store.commit(&create("old")).await.unwrap();
    for (condition, kind) in [
        ("disk_full", Full),
        ("data_corrupted", Corrupt),
        ("index_corrupted", Corrupt),
        ("insufficient_privilege", ReadOnly),
        ("admin_shutdown", Unreachable),
    ] {
        on_append(place, &format!("RAISE {condition}")).await;
        fails(store.commit(&create("new")).await, kind);
        assert_eq!(created(&store).await, ["old"]);
    }
}

async fn a_lost_server_is_unreachable_until_it_is_back(place: &Place) {
    let proxy = Proxy::start(None).await;
    let url = proxy.url("localhost", "");
    let store = place.options().connect(&url).await.unwrap();
    store.commit(&create("old")).await.unwrap();

    proxy.set_up(false);
    let said = [
        fails(store.commit(&create("new")).await, Unreachable),
        fails(store.scopes().await, Unreachable),
        fails(place.options().connect(&url).await, Unreachable),
        format!("{store:?}"),
    ];
    assert!(!said.concat().contains("hunter2"), "{said:?}");

    proxy.set_up(true);
    store.commit(&create("new")).await.unwrap();
    assert_eq!(created(&store).await, ["old", "new"]);
}

async fn a_waiter_hears_of_what_it_missed_while_the_server_was_lost(place: &Place) {
    let (proxy, direct) = (Proxy::start(None).await, place.open().await);
    let url = proxy.url("localhost", &format!("application_name={}", place.schema));
    let store = place.options().connect(&url).await.unwrap();
    let (seen, server) = ([("key".to_owned(), None)], place.postgres().await);
    let outage = async {
        let listeners =
            "SELECT FROM pg_stat_activity WHERE application_name = $1 AND query ^@ 'LISTEN'";
        let is_listening =
            async || !server.query(listeners, &[&place.schema]).await.unwrap().is_empty();
        for is_up in [true, false] {
            proxy.set_up(is_up);
            while is_listening().await != is_up {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        }
        direct.commit(&create("key")).await.unwrap();
        proxy.set_up(true);
    };
    let wait = store.changed("scope", &seen, Duration::from_hours(1));
    let woken = tokio::join!(tokio::time::timeout(Duration::from_mins(1), wait), outage).0;
    woken.expect("the waiter was left to poll");
}

async fn a_silent_server_is_unreachable(place: &Place) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://me@{}?connect_timeout=1", listener.local_addr().unwrap());
    assert!(fails(place.options().connect(&url).await, Unreachable).contains("took too long"));
}
