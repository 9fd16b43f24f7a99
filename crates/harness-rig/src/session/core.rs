//! The state that a session's handles and tasks share, and its hold on the store.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tokio::{runtime::Handle, sync::watch, task::JoinHandle};
use tracing::Instrument;

use super::error::stopped;
use super::{live::Live, turn::RecentTurn, unrecorded::Unrecorded, watch::Watcher};
use crate::define::Parts;
use crate::gate::{Board, Stop, Table};
use crate::ledger::{Change, StoredSession, key};
use crate::review::{Breakers, Counts, Proof, Transcript};
use crate::store::Row;
use crate::support::{Time, lock};
use crate::{Difference, GateId, Scope, SessionError};

pub(crate) struct Core {
    pub(crate) rig: Arc<Parts>,
    pub(crate) scope: Scope,
    pub(super) stored: StoredSession,
    pub(super) differences: Vec<Difference>,
    pub(super) is_headless: bool,
    /// The version that this holder gave the session's row.
    pub(super) fence: i64,
    pub(super) runtime: Handle,

    pub(super) table: Table<Arc<Live>>,
    pub(super) board: Arc<Board>,
    pub(super) watcher: Watcher,
    pub(super) unrecorded: Unrecorded,
    /// Each task that is writing holds a receiver.
    pub(super) writers: watch::Sender<()>,
    /// If not, the store has no denial or answer for the session, and need not be asked.
    pub(super) has_had_gates: AtomicBool,
    /// A write's outcome is unknown, and the store has not been read since.
    pub(super) is_in_doubt: AtomicBool,

    pub(super) transcript: Mutex<Transcript>,
    pub(super) recent_turns: Mutex<VecDeque<RecentTurn>>,
    pub(super) counts: Mutex<Counts>,
    pub(super) proofs: Mutex<HashMap<GateId, Arc<Proof>>>,
}

impl Core {
    pub(super) fn id(&self) -> &str {
        &self.stored.owner.session
    }

    pub(super) fn now(&self) -> Time {
        self.rig.ledger.now()
    }

    pub(super) fn check_open(&self) -> Result<(), SessionError> {
        self.table.stopped().map(stopped).map_or(Ok(()), Err)
    }

    pub(super) fn has_had_gates(&self) -> bool {
        self.has_had_gates.load(Ordering::SeqCst)
    }

    pub(super) fn change(&self) -> Change {
        self.scope.change(&self.stored.owner)
    }

    /// Commits a change only if this is still the session's holder.
    pub(super) async fn commit(&self, change: Change) -> Result<(), SessionError> {
        if self.is_in_doubt.load(Ordering::SeqCst) {
            self.confirm_hold().await?;
        }
        let fenced = change.expect(key::session(self.id()), Some(self.fence));
        let Err(error) = self.scope.commit(fenced).await else { return Ok(()) };
        if error.is_conflict() {
            self.confirm_hold().await?;
        } else {
            self.is_in_doubt.store(true, Ordering::SeqCst);
        }
        Err(error.into())
    }

    /// For a record whose loss changes no decision.
    pub(super) async fn commit_or_warn(&self, change: Change) {
        if let Err(SessionError::Store(error)) = self.commit(change).await
            && !error.is_conflict()
        {
            tracing::warn!(%error, "a record could not be stored");
        }
    }

    async fn confirm_hold(&self) -> Result<(), SessionError> {
        let row = self.scope.row(key::session(self.id())).await?;
        self.is_in_doubt.store(false, Ordering::SeqCst);
        self.check_hold(row.as_ref())
    }

    /// Lets go of the session if its row shows that it has passed to another holder, or closed.
    pub(super) fn check_hold(&self, row: Option<&Row>) -> Result<(), SessionError> {
        if row.is_some_and(|row| row.version == self.fence) {
            return Ok(());
        }
        let is_closed =
            row.is_some_and(|row| row.value().is_ok_and(|it: StoredSession| it.is_closed));
        self.let_go(Stop::Superseded);
        Err(if is_closed { SessionError::Closed } else { SessionError::Superseded })
    }

    /// Runs a write that has to be settled even if whoever asked for it is dropped.
    pub(super) fn spawn_write<T: Send + 'static>(
        &self,
        write: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        let writing = self.writers.subscribe();
        let task = async move {
            let _writing = writing;
            write.await
        };
        self.runtime.spawn(task.in_current_span())
    }

    /// Makes every review so far stale. Change the transcript first, so that no review can pair the
    /// new revision with the old words.
    pub(super) fn revise(&self) {
        self.table.revise();
        lock(&self.proofs).clear();
    }

    pub(super) fn breakers<'a>(&'a self, turn: &'a Mutex<Counts>) -> Breakers<'a> {
        let limits = self.rig.reviewer.as_ref().map(|reviewer| reviewer.limits).unwrap_or_default();
        Breakers { limits, turn, session: &self.counts }
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        self.board.close();
    }
}
