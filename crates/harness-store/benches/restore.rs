//! Whether a restore grows with a session's journal, and what an ungated call costs on disk.

use std::alloc::System;
use std::path::Path;
use std::time::{Duration, Instant};

use cap::Cap;
use harness_gate::{Access, BoxError, GlobRules, Requirement, RuleEffect};
use harness_rig::{AuditQuery, Rig, Session, ToolCall};
use harness_store::SqliteStore;
use serde_json::json;

#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);

/// An allowed call is decided, started and finished.
const RECORDS_PER_CALL: usize = 3;
const OPEN_GATES: usize = 10;
const RESTORES: usize = 31;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    for records in [10_000, 100_000] {
        let path = folder.path().join(format!("{records}.db"));
        let call = fill(&path, records).await?;
        let (mut times, mut held) = (Vec::new(), 0);
        for _ in 0..RESTORES {
            let (before, start) = (HEAP.allocated(), Instant::now());
            let session = open(&path).await?;
            times.push(start.elapsed());
            held = HEAP.allocated().saturating_sub(before);
            if session.open_gate_count() != OPEN_GATES {
                return Err("the gates did not come back".into());
            }
            session.suspend().await?;
        }
        println!("{records} records: opened and restored in {:?}", median(times));
        println!("  {held} bytes held; the heap's peak so far is {}", HEAP.max_allocated());
        println!("  an allowed call took {call:?}");
    }
    Ok(())
}

async fn open(path: &Path) -> Result<Session, BoxError> {
    let rules = GlobRules::new([(RuleEffect::Allow, Requirement::TOOL_INVOKE, "free")])?;
    let define = Rig::define().access(Access::draft("bench").rules(rules).build()?);
    let rig = define.store(SqliteStore::open(path).await?).build()?;
    Ok(rig.session("/ws").id("long").open().await?)
}

/// Gives the median time of a call.
async fn fill(path: &Path, records: usize) -> Result<Duration, BoxError> {
    let session = open(path).await?;
    let turn = session.turn("work").await?;
    let mut times = Vec::new();
    for number in 0..records / RECORDS_PER_CALL {
        let start = Instant::now();
        turn.call(ToolCall::new("free", json!(number)), async |_| Ok::<_, BoxError>(())).await??;
        // A sample, so that the peak is not the benchmark's own.
        times.extend((number < 1000).then(|| start.elapsed()));
    }
    for number in 0..OPEN_GATES {
        drop(turn.submit(ToolCall::new("gated", json!(number))).await?);
    }
    session.suspend().await?;
    if session.scope().audit(&AuditQuery::new().after(records as u64)).await?.is_empty() {
        return Err("the journal is shorter than it should be".into());
    }
    Ok(median(times))
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times.get(times.len() / 2).copied().unwrap_or_default()
}
