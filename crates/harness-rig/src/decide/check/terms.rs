//! Every snapshot of a call with approvers, a budget or changed arguments, against a plain statement
//! of when it may start.

use std::sync::Arc;

use harness_gate::*;
use serde_json::json;

use super::fixtures::{self, EARLY, Fixtures};
use crate::decide::{Action, Fact, Goal, Snapshot, Step, decide};
use crate::model::{
    Answer, Approval, CallFacts, Choice, EndedGate, Ending, GateFacts, StoredGate, Time,
};

/// Each with whether they are in finance. The requester is cy.
const PEOPLE: [(&str, bool); 4] = [("ada", true), ("bob", true), ("cy", true), ("dee", false)];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Demand {
    Nothing,
    Anybody,
    Finance,
    TwoOfFinance,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Room {
    Enough,
    OverAndAsks,
    OverAndRefuses,
}

/// What rules and budgets said at one time. With no demand, a rule allows the call.
type Terms = (Demand, Room);

#[derive(Clone, Copy, Debug, PartialEq)]
enum GateIs {
    Open,
    Approved,
    /// And whether the change has been collected.
    Changed(bool),
    /// It is the gate of the call that this one has replaced.
    Replaced,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    shown: Terms,
    now: Terms,
    gate: GateIs,
    /// A bit for each of the people who approved.
    approvals: usize,
}

fn judged(request: &Request, (demand, room): Terms) -> (CallTerms, AccessDecision) {
    let rule = match demand {
        Demand::Nothing => CallRule::allow("x"),
        Demand::Anybody => CallRule::ask("x").named("anybody"),
        Demand::Finance => CallRule::ask("x").named("finance").role("finance"),
        Demand::TwoOfFinance => CallRule::ask("x").named("two").role("finance").approvers(2),
    };
    let budget = Budget::count("b", "x", 1);
    let budget = if room == Room::OverAndRefuses { budget.refusing() } else { budget };
    let rules = CallRules::draft("1").rule(rule).budget(budget).build().unwrap();
    let terms = rules.judge(request, &Arguments::new(json!({})).unwrap());
    let exceeded = Vec::from_iter(terms.charges().iter().filter(|_| room != Room::Enough));
    let decision = terms.authorize(&Access::default(), request, &exceeded, &|_| false);
    (terms, decision)
}

impl Case {
    fn people(&self) -> impl Iterator<Item = (&'static str, bool)> {
        (0..).zip(PEOPLE).filter(|(bit, _)| self.approvals >> bit & 1 == 1).map(|(_, it)| it)
    }

    /// As the manual has it.
    fn may_start(&self) -> bool {
        let (demand, room) = self.now;
        let is_enough = match demand {
            Demand::Nothing | Demand::Anybody => true,
            Demand::Finance => self.people().any(|(_, finance)| finance),
            Demand::TwoOfFinance => {
                self.people().filter(|(name, finance)| *finance && *name != "cy").count() >= 2
            }
        };
        let was_told =
            room == Room::Enough || (room, self.shown.1) == (Room::OverAndAsks, Room::OverAndAsks);
        let needs_nobody = self.now == (Demand::Nothing, Room::Enough);
        match self.gate {
            GateIs::Changed(_) => false,
            GateIs::Open => needs_nobody && self.shown == (Demand::Anybody, Room::Enough),
            GateIs::Approved => is_enough && was_told,
            GateIs::Replaced => {
                let is_same_rule = demand == self.shown.0;
                needs_nobody || (is_same_rule && is_enough && was_told)
            }
        }
    }

    /// Whether it starts with nothing more from any person.
    fn starts(&self, fixtures: &Fixtures) -> Option<bool> {
        let plain = fixtures.gate(0, true);
        let request = RequestDraft::from(plain.request.clone())
            .require(Requirement::tool("x"))
            .build()
            .unwrap();
        let (terms, AccessDecision::Gate(unmet)) = judged(&request, self.shown) else {
            return None;
        };
        let answer = |(name, finance): (&str, bool)| {
            Answer::new(Choice::ApproveOnce).by(name).with_roles(finance.then_some("finance"))
        };
        let approvals: Vec<_> = self.people().map(answer).collect();
        let last = approvals.last()?.clone();
        let is_one_change = approvals.len() == 1;
        let facts =
            Arc::new(GateFacts { request, terms, unmet, approvals, ..GateFacts::clone(&plain) });
        let change = Answer::approve_with_changes(json!({ "n": 1 }))
            .by(last.approver()?)
            .with_roles(last.roles());
        let ended = |answer, is_spent| EndedGate {
            facts: facts.clone(),
            ending: Ending::Answered(answer),
            at: Time(1),
            is_spent,
        };

        let (terms, rules) = judged(&facts.request, self.now);
        let (site, request) = (facts.site.clone(), facts.request.clone());
        let call =
            CallFacts { id: site.digest, site, request, terms, names: [].into(), attempt: None };
        let mut snapshot = Snapshot {
            goal: Goal::Start,
            rules: Some(rules),
            call: Some(call.into()),
            ..fixtures.snapshot()
        };
        match self.gate {
            GateIs::Open => snapshot.stored.gate = Some(StoredGate::Open(facts.clone())),
            GateIs::Approved => snapshot.stored.gate = Some(StoredGate::Ended(ended(last, false))),
            GateIs::Changed(is_spent) => {
                snapshot.stored.gate = Some(StoredGate::Ended(ended(change, is_spent)))
            }
            GateIs::Replaced if is_one_change => {
                snapshot.replaced = Some(ended(change, true).into())
            }
            GateIs::Replaced => return None,
        }
        loop {
            match decide(&snapshot, EARLY) {
                Step::DraftApproved(unmet, approval) => {
                    let draft = GateFacts {
                        id: fixtures::gate_id(1),
                        unmet,
                        approvals: vec![approval],
                        ..GateFacts::clone(&facts)
                    };
                    snapshot.held.draft = Some(draft.into());
                }
                Step::Commit(Action::End(ending), _) => {
                    let facts = snapshot.undecided_gate().unwrap().clone();
                    let is_spent = ending == Ending::AllowedByRules;
                    snapshot.stored.gate =
                        Some(StoredGate::Ended(EndedGate { facts, ending, at: EARLY, is_spent }));
                    snapshot.held.draft = None;
                }
                Step::Commit(Action::Start(approval, _), basis) => {
                    assert!(basis.contains(&Fact::Budgets), "{self:?}");
                    let by_rules = matches!(approval, Approval::Rules(_));
                    assert!(!by_rules || self.now == (Demand::Nothing, Room::Enough), "{self:?}");
                    return Some(true);
                }
                step => {
                    let is_replaced = matches!(step, Step::Replace(_));
                    assert_eq!(is_replaced, self.gate == GateIs::Changed(true), "{self:?}");
                    return Some(false);
                }
            }
        }
    }
}

#[test]
fn every_snapshot_with_terms_starts_exactly_when_the_model_does() {
    use {Demand::*, GateIs::*, Room::*};
    let rooms = |demand| [Enough, OverAndAsks, OverAndRefuses].map(|room| (demand, room));
    let all = [Nothing, Anybody, Finance, TwoOfFinance].map(rooms).concat();
    let (fixtures, mut results) = (Fixtures::new(), Vec::new());
    for (shown, now) in all.iter().flat_map(|shown| all.iter().map(move |now| (*shown, *now))) {
        for gate in [Open, Approved, Changed(false), Changed(true), Replaced] {
            for case in (0..16).map(|approvals| Case { shown, now, gate, approvals }) {
                let Some(starts) = case.starts(&fixtures) else { continue };
                assert_eq!(starts, case.may_start(), "{case:?}");
                results.push(starts);
            }
        }
    }
    assert_eq!(results.len(), 5376);
    assert!(results.iter().filter(|starts| **starts).count() > 500);
}
