//! The transactions that write. Each takes the file's one write lock before it reads.

use std::collections::BTreeSet;

use harness_rig::store::{Batch, Entry, Row, Tags};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};

use super::failure::Failure;
use super::names::Names;
use super::{open, packing};
use crate::sql::{ENTRY_COLUMNS, ROW_COLUMNS};

/// A batch whose bytes are as they will be stored. Its caller packs it, so that no other waits for that.
pub(super) struct Packed(Batch);

impl Packed {
    pub(super) fn of(batch: &Batch) -> Self {
        let row = |Row { key, session, shelf, version, bytes }: &Row| Row {
            key: key.clone(),
            session: session.clone(),
            shelf: shelf.clone(),
            version: *version,
            bytes: packing::pack(bytes),
        };
        let entry =
            |it: &Entry| Entry { tags: it.tags.clone(), bytes: packing::pack(&it.bytes), ..*it };
        Self(Batch {
            scope: batch.scope.clone(),
            expects: batch.expects.clone(),
            puts: batch.puts.iter().map(row).collect(),
            deletes: batch.deletes.clone(),
            entries: batch.entries.iter().map(entry).collect(),
        })
    }

    pub(super) fn batch(&self) -> &Batch {
        &self.0
    }
}

/// Returns whether the expectations held. All are checked first, so a conflict leaves nothing to undo.
pub(super) fn apply(
    transaction: &Transaction<'_>,
    names: &mut Names<'_>,
    Packed(batch): &Packed,
) -> Result<bool, Failure> {
    let Batch { expects, puts, deletes, entries, .. } = batch;
    // Null, for a scope that has nothing yet, equals no row's.
    let scope = &names.alias(&batch.scope)?;
    let mut version_of =
        transaction.prepare_cached("SELECT version FROM rows WHERE scope = ?1 AND key = ?2")?;
    for (key, expected) in expects {
        let version = version_of.query_one((scope, key), |found| found.get(0));
        if version.optional()? != *expected {
            return Ok(false);
        }
    }
    let mut left_behind = BTreeSet::<Option<String>>::new();
    for key in deletes {
        let deleted = transaction
            .prepare_cached("DELETE FROM rows WHERE scope = ?1 AND key = ?2 RETURNING session")?
            .query_one((scope, key), |found| found.get(0));
        left_behind.extend(deleted.optional()?.into_iter().flat_map(|it| [it, scope.clone()]));
    }
    let mut alias = |name: Option<&String>| name.map(|it| names.alias_or_new(it)).transpose();
    // `REPLACE` would write the page of the primary key's index too.
    let mut put = transaction.prepare_cached(&format!(
        "INSERT INTO rows (scope, {ROW_COLUMNS}) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
         ON CONFLICT DO UPDATE SET session = ?3, shelf = ?4, version = ?5, bytes = ?6"
    ))?;
    for Row { key, session, shelf, version, bytes } in puts {
        let (scope, session) = (alias(Some(&batch.scope))?, alias(session.as_ref())?);
        put.execute((scope, key, session, shelf, version, bytes))?;
    }
    let mut append = transaction.prepare_cached(&format!(
        "INSERT INTO entries ({ENTRY_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    ))?;
    for Entry { time, tags, bytes } in entries {
        let Tags { session, label, decision, decider, approver } = tags;
        let scope = alias(Some(&batch.scope))?;
        let (session, label) = (alias(session.as_ref())?, alias(label.as_ref())?);
        append.execute((scope, time, session, label, decision, decider, approver, bytes))?;
    }
    left_behind.iter().flatten().try_for_each(|alias| names.forget_if_unused(alias))?;
    Ok(true)
}

/// The format is checked each time, since a later release may upgrade a store that is in use.
pub(super) fn begin(db: &mut Connection) -> Result<Transaction<'_>, Failure> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    open::format(&transaction)?.check_writable()?;
    Ok(transaction)
}
