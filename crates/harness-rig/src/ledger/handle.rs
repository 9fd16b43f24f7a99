//! A store, with the clock, time limit and mask under which it is used.

use std::{borrow::Cow, sync::Arc, time::Duration, time::SystemTime};

use harness_hook::Runner;

use super::{audit::AuditQuery, codec::decode};
use crate::contain::contain;
use crate::model::*;
use crate::store::{EntryFilter, Store, StoreFuture, StoredEntry};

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
    /// Only a rig with classifiers counts anything up, so any other has no use for these.
    pub(crate) limits: PermissionReviewLimits,
}

impl Ledger {
    /// The ledger in this store, for a process that has no rig. A rig has [its own](crate::Rig::ledger).
    pub fn new(store: impl Store + 'static) -> Self {
        let (store, clock) = (Arc::new(store), Arc::new(SystemTime::now));
        let (hooks, mask, limits) = Default::default();
        Self { store, clock, time_limit: Timeouts::new().store, hooks, mask, limits }
    }

    setters! {
        /// Sets how long one call to the store may take. Deleting many sessions can need minutes.
        #[must_use]
        with_time_limit(time_limit: Duration) => time_limit = time_limit;

        /// Masks secrets in what it writes, such as an answer's note, as
        /// [`Define::mask_secrets`](crate::Define::mask_secrets) does for a rig.
        #[must_use]
        with_mask(mask: impl Fn(&str) -> Cow<'_, str> + Send + Sync + 'static)
            => mask = Mask::new(mask);
    }

    /// One page of the record of all scopes, oldest first.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn audit(&self, query: &AuditQuery) -> StoreResult<Vec<Record>> {
        self.records(query.filter(None)).await
    }

    pub(crate) fn now(&self) -> Time {
        (self.clock)().into()
    }

    pub(super) async fn records(&self, filter: Option<EntryFilter>) -> StoreResult<Vec<Record>> {
        let Some(filter) = filter else { return Ok(Vec::new()) };
        let record = |StoredEntry { position, scope, entry }| {
            let (session, session_label) = (entry.tags.session, entry.tags.label);
            let (position, time) = (position.cast_unsigned(), Time(entry.time));
            let body = decode(&entry.bytes)?;
            Ok(Record { position, time, scope, session, session_label, body })
        };
        self.ask(|store| store.entries(&filter)).await?.into_iter().map(record).collect()
    }

    pub(super) async fn ask<'a, T>(
        &'a self,
        call: impl FnOnce(&'a dyn Store) -> StoreFuture<'a, T>,
    ) -> StoreResult<T> {
        let answer = contain(self.time_limit, || call(&*self.store)).await;
        let answer = answer.ok_or_else(|| StoreError::new(StoreErrorKind::Other, "it panicked"))?;
        answer.or(Err(StoreErrorKind::TimedOut))?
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

debug_only!(Ledger, |_|);
