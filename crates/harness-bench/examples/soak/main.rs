//! Many sessions at once, among guards, classifiers, verifiers and a store that go wrong at random.
//!
//! `cargo xtask soak --calls N` runs it. A violation is a panic, on any thread, and ends the process.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "that is how it fails")]

mod host;
mod plan;
mod rig;
mod witness;

use std::alloc::System;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cap::Cap;
use harness_gate::BoxError;
use harness_rig::{Ledger, store::MemoryStore};
use tokio::{runtime::Handle, sync::Semaphore, time::sleep};

#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);

const ROUNDS: u64 = 4;
const SESSIONS_AT_ONCE: u32 = 128;
/// Room for the runtime's queues to reach their full size.
const HEAP_SLACK: usize = 128 * 1024;

#[tokio::main(worker_threads = 4)]
async fn main() -> Result<(), BoxError> {
    std::panic::set_hook(Box::new(|violation| {
        eprintln!("violation: {violation}");
        std::process::exit(1);
    }));
    let calls: u64 = std::env::args().nth(1).ok_or("give the number of calls")?.parse()?;
    let sessions_per_round = calls.div_ceil(ROUNDS * host::CALLS_PER_SESSION);
    let store = MemoryStore::new();
    let (rig, ledger) = (rig::define(store.clone())?, Ledger::new(store));
    let places = Arc::new(Semaphore::new(SESSIONS_AT_ONCE as usize));

    let mut first_heap = None;
    for round in 0..ROUNDS {
        for number in round * sessions_per_round..(round + 1) * sessions_per_round {
            let place = places.clone().acquire_owned().await?;
            let session = host::run_session(rig.clone(), number);
            tokio::spawn(async move {
                let finished = tokio::time::timeout(10 * LONG_ENOUGH, session).await;
                assert!(finished.is_ok(), "a call of session {number} hangs");
                drop(place);
            });
            if number.is_multiple_of(SESSIONS_AT_ONCE.into()) {
                ledger.delete_closed_sessions(Duration::from_secs(5)).await?;
            }
        }
        drop(places.acquire_many(SESSIONS_AT_ONCE).await?);
        let tasks = Handle::current().metrics();
        eventually("a task is left over", || tasks.num_alive_tasks() == 0).await;
        sleep(Duration::from_millis(2)).await;
        ledger.delete_closed_sessions(Duration::ZERO).await?;
        assert!(ledger.scopes().await?.is_empty(), "a session did not close");

        let (heap, made) = (HEAP.allocated(), (round + 1) * sessions_per_round);
        println!("{:>9} calls, {heap} bytes of heap in use", made * host::CALLS_PER_SESSION);
        assert!(heap <= *first_heap.get_or_insert(heap) + HEAP_SLACK, "memory grows");
    }
    witness::report();
    println!("no violation");
    Ok(())
}

/// Far above every time limit of the rig, so that a busy machine is no violation.
const LONG_ENOUGH: Duration = Duration::from_secs(30);

async fn eventually(violation: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < LONG_ENOUGH, "{violation}");
        sleep(Duration::from_millis(10)).await;
    }
}
