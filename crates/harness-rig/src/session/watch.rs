//! Keeps a session's memory in step with its store: the one task that runs between calls.

use std::{collections::HashMap, mem::take, sync::Arc, sync::Weak, time::Duration};

use tokio::{sync::MutexGuard, sync::Notify, time::sleep};

use super::{drive::settle, memory::LocalCall, memory::State, shared::Shared};
use crate::contain::lock;
use crate::ledger::{Mail, shelf};
use crate::model::{GateFacts, StoreResult};

/// Looking costs time for each open gate, so a session that has many rests between looks.
const GATES_A_MILLISECOND: usize = 50;
const MILLISECOND: Duration = Duration::from_millis(1);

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
    let State { session, calls, .. } = &*shared.memory.state();
    let is_read = Arc::strong_count(&session.board) > 1 && session.marks.stop.is_none();
    (is_read && !shared.ledger.is_holder)
        || !session.resets.is_empty()
        || calls.values().any(|call| call.due_at().is_some())
}

async fn watch(session: Weak<Shared>, nudged: Arc<Notify>) {
    while let Some(shared) = session.upgrade() {
        let caught_up = catch_up(&shared).await.map(|caught_up| *caught_up);
        // Under the lock that `nudge` takes, so that no work falls between this task and the next.
        if lock(&shared.watcher).take_if(|_| !has_work(&shared)).is_some() {
            return;
        }
        let (ledger, poll) = (shared.ledger.clone(), shared.config.timeouts.poll);
        let next_due = shared.memory.state().calls.values().filter_map(LocalCall::due_at).min();
        // Each poll reads the wall clock again too, in case it has jumped.
        let limit = next_due.map_or(poll, |due| shared.now().until(due).clamp(MILLISECOND, poll));
        // The session can be dropped while this task waits.
        drop(shared);
        let Ok((mail, open_gates)) = caught_up else {
            sleep(poll).await;
            continue;
        };
        let rested = sleep(limit.min(MILLISECOND * (open_gates / GATES_A_MILLISECOND) as u32));
        tokio::select! {
            () = nudged.notified() => {}
            () = ledger.mail_changed(mail, limit) => {}
        }
        rested.await;
    }
}

/// Stores all that is owed or overdue. It takes calls' locks.
pub(super) async fn flush(shared: &Arc<Shared>) -> StoreResult {
    store_resets(shared).await?;
    let now = shared.now();
    for call in shared.memory.calls(|call| call.due_at().is_some_and(|due| due <= now)) {
        settle(shared, call).await?;
    }
    Ok(())
}

pub(super) async fn store_resets(shared: &Shared) -> StoreResult {
    let keys = shared.memory.state().session.resets.clone();
    if !keys.is_empty() {
        shared.ledger.scope.delete(Vec::from_iter(keys.clone()), Vec::new()).await?;
        let session = &mut shared.memory.state().session;
        session.tripped.retain(|key, _| !keys.contains(key));
        session.resets.retain(|key| !keys.contains(key));
    }
    Ok(())
}

/// Flushes, and learns what other processes have done. It takes calls' locks.
pub(super) async fn catch_up(shared: &Arc<Shared>) -> StoreResult<MutexGuard<'_, (Mail, usize)>> {
    let (ledger, mut caught_up) = (&shared.ledger, shared.caught_up.lock().await);
    // A store that takes no writes can still have answers to read.
    let flushed = flush(shared).await;
    // Twice, since settling a gate can end it, and that changes the count.
    for _ in 0..2 {
        if take(&mut shared.memory.state().session.must_look_again) {
            caught_up.0 = Mail::default();
        }
        // Before the gates, so that one which opens in between leaves this mail out of date.
        let (stop, mail) = ledger.mail().await?;
        stop.inspect(|stop| shared.memory.release(*stop));
        if mail == caught_up.0 {
            break;
        }
        let open = |it: &LocalCall| it.open().map(|it| (it.gate.id(), it.gate.facts.clone()));
        let mut known = {
            let State { session, calls, .. } = &mut *shared.memory.state();
            session.looks += 1;
            HashMap::from_iter(calls.values().filter_map(open))
        };
        let stored = ledger.scope.unended(shelf::OPEN_GATES, Some(ledger.id()), &known).await?;
        // A rule that was saved may cover any of them.
        let has_new_rule = mail.last() != caught_up.0.last();
        let is_news = |gate: &&Arc<GateFacts>| {
            known.remove(&gate.id).is_none_or(|it| it.approvals != gate.approvals) || has_new_rule
        };
        let new: Vec<_> = stored.iter().filter(is_news).collect();
        // Those that have gone come first, so that memory never holds more than the cap.
        for gate in known.values().chain(new) {
            settle(shared, gate.call()).await?;
        }
        *caught_up = (mail, stored.len());
    }
    flushed.map(|()| caught_up)
}
