//! Many sessions at once, each in several processes, among people, guards, classifiers, verifiers
//! and a store that go wrong at random.
//!
//! `cargo xtask soak --calls N` runs it. A violation is a panic, on any thread, and ends the process.
//! The seed fixes each call's plan, and the scheduler does the rest.

#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used,
    reason = "that is how it fails"
)]

mod desk;
mod desk_oracle;
mod episode;
mod history;
mod host;
mod oracle;
mod people;
mod plan;
mod rig;
mod store;
mod tally;
mod trouble;

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cap::Cap;
use episode::{CALLS, Episode, Stores};
use harness_gate::BoxError;
use harness_rig::{AuditQuery, Ledger, store::MemoryStore};
use harness_store::SqliteStore;
use mimalloc::MiMalloc;
use tokio::{runtime::Handle, task::JoinSet};
use trouble::{LONG_ENOUGH, eventually, pause};

/// With the system's allocator, a third of the time goes on freeing what another thread allocated.
#[global_allocator]
static HEAP: Cap<MiMalloc> = Cap::new(MiMalloc, usize::MAX);

const ROUNDS: u64 = 4;
/// Enough sessions to keep a core busy. With more, the time goes on polling and timing out.
const AT_ONCE: u64 = 32;
/// Room for the runtime's queues to reach their full size.
const HEAP_SLACK: usize = 128 * 1024;

#[tokio::main(worker_threads = 3)]
async fn main() -> Result<(), BoxError> {
    std::panic::set_hook(Box::new(|violation| {
        eprintln!("violation: {violation}");
        std::process::exit(1);
    }));
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [store, calls, seed] = &arguments[..] else { return Err("give STORE CALLS SEED".into()) };
    let (calls, seed, start) = (calls.parse::<u64>()?, seed.parse::<u16>()?, Instant::now());
    let (each_round, first) = (calls.div_ceil(ROUNDS * CALLS), (u64::from(seed) + 1) << 32);
    let mut first_heap = None;
    for round in 0..ROUNDS {
        let sessions = first + round * each_round..first + (round + 1) * each_round;
        match &**store {
            "memory" => {
                let store = Arc::new(MemoryStore::new());
                soak([store.clone(), store], sessions).await?;
            }
            "sqlite" => {
                let folder = tempfile::tempdir()?;
                let open = async || SqliteStore::open(folder.path().join("soak.db")).await;
                soak([Arc::new(open().await?), Arc::new(open().await?)], sessions).await?;
            }
            _ => return Err("the store is memory or sqlite".into()),
        }
        let (heap, made) = (HEAP.allocated(), (round + 1) * each_round * CALLS);
        println!("{made:>9} calls, {heap} bytes of heap in use");
        assert!(heap <= *first_heap.get_or_insert(heap) + HEAP_SLACK, "memory grows");
    }
    let made = ROUNDS * each_round * CALLS;
    tally::report();
    println!("{store}, seed {seed}: no violation in {made} calls and {:.0?}", start.elapsed());
    Ok(())
}

/// Runs the sessions with these numbers, and checks that they leave nothing behind.
async fn soak(stores: Stores, sessions: Range<u64>) -> Result<(), BoxError> {
    let ledger = Ledger::new(stores[0].clone()).with_time_limit(LONG_ENOUGH);
    let (sessions, mut lanes) = (Arc::new(Mutex::new(sessions)), JoinSet::new());
    for lane in 0..AT_ONCE {
        let (sessions, stores, ledger) = (sessions.clone(), stores.clone(), ledger.clone());
        let next = move || sessions.lock().unwrap().next();
        lanes.spawn(async move {
            while let Some(number) = next() {
                let scope = format!("lane {lane}");
                match number % 5 {
                    0 => desk::Desk::run(number, stores.clone(), &scope).await,
                    _ => Episode::new(number, stores.clone(), &scope).run().await,
                }
                if number.is_multiple_of(2 * AT_ONCE) {
                    ledger.delete_closed_sessions(Duration::from_secs(5)).await.unwrap();
                }
            }
        });
    }
    lanes.join_all().await;
    let tasks = Handle::current().metrics();
    assert!(eventually(|| async { tasks.num_alive_tasks() == 0 }).await, "a task is left over");
    pause(2).await;
    ledger.delete_closed_sessions(Duration::ZERO).await?;
    assert_eq!(ledger.delete_idle_sessions(Duration::ZERO).await?, 0, "sessions did not close");
    let records = ledger.audit(&AuditQuery::new().limit(10_000)).await?;
    assert!(records.iter().all(|it| it.session().is_none()), "a record outlived its session");
    Ok(())
}
