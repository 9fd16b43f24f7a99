//! Two identical calls in two processes, in every order of events, under every outcome of a write.
//!
//! The store and the processes' memory are modelled, and every step comes from the real function.
//! The oracle knows only what people were shown and told, and what the rules were.

use std::collections::HashSet;

use harness_gate::AccessDecision;

use super::fixtures::*;
use crate::decide::{Action, Fact, Goal, Marks, Progress, Snapshot, Step, decide, may_hand_over};
use crate::model::{Approval, Choice, Review, ReviewResult, StoredGate};

/// Who asks for which call. Both processes have the first, and one has its twin too.
const ASKERS: [(usize, usize); 3] = [(0, 0), (0, 1), (1, 0)];

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
struct Gate {
    number: u8,
    shows_both: bool,
    end: Option<End>,
    is_spent: bool,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
enum By {
    Rules,
    Review,
    Person,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
enum Effect {
    Open(Gate),
    End(Gate, End),
    Start(By, Option<Gate>),
    Spend,
    Overrule(u8),
    Withdraw,
}

/// In place of versions, a write that is on its way is broken when a fact of its basis changes.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
struct Write {
    asker: usize,
    effect: Effect,
    basis: u8,
    is_broken: bool,
}

#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
enum Busy {
    #[default]
    No,
    Writing(Write),
    HandingOver(By),
}

/// One process's memory of one call.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
struct Asker {
    busy: Busy,
    /// A drafted gate, and the number of the one that it replaces.
    draft: Option<(Gate, Option<u8>)>,
    /// The gate that its review found eligible.
    eligible: Option<u8>,
    unstored_denial: Option<u8>,
    has_stray_write: bool,
    /// An identical call was denied in its process since it last decided.
    has_heard_denial: bool,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
struct World {
    rules: Rules,
    gates: [Option<Gate>; 2],
    /// Whose start the store has, for each call.
    started: [Option<usize>; 2],
    has_denial: bool,
    late: Option<Write>,
    askers: [Asker; 3],
    /// The two calls share a budget that refuses, with room for one, and people may change them.
    has_terms: bool,
    // What is left of each thing that is bounded.
    drafts: u8,
    rule_changes: u8,
    faults: u8,
    // The oracle's own account.
    has_run: [bool; 2],
    was_changed: [bool; 2],
    /// For each call, whether a person has said yes to a prompt with the second, or both requirements.
    yes: [[bool; 2]; 2],
    /// The processes that a person was told would refuse.
    refuses: [bool; 2],
    /// For each asker, the rules when its start was stored, and whether a denial had been by then.
    at_start: [Option<(Rules, bool)>; 3],
}

struct Explorer {
    fixtures: Fixtures,
    /// A saved rule comes and goes between these.
    rules: [Rules; 2],
    /// A flaw to plant in what `decide` is shown.
    flaw: fn(&mut Snapshot),
    seen: HashSet<World>,
    queue: Vec<World>,
    runs: HashSet<By>,
}

type Checked = Result<(), &'static str>;

fn bits(facts: &[Fact]) -> u8 {
    facts.iter().fold(0, |bits, fact| bits | 1 << *fact as u8)
}

impl World {
    /// Breaks the writes that rest on these facts of this call, or of either.
    fn touch(&mut self, call: Option<usize>, facts: &[Fact]) {
        let writing = self.askers.iter_mut().filter_map(|asker| match &mut asker.busy {
            Busy::Writing(write) => Some(write),
            _ => None,
        });
        for write in writing.chain(&mut self.late) {
            let is_its_call = call.is_none_or(|call| call == ASKERS[write.asker].1);
            write.is_broken |= is_its_call && write.basis & bits(facts) != 0;
        }
        // A write that can never land is as good as none.
        self.late.take_if(|write| write.is_broken);
        if facts.contains(&Fact::Call) {
            for (asker, (_, its)) in self.askers.iter_mut().zip(ASKERS) {
                asker.has_stray_write &= call != Some(its);
            }
        }
    }

    fn land(&mut self, Write { asker, effect, .. }: Write) {
        let call = ASKERS[asker].1;
        let (gate, is_new) = (self.gates[call], |new: Gate| {
            self.gates[call].is_none_or(|it| it.number != new.number)
        });
        let moves_call = match effect {
            Effect::Open(_) | Effect::Start(..) | Effect::Withdraw => true,
            Effect::End(gate, _) => is_new(gate),
            Effect::Spend | Effect::Overrule(_) => false,
        };
        let spent = |gate: Gate| Gate { is_spent: true, ..gate };
        self.gates[call] = match effect {
            Effect::Open(gate) => Some(gate),
            Effect::End(gate, end) => {
                let is_spent = !matches!(end, End::Yes | End::No | End::Changed | End::ByReview);
                Some(Gate { end: Some(end), is_spent, ..gate })
            }
            Effect::Start(_, Some(draft)) => {
                Some(spent(Gate { end: Some(End::ByReview), ..draft }))
            }
            Effect::Start(By::Rules, _) => None,
            Effect::Start(..) | Effect::Spend => gate.map(spent),
            Effect::Overrule(number) => gate.map(|it| match it.number == number && !it.is_spent {
                true => spent(Gate { end: Some(End::No), ..it }),
                false => it,
            }),
            Effect::Withdraw if self.started[call].is_none() => gate,
            Effect::Withdraw => gate.map(|it| Gate { is_spent: false, ..it }),
        };
        match effect {
            Effect::Start(..) => {
                self.started[call] = Some(asker);
                self.at_start[asker] = Some((self.rules, self.has_denial));
            }
            Effect::Withdraw => (self.started[call], self.at_start[asker]) = (None, None),
            Effect::End(_, End::No) | Effect::Overrule(_) => {
                self.has_denial = true;
                self.touch(None, &[Fact::Denial]);
            }
            _ => {}
        }
        if self.has_terms && matches!(effect, Effect::Start(..) | Effect::Withdraw) {
            self.touch(None, &[Fact::Budgets]);
        }
        // A denial that takes a change back makes it as if it had never been.
        self.was_changed[call] = self.gates[call].is_some_and(|it| it.end == Some(End::Changed))
            || (self.was_changed[call] && !matches!(effect, Effect::Overrule(_)));
        self.touch(Some(call), if moves_call { &[Fact::Call, Fact::Gate] } else { &[Fact::Gate] });
    }

    /// The oracle, as the tool is about to run.
    fn run(&mut self, asker: usize, by: By) -> Checked {
        let (process, call) = ASKERS[asker];
        let (rules, was_denied) = self.at_start[asker].take().ok_or("it runs with no start")?;
        let [second, both] = self.yes[call];
        match by {
            _ if std::mem::replace(&mut self.has_run[call], true) => Err("it runs twice"),
            _ if self.was_changed[call] => Err("it runs though a person changed it"),
            _ if self.has_terms && self.has_run == [true; 2] => Err("it runs over the budget"),
            _ if self.started[call] != Some(asker) => Err("it runs on another's start"),
            By::Person if both || (second && rules != Rules::AllowNeither) => Ok(()),
            By::Person => Err("it runs with a requirement that nobody approved"),
            _ if was_denied || self.refuses[process] => Err("it runs though its twin was denied"),
            By::Rules if rules != Rules::AllowBoth => Err("it runs on a rule that has gone"),
            By::Rules | By::Review => Ok(()),
        }
    }
}

impl Explorer {
    fn explore(
        rules: [Rules; 2],
        has_terms: bool,
        flaw: fn(&mut Snapshot),
    ) -> Result<Self, &'static str> {
        let (gates, started, late, askers, has_run, yes, refuses, at_start) = Default::default();
        let first = World {
            rules: rules[0],
            gates,
            started,
            has_denial: false,
            late,
            askers,
            drafts: 2,
            has_terms,
            was_changed: [false; 2],
            rule_changes: if has_terms { 1 } else { 2 },
            faults: 1,
            has_run,
            yes,
            refuses,
            at_start,
        };
        let (seen, runs) = Default::default();
        let mut explorer =
            Self { fixtures: Fixtures::new(), rules, flaw, seen, queue: vec![first], runs };
        while let Some(world) = explorer.queue.pop() {
            explorer.world_moves(world);
            for asker in 0..ASKERS.len() {
                explorer.person_answers(world, asker);
                explorer.asker_moves(world, asker)?;
            }
        }
        Ok(explorer)
    }

    fn reach(&mut self, world: World) {
        if self.seen.insert(world) {
            self.queue.push(world);
        }
    }

    fn world_moves(&mut self, world: World) {
        if world.rule_changes > 0 {
            let rules = self.rules[usize::from(world.rules == self.rules[0])];
            let mut next = World { rules, rule_changes: world.rule_changes - 1, ..world };
            // Only a rule that was found is in a basis, so one that comes breaks no write.
            if rules == Rules::AllowNeither {
                next.touch(None, &[Fact::SavedRules]);
            }
            self.reach(next);
        }
        if let Some(write) = world.late {
            let mut next = World { late: None, ..world };
            next.land(write);
            // Whoever wrote a start that has landed late finds it theirs.
            next.askers[write.asker].has_stray_write |= matches!(write.effect, Effect::Start(..));
            self.reach(next);
        }
    }

    /// A person answers the call's open gate, in the asker's process.
    fn person_answers(&mut self, world: World, asker: usize) {
        let ((process, call), local) = (ASKERS[asker], world.askers[asker]);
        let Some(gate) = world.gates[call].filter(|gate| gate.end.is_none()) else { return };
        if local.busy != Busy::No || local.unstored_denial.is_some() {
            return;
        }
        for end in [End::Yes, End::No].into_iter().chain(world.has_terms.then_some(End::Changed)) {
            let mut told = world;
            told.yes[call][usize::from(gate.shows_both)] |= end == End::Yes;
            told.refuses[process] |= end == End::No;
            for (other, (its, _)) in told.askers.iter_mut().zip(ASKERS) {
                other.has_heard_denial |=
                    end == End::No && its == process && other.busy != Busy::No;
            }
            let (effect, basis) = (Effect::End(gate, end), bits(&[Fact::Gate]));
            self.write(told, Write { asker, effect, basis, is_broken: false }, |next, is_known| {
                let is_owed = end == End::No && !is_known;
                next.askers[asker].unstored_denial = is_owed.then_some(gate.number);
            });
        }
    }

    /// Done, failed, landed with no reply, or still on its way. `then` is told if it is known done.
    fn write(&mut self, world: World, write: Write, then: impl Fn(&mut World, bool)) {
        let mut landed = world;
        landed.land(write);
        let mut outcomes = vec![(landed, true)];
        if world.faults > 0 {
            let late = World { late: Some(write), ..world };
            let faulty = [world, landed, late].map(|it| World { faults: world.faults - 1, ..it });
            outcomes.extend(faulty.map(|world| (world, false)));
        }
        for (mut next, is_known) in outcomes {
            then(&mut next, is_known);
            self.reach(next);
        }
    }

    fn asker_moves(&mut self, mut world: World, asker: usize) -> Checked {
        let local = world.askers[asker];
        match std::mem::take(&mut world.askers[asker].busy) {
            Busy::No => [Goal::Start, Goal::Permit]
                .into_iter()
                .for_each(|goal| self.decide(world, asker, goal)),
            Busy::Writing(write) if write.is_broken => {
                world.askers[asker].has_heard_denial = false;
                self.reach(world);
            }
            Busy::Writing(write) => self.write(world, write, |next, is_known| {
                let its = &mut next.askers[asker];
                match write.effect {
                    Effect::Start(by, _) if is_known => return its.busy = Busy::HandingOver(by),
                    Effect::Start(..) => its.has_stray_write = true,
                    Effect::End(_, End::No) | Effect::Overrule(_) if is_known => {
                        its.unstored_denial = None
                    }
                    _ => {}
                }
                (its.draft, its.has_heard_denial) = (None, false);
            }),
            Busy::HandingOver(by) => {
                (world.askers[asker].draft, world.askers[asker].has_heard_denial) = (None, false);
                // Its future may be dropped, which is no fault.
                let mut dropped = world;
                dropped.askers[asker].has_stray_write = true;
                self.reach(dropped);
                let approval = match by {
                    By::Rules => Approval::Rules(Vec::new()),
                    By::Review => Approval::Review(Review::new(ReviewResult::Approved, [])),
                    By::Person => Approval::User(Choice::ApproveOnce.into()),
                };
                let now = Marks { denials: local.has_heard_denial.into(), ..Marks::default() };
                if may_hand_over(&approval, Marks::default(), now) {
                    world.run(asker, by)?;
                    self.runs.insert(by);
                    self.reach(world);
                }
            }
        }
        Ok(())
    }

    fn snapshot(&self, world: &World, asker: usize, goal: Goal) -> Snapshot {
        let ((process, call), local) = (ASKERS[asker], world.askers[asker]);
        let facts = |gate: Gate| self.fixtures.gate(gate.number, gate.shows_both);
        let goal = if local.unstored_denial.is_some() && goal == Goal::Permit {
            Goal::Settle
        } else {
            goal
        };
        let mut snapshot =
            Snapshot { goal, observations_hold: Some(true), ..self.fixtures.snapshot() };
        let Snapshot { stored, held, rules, .. } = &mut snapshot;
        let is_spent = world.has_terms && world.started[1 - call].is_some();
        *rules = Some(self.fixtures.rules(if is_spent { Rules::Deny } else { world.rules }));
        stored.progress = world.started[call].map_or(Progress::Unstarted, |_| Progress::Started);
        stored.denial = world.has_denial.then(denial);
        stored.gate = world.gates[call].map(|gate| match gate.end {
            Some(end) => end.stored(facts(gate), gate.is_spent),
            None => StoredGate::Open(facts(gate)),
        });
        let mut neighbours = world.askers.iter().zip(ASKERS).filter(|(_, its)| its.0 == process);
        held.denial = neighbours.any(|(it, _)| it.unstored_denial.is_some()).then(denial);
        held.refusal = local.unstored_denial.map(|gate| (gate_id(gate), End::No.ending()));
        held.has_stray_write = local.has_stray_write;
        held.draft = local.draft.map(|(gate, _)| facts(gate));
        let latest = local.draft.map(|it| it.0).or(world.gates[call]).map(|gate| gate.number);
        if local.eligible.is_some() && local.eligible == latest {
            (held.review, held.is_review_current) = (self.fixtures.review(Verdict::Eligible), true);
        }
        (self.flaw)(&mut snapshot);
        snapshot
    }

    fn decide(&mut self, mut world: World, asker: usize, goal: Goal) {
        let call = ASKERS[asker].1;
        let (stored, has_started) = (world.gates[call], world.started[call].is_some());
        let number = stored.map(|gate| gate.number);
        let draft = &mut world.askers[asker].draft;
        draft.take_if(|(_, replaces)| *replaces != number || has_started);
        let draft = draft.map(|(gate, _)| gate);
        let (action, basis) = match decide(&self.snapshot(&world, asker, goal), EARLY) {
            Step::Commit(action, basis) => (action, bits(basis)),
            Step::Draft(unmet, no_review) if world.drafts > 0 => {
                world.drafts -= 1;
                let shows_both = unmet.requirements().len() == 2;
                let gate = Gate { number: world.drafts, shows_both, end: None, is_spent: false };
                world.askers[asker].draft = Some((gate, number));
                for is_eligible in [false, no_review.is_none()] {
                    world.askers[asker].eligible = is_eligible.then_some(gate.number);
                    self.reach(world);
                }
                return;
            }
            Step::Decline(_) => {
                world.askers[asker].eligible = None;
                return self.reach(world);
            }
            _ => return,
        };
        let effect = match action {
            Action::Open => Effect::Open(draft.unwrap()),
            Action::End(ending) => Effect::End(draft.or(stored).unwrap(), End::of(&ending)),
            Action::Start(Approval::Rules(_), _) => Effect::Start(By::Rules, None),
            Action::Start(Approval::Review(_), _) => Effect::Start(By::Review, draft),
            Action::Start(Approval::User(_), _) => Effect::Start(By::Person, None),
            Action::Spend => Effect::Spend,
            Action::Overrule(..) => Effect::Overrule(world.askers[asker].unstored_denial.unwrap()),
            Action::Withdraw => Effect::Withdraw,
            Action::Record(_) | Action::Report => return,
        };
        world.askers[asker].busy = Busy::Writing(Write { asker, effect, basis, is_broken: false });
        self.reach(world);
    }
}

fn check(rules: [Rules; 2], has_terms: bool, approvers: &[By]) {
    let explored = Explorer::explore(rules, has_terms, |_| {}).unwrap();
    println!("{rules:?}: {} states", explored.seen.len());
    assert_eq!(explored.runs, approvers.iter().copied().collect());
}

#[test]
fn in_every_order_only_what_was_approved_runs_as_a_rule_for_a_part_comes_and_goes() {
    check([Rules::AllowNeither, Rules::AllowFirst], false, &[By::Person, By::Review]);
}

#[test]
fn in_every_order_only_what_was_approved_runs_as_a_rule_for_the_whole_comes_and_goes() {
    check([Rules::AllowNeither, Rules::AllowBoth], false, &[By::Person, By::Review, By::Rules]);
}

#[test]
fn in_every_order_a_budget_holds_and_a_call_that_was_changed_never_runs() {
    let rules = [Rules::AllowNeither, Rules::AllowBoth];
    check(rules, true, &[By::Person, By::Review, By::Rules]);
    let ignores_budget = |it: &mut Snapshot| {
        if let Some(rules @ AccessDecision::Deny(_)) = &mut it.rules {
            *rules = Fixtures::new().rules(Rules::AllowNeither);
        }
    };
    assert_eq!(
        Explorer::explore(rules, true, ignores_budget).err(),
        Some("it runs over the budget")
    );
}

#[test]
fn the_oracle_notices_a_decision_that_misses_a_fact() {
    let flawed =
        |flaw| Explorer::explore([Rules::AllowNeither, Rules::AllowFirst], false, flaw).err();
    let overlooks_memory = flawed(|snapshot| snapshot.held.denial = None);
    assert_eq!(overlooks_memory, Some("it runs though its twin was denied"));
    let keeps_old_rules = flawed(|it| it.rules = Some(Fixtures::new().rules(Rules::AllowFirst)));
    assert_eq!(keeps_old_rules, Some("it runs with a requirement that nobody approved"));
}
