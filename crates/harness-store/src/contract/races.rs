//! Writers that meet, and futures that are dropped.

use std::future::poll_fn;
use std::task::Poll;

use harness_rig::store::{Batch, EntryFilter, Scan};
use tokio::task::yield_now;

use super::kit::*;

const ROUNDS: i64 = 20;

/// Commits all the batches at once, through each handle in turn, and says which applied.
async fn race(
    a: &Handle,
    b: &Handle,
    batches: impl IntoIterator<Item = Batch>,
) -> Outcome<Vec<bool>> {
    let start = |(batch, store): (Batch, Handle)| {
        tokio::spawn(async move { attempt(&store, &batch).await })
    };
    let stores = [a.clone(), b.clone()].into_iter().cycle();
    let running: Vec<_> = batches.into_iter().zip(stores).map(start).collect();
    let mut applied = Vec::new();
    for commit in running {
        applied.push(commit.await??);
    }
    Ok(applied)
}

fn winners(applied: &[bool]) -> usize {
    applied.iter().filter(|applied| **applied).count()
}

pub(super) async fn one_of_many_writers_wins(a: Handle, b: Handle) -> Outcome {
    let mut won = Vec::new();
    for round in 0..ROUNDS {
        // Even rounds race to create a row, and odd ones to replace it.
        let key = (round / 2).to_string();
        let expected = won.last().copied().filter(|_| round % 2 == 1);
        let versions = round * 8..round * 8 + 8;
        let batches = versions.clone().map(|version| Batch {
            expects: vec![(key.clone(), expected)],
            entries: vec![entry("s", version)],
            ..put([row(&key, version)])
        });
        let applied = race(&a, &b, batches).await?;
        same("winners", winners(&applied), 1)?;
        let version = versions.zip(applied).find_map(|(version, won)| won.then_some(version));
        same("the row", get(&a, SCOPE, &[&key]).await?.pop(), version.map(|won| row(&key, won)))?;
        won.extend(version);
    }
    same("the winners' entries", times(&b, everything()).await?, won)
}

/// Each of two writers depends on the key that the other writes, so they cannot both come first.
pub(super) async fn expectations_on_unwritten_keys_hold(a: Handle, b: Handle) -> Outcome {
    for round in 0..2 * ROUNDS {
        let (left, right) = (format!("left {round}"), format!("right {round}"));
        let expected = (round % 2 == 1).then_some(1);
        if expected.is_some() {
            a.commit(&put([row(&left, 1), row(&right, 1)])).await?;
        }
        let batch = |read: &str, written: &str| Batch {
            expects: vec![(read.into(), expected)],
            ..put([row(written, 2)])
        };
        let (mut first, second) = (batch(&left, &right), batch(&right, &left));
        // A store may lock in another way for a large batch.
        if round >= ROUNDS {
            first.expects.extend((0..100).map(|number| (number.to_string(), None)));
        }
        same("winners", winners(&race(&a, &b, [first, second]).await?), 1)?;
    }
    Ok(())
}

pub(super) async fn crossing_batches_do_not_deadlock(a: Handle, b: Handle) -> Outcome {
    for round in 0..ROUNDS {
        let batches = (0..6).map(|writer| {
            let mut rows = ["a", "b", "c", "d", "e", "f"].map(|key| row(key, round * 6 + writer));
            rows.rotate_left(writer as usize);
            put(rows)
        });
        same("batches applied", winners(&race(&a, &b, batches).await?), 6)?;
        let mut versions: Vec<_> =
            a.scan(&whole(SHELF)).await?.iter().map(|row| row.version).collect();
        versions.dedup();
        same("writers whose rows are left", versions.len(), 1)?;
    }
    Ok(())
}

pub(super) async fn a_dropped_commit_is_whole_or_absent(a: Handle, b: Handle) -> Outcome {
    for round in 0..2 * ROUNDS {
        let name = format!("{round}");
        let batch = |version| Batch {
            expects: vec![(format!("{name} a"), None)],
            entries: vec![entry(&name, version); 2],
            ..put(["a", "b"].map(|key| row(&format!("{name} {key}"), version)))
        };
        let first = batch(1);
        let (mut commit, mut polls) = (a.commit(&first), 0);
        poll_fn(|context| {
            polls += 1;
            let is_done = commit.as_mut().poll(context).is_ready() || polls > round % 8;
            if is_done { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        drop(commit);

        // The dropped commit may still be under way. Once this one is decided, so is that.
        let version = if attempt(&a, &batch(2)).await? { 2 } else { 1 };
        let keys = [format!("{name} a"), format!("{name} b")];
        same(
            "rows",
            get(&b, SCOPE, &keys.each_ref().map(|key| &**key)).await?,
            batch(version).puts,
        )?;
        let filter = EntryFilter { tags: entry(&name, 0).tags, ..everything() };
        same("entries", times(&b, filter).await?, [version; 2])?;
    }
    Ok(())
}

pub(super) async fn a_session_in_use_is_deleted_whole_or_not_at_all(
    a: Handle,
    b: Handle,
) -> Outcome {
    for round in 0..ROUNDS {
        let name = format!("{round}");
        let write = |key: &str, time| Batch {
            entries: vec![entry(&name, time)],
            ..put([row_of(&name, &format!("{name} {key}"), SHELF)])
        };
        a.commit(&write("old", 1)).await?;
        let revive = Batch { expects: vec![(format!("{name} old"), Some(1))], ..write("new", 3) };
        let pruner = b.clone();
        let deleted = tokio::spawn(async move { pruner.prune(SHELF, 2).await });
        for _ in 0..round % 5 {
            // Reads, to let the deletion get some way.
            a.scopes().await?;
            yield_now().await;
        }
        let revived = attempt(&a, &revive).await?;
        same("sessions deleted", deleted.await??, u64::from(!revived))?;

        let left = if revived { 2 } else { 0 };
        let rows = a.scan(&Scan { session: Some(name.clone()), ..whole(SHELF) }).await?;
        same("its rows", rows.len(), left)?;
        let filter = EntryFilter { tags: entry(&name, 0).tags, ..everything() };
        same("its entries", times(&a, filter).await?.len(), left)?;
    }
    Ok(())
}
