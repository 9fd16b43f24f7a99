//! Deletes idle sessions, and gives their space back.
//!
//! Deleting is written to the log first, and so takes room. On a full disk it goes a session at a time.

use harness_rig::store::StoreErrorKind::Full;
use rusqlite::{Connection, Transaction};

use super::failure::Failure;
use super::names::Names;
use super::read::rows_on;
use super::write::begin;
use crate::sql::PRUNE_STEP;

/// Few enough for their log to fit in a small part of a full disk.
const PAGES_A_STEP: usize = 32;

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

/// The alias of a scope, a key and the alias of a session.
type Listed = (String, String, Option<String>);

/// Looks at the next few rows of the shelf, and deletes the sessions among them that are idle.
pub(super) fn step(
    db: &mut Connection,
    shelf: &str,
    before: i64,
    from: &Place,
) -> Result<Step, Failure> {
    let mut page: Vec<Listed> = db
        .prepare_cached(&format!(
            "SELECT scope, key, session FROM {}
             WHERE shelf = ?1 AND (scope, key) >= (?2, ?3) ORDER BY scope, key LIMIT {PRUNE_STEP} + 1",
            rows_on(shelf)
        ))?
        .query_map((shelf, &from.scope, &from.key), |found| found.try_into())?
        .collect::<Result<_, _>>()?;
    let next = if page.len() > PRUNE_STEP { page.pop() } else { None };
    let deleted = match delete(db, shelf, &page, before) {
        Err(Failure(error)) if error.kind() == Full => delete_one_by_one(db, shelf, page, before)?,
        deleted => deleted?,
    };
    shrink(db)?;
    Ok(Step { deleted, resume: next.map(|(scope, key, _)| Place { scope, key }) })
}

/// A session that is too large for the room that there is waits until the others have made more.
fn delete_one_by_one(
    db: &mut Connection,
    shelf: &str,
    mut page: Vec<Listed>,
    before: i64,
) -> Result<u64, Failure> {
    // Pages that `shrink` cuts off need not be wiped first. A file that was made in format 1 keeps them.
    if db.query_one("PRAGMA auto_vacuum", [], |row| row.get::<_, bool>(0))? {
        db.execute_batch("PRAGMA secure_delete = FAST")?;
    }
    let (mut deleted, mut failure, mut left) = (0, None, usize::MAX);
    while page.len() < left {
        (left, failure) = (page.len(), None);
        page.retain(|one| {
            let done =
                shrink(db).and_then(|()| delete(db, shelf, std::slice::from_ref(one), before));
            done.map(|count| deleted += count).map_err(|error| failure = Some(error)).is_err()
        });
    }
    db.execute_batch("PRAGMA secure_delete = ON")?;
    failure.map_or(Ok(deleted), Err)
}

fn delete(db: &mut Connection, shelf: &str, page: &[Listed], before: i64) -> Result<u64, Failure> {
    let (transaction, mut deleted) = (begin(db)?, 0);
    for (scope, key, session) in page {
        // Since it was listed, it may have left the shelf, and its aliases may have gone to others.
        let listed =
            "SELECT 1 FROM rows WHERE scope = ?1 AND key = ?2 AND shelf = ?3 AND session = ?4";
        if let Some(session) = session
            && transaction.prepare_cached(listed)?.exists((scope, key, shelf, session))?
        {
            deleted += u64::from(delete_if_idle(&transaction, scope, session, before)?);
        }
    }
    transaction.commit()?;
    Ok(deleted)
}

/// Moves the file's last pages into its holes, and cuts it and its log short.
fn shrink(db: &mut Connection) -> Result<(), Failure> {
    let holes =
        |db: &Connection| db.query_one("PRAGMA freelist_count", [], |row| row.get::<_, i64>(0));
    let (mut pages, mut before) = (PAGES_A_STEP, i64::MAX);
    // A reader in another process can hold the log back, which the next checkpoint makes up for.
    let cut = |db: &Connection| db.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
    while let left @ 1.. = holes(db)?
        && left < before
    {
        cut(db)?;
        let transaction = begin(db)?;
        // It gives back one page for each row that is read.
        transaction
            .prepare(&format!("PRAGMA incremental_vacuum({pages})"))?
            .query_map([], |_| Ok(()))?
            .try_for_each(|it| it)?;
        transaction.commit()?;
        // Each step has made room for a larger one.
        (pages, before) = (pages + pages / 4, left);
    }
    Ok(cut(db)?)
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
    let labels: Vec<String> = transaction
        .prepare_cached(&format!("SELECT DISTINCT label FROM {ENTRIES} AND label IS NOT NULL"))?
        .query_map((scope, session), |found| found.get(0))?
        .collect::<Result<_, _>>()?;
    delete(ENTRIES)?;
    let had_rows = delete(ROWS)? > 0;
    let mut aliases = labels.iter().map(String::as_str).chain([scope, session]);
    aliases.try_for_each(|alias| Names::new(transaction).forget_if_unused(alias)).map(|()| had_rows)
}
