//! Stops review that keeps failing to approve, so that it is neither paid for nor probed for ever.

use std::collections::{BTreeMap, VecDeque};
use std::{num::NonZeroU32, sync::Mutex};

use harness_gate::{Digest, Request, Requirement, ReviewReason};
use serde::{Deserialize, Serialize};

use crate::support::lock;

const DEFAULT_LIMIT: Option<NonZeroU32> = NonZeroU32::new(20);
const MAX_TRACKED_SUBJECTS: usize = 64;

/// What the breaker counts, once for each turn and once for the session.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BreakerCounter {
    /// Reviews that left the call to a person, since the last eligible review or human approval.
    NeedsHuman,
    /// Reviews that gave no usable verdict, since the last eligible one.
    Failed,
    /// Ineligible reviews of one tool name and requirement descriptions, since a person last
    /// approved such a call. The 64 most recent kinds of call are tracked.
    Identical,
    /// Eligible reviews that were overtaken by a change.
    Stale,
}

/// The counts at which the breaker stops review for a turn or session. Each is 20 by default.
///
/// Gates then stay open for a person, as they would with no classifiers.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[must_use]
pub struct PermissionReviewLimits {
    turn: Limits,
    session: Limits,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
struct Limits([Option<NonZeroU32>; 4]);

impl PermissionReviewLimits {
    /// The same limit for every counter. `None` switches them all off.
    pub fn all(limit: Option<NonZeroU32>) -> Self {
        Self { turn: Limits([limit; 4]), session: Limits([limit; 4]) }
    }

    /// Sets one counter's limit for each turn. `None` switches it off.
    pub fn per_turn(self, counter: BreakerCounter, limit: Option<NonZeroU32>) -> Self {
        Self { turn: self.turn.with(counter, limit), ..self }
    }

    /// Sets one counter's limit for each session. `None` switches it off.
    pub fn per_session(self, counter: BreakerCounter, limit: Option<NonZeroU32>) -> Self {
        Self { session: self.session.with(counter, limit), ..self }
    }
}

impl Default for PermissionReviewLimits {
    fn default() -> Self {
        Self::all(DEFAULT_LIMIT)
    }
}

impl Limits {
    fn with(mut self, counter: BreakerCounter, limit: Option<NonZeroU32>) -> Self {
        self.0.iter_mut().skip(counter as usize).take(1).for_each(|slot| *slot = limit);
        self
    }

    fn is_reached(&self, counter: BreakerCounter, count: u32) -> bool {
        self.0.get(counter as usize).copied().flatten().is_some_and(|limit| count >= limit.get())
    }
}

/// The counters of one turn or one session.
#[derive(Default)]
pub(crate) struct Counts {
    by_counter: BTreeMap<BreakerCounter, u32>,
    by_subject: VecDeque<(Digest, u32)>,
    pub(crate) tripped: Option<BreakerCounter>,
}

/// The two sets of counters that one call's review counts in.
pub(crate) struct Breakers<'a> {
    pub(crate) limits: PermissionReviewLimits,
    pub(crate) turn: &'a Mutex<Counts>,
    pub(crate) session: &'a Mutex<Counts>,
}

impl Breakers<'_> {
    pub(crate) fn tripped(&self) -> Option<BreakerCounter> {
        let session = lock(self.session).tripped;
        session.or_else(|| lock(self.turn).tripped)
    }

    pub(crate) fn count_review(&self, reason: ReviewReason, request: &Request) {
        use BreakerCounter::{Failed, NeedsHuman};
        use ReviewReason as Reason;
        let counter = match reason {
            Reason::NoApplicableClassifier => return,
            Reason::Eligible => return self.reset(&[NeedsHuman, Failed], None),
            Reason::Recommendation
            | Reason::RiskCeiling
            | Reason::Authorization
            | Reason::AbsoluteHuman
            | Reason::MaterialTruncation => NeedsHuman,
            Reason::ClassifierStatus
            | Reason::InvalidAssessment
            | Reason::InvalidPolicy
            | Reason::BasisMismatch => Failed,
        };
        self.count(counter, Some(subject(request)));
    }

    pub(crate) fn count_stale(&self) {
        self.count(BreakerCounter::Stale, None);
    }

    pub(crate) fn count_human_approval(&self, request: &Request) {
        self.reset(&[BreakerCounter::NeedsHuman], Some(subject(request)));
    }

    fn count(&self, counter: BreakerCounter, subject: Option<Digest>) {
        let turn = lock(self.turn).add(&self.limits.turn, counter, subject);
        let session = lock(self.session).add(&self.limits.session, counter, subject);
        if let Some((extent, counter)) =
            session.map(|it| ("session", it)).or(turn.map(|it| ("turn", it)))
        {
            tracing::warn!(extent, ?counter, "the breaker has stopped automatic review");
        }
    }

    fn reset(&self, counters: &[BreakerCounter], subject: Option<Digest>) {
        for counts in [self.turn, self.session] {
            let mut counts = lock(counts);
            counts.by_counter.retain(|counter, _| !counters.contains(counter));
            counts.by_subject.retain(|(each, _)| Some(*each) != subject);
        }
    }
}

impl Counts {
    /// Gives the counter that has just tripped the breaker, if one has.
    fn add(
        &mut self,
        limits: &Limits,
        counter: BreakerCounter,
        subject: Option<Digest>,
    ) -> Option<BreakerCounter> {
        if self.tripped.is_some() {
            return None;
        }
        let count = self.by_counter.entry(counter).or_default();
        *count = count.saturating_add(1);
        let own = (counter, *count);
        let identical =
            subject.map(|subject| (BreakerCounter::Identical, self.add_subject(subject)));
        let reached = [own]
            .into_iter()
            .chain(identical)
            .find(|(counter, count)| limits.is_reached(*counter, *count));
        self.tripped = reached.map(|(counter, _)| counter);
        self.tripped
    }

    fn add_subject(&mut self, subject: Digest) -> u32 {
        let place = self.by_subject.iter().position(|(each, _)| *each == subject);
        let before =
            place.and_then(|place| self.by_subject.remove(place)).map_or(0, |(_, count)| count);
        let count = before.saturating_add(1);
        self.by_subject.push_front((subject, count));
        self.by_subject.truncate(MAX_TRACKED_SUBJECTS);
        count
    }
}

fn subject(request: &Request) -> Digest {
    let descriptions = request.requirements().iter().map(Requirement::description);
    Digest::of_fields([request.tool_name()].into_iter().chain(descriptions))
}
