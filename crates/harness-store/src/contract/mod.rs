//! The checks that every [`Store`] must pass. Run them on a store of your own.
//!
//! ```
//! use harness_rig::store::MemoryStore;
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), harness_store::contract::Violation> {
//! for check in harness_store::contract::checks() {
//!     let store = MemoryStore::new();
//!     check.run(store.clone(), store).await?;
//! }
//! # Ok(())
//! # }
//! ```
//!
//! No check can see whether a commit survives a power cut.

mod journal;
mod kit;
mod prune;
mod races;
mod rows;
mod waking;

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use harness_rig::store::{Store, StoreError};

use self::kit::{Fault, Handle, Outcome};

macro_rules! checks {
    ($($module:ident::$name:ident,)*) => {
        [$(Check { name: stringify!($name), run: |a, b| Box::pin($module::$name(a, b)) }),*]
    };
}

/// The checks for every store. Later releases may add more.
pub fn checks() -> impl Iterator<Item = Check> {
    checks![
        rows::a_new_store_is_empty,
        rows::rows_are_put_replaced_and_deleted,
        rows::keys_are_compared_byte_for_byte,
        rows::the_longest_keys_and_large_batches_fit,
        rows::scans_select_by_shelf_and_session,
        rows::scopes_are_apart,
        rows::a_batch_applies_only_if_every_expectation_holds,
        journal::entries_come_back_in_order_and_in_pages,
        journal::every_part_of_a_filter_must_match,
        prune::only_idle_sessions_on_the_shelf_are_deleted,
        prune::many_sessions_are_deleted_at_once,
        prune::positions_are_never_reused,
        races::one_of_many_writers_wins,
        races::expectations_on_unwritten_keys_hold,
        races::crossing_batches_do_not_deadlock,
        races::a_dropped_commit_is_whole_or_absent,
        races::a_session_in_use_is_deleted_whole_or_not_at_all,
        waking::a_wait_ends_when_it_is_time_to_poll,
        waking::a_waiter_sleeps_while_nothing_changes,
    ]
    .into_iter()
}

/// Further checks for a store that has a [`Store::changed`] of its own, and so does not leave its
/// waiters to poll.
pub fn waking_checks() -> impl Iterator<Item = Check> {
    checks![
        waking::a_change_before_the_wait_is_not_missed,
        waking::every_kind_of_change_wakes_every_waiter,
    ]
    .into_iter()
}

/// One promise of the [`Store`] trait.
#[derive(Clone, Copy)]
pub struct Check {
    name: &'static str,
    run: fn(Handle, Handle) -> Running,
}

type Running = Pin<Box<dyn Future<Output = Outcome> + Send>>;

impl Check {
    /// The promise, in a form that suits a test's name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Runs the check on two handles to one **empty** store, and leaves data in it.
    ///
    /// The handles stand for two processes, so give them a connection each if you can. A Tokio
    /// runtime with several threads finds more races than one with a single thread. Its
    /// timer must be on.
    ///
    /// # Errors
    ///
    /// The store broke the promise, or returned an error.
    pub async fn run(
        self,
        first: impl Store + 'static,
        second: impl Store + 'static,
    ) -> Result<(), Violation> {
        let outcome = (self.run)(Arc::new(first), Arc::new(second)).await;
        outcome.map_err(|Fault { what, source }| Violation { check: self.name, what, source })
    }
}

impl fmt::Debug for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Check").field(&self.name).finish()
    }
}

/// Which check a store failed, and how.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{check}: {what}")]
pub struct Violation {
    check: &'static str,
    what: String,
    source: Option<StoreError>,
}
