//! The three ways in which a holder stops: it closes, suspends, or is superseded.

use std::sync::Arc;

use super::Core;
use super::error::stopped;
use crate::gate::Stop;
use crate::ledger::{StoredSession, shelf};
use crate::support::lock;
use crate::{Ending, Event, SessionError};

impl Core {
    pub(super) async fn suspend(&self) -> Result<(), SessionError> {
        if self.table.stopped().is_none() {
            self.let_go(Stop::Suspended);
        }
        self.writers.closed().await;
        self.retry_unrecorded().await
    }

    pub(super) async fn close(self: &Arc<Self>) -> Result<(), SessionError> {
        let (stop, gates) = self.table.stop(Stop::Closed);
        if stop != Stop::Closed {
            return Err(stopped(stop));
        }
        gates.iter().for_each(|live| self.refuse_gate(live, Ending::SessionClosed));
        self.writers.closed().await;
        self.release();
        match self.store_close().await {
            Err(SessionError::Closed) => Ok(()),
            result => result,
        }
    }

    /// Stops, and leaves every gate as the store has it.
    pub(super) fn let_go(&self, stop: Stop) {
        let (stop, gates) = self.table.stop(stop);
        gates.iter().for_each(|live| live.publish(&self.board, Err(stopped(stop))));
        self.release();
    }

    fn release(&self) {
        self.board.close();
        self.watcher.notify();
        lock(&self.proofs).clear();
    }

    async fn store_close(&self) -> Result<(), SessionError> {
        self.retry_unrecorded().await?;
        let mut change =
            self.change().put_session(&StoredSession { is_closed: true, ..self.stored.clone() });
        if self.has_had_gates() {
            let uncollected = self.scope.uncollected(Some(self.id())).await?;
            change = uncollected.into_iter().fold(change, |change, gate| change.spend(gate));
            change = change
                .delete(self.scope.shelf(shelf::RULES, Some(self.id()), |row| Ok(row.key)).await?);
        }
        self.commit(change.record(None, Event::SessionClosed)).await
    }
}
