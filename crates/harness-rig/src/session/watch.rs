//! The one task of a session that times gates out and looks for answers from other processes.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use tokio::sync::Notify;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{MissedTickBehavior, interval, sleep};

use super::Core;
use crate::ledger::key;
use crate::support::lock;
use crate::{Ending, SessionError};

/// It starts with the session's first gate, sleeps while none is open, and ends with the session.
#[derive(Default)]
pub(super) struct Watcher {
    task: OnceLock<AbortHandle>,
    changed: Arc<Notify>,
    mail_seen: Mutex<Option<i64>>,
}

impl Watcher {
    pub(super) fn wake(&self, core: &Arc<Core>) {
        self.task.get_or_init(|| {
            core.runtime.spawn(watch(Arc::downgrade(core), self.changed.clone())).abort_handle()
        });
        self.notify();
    }

    pub(super) fn notify(&self) {
        self.changed.notify_one();
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.task.get().inspect(|task| task.abort());
    }
}

async fn watch(session: Weak<Core>, changed: Arc<Notify>) {
    let Some(mut ticks) = session.upgrade().map(|core| interval(core.rig.timeouts.poll)) else {
        return;
    };
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    ticks.reset();
    // A task of its own, so that a slow store delays no deadline.
    let mut polling = JoinSet::new();
    while let Some(core) = session.upgrade() {
        let now = core.now();
        let (overdue, next_deadline) = core.table.take_overdue(now);
        overdue.iter().for_each(|live| core.refuse_gate(live, Ending::TimedOut));
        let is_idle = core.table.is_empty() && core.unrecorded.is_empty();
        if is_idle && core.table.stopped().is_some() {
            return;
        }
        drop(core);
        if is_idle {
            changed.notified().await;
            ticks.reset();
            continue;
        }
        // Each tick reads the wall clock again too, in case it has jumped.
        tokio::select! {
            () = changed.notified() => {}
            () = sleep(now.until(next_deadline.unwrap_or(now))), if next_deadline.is_some() => {}
            _ = ticks.tick() => {
                if polling.is_empty() || polling.try_join_next().is_some() {
                    polling.spawn(poll(session.clone()));
                }
            }
        }
    }
}

async fn poll(session: Weak<Core>) {
    let Some(core) = session.upgrade() else { return };
    if let Err(error) = core.retry_unrecorded().await.and(core.read_mail().await) {
        tracing::debug!(%error, "a session could not catch up with its store");
    }
}

impl Core {
    async fn read_mail(&self) -> Result<(), SessionError> {
        let keys = [key::session(self.id()), key::mail(self.id())];
        let rows = self.scope.rows(&keys).await?;
        let [session, mail] = keys.map(|key| rows.iter().find(|row| row.key == key));
        self.check_hold(session)?;
        let mail = mail.map(|row| row.version);
        if mail != *lock(&self.watcher.mail_seen) {
            self.scope
                .uncollected(Some(self.id()))
                .await?
                .iter()
                .for_each(|gate| self.notice(gate));
            *lock(&self.watcher.mail_seen) = mail;
        }
        Ok(())
    }
}
