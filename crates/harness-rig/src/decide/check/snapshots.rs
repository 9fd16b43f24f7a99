//! Every snapshot of one call, against a plain statement of what may approve it.

use harness_hook::Outcome;

use super::fixtures::*;
use crate::decide::{Action, Fact, Goal, Interest, Progress, Snapshot, Step, decide};
use crate::model::{Approval, Ending, Gate, Stop, StoredGate, Time};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Obstacle {
    None,
    StoppedInStore,
    StoppedHere,
    Started,
    Finished,
    UnstoredRefusal,
    StrayWrite,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum GateIs {
    Absent,
    Drafted,
    Open,
    Abandoned,
    Unused(End),
    Spent(End),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Denied {
    No,
    InStore,
    Here,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Overtaken {
    No,
    ByTheUser,
    ByTheWorld,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum By {
    Rules,
    Review,
    Person,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    goal: Goal,
    obstacle: Obstacle,
    gate: GateIs,
    shows_both: bool,
    rules: Rules,
    denied: Denied,
    review: (Verdict, Overtaken),
    now: Time,
}

impl Case {
    /// What approves the call or its gate, as the manual has it.
    fn approver(&self) -> Option<By> {
        let Self { gate, rules, now, .. } = *self;
        let is_undecided = matches!(gate, GateIs::Drafted | GateIs::Open);
        let is_refused = self.obstacle != Obstacle::None
            || rules == Rules::Deny
            || now >= REQUEST_EXPIRES
            || (is_undecided && now >= DEADLINE)
            || matches!(gate, GateIs::Abandoned | GateIs::Unused(End::No))
            || matches!(gate, GateIs::Spent(End::TimedOut));
        // With no asker, only a gate that a person can see is worth deciding.
        let is_wanted = self.goal != Goal::Settle || gate == GateIs::Open;
        // A review that declined is recorded before anything else happens to its gate.
        let is_unreported = gate == GateIs::Open && self.review.0 == Verdict::Declined;
        if is_refused || !is_wanted || is_unreported {
            return None;
        }
        let covers = (self.shows_both || rules != Rules::AllowNeither) && now < APPROVAL_LAPSES;
        let checks = is_undecided || matches!(self.goal, Goal::Start | Goal::Redeem);
        let stands = match self.review {
            (Verdict::Eligible, Overtaken::No) => true,
            (Verdict::Eligible, Overtaken::ByTheWorld) => !checks,
            _ => false,
        };
        let by_review = (stands && covers && rules != Rules::Ask).then_some(By::Review);
        let by_rules = (rules == Rules::AllowBoth).then_some(By::Rules);
        match gate {
            GateIs::Unused(End::Yes) if covers => Some(By::Person),
            _ if self.denied != Denied::No => None,
            GateIs::Unused(End::ByReview) => by_review,
            GateIs::Drafted | GateIs::Open => by_rules.or(by_review),
            _ => by_rules,
        }
    }

    fn snapshot(&self, fixtures: &Fixtures) -> Snapshot {
        let mut snapshot = Snapshot { goal: self.goal, ..fixtures.snapshot() };
        let (Snapshot { stored, held, .. }, facts) =
            (&mut snapshot, fixtures.gate(0, self.shows_both));
        match self.obstacle {
            Obstacle::None => {}
            Obstacle::StoppedInStore => stored.stop = Some(Stop::Superseded),
            Obstacle::StoppedHere => held.marks.stop = Some(Stop::Suspended),
            Obstacle::Started => stored.progress = Progress::Started,
            Obstacle::Finished => stored.progress = Progress::Finished(Outcome::Completed),
            Obstacle::UnstoredRefusal => held.refusal = Some((facts.id, End::No.ending())),
            Obstacle::StrayWrite => held.has_stray_write = true,
        }
        if self.gate == GateIs::Abandoned {
            held.interest = Interest::Abandoned;
        }
        match self.gate {
            GateIs::Absent => {}
            GateIs::Drafted => held.draft = Some(facts),
            GateIs::Open | GateIs::Abandoned => {
                held.awaited = Some(Gate::as_stored(facts.clone()));
                stored.gate = Some(StoredGate::Open(facts));
            }
            GateIs::Unused(end) => stored.gate = Some(end.stored(facts, false)),
            GateIs::Spent(end) => stored.gate = Some(end.stored(facts, true)),
        }
        stored.denial = (self.denied == Denied::InStore).then(denial);
        held.denial = (self.denied == Denied::Here).then(denial);
        held.review = fixtures.review(self.review.0);
        held.is_review_current =
            self.review.0 == Verdict::Eligible && self.review.1 != Overtaken::ByTheUser;
        snapshot
    }

    /// Fetches only what is asked for, so a check that is never asked for shows as a wrong step.
    fn step(&self, fixtures: &Fixtures) -> Step {
        let mut snapshot = self.snapshot(fixtures);
        loop {
            match decide(&snapshot, self.now) {
                Step::NeedRules if snapshot.rules.is_none() => {
                    snapshot.rules = Some(fixtures.rules(self.rules));
                }
                Step::NeedObservations if snapshot.observations_hold.is_none() => {
                    assert!(snapshot.rules.is_none(), "rules have to be the last thing asked");
                    snapshot.observations_hold = Some(self.review.1 != Overtaken::ByTheWorld);
                }
                Step::NeedRules | Step::NeedObservations => panic!("asked twice: {self:?}"),
                step => return step,
            }
        }
    }

    fn check(&self, fixtures: &Fixtures) -> bool {
        let by = |approval: &Approval| match approval {
            Approval::Rules(_) => By::Rules,
            Approval::Review(_) => By::Review,
            Approval::User(_) => By::Person,
        };
        let starts = matches!(self.goal, Goal::Start | Goal::Redeem);
        let step = self.step(fixtures);
        if self.obstacle == Obstacle::UnstoredRefusal && self.goal != Goal::Settle {
            assert!(matches!(step, Step::Refuse(_, None)), "it waits for the store: {self:?}");
        }
        let (approver, basis) = match step {
            Step::Permit(approval, _) if !starts => (Some(by(&approval)), None),
            Step::Commit(Action::Start(it, _), basis) if starts => (Some(by(&it)), Some(basis)),
            Step::Permit(..) | Step::Commit(Action::Start(..), _) => {
                panic!("not its goal: {self:?}")
            }
            Step::Commit(Action::End(Ending::ApprovedByReview), it) => (Some(By::Review), Some(it)),
            Step::Commit(Action::End(Ending::AllowedByRules), it) => (Some(By::Rules), Some(it)),
            Step::Commit(Action::End(ending), _) if ending.is_approval() => panic!("{self:?}"),
            Step::Draft(..) | Step::Commit(Action::Open, _) => {
                let may_ask = !matches!(self.goal, Goal::Settle | Goal::Redeem);
                assert!(may_ask && self.denied == Denied::No, "nobody may be asked: {self:?}");
                (None, None)
            }
            _ => (None, None),
        };
        assert_eq!(approver, self.approver(), "{self:?}");
        let rests_on: &[Fact] = match approver {
            Some(By::Review) => &[Fact::Denial, Fact::Conversation],
            Some(By::Rules) => &[Fact::Denial],
            _ => &[],
        };
        for fact in [Fact::Session, Fact::Call, Fact::Gate, Fact::SavedRules, Fact::Budgets]
            .iter()
            .chain(rests_on)
        {
            assert!(basis.is_none_or(|basis| basis.contains(fact)), "{fact:?}: {self:?}");
        }
        approver.is_some()
    }
}

/// The cases, with one part set to each of these values in turn.
fn each<T: Copy>(cases: Vec<Case>, values: &[T], set: impl Fn(&mut Case, T)) -> Vec<Case> {
    let with = |mut case, value| {
        set(&mut case, value);
        case
    };
    cases.into_iter().flat_map(|case| values.iter().map(move |value| with(case, *value))).collect()
}

#[test]
fn every_snapshot_approves_exactly_when_the_model_does() {
    use {GateIs::*, Goal::*, Obstacle as O, Rules::*, Verdict::*};
    let unused = [End::Yes, End::No, End::ByReview].map(Unused);
    let gates = [&[Absent, Drafted, Open, Abandoned][..], &unused, &End::ALL.map(Spent)].concat();
    let overtaken = [Overtaken::No, Overtaken::ByTheUser, Overtaken::ByTheWorld];
    let others = [None, InGrace, Running, Declined].map(|verdict| (verdict, Overtaken::No));
    let reviews = [&others[..], &overtaken.map(|by| (Eligible, by))].concat();
    let obstacles = [
        O::None,
        O::StoppedInStore,
        O::StoppedHere,
        O::Started,
        O::Finished,
        O::UnstoredRefusal,
        O::StrayWrite,
    ];

    let (obstacle, review, denied) = (O::None, reviews[0], Denied::No);
    let first = Case {
        goal: Settle,
        obstacle,
        gate: Absent,
        shows_both: true,
        rules: Deny,
        denied,
        review,
        now: EARLY,
    };
    let cases = each(vec![first], &[Settle, Submit, Permit, Start, Redeem], |it, x| it.goal = x);
    let cases = each(cases, &obstacles, |it, x| it.obstacle = x);
    let cases = each(cases, &gates, |it, x| it.gate = x);
    let cases = each(cases, &[false, true], |it, x| it.shows_both = x);
    let cases =
        each(cases, &[AllowBoth, AllowFirst, AllowNeither, Ask, Deny], |it, x| it.rules = x);
    let cases = each(cases, &[Denied::No, Denied::InStore, Denied::Here], |it, x| it.denied = x);
    let cases = each(cases, &reviews, |it, x| it.review = x);
    let cases =
        each(cases, &[EARLY, DEADLINE, APPROVAL_LAPSES, REQUEST_EXPIRES], |it, x| it.now = x);

    let fixtures = Fixtures::new();
    let approved = cases.iter().filter(|case| case.check(&fixtures)).count();
    assert_eq!(cases.len(), 411_600);
    assert!(approved > 1000, "{approved}");
}

#[test]
fn an_unstored_refusal_ends_no_gate_but_its_own() {
    let fixtures = Fixtures::new();
    let mut snapshot = fixtures.snapshot();
    snapshot.held.refusal = Some((gate_id(0), End::No.ending()));
    snapshot.stored.gate = Some(StoredGate::Open(fixtures.gate(1, true)));
    assert!(matches!(decide(&snapshot, EARLY), Step::Commit(Action::Overrule(..), _)));
}
