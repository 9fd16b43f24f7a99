//! Waiting for rows to change.

use std::time::Duration;

use harness_rig::store::Batch;
use tokio::time::{sleep, timeout};

use super::kit::*;

/// A `poll` that no check outlasts.
const NEVER: Duration = Duration::from_hours(24);
/// Tells a hang from a slow machine.
const LONG_ENOUGH: Duration = Duration::from_mins(1);
/// For a waiter to fall asleep. One that has not is tested less, and still passes.
const A_MOMENT: Duration = Duration::from_millis(50);

fn seen(version: Option<i64>) -> [(String, Option<i64>); 2] {
    [("absent".into(), None), ("key".into(), version)]
}

pub(super) async fn a_wait_ends_when_it_is_time_to_poll(a: Handle, _: Handle) -> Outcome {
    let waited = timeout(LONG_ENOUGH, a.changed(SCOPE, &seen(None), A_MOMENT)).await;
    same("the wait ended", waited.is_ok(), true)
}

pub(super) async fn a_waiter_sleeps_while_nothing_changes(a: Handle, b: Handle) -> Outcome {
    b.commit(&put([row("key", 1)])).await?;
    let spin = async {
        // A few early returns are allowed.
        for _ in 0..10 {
            a.changed(SCOPE, &seen(Some(1)), NEVER).await;
        }
    };
    same("ten waits ended", timeout(10 * A_MOMENT, spin).await.is_ok(), false)
}

pub(super) async fn a_change_before_the_wait_is_not_missed(a: Handle, b: Handle) -> Outcome {
    let ends =
        async |version| timeout(LONG_ENOUGH, a.changed(SCOPE, &seen(version), NEVER)).await.is_ok();
    same("a wait for a row that has gone ends", ends(Some(1)).await, true)?;
    b.commit(&put([row("key", 2)])).await?;
    same("a wait for a row that has come ends", ends(None).await, true)?;
    same("a wait for a row that was replaced ends", ends(Some(1)).await, true)
}

pub(super) async fn every_kind_of_change_wakes_every_waiter(a: Handle, b: Handle) -> Outcome {
    let large = (0..100).map(|number| row(&number.to_string(), 1)).chain([row("key", 3)]);
    let changes = [
        ("an insertion", None, Some(put([row("key", 1)]))),
        ("a replacement", Some(1), Some(put([row("key", 2)]))),
        ("a large batch", Some(2), Some(put(large))),
        ("a deletion", Some(3), Some(Batch { deletes: vec!["key".into()], ..put([]) })),
        ("a new session", None, Some(put([row_of("s", "key", SHELF)]))),
        ("its pruning", Some(1), None),
    ];
    for (what, before, batch) in changes {
        let change = async {
            sleep(A_MOMENT).await;
            match &batch {
                Some(batch) => b.commit(batch).await,
                None => b.prune(SHELF, 1).await.map(drop),
            }
        };
        // The first is dropped as it waits, and must not take the others' wake-up with it.
        let dropped = timeout(A_MOMENT / 2, wait(&a, before));
        let waiters =
            async { tokio::try_join!(wait(&a, before), wait(&a, before), wait(&b, before)) };
        let (_, woken, changed) = tokio::join!(dropped, timeout(LONG_ENOUGH, waiters), change);
        changed?;
        same(&format!("{what} wakes every waiter"), woken.is_ok(), true)?;
        woken.map_or(Ok(()), |read| read.map(drop))?;
    }
    Ok(())
}

/// Waits as a session does: again after each early return.
async fn wait(store: &Handle, before: Option<i64>) -> Outcome {
    while get(store, SCOPE, &["key"]).await?.pop().map(|row| row.version) == before {
        store.changed(SCOPE, &seen(before), NEVER).await;
        tokio::task::yield_now().await;
    }
    Ok(())
}
