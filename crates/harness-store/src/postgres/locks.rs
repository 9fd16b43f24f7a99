//! Chooses the advisory locks of a transaction. Row locks would not do: a row that must not exist
//! has nothing to lock.
//!
//! A commit shares the lock of its scope, and then locks its keys in rising order, so no two wait
//! for each other. Processes of different releases must agree on the numbers, which makes them part
//! of the format.

use std::collections::BTreeMap;

use harness_rig::store::Batch;
use sha2::{Digest, Sha256};

use super::schema::Schema;
use crate::waiters::written;

/// By default the server has room for 64 locks a connection. A larger batch locks its whole scope.
pub(super) const MOST_KEYS: usize = 32;

/// Statements that take locks until the transaction ends.
pub(super) struct Locks(String);

impl Locks {
    pub(super) fn schema(schema: &Schema) -> Self {
        Self(statement(number(&[schema.name()]), true))
    }

    pub(super) fn scope(schema: &Schema, scope: &str) -> Self {
        Self(statement(number(&[schema.name(), scope]), true))
    }

    /// A key that is only expected is shared, so sessions that all depend on it do not queue.
    pub(super) fn batch(schema: &Schema, batch: &Batch) -> Self {
        let expected = batch.expects.iter().map(|(key, _)| (key, false));
        let mut keys = BTreeMap::new();
        for (key, exclusive) in expected.chain(written(batch).map(|key| (key, true))) {
            *keys.entry(number(&[schema.name(), &batch.scope, key])).or_default() |= exclusive;
            if keys.len() > MOST_KEYS {
                return Self::scope(schema, &batch.scope);
            }
        }
        let locks = [(number(&[schema.name(), &batch.scope]), false)].into_iter().chain(keys);
        Self(locks.map(|(number, exclusive)| statement(number, exclusive)).collect())
    }

    pub(super) fn sql(&self) -> &str {
        &self.0
    }
}

fn statement(number: i64, exclusive: bool) -> String {
    let suffix = if exclusive { "" } else { "_shared" };
    format!("SELECT pg_advisory_xact_lock{suffix}({number});")
}

pub(super) fn number(path: &[&str]) -> i64 {
    let digest = Sha256::digest(path.join("\0"));
    digest.iter().take(8).fold(0, |number, &byte| number << 8 | i64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `printf 'harness_rig\0scope\0key' | sha256sum` starts with these digits.
    #[test]
    fn the_numbers_never_change() {
        assert_eq!(
            format!("{:016x}", number(&["harness_rig", "scope", "key"])),
            "e8125e1de887efcd"
        );
    }
}
