//! What the handles and tasks of one opened session share.

use std::{future::poll_fn, sync::Arc, sync::Mutex, task::Poll};

use harness_gate::{Access, CallRules};
use harness_hook::Runner;
use tokio::{runtime::Handle, sync::Mutex as AsyncMutex, sync::Notify, task::AbortHandle};
use tracing::Instrument;

use super::memory::Memory;
use crate::contain::lock;
use crate::ledger::{Ledger, Mail, News, SessionLedger};
use crate::model::*;
use crate::review::{Reviewer, Transcript};

/// A rig's options, checked.
pub(crate) struct Config {
    pub(crate) hooks: Runner,
    pub(crate) access: Access,
    pub(crate) call_rules: CallRules,
    /// Taken by a call with a budget that has lost a race, so that this process's calls take turns
    /// and do not each conflict with all the others. Take it after the call's lock.
    pub(crate) spending: AsyncMutex<()>,
    pub(crate) reviewer: Option<Arc<Reviewer>>,
    pub(crate) caps: GateCaps,
    pub(crate) timeouts: Timeouts,
    pub(crate) ledger: Ledger,
    pub(crate) manifest: Manifest,
}

pub(super) struct Shared {
    pub(super) config: Arc<Config>,
    pub(super) ledger: Arc<SessionLedger>,
    pub(super) workspace_root: Option<String>,
    pub(super) differences: Vec<Difference>,
    pub(super) is_headless: bool,
    pub(super) requester: Requester,
    pub(super) runtime: Handle,
    pub(super) memory: Memory,
    pub(super) transcript: Mutex<Transcript>,
    /// The mail that memory last caught up with, and how many gates were open then. Take this before
    /// any call's lock, since catching up takes those.
    pub(super) caught_up: AsyncMutex<(Mail, usize)>,
    /// The task that watches the store, while there is something to watch, and what nudges it.
    pub(super) watcher: Mutex<Option<(AbortHandle, Arc<Notify>)>>,
}

impl Shared {
    pub(super) fn now(&self) -> Time {
        self.config.ledger.now()
    }

    pub(super) fn is_headless_for(&self, call: Option<&Prepared>) -> bool {
        self.is_headless || call.is_some_and(|call| matches!(call.wait, Wait::Not))
    }

    pub(super) fn check_open(&self) -> SessionResult {
        self.memory.state().session.marks.stop.map_or(Ok(()), |stop| Err(stop.into()))
    }

    pub(super) fn remember(&self, news: News) {
        lock(&self.transcript).note_heard_elsewhere(news.heard_elsewhere);
        let tripped = &mut self.memory.state().session.tripped;
        for (key, counter) in news.breakers {
            tripped.remove(&key);
            tripped.extend(counter.map(|counter| (key, counter)));
        }
    }

    /// Runs `work` to its end, whether or not the caller goes on polling.
    ///
    /// Whatever holds a lock across an await runs in this way. A host may leave a future unpolled in
    /// a `select!` while it answers that future's gate, and the answer needs the same lock.
    pub(super) async fn run_to_end<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> StoreResult<T> {
        let mut work = Box::pin(work.in_current_span());
        // A store in memory answers at once, and then no task is needed.
        if let Poll::Ready(done) = poll_fn(|it| Poll::Ready(work.as_mut().poll(it))).await {
            return Ok(done);
        }
        self.runtime.spawn(work).await.map_err(|_| StoreErrorKind::Other.into())
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.memory.state().session.board.close();
        lock(&self.watcher).iter().for_each(|(task, _)| task.abort());
    }
}

/// For a record whose loss changes no decision.
pub(super) fn warn_if_unrecorded<T>(result: Result<T, impl Into<SessionError>>) {
    if let Err(SessionError::Store(error)) = result.map_err(Into::into) {
        tracing::warn!(%error, "a record could not be stored");
    }
}
