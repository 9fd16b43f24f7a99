//! Stops review that keeps failing to approve, so that it is neither paid for nor probed for ever.

use std::{collections::BTreeMap, collections::VecDeque, num::NonZeroU32};

use harness_gate::{Digest, Request, Requirement, ReviewReason};
use serde::{Deserialize, Serialize};

use super::{review::Review, review::ReviewResult};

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
    pub(crate) turn: Limits,
    pub(crate) session: Limits,
}

/// By [`BreakerCounter`].
pub(crate) type Limits = [Option<NonZeroU32>; 4];

impl PermissionReviewLimits {
    /// The limit of every counter, unless others are given.
    pub const DEFAULT_LIMIT: NonZeroU32 = NonZeroU32::new(20).unwrap();

    /// The same limit for every counter. `None` switches them all off.
    pub fn all(limit: Option<NonZeroU32>) -> Self {
        Self { turn: [limit; 4], session: [limit; 4] }
    }

    /// Sets one counter's limit for each turn. `None` switches it off.
    pub fn per_turn(self, counter: BreakerCounter, limit: Option<NonZeroU32>) -> Self {
        Self { turn: with(self.turn, counter, limit), ..self }
    }

    /// Sets one counter's limit for each session. `None` switches it off.
    pub fn per_session(self, counter: BreakerCounter, limit: Option<NonZeroU32>) -> Self {
        Self { session: with(self.session, counter, limit), ..self }
    }
}

impl Default for PermissionReviewLimits {
    fn default() -> Self {
        Self::all(Some(Self::DEFAULT_LIMIT))
    }
}

fn with(mut limits: Limits, counter: BreakerCounter, limit: Option<NonZeroU32>) -> Limits {
    limits.get_mut(counter as usize).into_iter().for_each(|slot| *slot = limit);
    limits
}

/// Something that the breaker counts.
#[derive(Clone, Copy)]
pub(crate) enum Tally {
    Reviewed(ReviewReason),
    Stale,
    ApprovedByPerson,
}

impl Tally {
    /// A review that never ran, or was cancelled, counts nowhere.
    pub(crate) fn of(review: &Review) -> Vec<Self> {
        let eligible = Self::Reviewed(ReviewReason::Eligible);
        match review.result() {
            _ if review.findings().is_empty() => vec![],
            ReviewResult::Ineligible(reason) => vec![Self::Reviewed(*reason)],
            ReviewResult::Approved | ReviewResult::Unrecorded => vec![eligible],
            ReviewResult::Stale => vec![eligible, Self::Stale],
            _ => vec![],
        }
    }
}

/// The counters of one turn or one session. One that is zero or switched off is absent, so the
/// usual review changes nothing, and processes do not contend for the row.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Counts {
    by_counter: BTreeMap<BreakerCounter, u32>,
    by_subject: VecDeque<(Digest, u32)>,
    pub(crate) tripped: Option<BreakerCounter>,
}

impl Counts {
    pub(crate) fn count(&mut self, tally: Tally, request: &Request, limits: Limits) {
        use BreakerCounter::{Failed, Identical, NeedsHuman, Stale};
        use ReviewReason::*;
        let counters: &[_] = match tally {
            _ if self.tripped.is_some() => return,
            Tally::Stale => &[Stale],
            Tally::ApprovedByPerson => {
                self.take_subject(request);
                return self.by_counter.retain(|counter, _| *counter != NeedsHuman);
            }
            Tally::Reviewed(reason) => match reason {
                NoApplicableClassifier => return,
                Eligible => return self.by_counter.retain(|counter, _| *counter == Stale),
                Recommendation | RiskCeiling | Authorization => &[NeedsHuman, Identical],
                AbsoluteHuman | MaterialTruncation => &[NeedsHuman, Identical],
                ClassifierStatus | InvalidAssessment => &[Failed, Identical],
                InvalidPolicy | BasisMismatch => &[Failed, Identical],
            },
        };
        for &counter in counters {
            let Some(Some(limit)) = limits.get(counter as usize) else { continue };
            let count = match counter {
                Identical => {
                    let entry = self.take_subject(request);
                    self.by_subject.truncate(MAX_TRACKED_SUBJECTS - 1);
                    &mut self.by_subject.push_front_mut(entry).1
                }
                _ => self.by_counter.entry(counter).or_default(),
            };
            *count = count.saturating_add(1);
            self.tripped = self.tripped.or((*count >= limit.get()).then_some(counter));
        }
    }

    fn take_subject(&mut self, request: &Request) -> (Digest, u32) {
        let descriptions = request.requirements().iter().map(Requirement::description);
        let subject = Digest::of_fields([request.tool_name()].into_iter().chain(descriptions));
        let place = self.by_subject.iter().position(|(each, _)| *each == subject);
        place.and_then(|place| self.by_subject.remove(place)).unwrap_or((subject, 0))
    }
}
