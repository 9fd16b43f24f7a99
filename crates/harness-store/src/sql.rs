//! What the two databases share: the format version, the time limit and the queries that read.

use std::time::Duration;

use harness_rig::store::{EntryFilter, Scan, StoreError, StoreErrorKind, Tags};

/// Goes up when a release writes something that an earlier one would misread.
pub(crate) const FORMAT: i32 = 1;

/// How long to wait for a lock. It is below the rig's own limit, so that the error names the cause.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);

/// How many sessions one transaction deletes. Writers get their turn in between.
pub(crate) const PRUNE_STEP: usize = 100;

pub(crate) const ROW_COLUMNS: &str = "key, session, shelf, version, bytes";
pub(crate) const ENTRY_COLUMNS: &str =
    "scope, time, session, label, decision, decider, approver, bytes";

/// Runs before each write too, since a later release may upgrade a store that is in use.
pub(crate) fn check_format(found: i32) -> Result<(), StoreError> {
    let kind = match found {
        FORMAT => return Ok(()),
        ..FORMAT => StoreErrorKind::Corrupt,
        _ => StoreErrorKind::NewerFormat,
    };
    Err(StoreError::new(kind, format!("it has format {found}, and this release reads {FORMAT}")))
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

    pub(crate) fn entries(table: &str, filter: &'a EntryFilter) -> Self {
        let Tags { session, label, decision, decider, approver } = &filter.tags;
        Self::new(format!("SELECT {ENTRY_COLUMNS}, position FROM {table}"))
            .integer("position >", Some(filter.after))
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
