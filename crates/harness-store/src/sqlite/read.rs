//! The queries. Each names its index: without statistics, SQLite's own choice is a guess.

use harness_rig::store::{Entry, EntryFilter, Row, Scan, StoredEntry, Tags};
use rusqlite::types::{Assign, ToSql};
use rusqlite::{Connection, OptionalExtension, params_from_iter};

use super::failure::Failure;
use super::open;
use crate::sql::{Parameter, ROW_COLUMNS, Select};

pub(super) fn get(db: &mut Connection, scope: &str, keys: &[String]) -> Result<Vec<Row>, Failure> {
    // In one transaction, so that no commit falls between two keys.
    let snapshot = db.transaction()?;
    let mut select = snapshot
        .prepare_cached(&format!("SELECT {ROW_COLUMNS} FROM rows WHERE scope = ?1 AND key = ?2"))?;
    let found = keys.iter().map(|key| select.query_one((scope, key), row).optional());
    Ok(found.filter_map(Result::transpose).collect::<Result<_, _>>()?)
}

pub(super) fn scan(db: &Connection, scan: &Scan) -> Result<Vec<Row>, Failure> {
    let table = if scan.session.is_some() {
        "rows INDEXED BY rows_by_session"
    } else {
        rows_on(&scan.shelf)
    };
    all(db, &Select::rows(table, scan), row)
}

/// The table in which to look for a shelf's rows. The index has all but those of one shelf.
pub(super) fn rows_on(shelf: &str) -> &'static str {
    match shelf {
        "unlisted" => "rows",
        _ => "(SELECT * FROM rows INDEXED BY rows_by_shelf WHERE shelf <> 'unlisted')",
    }
}

pub(super) fn entries(db: &Connection, filter: &EntryFilter) -> Result<Vec<StoredEntry>, Failure> {
    // A store that cannot be written may still have format 1, and so no index of times.
    let has_times = filter.since.is_none() || open::format(db)?.is_current();
    all(db, &select_entries(filter, has_times), entry)
}

pub(super) fn select_entries(filter: &EntryFilter, has_times: bool) -> Select<'_> {
    let narrowest_first = [
        (&filter.tags.session, "entries INDEXED BY entries_by_session"),
        (&filter.tags.label, "entries INDEXED BY entries_by_label"),
        (&filter.tags.approver, "entries INDEXED BY entries_by_approver"),
        (&filter.scope, "entries INDEXED BY entries_by_scope"),
    ];
    let table = narrowest_first.iter().find(|(wanted, _)| wanted.is_some());
    let table = table.map_or("entries NOT INDEXED", |(_, table)| table);
    Select::entries(
        table,
        if has_times { "entries INDEXED BY entries_by_time" } else { "entries" },
        filter,
    )
}

pub(super) fn scopes(db: &Connection) -> Result<Vec<String>, Failure> {
    all(db, &Select::scopes("rows"), |found| found.get(0))
}

fn all<T>(
    db: &Connection,
    select: &Select<'_>,
    decode: fn(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
) -> Result<Vec<T>, Failure> {
    let mut statement = db.prepare_cached(&select.text)?;
    let found = statement.query_map(params_from_iter(&select.parameters), decode)?;
    Ok(found.collect::<Result<_, _>>()?)
}

fn row(found: &rusqlite::Row<'_>) -> rusqlite::Result<Row> {
    let (key, session, shelf, version, bytes) = found.try_into()?;
    Ok(Row { key, session, shelf, version, bytes })
}

fn entry(found: &rusqlite::Row<'_>) -> rusqlite::Result<StoredEntry> {
    let (scope, time, session, label, decision, decider, approver, bytes, position) =
        found.try_into()?;
    let tags = Tags { session, label, decision, decider, approver };
    Ok(StoredEntry { position, scope, entry: Entry { time, tags, bytes } })
}

impl ToSql for Parameter<'_> {
    fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Text(text) => text.to_sql(slot),
            Self::Integer(integer) => integer.to_sql(slot),
        }
    }
}
