//! A question to the record.

use std::time::SystemTime;

use crate::model::record::{Decider, Decision};
use crate::model::text::is_name;
use crate::model::time::Time;
use crate::store::interface::{EntryFilter, Tags};

/// Selects one page of records. Every part that is set must match.
#[derive(Clone, Debug, Eq, PartialEq)]
#[must_use]
pub struct AuditQuery(EntryFilter);

impl AuditQuery {
    /// The longest page.
    pub const MAX_LIMIT: usize = 10_000;

    /// The first 1,000 records.
    pub fn new() -> Self {
        Self(EntryFilter { limit: 1000, ..EntryFilter::default() })
    }

    /// Only this session's.
    pub fn session(mut self, id: impl Into<String>) -> Self {
        self.0.tags.session = Some(id.into());
        self
    }

    /// Only those of sessions with this label.
    pub fn session_label(mut self, label: impl Into<String>) -> Self {
        self.0.tags.label = Some(label.into());
        self
    }

    /// Only those that hold this decision.
    pub fn decision(mut self, decision: Decision) -> Self {
        self.0.tags.decision = Some(decision.to_string());
        self
    }

    /// Only decisions that this kind of thing made.
    pub fn decider(mut self, decider: Decider) -> Self {
        self.0.tags.decider = Some(decider.to_string());
        self
    }

    /// Only decisions that this person made.
    pub fn approver(mut self, approver: impl Into<String>) -> Self {
        self.0.tags.approver = Some(approver.into());
        self
    }

    /// Only those from this time on.
    pub fn since(mut self, time: SystemTime) -> Self {
        self.0.since = Some(Time::from(time).0);
        self
    }

    /// Only those before this time.
    pub fn until(mut self, time: SystemTime) -> Self {
        self.0.until = Some(Time::from(time).0);
        self
    }

    /// The page after the record with this [`position`](crate::Record::position).
    pub fn after(mut self, position: u64) -> Self {
        self.0.after = position.try_into().unwrap_or(i64::MAX);
        self
    }

    /// The size of the page, up to [`MAX_LIMIT`](Self::MAX_LIMIT). A shorter page is the last.
    pub fn limit(mut self, records: usize) -> Self {
        self.0.limit = records.min(Self::MAX_LIMIT);
        self
    }

    /// `None` if it asks for a name that no record can have, which a store need not accept.
    pub(super) fn filter(&self, scope: Option<&str>) -> Option<EntryFilter> {
        let Tags { session, label, approver, .. } = &self.0.tags;
        let can_match = [session, label, approver].into_iter().flatten().all(|it| is_name(it));
        can_match.then(|| EntryFilter { scope: scope.map(str::to_owned), ..self.0.clone() })
    }
}

impl Default for AuditQuery {
    fn default() -> Self {
        Self::new()
    }
}
