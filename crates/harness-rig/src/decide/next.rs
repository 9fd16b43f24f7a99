//! Turns a snapshot into the next step.
//!
//! Invariant: only [`decide`] lets a call start, and only when no deny rule matches and a positive
//! decision covers all that rules leave unmet. There is no I/O, clock or lock here.

use harness_gate::{AccessDecision, Unmet};

use super::snapshot::{Goal, Interest, Marks, Progress, Reviewing, Snapshot};
use super::step::Fact::{
    Budgets, Call, Conversation, Denial, Gate, OpenGates, SavedRules, Session,
};
use super::step::{Action, Fact, Step, THE_CALL};
use crate::model::*;

// What each step rests on, where that is more than the call.
const A_PERSON: &[Fact] = &[Session, Call, Gate, SavedRules, Budgets];
const THE_RULES: &[Fact] = &[Session, Call, Gate, SavedRules, Budgets, Denial];
const A_REVIEW: &[Fact] = &[Session, Call, Gate, SavedRules, Budgets, Denial, Conversation];
const AN_OPENING: &[Fact] = &[Session, Call, Gate, Denial, OpenGates];
const A_WITHDRAWAL: &[Fact] = &[Session, Call, Gate, Denial, Budgets];

/// The next step for one call.
///
/// Whatever can only refuse is looked at before whatever can approve.
pub(crate) fn decide(call: &Snapshot, now: Time) -> Step {
    if let Some(step) = call.owed().or_else(|| call.without_rules(now)) {
        return step;
    }
    let grounds = match &call.rules {
        None => return Step::NeedRules,
        Some(AccessDecision::Deny(by)) => {
            return call.refuse_and_record(Refusal::Rule(by.clone()), Ruling::Denied(by.clone()));
        }
        Some(AccessDecision::Allow(grounds)) => Some(grounds),
        Some(AccessDecision::Gate(_)) => None,
    };
    if now >= call.expires_at {
        return refuse(Refusal::Lapsed);
    }
    if let Some(gate) = call.undecided_gate() {
        return call.at_undecided_gate(gate, now);
    }
    if let Some(step) = call.ended_gate().and_then(|gate| call.approved_at(gate, now)) {
        return step;
    }
    match (grounds.cloned().map(Approval::Rules), call.refusal_as_denied()) {
        (Some(approval), None) => call.approve(approval, call.lapses_at(now, None), THE_RULES),
        _ if call.goal == Goal::Redeem => refuse(Refusal::Stale),
        (_, denied) => denied.unwrap_or_else(|| call.new_gate(now)),
    }
}

/// Whether a start that was decided at `before`, and is now stored, may go to the host. If not, it
/// is given back and decided again.
pub(crate) fn may_hand_over(approval: &Approval, before: Marks, now: Marks) -> bool {
    match approval {
        _ if now.stop.is_some() => false,
        Approval::User(_) => true,
        Approval::Rules(_) => now.denials == before.denials,
        Approval::Review(_) => now == before,
    }
}

impl Snapshot {
    /// What this process owes the store. It does so whoever holds the session now.
    fn owed(&self) -> Option<Step> {
        let Some((gate, ending)) = &self.held.refusal else {
            // No read can settle a write that may still land. Only a write that makes it conflict can.
            let withdraw = Step::Commit(Action::Withdraw, A_WITHDRAWAL);
            return self.held.has_stray_write.then_some(withdraw);
        };
        Some(match self.stored.open_gate() {
            _ if self.goal != Goal::Settle => refuse(Refusal::of_ending(ending)),
            Some(open) if open.id == *gate => end(ending.clone()),
            _ => Step::Commit(Action::Overrule(*gate, ending.clone()), THE_CALL),
        })
    }

    /// The steps that no rule could change.
    fn without_rules(&self, now: Time) -> Option<Step> {
        let Self { stored, held, .. } = self;
        let (undecided, open) = (self.undecided_gate(), stored.open_gate());
        // A permit for a gate that has been approved needs no check, since starting makes one.
        let needs_check = held.is_review_current && (undecided.is_some() || self.goal.starts());
        // A draft is left to those who wait for it, who can approve and start in one commit. So is
        // another process's gate, since its rules may be stricter, and would only open it again.
        let is_left = open.is_none() || held.interest == Interest::Foreign;
        Some(match &held.review {
            _ if let Some(stop) = stored.stop => refuse(Refusal::Session(stop.into())),
            // Before the next, because a suspended session still stores its abandonments.
            _ if undecided.is_some() && held.interest == Interest::Abandoned => {
                end(Ending::Abandoned)
            }
            _ if let Some(stop) = held.marks.stop => refuse(Refusal::Session(stop.into())),
            _ if let Some(refusal) = refusal_as_begun(stored.progress) => refusal,
            _ if undecided.is_some_and(|gate| gate.is_overdue(now)) => end(Ending::TimedOut),
            _ if open.is_some_and(|gate| gate.headless) => end(Ending::Unattended),
            Reviewing::Declined(_) if open.is_some() => Step::Commit(Action::Report, THE_CALL),
            _ if is_left && self.goal == Goal::Settle => Step::Wait(None),
            _ if let Some(refusal) = self.refused_at_gate() => refusal,
            // After that, since the rival may be the call that a person put in this one's place.
            _ if let Some(refusal) = refusal_as_begun(stored.rival) => refusal,
            // Checking takes time, in which rules can change, so it comes before them.
            _ if needs_check && self.observations_hold.is_none() => Step::NeedObservations,
            _ => return None,
        })
    }

    /// The refusal that an ended gate still holds for this asker.
    fn refused_at_gate(&self) -> Option<Step> {
        let (gate, awaited) = (self.ended_gate()?, self.held.awaited.as_ref());
        Some(match (&gate.ending, gate.ending.denial().cloned().map(Refusal::User)) {
            (ending, _) if ending.change().is_some() => self.at_changed_gate(gate),
            (Ending::TimedOut, _) => refuse(Refusal::TimedOut),
            (Ending::Unattended, _) => refuse(Refusal::ApprovalRequired(awaited?.clone())),
            (_, denied) if gate.is_spent => refuse(awaited.and(denied)?),
            (_, denied) => Step::Refuse(denied?, Some(Action::Spend)),
        })
    }

    fn at_changed_gate(&self, gate: &EndedGate) -> Step {
        let mut denials = self.held.denial.iter().chain(&self.stored.denial);
        match denials.find(|denial| denial.gate == gate.facts.id) {
            // Its write failed, and the change came first. The person was told that it holds.
            Some(denial) => refuse(Refusal::User(denial.answer.clone())),
            None if self.goal == Goal::Redeem => refuse(Refusal::Stale),
            // First, since until then a denial can still take the change back.
            None if !gate.is_spent => Step::Commit(Action::Spend, THE_CALL),
            None => Step::Replace(gate.clone()),
        }
    }

    fn at_undecided_gate(&self, gate: &GateFacts, now: Time) -> Step {
        let (is_draft, approved) = (self.held.draft.is_some(), self.standing_review(gate));
        let is_eligible = matches!(self.held.review, Reviewing::Eligible(_));
        let is_allowed =
            matches!(self.rules, Some(AccessDecision::Allow(_))) && !gate.is_for_people();
        let settled_by = gate.approvals.last().filter(|_| gate.quorum().is_met(&gate.approvals));
        let shown = self.held.awaited.clone().filter(|_| self.is_headless);
        match (self.refusal_as_denied(), approved) {
            // A person who can see the gate may still approve it, but nobody is asked anew.
            (Some(refusal), _) if is_draft => refusal,
            (Some(_), _) if is_eligible => Step::Decline(ReviewResult::Cancelled),
            (None, _) if is_allowed => Step::Commit(Action::End(Ending::AllowedByRules), THE_RULES),
            _ if is_draft && let Some(answer) = settled_by => end(Ending::Answered(answer.clone())),
            (None, Some(approval)) if is_draft && self.goal == Goal::Start => {
                self.approve(approval, self.lapses_at(now, Some(gate)), A_REVIEW)
            }
            (None, Some(_)) => Step::Commit(Action::End(Ending::ApprovedByReview), A_REVIEW),
            _ if is_eligible => Step::Decline(ReviewResult::Stale),
            _ if self.goal == Goal::Redeem => refuse(Refusal::Stale),
            _ if !is_draft && let Some(shown) = shown => refuse(Refusal::ApprovalRequired(shown)),
            _ if !is_draft => Step::WaitForPerson(gate.deadline),
            _ => match self.held.review {
                Reviewing::InGrace => Step::Wait(gate.deadline),
                Reviewing::Running if self.is_headless => Step::Wait(gate.deadline),
                _ if self.is_headless => end(Ending::Unattended),
                _ => self.with_room(false, Step::Commit(Action::Open, AN_OPENING)),
            },
        }
    }

    /// Takes an ended gate's approval. `None` means that it has none which is still good.
    fn approved_at(&self, gate: &EndedGate, now: Time) -> Option<Step> {
        let lapses_at = self.lapses_at(gate.at, Some(&gate.facts));
        Some(match (&gate.ending, self.standing_review(&gate.facts).filter(|_| now < lapses_at)) {
            _ if !gate.is_unused_approval() => return None,
            // A denial of an identical call does not undo what a person said about this very one.
            (Ending::Answered(answer), _) if now < lapses_at && self.is_covered(&gate.facts) => {
                self.approve(Approval::User(answer.clone()), lapses_at, A_PERSON)
            }
            _ if gate.ending != Ending::ApprovedByReview => return None,
            _ if self.refusal_as_denied().is_some() => return None,
            (_, Some(approval)) => self.approve(approval, lapses_at, A_REVIEW),
            (_, None) => Step::Commit(Action::Spend, THE_CALL),
        })
    }

    fn new_gate(&self, now: Time) -> Step {
        let Some(unmet) = self.unmet().filter(|_| self.timeout_is_allowed) else {
            return self.refuse_and_record(Refusal::TimeoutTooLong, Ruling::TimeoutTooLong);
        };
        if let Some(approval) = self.brought_approval(unmet, now) {
            return self.with_room(true, Step::DraftApproved(unmet.clone(), approval));
        }
        let no_review = match self.ended_gate().map(|earlier| &earlier.ending) {
            _ if unmet.ask_rule().is_some() => Some(ReviewResult::AskRule),
            // Another review would let whatever changed have a second try.
            Some(Ending::ApprovedByReview) => Some(ReviewResult::Stale),
            _ => self.stored.breaker_has_tripped.then_some(ReviewResult::BreakerTripped),
        };
        self.with_room(true, Step::Draft(unmet.clone(), no_review))
    }

    /// Whoever changed a call's arguments has approved the result, and that is good for its first gate.
    /// It does not answer an objection that they were never shown.
    fn brought_approval(&self, unmet: &Unmet, now: Time) -> Option<Answer> {
        let (call, replaced) = self.call.as_ref().zip(self.replaced.as_ref())?;
        let (seen, approval) =
            (&replaced.facts, replaced.ending.change()?.as_bare(Choice::ApproveOnce));
        let is_known = |rule: &str| {
            seen.unmet.ask_rule() == Some(rule)
                || seen.terms.ask_rules().iter().any(|it| **it == *rule)
        };
        let is_informed = unmet.ask_rule().is_none_or(|rule| {
            is_known(rule)
                && call.terms.ask_rules().iter().all(|rule| is_known(rule))
                && call.request.requirements() == seen.request.requirements()
                && self.was_shown(seen)
        });
        let is_fresh = self.stored.gate.is_none() && now < self.lapses_at(replaced.at, Some(seen));
        (is_informed && is_fresh && self.quorum().admits(&approval, &[]).is_ok())
            .then_some(approval)
    }

    /// A new draft leaves room for the drafts before it. One that opens was among those.
    fn with_room(&self, is_new: bool, step: Step) -> Step {
        match self.room {
            None => Step::NeedRoom,
            Some(room) if room.free > if is_new { room.drafts } else { 0 } => step,
            Some(_) => self.refuse_and_record(Refusal::OverCapacity, Ruling::OverCapacity),
        }
    }

    /// The review's approval, if nothing has overtaken it.
    fn standing_review(&self, gate: &GateFacts) -> Option<Approval> {
        let Reviewing::Eligible(review) = &self.held.review else { return None };
        let has_changed = !self.held.is_review_current || self.observations_hold == Some(false);
        let is_barred = has_changed || self.unmet().and_then(Unmet::ask_rule).is_some();
        (self.was_shown(gate) && !is_barred).then(|| Approval::Review(Review::clone(review)))
    }

    /// Whether the people who approved at this gate are all that the rules demand now.
    fn is_covered(&self, gate: &GateFacts) -> bool {
        let quorum = self.quorum();
        self.was_shown(gate) && (quorum.demands.is_empty() || quorum.is_met(&gate.approvals))
    }

    /// An approval covers the requirements that its gate showed and the budgets that it named, and no
    /// other.
    fn was_shown(&self, gate: &GateFacts) -> bool {
        self.unmet().is_none_or(|unmet| {
            let (shown, named) = (gate.unmet.requirements(), gate.unmet.over_budgets());
            unmet.requirements().iter().all(|place| shown.binary_search(place).is_ok())
                && unmet.over_budgets().iter().all(|budget| named.contains(budget))
        })
    }

    fn quorum(&self) -> Quorum<'_> {
        let requester = self.call.as_ref().and_then(|call| call.site.requester.name.as_deref());
        Quorum { demands: self.unmet().map_or(&[], Unmet::approvers), requester }
    }

    fn unmet(&self) -> Option<&Unmet> {
        if let Some(AccessDecision::Gate(unmet)) = &self.rules { Some(unmet) } else { None }
    }

    /// A later expiry does not prolong what was approved under an earlier one.
    fn lapses_at(&self, approved_at: Time, gate: Option<&GateFacts>) -> Time {
        let shown = gate.map_or(self.expires_at, |gate| Time(gate.request.expires_at_unix_milli()));
        approved_at.plus(self.approval_lasts).min(self.expires_at).min(shown)
    }

    fn approve(&self, approval: Approval, lapses_at: Time, basis: &'static [Fact]) -> Step {
        if !self.goal.starts() {
            return Step::Permit(approval, lapses_at);
        }
        Step::Commit(Action::Start(approval, lapses_at), basis)
    }

    /// If a person has denied an identical call, whether or not that is stored.
    fn refusal_as_denied(&self) -> Option<Step> {
        let denial = self.held.denial.as_ref().or(self.stored.denial.as_ref())?;
        let refusal = Refusal::User(denial.answer.clone());
        Some(self.refuse_and_record(refusal, Ruling::DeniedBefore(denial.gate)))
    }

    fn refuse_and_record(&self, refusal: Refusal, ruling: Ruling) -> Step {
        Step::Refuse(refusal, (self.goal != Goal::Settle).then_some(Action::Record(ruling)))
    }
}

fn refusal_as_begun(progress: Progress) -> Option<Step> {
    match progress {
        Progress::Unstarted => None,
        Progress::Started => Some(refuse(Refusal::OutcomeUnknown)),
        Progress::Finished(outcome) => Some(refuse(Refusal::AlreadyRan(outcome))),
    }
}

fn end(ending: Ending) -> Step {
    Step::Commit(Action::End(ending), THE_CALL)
}

fn refuse(refusal: Refusal) -> Step {
    Step::Refuse(refusal, None)
}
