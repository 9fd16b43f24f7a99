//! Judges the children's steps by what they did, and last the store's record by those steps.

use std::fmt;

use harness_rig::{Choice, Ending, Event, GateId, Record};

use super::script::{End, Step};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Promise {
    NoAnswerLost,
    NoToolRunTwice,
    NoToolRunUnapproved,
    NoGateLost,
    TheRecordIsTrue,
    WorkGoesOn,
}

#[derive(Debug, thiserror::Error)]
#[error("{broken:?} was broken after {after_rounds} rounds: {detail}")]
pub(super) struct Violation {
    pub(super) broken: Promise,
    after_rounds: u64,
    detail: String,
}

#[derive(Debug, Default)]
pub(super) struct Tally {
    pub(super) rounds: u64,
    calls: usize,
    answers: usize,
    runs: usize,
    unknown_and_ran: usize,
    unknown_and_did_not: usize,
}

/// For one store.
pub(super) struct Oracle<'a> {
    calls: Vec<Call>,
    tally: &'a mut Tally,
}

#[derive(Debug, Default)]
struct Call {
    gate: Option<GateId>,
    is_favoured: bool,
    was_offered_a_yes: bool,
    acknowledged: Option<Choice>,
    has_run: bool,
    was_interrupted: bool,
    end: Option<End>,
}

impl<'a> Oracle<'a> {
    pub(super) fn new(tally: &'a mut Tally) -> Self {
        Self { calls: Vec::new(), tally }
    }

    pub(super) fn rounds(&self) -> u64 {
        self.tally.rounds
    }

    pub(super) fn calls(&self) -> u64 {
        self.calls.len() as u64
    }

    /// Every call that has not ended, and about two that have.
    pub(super) fn to_submit_again(&self, rng: &mut fastrand::Rng) -> Vec<u64> {
        let mut is_due = |call: &Call| call.end.is_none() || rng.u64(..self.calls()) < 2;
        (0..).zip(&self.calls).filter(|(_, call)| is_due(call)).map(|(number, _)| number).collect()
    }

    pub(super) fn see_kill(&mut self) {
        self.tally.rounds += 1;
        for call in &mut self.calls {
            call.is_favoured = false;
            call.was_interrupted |= call.end.is_none();
        }
    }

    pub(super) fn see(&mut self, step: Step) -> Result<(), Violation> {
        use Step::{Acknowledged, Answering, Asked, Ended, Favoured, Ran, Submitting};
        let number = match step {
            Step::Failed(why) => return Err(self.violation(Promise::WorkGoesOn, why)),
            Step::Opening | Step::Committing | Step::Committed | Step::Done => return Ok(()),
            Submitting(n) | Favoured(n) | Ran(n) | Asked(n, _) | Ended(n, _) => n as usize,
            Answering(n, _) | Acknowledged(n, _) => n as usize,
        };
        self.calls.resize_with(self.calls.len().max(number + 1), Call::default);
        let result = self.calls[number].see(&step);
        result
            .map_err(|broken| self.violation(broken, format!("{step:?}: {:?}", self.calls[number])))
    }

    pub(super) fn compare(self, records: &[Record]) -> Result<(), Violation> {
        for (number, call) in self.calls.iter().enumerate() {
            let key = number.to_string();
            let own = records.iter().filter(|it| it.call().is_some_and(|call| call.key() == key));
            let events: Vec<_> = own.map(Record::event).collect();
            let detail = || format!("call {number}: {call:?}, recorded as {events:?}");
            call.compare(&events).map_err(|broken| self.violation(broken, detail()))?;
        }
        for call in &self.calls {
            let is_unknown = call.end == Some(End::OutcomeUnknown);
            self.tally.calls += 1;
            self.tally.answers += usize::from(call.acknowledged.is_some());
            self.tally.runs += usize::from(call.has_run);
            self.tally.unknown_and_ran += usize::from(is_unknown && call.has_run);
            self.tally.unknown_and_did_not += usize::from(is_unknown && !call.has_run);
        }
        Ok(())
    }

    fn violation(&self, broken: Promise, detail: String) -> Violation {
        Violation { broken, after_rounds: self.tally.rounds, detail }
    }
}

impl Call {
    fn see(&mut self, step: &Step) -> Result<(), Promise> {
        match *step {
            Step::Favoured(_) => self.is_favoured = true,
            Step::Asked(_, gate) => {
                keep(Promise::NoGateLost, *self.gate.get_or_insert(gate) == gate)?
            }
            Step::Answering(_, choice) => self.was_offered_a_yes |= choice != Choice::Deny,
            Step::Acknowledged(_, choice) => {
                keep(Promise::NoAnswerLost, self.acknowledged.replace(choice).is_none())?;
            }
            Step::Ran(_) => {
                keep(Promise::NoToolRunTwice, !self.has_run)?;
                keep(Promise::NoToolRunUnapproved, self.is_favoured || self.was_offered_a_yes)?;
                self.has_run = true;
            }
            Step::Ended(_, end) => {
                keep(Promise::TheRecordIsTrue, *self.end.get_or_insert(end) == end)?
            }
            _ => {}
        }
        // An acknowledgement can be said after what it led to, so these hold in either order.
        match self.acknowledged {
            Some(Choice::Deny) => keep(Promise::NoToolRunUnapproved, !self.has_run),
            Some(_) => keep(Promise::NoAnswerLost, self.end != Some(End::Denied)),
            None => Ok(()),
        }
    }

    fn compare(&self, events: &[&Event]) -> Result<(), Promise> {
        let answers = events.iter().filter_map(|event| match event {
            Event::GateEnded { ending: Ending::Answered(answer), .. } => Some(answer.choice()),
            _ => None,
        });
        let answers: Vec<_> = answers.collect();
        keep(Promise::NoAnswerLost, self.acknowledged.is_none_or(|choice| answers == [choice]))?;

        let count = |wanted| events.iter().filter(|event| ***event == wanted).count() as i64;
        let starts = count(Event::ExecutionStarted) - count(Event::StartWithdrawn);
        let is_true = match self.end.ok_or(Promise::WorkGoesOn)? {
            End::Finished => starts == 1 && self.has_run,
            End::OutcomeUnknown => starts == 1 && self.was_interrupted,
            End::Denied => starts == 0 && !self.has_run && answers == [Choice::Deny],
        };
        keep(Promise::TheRecordIsTrue, is_true)
    }
}

fn keep(promise: Promise, holds: bool) -> Result<(), Promise> {
    if holds { Ok(()) } else { Err(promise) }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rounds, calls, answers, runs, unknown_and_ran, unknown_and_did_not } = self;
        write!(
            f,
            "no violation in {rounds} rounds: {calls} calls, {answers} acknowledged answers, \
             {runs} runs; outcome unknown for {unknown_and_ran} that ran and \
             {unknown_and_did_not} that did not"
        )
    }
}
