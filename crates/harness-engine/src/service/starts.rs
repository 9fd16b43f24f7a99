//! The starts that this process has handed out, whose reports then need no read.
//!
//! Invariant: this is only a cache. A start that has changed since is refused by the store.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use harness_gate::Digest;
use harness_rig::StartedCall;

/// Some are reported to another server, or never.
const MAX_STARTS: usize = 4096;

#[derive(Default)]
pub(super) struct Starts(Mutex<HashMap<Digest, StartedCall>>);

/// The scope, session, key and attempt.
type Name<'a> = [&'a str; 4];

impl Starts {
    pub(super) fn keep(&self, name: Name<'_>, started: StartedCall) {
        let mut all = self.all();
        if all.len() >= MAX_STARTS {
            all.clear();
        }
        all.insert(Digest::of_fields(name), started);
    }

    pub(super) fn take(&self, name: Name<'_>) -> Option<StartedCall> {
        self.all().remove(&Digest::of_fields(name))
    }

    fn all(&self) -> MutexGuard<'_, HashMap<Digest, StartedCall>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
