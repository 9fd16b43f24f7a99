//! How many calls a second one SQLite file takes, from one session and from many at once.
//!
//! The two take turns, so that a slow spell of the disk or the processor falls on both.

use std::time::{Duration, Instant};

use harness_gate::{Access, AccessLevel, BoxError};
use harness_rig::{Rig, ToolCall};
use harness_store::SqliteStore;
use serde_json::json;
use tokio::task::JoinSet;

const MANY: usize = 64;
const ROUNDS: usize = 9;
const SPELL: Duration = Duration::from_millis(400);

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let store = SqliteStore::open(folder.path().join("store.db")).await?;
    let access = Access::draft("bench").default_level(AccessLevel::Allow).build()?;
    let rig = Rig::define().access(access).store(store).build()?;
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let (one, many) = (calls_a_second(&rig, 1).await?, calls_a_second(&rig, MANY).await?);
        rounds.push([one, many, many / one]);
    }
    let [one, many, ratio] = [0, 1, 2].map(|column| {
        let mut values: Vec<f64> = rounds.iter().filter_map(|it| it.get(column).copied()).collect();
        values.sort_by(f64::total_cmp);
        values.get(ROUNDS / 2).copied().unwrap_or(f64::NAN)
    });
    println!("1 session: {one:.0} calls a second");
    println!(
        "{MANY} sessions: {many:.0} calls a second, {ratio:.1} times as many; the target is 3"
    );
    Ok(())
}

async fn calls_a_second(rig: &Rig, sessions: usize) -> Result<f64, BoxError> {
    let mut turns = Vec::new();
    for _ in 0..sessions {
        turns.push(rig.session("/ws").open().await?.turn("work").await?);
    }
    let (start, mut running) = (Instant::now(), JoinSet::new());
    for turn in turns {
        running.spawn(async move {
            let mut calls = 0_u32;
            while start.elapsed() < SPELL {
                let call = ToolCall::new("free", json!(calls));
                turn.call(call, async |_| Ok::<_, BoxError>(())).await??;
                calls += 1;
            }
            Ok::<_, BoxError>(calls)
        });
    }
    let calls = running.join_all().await.into_iter().sum::<Result<u32, _>>()?;
    Ok(f64::from(calls) / start.elapsed().as_secs_f64())
}
