//! Notices commits, so as to wake those who wait for them.
//!
//! Our own commits name their keys. Of another connection's, SQLite tells only that there was one,
//! and only when it is asked. So one of the waiters keeps asking, for them all.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use harness_rig::store::Batch;
use rusqlite::Connection;
use tokio::sync::{Mutex, MutexGuard};

use crate::waiters::{Topic, Waiter, Waiters, written};

/// Too short for a person to notice. A look reads only the log's index, in shared memory.
pub(super) const LOOK_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Watch {
    waiters: Waiters,
    lookout: Mutex<()>,
    data_version: AtomicI64,
}

impl Watch {
    pub(super) fn add<'a>(
        &self,
        scope: &str,
        keys: impl Iterator<Item = &'a String>,
    ) -> Waiter<'_> {
        self.waiters.add(keys.map(|key| topic(scope, key)))
    }

    pub(super) fn committed(&self, batch: &Batch) {
        self.waiters.wake(written(batch).map(|key| topic(&batch.scope, key)));
    }

    pub(super) fn pruned(&self) {
        self.waiters.wake_all();
    }

    /// Waits until no other waiter is the one who looks.
    pub(super) async fn become_lookout(&self) -> MutexGuard<'_, ()> {
        self.lookout.lock().await
    }

    /// It notes the version and wakes in one step, so a lookout that is dropped loses nothing.
    pub(super) fn look(self: Arc<Self>, db: &Connection) -> rusqlite::Result<()> {
        let version = db.prepare_cached("PRAGMA data_version")?.query_one([], |row| row.get(0))?;
        if self.data_version.swap(version, Ordering::Relaxed) != version {
            self.waiters.wake_all();
        }
        Ok(())
    }
}

fn topic(scope: &str, key: &str) -> Topic {
    BuildHasherDefault::<DefaultHasher>::default().hash_one((scope, key)).cast_signed()
}
