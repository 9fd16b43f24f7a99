//! A question to the record.

use std::time::SystemTime;

use crate::model::{Decider, Decision, Time, is_name};
use crate::store::{EntryFilter, Tags};

/// Selects one page of records. Every part that is set must match.
#[derive(Clone, Debug, Eq, PartialEq)]
#[must_use]
pub struct AuditQuery {
    filter: EntryFilter,
}

impl AuditQuery {
    /// The longest page.
    pub const MAX_LIMIT: usize = 10_000;

    /// The first 1,000 records.
    pub fn new() -> Self {
        Self { filter: EntryFilter { limit: 1000, ..EntryFilter::default() } }
    }

    setters! {
        /// Only this session's.
        session(id: impl Into<String>) => filter.tags.session = Some(id.into());

        /// Only those of sessions with this label.
        session_label(label: impl Into<String>) => filter.tags.label = Some(label.into());

        /// Only those that hold this decision.
        decision(decision: Decision) => filter.tags.decision = Some(decision.to_string());

        /// Only decisions that this kind of thing made.
        decider(decider: Decider) => filter.tags.decider = Some(decider.to_string());

        /// Only decisions that this person made.
        approver(approver: impl Into<String>) => filter.tags.approver = Some(approver.into());

        /// Only those from this time on.
        since(time: SystemTime) => filter.since = Some(Time::from(time).0);

        /// Only those before this time.
        until(time: SystemTime) => filter.until = Some(Time::from(time).0);

        /// The page after the record with this [`position`](crate::Record::position).
        after(position: u64) => filter.after = position.try_into().unwrap_or(i64::MAX);

        /// The size of the page, up to [`MAX_LIMIT`](Self::MAX_LIMIT). A shorter page is the last.
        limit(records: usize) => filter.limit = records.min(Self::MAX_LIMIT);
    }

    /// `None` if it asks for a name that no record can have, which a store need not accept.
    pub(super) fn filter(&self, scope: Option<&str>) -> Option<EntryFilter> {
        let Tags { session, label, approver, .. } = &self.filter.tags;
        let can_match = [session, label, approver].into_iter().flatten().all(|it| is_name(it));
        can_match.then(|| EntryFilter { scope: scope.map(str::to_owned), ..self.filter.clone() })
    }
}

impl Default for AuditQuery {
    fn default() -> Self {
        Self::new()
    }
}
