//! Turns a snapshot into the next step.
//!
//! Invariant: only [`decide`] lets a call start, and only when no deny rule matches and a positive
//! decision covers all that rules leave unmet. There is no I/O, clock or lock here.

use std::sync::Arc;

use harness_gate::{AccessDecision, Unmet};

use super::snapshot::{Doubt, Goal, Marks, Progress, Reviewing, Snapshot};
use super::step::Fact::{Call, Conversation, Denial, Gate, OpenGates, SavedRules, Session};
use super::step::{Action, Commit, Fact, Need, Step};
use crate::model::answer::Ending;
use crate::model::approval::Approval;
use crate::model::error::Stop;
use crate::model::gate::{self, EndedGate, GateFacts, StoredGate};
use crate::model::record::Ruling;
use crate::model::refusal::Refusal;
use crate::model::review::{Review, ReviewResult};
use crate::model::time::Time;

/// What every step rests on that moves a call or its gate on.
const THE_CALL: &[Fact] = &[Session, Call, Gate];
const A_PERSONS_APPROVAL: &[Fact] = &[Session, Call, Gate, SavedRules];
const THE_RULES: &[Fact] = &[Session, Call, Gate, SavedRules, Denial];
const A_REVIEW: &[Fact] = &[Session, Call, Gate, SavedRules, Denial, Conversation];

const SPEND: Commit = Commit { action: Action::Spend, basis: THE_CALL };

/// The next step for one call.
///
/// Whatever can only refuse is looked at before whatever can approve.
pub(crate) fn decide(call: &Snapshot, now: Time) -> Step {
    if let Some(step) = owed(call) {
        return step;
    }
    if let Some(stop) = call.stored.stop {
        return refuse(stopped(stop));
    }
    let undecided = call.undecided_gate();
    // Before the stop below, because a suspended session still stores its abandonments.
    if undecided.is_some() && call.held.is_abandoned {
        return commit(Action::End(Ending::Abandoned), THE_CALL);
    }
    if let Some(stop) = call.held.stop {
        return refuse(stopped(stop));
    }
    match call.stored.progress {
        Progress::Unstarted => {}
        Progress::Started => return refuse(Refusal::OutcomeUnknown),
        Progress::Finished(outcome) => return refuse(Refusal::AlreadyRan(outcome)),
    }
    if undecided.is_some_and(|gate| gate.is_overdue(now)) {
        return commit(Action::End(Ending::TimedOut), THE_CALL);
    }
    match (call.open_gate(), &call.held.review) {
        (Some(gate), _) if gate.headless => {
            return commit(Action::End(Ending::Unattended), THE_CALL);
        }
        (Some(_), Reviewing::Declined(_)) => return commit(Action::ReportReview, THE_CALL),
        // A draft is left to those who wait for it, who can approve and start in one commit.
        (None, _) if call.goal == Goal::Settle => return Step::Done,
        _ => {}
    }

    let ended =
        call.stored.gate.as_ref().and_then(StoredGate::ended).filter(|_| undecided.is_none());
    if let Some(refusal) = ended.and_then(|gate| refused_at(call, gate)) {
        return refusal;
    }

    // Checking observations takes time, in which rules can change, so it comes first. A permit for
    // a gate that review has just approved can do without, since starting checks them again.
    let is_eligible = matches!(call.held.review, Reviewing::Eligible { is_current: true, .. });
    if is_eligible
        && call.observations_hold.is_none()
        && (ended.is_none() || call.goal != Goal::Permit)
    {
        return Step::Need(Need::Observations);
    }
    let Some(rules) = &call.rules else { return Step::Need(Need::Rules) };
    let unmet = match rules {
        AccessDecision::Deny(by) => {
            return call.refuse_and_record(Refusal::Rule(by.clone()), Ruling::Denied(by.clone()));
        }
        AccessDecision::Allow(_) => None,
        AccessDecision::Gate(unmet) => Some(unmet),
    };
    if now >= call.lapses_at() {
        return refuse(Refusal::Lapsed);
    }
    if let Some(gate) = undecided {
        return undecided_gate(call, gate, unmet, now);
    }
    if let Some(step) = ended.and_then(|gate| approved_at(call, gate, unmet, now)) {
        return step;
    }
    match (rules, call.denial(), call.goal) {
        (AccessDecision::Allow(grounds), None, _) => {
            call.approve(Approval::Rules(grounds.clone()), now, None, THE_RULES)
        }
        (_, _, Goal::Redeem(_)) => refuse(Refusal::Stale),
        (_, Some(denial), _) => call.refuse_as_denied(denial),
        (AccessDecision::Gate(unmet), ..) => new_gate(call, unmet, ended),
        (AccessDecision::Deny(by), ..) => refuse(Refusal::Rule(by.clone())),
    }
}

/// Whether a start that was decided at `before`, and is now stored, may go to the host. If not, it
/// is given back and decided again.
pub(crate) fn may_hand_over(approval: &Approval, before: Marks, now: Marks) -> bool {
    !now.is_stopped
        && match approval {
            Approval::User(_) => true,
            Approval::Rules(_) => now.denials == before.denials,
            Approval::Review(_) => now == before,
        }
}

/// What this process owes the store. It does so whoever holds the session now.
fn owed(call: &Snapshot) -> Option<Step> {
    if let Some((gate, ending)) = &call.held.refusal {
        let is_open = call.open_gate().is_some_and(|open| open.id == *gate);
        return Some(match call.goal {
            Goal::Permit | Goal::Start | Goal::Redeem(_) => refuse(Refusal::of_ending(ending)),
            _ if is_open => commit(Action::End(ending.clone()), THE_CALL),
            _ => commit(Action::Overrule(*gate, ending.clone()), THE_CALL),
        });
    }
    // No read can settle a write that may still land. Only a write that makes it conflict can.
    Some(match call.held.doubt? {
        Doubt::MayLand => commit(Action::Fence, THE_CALL),
        Doubt::Unhanded => commit(Action::GiveBack, &[Session, Call, Gate, Denial]),
    })
}

/// A gate that is drafted or open. `unmet` is `None` if rules now allow the call.
fn undecided_gate(call: &Snapshot, gate: &GateFacts, unmet: Option<&Unmet>, now: Time) -> Step {
    let is_draft = call.held.draft.is_some();
    match (call.denial(), unmet) {
        (None, None) => return commit(Action::End(Ending::AllowedByRules), THE_RULES),
        // A person who can see the gate may still approve it, but nobody is asked anew.
        (Some(denial), _) if is_draft => return call.refuse_as_denied(denial),
        _ => {}
    }
    if let Reviewing::Eligible { .. } = call.held.review {
        return match standing_review(call, gate, unmet) {
            _ if call.denial().is_some() => Step::Decline(ReviewResult::Cancelled),
            None => Step::Decline(ReviewResult::Stale),
            Some(review) if is_draft && call.goal == Goal::Start => {
                call.approve(Approval::Review(review.clone()), now, Some(gate), A_REVIEW)
            }
            Some(_) => commit(Action::End(Ending::ApprovedByReview), A_REVIEW),
        };
    }
    let is_headless = call.terms.is_headless;
    match (&call.held.review, call.room) {
        _ if matches!(call.goal, Goal::Redeem(_)) => refuse(Refusal::Stale),
        _ if !is_draft => match &call.held.awaited {
            Some(shown) if is_headless => refuse(Refusal::ApprovalRequired(shown.clone())),
            _ => Step::WaitForPerson(gate.deadline),
        },
        (Reviewing::Running { is_in_grace }, _) if *is_in_grace || is_headless => {
            Step::WaitForReview(gate.deadline)
        }
        _ if is_headless => commit(Action::End(Ending::Unattended), THE_CALL),
        (_, None) => Step::Need(Need::Room),
        (_, Some(room)) if room.free == 0 => call.refuse_as_over_capacity(),
        _ => commit(Action::Open, &[Session, Call, Gate, Denial, OpenGates]),
    }
}

/// The refusal that an ended gate still holds for this asker.
fn refused_at(call: &Snapshot, gate: &EndedGate) -> Option<Step> {
    let awaited = call.held.awaited.as_ref();
    Some(match (&gate.ending, gate.ending.denial().cloned().map(Refusal::User)) {
        (Ending::TimedOut, _) => refuse(Refusal::TimedOut),
        (Ending::Unattended, _) => refuse(Refusal::ApprovalRequired(awaited?.clone())),
        (_, denied) if gate.is_spent => refuse(awaited.and(denied)?),
        (_, denied) => Step::Refuse(denied?, Some(SPEND)),
    })
}

/// Takes an ended gate's approval. `None` means that it has none which is still good.
fn approved_at(
    call: &Snapshot,
    gate: &EndedGate,
    unmet: Option<&Unmet>,
    now: Time,
) -> Option<Step> {
    let is_fresh = now < call.approval_lapses_at(gate.at, Some(&gate.facts));
    let (approval, basis) = match &gate.ending {
        _ if !gate.is_unused_approval() => return None,
        // A denial of an identical call does not undo what a person said about this very one.
        Ending::Answered(answer) if is_fresh && was_shown(&gate.facts, unmet) => {
            (Approval::User(answer.clone()), A_PERSONS_APPROVAL)
        }
        Ending::ApprovedByReview if call.denial().is_none() => {
            match standing_review(call, &gate.facts, unmet).filter(|_| is_fresh) {
                Some(review) => (Approval::Review(review.clone()), A_REVIEW),
                None => return Some(Step::Commit(SPEND)),
            }
        }
        _ => return None,
    };
    Some(call.approve(approval, gate.at, Some(&gate.facts), basis))
}

fn new_gate(call: &Snapshot, unmet: &Unmet, earlier: Option<&EndedGate>) -> Step {
    if !call.terms.timeout_is_allowed {
        return call.refuse_and_record(Refusal::TimeoutTooLong, Ruling::TimeoutTooLong);
    }
    let no_review = if unmet.ask_rule().is_some() {
        Some(ReviewResult::AskRule)
    } else if earlier.is_some_and(|gate| gate.ending == Ending::ApprovedByReview) {
        // Another review would let whatever changed have a second try.
        Some(ReviewResult::Stale)
    } else {
        call.stored.breaker_has_tripped.then_some(ReviewResult::BreakerTripped)
    };
    match call.room {
        None => Step::Need(Need::Room),
        Some(room) if room.free <= room.drafts => call.refuse_as_over_capacity(),
        Some(_) => Step::Draft(unmet.clone(), no_review),
    }
}

/// The review, if it may approve.
fn standing_review<'a>(
    call: &'a Snapshot,
    gate: &GateFacts,
    unmet: Option<&Unmet>,
) -> Option<&'a Review> {
    let Reviewing::Eligible { review, is_current: true } = &call.held.review else { return None };
    let is_barred =
        call.observations_hold == Some(false) || unmet.and_then(Unmet::ask_rule).is_some();
    (was_shown(gate, unmet) && !is_barred).then_some(review)
}

/// An approval covers the requirements that its gate showed, and no other.
fn was_shown(gate: &GateFacts, unmet: Option<&Unmet>) -> bool {
    let (shown, unmet) = (gate.unmet.requirements(), unmet.map_or(&[][..], Unmet::requirements));
    unmet.iter().all(|place| shown.binary_search(place).is_ok())
}

impl Snapshot {
    /// The gate that is drafted or open.
    pub(crate) fn undecided_gate(&self) -> Option<&Arc<GateFacts>> {
        self.held.draft.as_ref().or(self.open_gate())
    }

    pub(crate) fn open_gate(&self) -> Option<&Arc<GateFacts>> {
        if let Some(StoredGate::Open(gate)) = &self.stored.gate { Some(gate) } else { None }
    }

    fn denial(&self) -> Option<&gate::Denial> {
        self.held.denial.as_ref().or(self.stored.denial.as_ref())
    }

    fn lapses_at(&self) -> Time {
        match self.goal {
            Goal::Redeem(lapses_at) => lapses_at.min(self.terms.expires_at),
            _ => self.terms.expires_at,
        }
    }

    /// A later expiry does not prolong what was approved under an earlier one.
    fn approval_lapses_at(&self, given_at: Time, gate: Option<&GateFacts>) -> Time {
        let lapses_at = given_at.plus(self.terms.approval_lasts).min(self.lapses_at());
        gate.map_or(lapses_at, |gate| lapses_at.min(Time(gate.request.expires_at_unix_milli())))
    }

    fn approve(
        &self,
        approval: Approval,
        given_at: Time,
        gate: Option<&GateFacts>,
        basis: &'static [Fact],
    ) -> Step {
        let lapses_at = self.approval_lapses_at(given_at, gate);
        match self.goal {
            Goal::Start | Goal::Redeem(_) => commit(Action::Start(approval, lapses_at), basis),
            Goal::Permit | Goal::Settle => Step::Permit(approval, lapses_at),
        }
    }

    fn refuse_and_record(&self, refusal: Refusal, ruling: Ruling) -> Step {
        let record = Commit { action: Action::Record(ruling), basis: &[Session] };
        Step::Refuse(refusal, (self.goal != Goal::Settle).then_some(record))
    }

    fn refuse_as_denied(&self, denial: &gate::Denial) -> Step {
        let ruling = Ruling::DeniedBefore(denial.gate);
        self.refuse_and_record(Refusal::User(denial.answer.clone()), ruling)
    }

    fn refuse_as_over_capacity(&self) -> Step {
        self.refuse_and_record(Refusal::OverCapacity, Ruling::OverCapacity)
    }
}

fn commit(action: Action, basis: &'static [Fact]) -> Step {
    Step::Commit(Commit { action, basis })
}

fn refuse(refusal: Refusal) -> Step {
    Step::Refuse(refusal, None)
}

fn stopped(stop: Stop) -> Refusal {
    Refusal::Session(stop.into())
}
