//! Short aliases for scopes, sessions and labels, which every row and index would otherwise repeat.
//!
//! Invariant: each such name in `rows` and `entries` is an alias in `names`. A name that was stored in format 1 is
//! its own alias, so the upgrade rewrites no row. An alias is good only in the transaction that read it.

use std::collections::HashMap;

use harness_rig::store::StoreErrorKind::Corrupt;
use rusqlite::{Connection, OptionalExtension, Result};

use super::failure::Failure;

/// What one transaction has looked up.
pub(super) struct Names<'a> {
    db: &'a Connection,
    aliases: HashMap<String, String>,
    names: HashMap<String, String>,
}

impl<'a> Names<'a> {
    pub(super) fn new(db: &'a Connection) -> Self {
        Self { db, aliases: HashMap::new(), names: HashMap::new() }
    }

    /// `None` if nothing is stored under this name.
    pub(super) fn alias(&mut self, name: &str) -> Result<Option<String>> {
        remembered(&mut self.aliases, self.db, "SELECT alias FROM names WHERE name = ?1", name)
    }

    pub(super) fn name(&mut self, alias: &str) -> Result<String, Failure> {
        remembered(&mut self.names, self.db, "SELECT name FROM names WHERE alias = ?1", alias)?
            .ok_or(Failure::new(Corrupt, "a row has a name that is not listed"))
    }

    pub(super) fn alias_or_new(&mut self, name: &str) -> Result<String> {
        if let Some(alias) = self.alias(name)? {
            return Ok(alias);
        }
        // A name from format 1 can be anything, and so can have taken a number.
        let insert = "WITH RECURSIVE tried (id) AS (
                SELECT coalesce(max(id), 0) + 1 FROM names
                UNION ALL
                SELECT tried.id + 1 FROM tried JOIN names ON alias = format('%x', tried.id)
            )
            INSERT INTO names SELECT max(id), ?1, format('%x', max(id)) FROM tried RETURNING alias";
        self.db.prepare_cached(insert)?.query_one([name], |row| row.get(0))
    }

    /// So that what is deleted leaves no name behind.
    pub(super) fn forget_if_unused(&mut self, alias: &str) -> Result<()> {
        self.aliases.retain(|_, known| known != alias);
        self.names.remove(alias);
        let delete = "DELETE FROM names WHERE alias = ?1
            AND NOT EXISTS (SELECT 1 FROM rows WHERE scope = ?1)
            AND NOT EXISTS (SELECT 1 FROM rows INDEXED BY rows_by_session WHERE session = ?1)
            AND NOT EXISTS (SELECT 1 FROM entries INDEXED BY entries_by_scope WHERE scope = ?1)
            AND NOT EXISTS (SELECT 1 FROM entries INDEXED BY entries_by_session WHERE session = ?1)
            AND NOT EXISTS (SELECT 1 FROM entries INDEXED BY entries_by_label WHERE label = ?1)";
        self.db.prepare_cached(delete)?.execute([alias]).map(drop)
    }
}

fn remembered(
    known: &mut HashMap<String, String>,
    db: &Connection,
    query: &str,
    key: &str,
) -> Result<Option<String>> {
    if let Some(value) = known.get(key) {
        return Ok(Some(value.clone()));
    }
    let found: Option<String> =
        db.prepare_cached(query)?.query_one([key], |row| row.get(0)).optional()?;
    known.extend(found.clone().map(|value| (key.to_owned(), value)));
    Ok(found)
}
