//! What the rig keeps in a store, and the view of it that any process can have.

mod audit;
mod change;
mod io;
mod record;
mod rows;
mod scope;

use std::time::{Duration, SystemTime};
use std::{fmt, sync::Arc};

pub use audit::AuditQuery;
pub(crate) use change::Change;
use harness_gate::ValidationError;
use harness_hook::Runner;
pub use record::{Decider, Decision, Event, Record, RecordedCall, Ruling};
pub(crate) use rows::{CallState, Denial, EndedGate, Owner, StoredGate, StoredSession, key, shelf};
pub use rows::{ListedRule, SessionInfo, StartedCall};
pub use scope::Scope;

use crate::Timeouts;
use crate::store::{Store, StoreError, StoreErrorKind, StoreFuture};
use crate::support::{Clock, Fault, Time, check_line, contain};

const MAX_SCOPE_BYTES: usize = 1024;

/// A store's gates, saved rules and record, without opening or disturbing any session.
///
/// It reaches every scope, so hand a tenant's code only its own [`Scope`]. It is cheap to clone.
#[derive(Clone)]
pub struct Ledger {
    store: Arc<dyn Store>,
    clock: Clock,
    time_limit: Duration,
    hooks: Runner,
}

impl Ledger {
    /// The ledger in this store, for a process that has no rig. A rig has [its own](crate::Rig::ledger).
    pub fn new(store: impl Store + 'static) -> Self {
        let clock = Arc::new(SystemTime::now);
        Self::of_rig(Arc::new(store), clock, Timeouts::new().store, Runner::default())
    }

    /// Sets how long one call to the store may take. Deleting many sessions can need minutes.
    #[must_use]
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// The part that belongs to one scope.
    ///
    /// # Errors
    ///
    /// If the name is blank, over 1,024 bytes or holds a control character.
    pub fn scope(&self, name: &str) -> Result<Scope, ValidationError> {
        check_line("scope", name, MAX_SCOPE_BYTES)?;
        Ok(Scope { ledger: self.clone(), name: name.into() })
    }

    /// Every scope that has a session or a saved rule.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn scopes(&self) -> Result<Vec<Scope>, StoreError> {
        let names = self.ask(|store| store.scopes()).await?;
        Ok(names
            .into_iter()
            .map(|name| Scope { ledger: self.clone(), name: name.into() })
            .collect())
    }

    /// One page of the record of all scopes, oldest first.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn audit(&self, query: &AuditQuery) -> Result<Vec<Record>, StoreError> {
        self.records(None, query).await
    }

    /// Deletes the closed sessions that have recorded nothing for this long, and counts them.
    ///
    /// Their records, gates and calls go. Rules that were approved always stay.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn delete_closed_sessions(&self, idle_for: Duration) -> Result<u64, StoreError> {
        self.prune(shelf::CLOSED_SESSIONS, idle_for).await
    }

    /// Like [`delete_closed_sessions`](Self::delete_closed_sessions), but for open ones too, with
    /// any gates that they have open. A process that still holds one gets
    /// [`SessionError::Superseded`](crate::SessionError::Superseded).
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn delete_idle_sessions(&self, idle_for: Duration) -> Result<u64, StoreError> {
        let closed = self.delete_closed_sessions(idle_for).await?;
        Ok(closed + self.prune(shelf::SESSIONS, idle_for).await?)
    }

    pub(crate) fn of_rig(
        store: Arc<dyn Store>,
        clock: Clock,
        time_limit: Duration,
        hooks: Runner,
    ) -> Self {
        Self { store, clock, time_limit, hooks }
    }

    pub(crate) fn now(&self) -> Time {
        (self.clock)().into()
    }

    async fn prune(&self, shelf: &str, idle_for: Duration) -> Result<u64, StoreError> {
        let before = self.now().minus(idle_for).0;
        self.ask(|store| store.prune(shelf, before)).await
    }

    async fn records(
        &self,
        scope: Option<&str>,
        query: &AuditQuery,
    ) -> Result<Vec<Record>, StoreError> {
        let Some(filter) = query.filter(scope) else { return Ok(Vec::new()) };
        self.ask(|store| store.entries(&filter)).await?.into_iter().map(Record::decode).collect()
    }

    async fn ask<'a, T>(
        &'a self,
        call: impl FnOnce(&'a dyn Store) -> StoreFuture<'a, T>,
    ) -> Result<T, StoreError> {
        match contain(self.time_limit, || call(&*self.store)).await {
            Ok(result) => result,
            Err(Fault::TimedOut) => Err(StoreErrorKind::TimedOut.into()),
            Err(Fault::Panicked) => Err(StoreError::new(StoreErrorKind::Other, "it panicked")),
        }
    }
}

impl fmt::Debug for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ledger").finish_non_exhaustive()
    }
}
