//! The transactions that write. Each takes the file's one write lock before it reads.

use harness_rig::store::{Batch, Entry, Row, Tags};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};

use super::failure::Failure;
use super::open;
use crate::sql::{ENTRY_COLUMNS, PRUNE_STEP, ROW_COLUMNS};

/// Returns whether the expectations held. All are checked first, so a conflict leaves nothing to undo.
pub(super) fn apply(transaction: &Transaction<'_>, batch: &Batch) -> Result<bool, Failure> {
    let Batch { scope, expects, puts, deletes, entries } = batch;
    for (key, expected) in expects {
        let version = transaction
            .prepare_cached("SELECT version FROM rows WHERE scope = ?1 AND key = ?2")?
            .query_one((scope, key), |found| found.get(0));
        if version.optional()? != *expected {
            return Ok(false);
        }
    }
    for key in deletes {
        transaction
            .prepare_cached("DELETE FROM rows WHERE scope = ?1 AND key = ?2")?
            .execute((scope, key))?;
    }
    // `REPLACE` would write the page of the primary key's index too.
    let put = format!(
        "INSERT INTO rows (scope, {ROW_COLUMNS}) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
         ON CONFLICT DO UPDATE SET session = ?3, shelf = ?4, version = ?5, bytes = ?6"
    );
    for Row { key, session, shelf, version, bytes } in puts {
        transaction.prepare_cached(&put)?.execute((scope, key, session, shelf, version, bytes))?;
    }
    let append = format!("INSERT INTO entries ({ENTRY_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
    for Entry { time, tags, bytes } in entries {
        let Tags { session, label, decision, decider, approver } = tags;
        transaction
            .prepare_cached(&append)?
            .execute((scope, time, session, label, decision, decider, approver, bytes))?;
    }
    Ok(true)
}

/// A row's place on its shelf.
#[derive(Default)]
pub(super) struct Place {
    scope: String,
    key: String,
}

pub(super) struct Step {
    pub(super) deleted: u64,
    pub(super) resume: Option<Place>,
}

/// Looks at the next few rows of the shelf, and deletes the sessions among them that are idle.
pub(super) fn prune(
    db: &mut Connection,
    shelf: &str,
    before: i64,
    from: &Place,
) -> Result<Step, Failure> {
    let transaction = begin(db)?;
    let mut page: Vec<(String, String, Option<String>)> = transaction
        .prepare_cached(&format!(
            "SELECT scope, key, session FROM rows INDEXED BY rows_by_shelf
             WHERE shelf = ?1 AND (scope, key) >= (?2, ?3) ORDER BY scope, key LIMIT {PRUNE_STEP} + 1"
        ))?
        .query_map((shelf, &from.scope, &from.key), |found| found.try_into())?
        .collect::<Result<_, _>>()?;
    let next = if page.len() > PRUNE_STEP { page.pop() } else { None };
    let mut deleted = 0;
    for (scope, _, session) in &page {
        if let Some(session) = session {
            deleted += u64::from(delete_if_idle(&transaction, scope, session, before)?);
        }
    }
    // It gives back one page for each row that is read.
    transaction
        .prepare("PRAGMA incremental_vacuum")?
        .query_map([], |_| Ok(()))?
        .try_for_each(|it| it)?;
    transaction.commit()?;
    Ok(Step { deleted, resume: next.map(|(scope, key, _)| Place { scope, key }) })
}

fn delete_if_idle(
    transaction: &Transaction<'_>,
    scope: &str,
    session: &str,
    before: i64,
) -> rusqlite::Result<bool> {
    const ENTRIES: &str = "entries INDEXED BY entries_by_session WHERE scope = ?1 AND session = ?2";
    const ROWS: &str = "rows INDEXED BY rows_by_session WHERE scope = ?1 AND session = ?2";
    let recent = format!("SELECT 1 FROM {ENTRIES} AND time >= ?3 ORDER BY position DESC");
    if transaction.prepare_cached(&recent)?.exists((scope, session, before))? {
        return Ok(false);
    }
    let delete = |what: &str| {
        transaction.prepare_cached(&format!("DELETE FROM {what}"))?.execute((scope, session))
    };
    delete(ENTRIES)?;
    // A session with two rows on the shelf comes up twice, and counts once.
    Ok(delete(ROWS)? > 0)
}

/// The format is checked each time, since a later release may upgrade a store that is in use.
pub(super) fn begin(db: &mut Connection) -> Result<Transaction<'_>, Failure> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    open::format(&transaction)?.check_writable()?;
    Ok(transaction)
}
