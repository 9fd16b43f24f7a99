//! The queries. Each names its index: without statistics, SQLite's own choice is a guess.

use harness_rig::store::{Entry, EntryFilter, Row, Scan, StoredEntry, Tags};
use rusqlite::types::{Assign, ToSql};
use rusqlite::{Connection, OptionalExtension, params_from_iter};

use super::failure::Failure;
use super::names::Names;
use super::{open, packing};
use crate::sql::{Parameter, ROW_COLUMNS, Select};

/// One transaction, so that no commit falls between two keys, or between an alias and its rows.
pub(super) struct Reader<'a> {
    db: &'a Connection,
    /// A store that cannot be written may still have format 1, with no aliases, packing or index of times.
    names: Option<Names<'a>>,
}

pub(super) fn with<T>(
    db: &mut Connection,
    read: impl FnOnce(&mut Reader<'_>) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let db = &*db.transaction()?;
    read(&mut Reader { db, names: open::format(db)?.is_current().then(|| Names::new(db)) })
}

impl Reader<'_> {
    pub(super) fn get(&mut self, mut scope: String, keys: &[String]) -> Result<Vec<Row>, Failure> {
        if !self.shorten([&mut scope])? {
            return Ok(Vec::new());
        }
        let query = format!("SELECT {ROW_COLUMNS} FROM rows WHERE scope = ?1 AND key = ?2");
        let mut select = self.db.prepare_cached(&query)?;
        let found = keys.iter().map(|key| select.query_one((&scope, key), row).optional());
        found.filter_map(Result::transpose).map(|row| self.whole_row(row?)).collect()
    }

    pub(super) fn scan(&mut self, mut scan: Scan) -> Result<Vec<Row>, Failure> {
        if !self.shorten([&mut scan.scope].into_iter().chain(&mut scan.session))? {
            return Ok(Vec::new());
        }
        let rows = all(self.db, &select_rows(&scan), row)?;
        rows.into_iter().map(|row| self.whole_row(row)).collect()
    }

    pub(super) fn entries(&mut self, mut filter: EntryFilter) -> Result<Vec<StoredEntry>, Failure> {
        let names = [&mut filter.scope, &mut filter.tags.session, &mut filter.tags.label];
        if !self.shorten(names.into_iter().flatten())? {
            return Ok(Vec::new());
        }
        let mut found = all(self.db, &select_entries(&filter, self.names.is_some()), entry)?;
        for StoredEntry { scope, entry: Entry { tags, bytes, .. }, .. } in &mut found {
            self.spell_out([scope].into_iter().chain(&mut tags.session).chain(&mut tags.label))?;
            self.unpack(bytes)?;
        }
        Ok(found)
    }

    pub(super) fn scopes(&mut self) -> Result<Vec<String>, Failure> {
        let mut scopes = all(self.db, &Select::scopes("rows"), |found| found.get(0))?;
        self.spell_out(&mut scopes)?;
        scopes.sort_unstable();
        Ok(scopes)
    }

    fn whole_row(&mut self, mut row: Row) -> Result<Row, Failure> {
        self.spell_out(&mut row.session)?;
        self.unpack(&mut row.bytes).map(|()| row)
    }

    /// Puts its alias in place of each name, and says whether all have one.
    fn shorten<'n>(
        &mut self,
        all: impl IntoIterator<Item = &'n mut String>,
    ) -> Result<bool, Failure> {
        let Some(names) = &mut self.names else { return Ok(true) };
        for name in all {
            let Some(alias) = names.alias(name)? else { return Ok(false) };
            *name = alias;
        }
        Ok(true)
    }

    fn spell_out<'n>(
        &mut self,
        all: impl IntoIterator<Item = &'n mut String>,
    ) -> Result<(), Failure> {
        let Some(names) = &mut self.names else { return Ok(()) };
        all.into_iter().try_for_each(|alias| names.name(alias).map(|name| *alias = name))
    }

    fn unpack(&self, bytes: &mut Vec<u8>) -> Result<(), Failure> {
        if self.names.is_some() {
            *bytes = packing::unpack(std::mem::take(bytes))?;
        }
        Ok(())
    }
}

/// The table in which to look for a shelf's rows. The index has all but those of one shelf.
pub(super) fn rows_on(shelf: &str) -> &'static str {
    match shelf {
        "unlisted" => "rows",
        _ => "(SELECT * FROM rows INDEXED BY rows_by_shelf WHERE shelf <> 'unlisted')",
    }
}

pub(super) fn select_rows(scan: &Scan) -> Select<'_> {
    let table = match (&scan.session, &*scan.shelf) {
        (None, shelf) => rows_on(shelf),
        (Some(_), "unlisted") => "rows INDEXED BY rows_by_session",
        // The key as the index has it, so that they need no sorting.
        (Some(_), _) => {
            "(SELECT scope, iif(shelf = 'unlisted', '', key) AS key, session, shelf, version, bytes
              FROM rows INDEXED BY rows_by_session)"
        }
    };
    Select::rows(table, scan)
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
