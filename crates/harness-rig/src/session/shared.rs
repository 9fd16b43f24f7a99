//! What the handles and tasks of one opened session share.

use std::sync::{Arc, Mutex};
use std::{future::poll_fn, task::Poll};

use harness_gate::Access;
use harness_hook::Runner;
use tokio::sync::{Mutex as AsyncMutex, Notify};
use tokio::{runtime::Handle, task::AbortHandle};
use tracing::Instrument;

use super::memory::Memory;
use crate::contain::lock;
use crate::ledger::handle::Ledger;
use crate::ledger::session::{Mail, News, SessionLedger};
use crate::model::error::SessionError;
use crate::model::manifest::{Difference, Manifest};
use crate::model::store_error::{StoreError, StoreErrorKind};
use crate::model::{caps::GateCaps, time::Time, timeouts::Timeouts};
use crate::review::{case::Reviewer, transcript::Transcript};

/// A rig's options, checked.
pub(crate) struct Config {
    pub(crate) hooks: Runner,
    pub(crate) access: Access,
    pub(crate) reviewer: Option<Arc<Reviewer>>,
    pub(crate) caps: GateCaps,
    pub(crate) timeouts: Timeouts,
    pub(crate) ledger: Ledger,
    pub(crate) manifest: Manifest,
}

pub(super) struct Shared {
    pub(super) config: Arc<Config>,
    pub(super) ledger: Arc<SessionLedger>,
    pub(super) opening: Opening,
    pub(super) runtime: Handle,
    pub(super) memory: Memory,
    pub(super) transcript: Mutex<Transcript>,
    /// Take this before any call's lock, since catching up takes those.
    pub(super) caught_up: AsyncMutex<CaughtUp>,
    /// The task that watches the store, while there is something to watch, and what nudges it.
    pub(super) watcher: Mutex<Option<(AbortHandle, Arc<Notify>)>>,
}

/// How the session was opened.
pub(super) struct Opening {
    pub(super) workspace_root: Option<String>,
    pub(super) differences: Vec<Difference>,
    pub(super) is_headless: bool,
    pub(super) is_joined: bool,
}

/// The store as memory last caught up with it.
#[derive(Default)]
pub(super) struct CaughtUp {
    pub(super) mail: Option<Mail>,
    pub(super) open_gates: usize,
}

impl Shared {
    pub(super) fn now(&self) -> Time {
        self.config.ledger.now()
    }

    pub(super) fn check_open(&self) -> Result<(), SessionError> {
        self.memory.stopped().map_or(Ok(()), |stop| Err(stop.into()))
    }

    pub(super) fn remember(&self, news: News) {
        lock(&self.transcript).note_heard_elsewhere(news.heard_elsewhere);
        self.memory.note_breakers(news.breakers);
    }

    /// Runs `work` to its end, whether or not the caller goes on polling.
    ///
    /// Whatever holds a lock across an await runs in this way. A host may leave a future unpolled in
    /// a `select!` while it answers that future's gate, and the answer needs the same lock.
    pub(super) async fn run_to_end<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let mut work = Box::pin(work.in_current_span());
        // A store in memory answers at once, and then no task is needed.
        match poll_fn(|context| Poll::Ready(work.as_mut().poll(context))).await {
            Poll::Ready(done) => Ok(done),
            Poll::Pending => (self.runtime.spawn(work).await)
                .map_err(|_| StoreError::new(StoreErrorKind::Other, SessionError::NoRuntime)),
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.memory.board.close();
        lock(&self.watcher).iter().for_each(|(task, _)| task.abort());
    }
}
