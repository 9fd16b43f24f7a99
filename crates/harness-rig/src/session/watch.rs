//! Keeps a session's memory in step with its store: the one task that runs between calls.

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::{MutexGuard, Notify};
use tokio::time::sleep;

use super::drive::settle;
use super::shared::{CaughtUp, Shared};
use crate::contain::lock;
use crate::model::store_error::StoreError;

/// Looking costs time for each open gate, so a session that has many looks less often.
const GATES_PER_MILLISECOND_OF_REST: usize = 50;

/// Starts the watcher, or has it look again. It ends by itself when there is nothing to watch.
pub(super) fn nudge(shared: &Arc<Shared>) {
    let mut watcher = lock(&shared.watcher);
    match &*watcher {
        Some((task, nudged)) if !task.is_finished() => nudged.notify_one(),
        _ if has_work(shared) => {
            let nudged = Arc::new(Notify::new());
            let task = shared.runtime.spawn(watch(Arc::downgrade(shared), nudged.clone()));
            *watcher = Some((task.abort_handle(), nudged));
        }
        _ => {}
    }
}

fn has_work(shared: &Shared) -> bool {
    let is_read = shared.opening.is_joined && Arc::strong_count(&shared.memory.board) > 1;
    shared.memory.needs_watching() || (is_read && shared.memory.stopped().is_none())
}

async fn watch(session: Weak<Shared>, nudged: Arc<Notify>) {
    while let Some(shared) = session.upgrade() {
        // Under the lock that `nudge` takes, so that no work falls between this task and the next.
        if lock(&shared.watcher).take_if(|_| !has_work(&shared)).is_some() {
            return;
        }
        let caught_up = catch_up(&shared).await.map(|it| (it.mail, it.open_gates));
        let (poll, now) = (shared.config.timeouts.poll, shared.now());
        let next_due = shared.memory.select(|call| call.due_at()).into_iter().min();
        let (ledger, has_work) = (shared.ledger.clone(), has_work(&shared));
        // The session can be dropped while this task waits.
        drop(shared);
        match caught_up {
            _ if !has_work => {}
            Ok((mail, open_gates)) => {
                let rest =
                    Duration::from_millis((open_gates / GATES_PER_MILLISECOND_OF_REST) as u64);
                // Each poll reads the wall clock again too, in case it has jumped.
                let limit = next_due
                    .map_or(poll, |due| now.until(due).clamp(Duration::from_millis(1), poll));
                let changed = async {
                    tokio::select! {
                        () = nudged.notified() => {}
                        () = ledger.mail_changed(mail.unwrap_or_default(), limit) => {}
                    }
                };
                tokio::join!(changed, sleep(rest.min(limit)));
            }
            Err(error) => {
                tracing::debug!(%error, "a session could not catch up with its store");
                sleep(poll).await;
            }
        }
    }
}

/// Stores all that is owed or overdue. It takes calls' locks.
pub(super) async fn flush(shared: &Arc<Shared>) -> Result<(), StoreError> {
    store_resets(shared).await?;
    let now = shared.now();
    for call in shared.memory.calls(|call| call.due_at().is_some_and(|due| due <= now)) {
        settle(shared, &call).await?;
    }
    Ok(())
}

pub(super) async fn store_resets(shared: &Shared) -> Result<(), StoreError> {
    let keys = shared.memory.resets(|_| {});
    if !keys.is_empty() {
        shared.ledger.reset_breakers(keys.clone()).await?;
        shared.memory.resets(|left| left.retain(|key| !keys.contains(key)));
    }
    Ok(())
}

/// Flushes, and learns what other processes have done. It takes calls' locks.
pub(super) async fn catch_up(shared: &Arc<Shared>) -> Result<MutexGuard<'_, CaughtUp>, StoreError> {
    let mut caught_up = shared.caught_up.lock().await;
    // A store that takes no writes can still have answers to read.
    let flushed = flush(shared).await;
    // A gate that is new here may be overdue, and ending it changes the count.
    if read_mail(shared, &mut caught_up).await? {
        read_mail(shared, &mut caught_up).await?;
    }
    flushed.map(|()| caught_up)
}

/// Says whether there was any call to settle.
async fn read_mail(shared: &Arc<Shared>, caught_up: &mut CaughtUp) -> Result<bool, StoreError> {
    // Before the gates, so that one which opens in between leaves this mail out of date.
    let (stop, mail) = shared.ledger.mail().await?;
    if let Some(stop) = stop {
        shared.memory.stopped_by_store(stop);
    }
    let seen = caught_up.mail;
    let mut calls = Vec::new();
    if stop.is_none() && seen != Some(mail) {
        let known =
            shared.memory.select(|call| Some((call.open_gate()?.gate.id(), call.facts.clone())));
        let (open, mut new) =
            shared.ledger.open_gates(&known.iter().map(|it| it.0).collect::<HashSet<_>>()).await?;
        new.sort_by_key(|gate| gate.opened_at);
        // A rule that was saved may cover any of them.
        let has_new_rule = seen.unwrap_or_default().rules != mail.rules;
        let changed = known.into_iter().filter(|(id, _)| has_new_rule || !open.contains(id));
        calls.extend(changed.map(|(_, call)| call).chain(new.iter().map(|gate| gate.call())));
        for call in &calls {
            settle(shared, call).await?;
        }
        caught_up.open_gates = open.len();
    }
    caught_up.mail = Some(mail);
    Ok(!calls.is_empty())
}
