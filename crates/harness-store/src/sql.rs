//! What the two databases share: the format version, the time limit and the queries that read.

use std::time::Duration;

use harness_rig::store::{EntryFilter, Scan, StoreError, StoreErrorKind, Tags};

/// Goes up when a release writes something that an earlier one would misread.
pub(crate) const FORMAT: u8 = 2;

/// How long to wait for a lock. It is below the rig's own limit, so that the error names the cause.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);

/// How many sessions one transaction deletes. Writers get their turn in between.
pub(crate) const PRUNE_STEP: usize = 100;

pub(crate) const ROW_COLUMNS: &str = "key, session, shelf, version, bytes";
pub(crate) const ENTRY_COLUMNS: &str =
    "scope, time, session, label, decision, decider, approver, bytes";

/// A format version that this release reads.
#[derive(Clone, Copy)]
pub(crate) struct Format(u8);

impl Format {
    pub(crate) fn readable(found: i32) -> Result<Self, StoreError> {
        let kind = match u8::try_from(found) {
            Ok(version @ 1..=FORMAT) => return Ok(Self(version)),
            _ if found < 1 => StoreErrorKind::Corrupt,
            _ => StoreErrorKind::NewerFormat,
        };
        let why = format!("it has format {found}, and this release reads 1 to {FORMAT}");
        Err(StoreError::new(kind, why))
    }

    pub(crate) fn is_current(self) -> bool {
        self.0 == FORMAT
    }

    /// Older releases still use a store in their format, and would misread what we write.
    pub(crate) fn check_writable(self) -> Result<(), StoreError> {
        if self.is_current() {
            return Ok(());
        }
        let why = format!("it has format {}: open it once as its owner, to upgrade it", self.0);
        Err(StoreError::new(StoreErrorKind::ReadOnly, why))
    }
}

/// The SQL that takes a store to our format from the one that it has, if it has any.
pub(crate) fn steps_from(found: Option<Format>, steps: &[&str; FORMAT as usize]) -> String {
    steps.iter().skip(found.map_or(0, |format| format.0.into())).copied().collect()
}

/// A `SELECT` and its parameters. It holds only the conditions that are set, so that the database
/// can choose an index for them.
pub(crate) struct Select<'a> {
    pub(crate) text: String,
    pub(crate) parameters: Vec<Parameter<'a>>,
}

pub(crate) enum Parameter<'a> {
    Text(&'a str),
    Integer(i64),
}

impl<'a> Select<'a> {
    pub(crate) fn rows(table: &str, scan: &'a Scan) -> Self {
        Self::new(format!("SELECT {ROW_COLUMNS} FROM {table}"))
            .text("scope =", Some(&scan.scope))
            .text("shelf =", Some(&scan.shelf))
            .text("session =", scan.session.as_ref())
            .text("key >", scan.after.as_ref())
            .page("key", scan.limit)
    }

    /// `by_time` is the same table, to be read through its index of times.
    pub(crate) fn entries(table: &str, by_time: &str, filter: &'a EntryFilter) -> Self {
        let Tags { session, label, decision, decider, approver } = &filter.tags;
        let mut select = Self::new(format!("SELECT {ENTRY_COLUMNS}, position FROM {table}"));
        match filter.since.filter(|_| filter.after <= 0 && session.is_none()) {
            // Clocks go backwards, so the first entry that is late enough is looked for among all
            // that are. Without `+ 0`, `min` would walk the journal from its start instead.
            Some(since) => {
                let first = format!("SELECT min(position + 0) FROM {by_time} WHERE time >= $1");
                select.text += &format!(" WHERE position >= ({first})");
                select.parameters.push(Parameter::Integer(since));
            }
            None => select = select.integer("position >", Some(filter.after)),
        }
        select
            .text("scope =", filter.scope.as_ref())
            .text("session =", session.as_ref())
            .text("label =", label.as_ref())
            .text("decision =", decision.as_ref())
            .text("decider =", decider.as_ref())
            .text("approver =", approver.as_ref())
            .integer("time >=", filter.since)
            .integer("time <", filter.until)
            .page("position", filter.limit)
    }

    /// It steps from scope to scope along the index, where `DISTINCT` would read every row.
    pub(crate) fn scopes(table: &str) -> Self {
        Self::new(format!(
            "WITH RECURSIVE found (scope) AS (
                 SELECT min(scope) FROM {table}
                 UNION ALL
                 SELECT (SELECT min(scope) FROM {table} WHERE scope > found.scope)
                 FROM found WHERE scope IS NOT NULL
             )
             SELECT scope FROM found WHERE scope IS NOT NULL ORDER BY scope"
        ))
    }

    fn new(text: String) -> Self {
        Self { text, parameters: Vec::new() }
    }

    fn text(self, test: &str, value: Option<&'a String>) -> Self {
        self.condition(test, value.map(|text| Parameter::Text(text)))
    }

    fn integer(self, test: &str, value: Option<i64>) -> Self {
        self.condition(test, value.map(Parameter::Integer))
    }

    fn condition(mut self, test: &str, value: Option<Parameter<'a>>) -> Self {
        if let Some(value) = value {
            let word = if self.parameters.is_empty() { "WHERE" } else { "AND" };
            self.parameters.push(value);
            self.text += &format!(" {word} {test} ${}", self.parameters.len());
        }
        self
    }

    fn page(mut self, order: &str, limit: usize) -> Self {
        self.text += &format!(" ORDER BY {order} LIMIT {}", limit.try_into().unwrap_or(i64::MAX));
        self
    }
}
