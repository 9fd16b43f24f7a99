//! A store, with the clock, time limit and mask under which it is used.

use std::time::{Duration, SystemTime};
use std::{borrow::Cow, fmt, sync::Arc};

use harness_hook::Runner;

use super::{audit::AuditQuery, rows::decode};
use crate::contain::{Fault, contain};
use crate::model::store_error::{StoreError, StoreErrorKind};
use crate::model::time::{Clock, Time};
use crate::model::{mask::Mask, record::Record, timeouts::Timeouts};
use crate::store::interface::{Store, StoreFuture, StoredEntry};

/// A write goes round again only when another has won, so this bounds contention, not failure.
pub(crate) const MAX_ROUNDS: usize = 1000;

/// A store's gates, saved rules and record, without opening or disturbing any session.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), harness_gate::BoxError> {
/// # let store = harness_rig::store::MemoryStore::new();
/// let ledger = harness_rig::Ledger::new(store);
/// for scope in ledger.scopes().await? {
///     println!("{}: {} waiting", scope.name(), scope.open_gates().await?.len());
/// }
/// # Ok(()) }
/// ```
///
/// The easy mistake is to hand it to a tenant's code. It reaches every scope, so give that code
/// only its own [`Scope`](crate::Scope). It is cheap to clone.
#[derive(Clone)]
pub struct Ledger {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) clock: Clock,
    pub(crate) time_limit: Duration,
    pub(crate) hooks: Runner,
    pub(crate) mask: Mask,
}

impl Ledger {
    /// The ledger in this store, for a process that has no rig. A rig has [its own](crate::Rig::ledger).
    pub fn new(store: impl Store + 'static) -> Self {
        let (store, clock) = (Arc::new(store), Arc::new(SystemTime::now));
        let (hooks, mask) = Default::default();
        Self { store, clock, time_limit: Timeouts::new().store, hooks, mask }
    }

    /// Sets how long one call to the store may take. Deleting many sessions can need minutes.
    #[must_use]
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Masks secrets in what it writes, such as an answer's note, as
    /// [`Define::mask_secrets`](crate::Define::mask_secrets) does for a rig.
    #[must_use]
    pub fn with_mask(self, mask: impl Fn(&str) -> Cow<'_, str> + Send + Sync + 'static) -> Self {
        Self { mask: Mask::new(mask), ..self }
    }

    /// One page of the record of all scopes, oldest first.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn audit(&self, query: &AuditQuery) -> Result<Vec<Record>, StoreError> {
        self.records(None, query).await
    }

    pub(crate) fn now(&self) -> Time {
        (self.clock)().into()
    }

    pub(super) async fn records(
        &self,
        scope: Option<&str>,
        query: &AuditQuery,
    ) -> Result<Vec<Record>, StoreError> {
        let Some(filter) = query.filter(scope) else { return Ok(Vec::new()) };
        let record = |StoredEntry { position, scope, entry }| {
            let (session, session_label) = (entry.tags.session, entry.tags.label);
            let (position, time) = (i64::unsigned_abs(position), Time(entry.time));
            Ok(Record {
                position,
                time,
                scope,
                session,
                session_label,
                body: decode(&entry.bytes)?,
            })
        };
        self.ask(|store| store.entries(&filter)).await?.into_iter().map(record).collect()
    }

    pub(super) async fn ask<'a, T>(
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

/// Repeats a read and the write that rests on it, for as long as that conflicts and gives `None`.
pub(crate) async fn retry<T, E: From<StoreError>, F: Future<Output = Result<Option<T>, E>>>(
    attempt: impl Fn() -> F,
) -> Result<T, E> {
    for _ in 0..MAX_ROUNDS {
        if let Some(done) = attempt().await? {
            return Ok(done);
        }
    }
    Err(StoreError::conflict().into())
}

impl fmt::Debug for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ledger").finish_non_exhaustive()
    }
}
