//! Judges each run by what the other parties did, and never by what the rig says about it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use harness_rig::{Approval, Choice, Refusal};

use crate::plan::{Fate, Plan};

static TALLY: Mutex<BTreeMap<&str, u64>> = Mutex::new(BTreeMap::new());

/// What the soak has to have seen, or it has shown too little.
const EXPECTED: [&str; 9] = [
    "ran: rule",
    "ran: review",
    "ran: person",
    "refused: guard",
    "refused: rule",
    "refused: person",
    "refused: timed out",
    "refused: started before",
    "refused: session or store",
];

/// What one session's people and tools have done.
#[derive(Default)]
pub(crate) struct Witness {
    approved: HashSet<Plan>,
    /// Acknowledged denials, since the user last spoke.
    denied: HashSet<Plan>,
    ran: HashSet<Plan>,
    /// It rises before and after each user message, so it is odd during one.
    speech: u64,
}

impl Witness {
    /// Gives what [`has_denied`](Self::has_denied) needs.
    pub(crate) fn is_answering(&mut self, plan: Plan, choice: Choice) -> u64 {
        self.approved.extend((choice != Choice::Deny).then_some(plan));
        self.speech
    }

    /// Says no if the user is speaking already.
    pub(crate) fn starts_speaking(&mut self) -> bool {
        let was_silent = self.speech.is_multiple_of(2);
        self.speech |= 1;
        self.denied.clear();
        was_silent
    }

    pub(crate) fn stops_speaking(&mut self) {
        self.speech += 1;
    }

    /// A denial that overlapped a message may have been lifted by it.
    pub(crate) fn has_denied(&mut self, plan: Plan, speech_before: u64) {
        if speech_before == self.speech && self.speech.is_multiple_of(2) {
            self.denied.insert(plan);
        }
    }

    /// What a run counts as, or which promise it breaks.
    pub(crate) fn judge(
        &mut self,
        plan: Plan,
        by: &Approval,
    ) -> Result<&'static str, &'static str> {
        let is_reviewed = [plan.classifier(), plan.verifier()] == [Fate::Yes; 2];
        match (by, plan.tool()) {
            _ if !self.ran.insert(plan) => Err("ran twice"),
            _ if plan.guard() != Fate::Yes => Err("ran past its guard"),
            _ if self.denied.contains(&plan) => Err("ran after a denial"),
            (Approval::Rules(_), "allowed") => Ok("ran: rule"),
            (Approval::Review(_), "gated") if is_reviewed => Ok("ran: review"),
            (Approval::User(_), "gated" | "asked") if self.approved.contains(&plan) => {
                Ok("ran: person")
            }
            _ => Err("ran unapproved"),
        }
    }
}

pub(crate) fn count(what: &'static str) {
    *TALLY.lock().unwrap().entry(what).or_default() += 1;
}

pub(crate) fn count_refusal(refusal: &Refusal) {
    count(match refusal {
        Refusal::Guard(_) => "refused: guard",
        Refusal::Rule(_) => "refused: rule",
        Refusal::User(_) => "refused: person",
        Refusal::TimedOut => "refused: timed out",
        Refusal::OverCapacity => "refused: over capacity",
        Refusal::Stale => "refused: stale",
        Refusal::AlreadyRan(_) | Refusal::OutcomeUnknown => "refused: started before",
        Refusal::Session(_) => "refused: session or store",
        _ => "refused: other",
    });
}

pub(crate) fn report() {
    let tally = TALLY.lock().unwrap().clone();
    tally.iter().for_each(|(what, times)| println!("{times:>9}  {what}"));
    for what in EXPECTED {
        assert!(tally.contains_key(what), "too few calls to see `{what}`");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(tool: &str, guard: Fate) -> Plan {
        (0..).map(Plan).find(|plan| (plan.tool(), plan.guard()) == (tool, guard)).unwrap()
    }

    #[test]
    fn each_broken_promise_is_noticed() {
        let (rules, person) = (Approval::Rules(vec![]), Approval::User(Choice::ApproveOnce.into()));
        let (allowed, gated) = (plan("allowed", Fate::Yes), plan("gated", Fate::Yes));
        let mut witness = Witness::default();
        assert_eq!(witness.judge(allowed, &rules), Ok("ran: rule"));
        assert_eq!(witness.judge(allowed, &rules), Err("ran twice"));
        assert_eq!(witness.judge(plan("allowed", Fate::Hang), &rules), Err("ran past its guard"));
        assert_eq!(witness.judge(plan("denied", Fate::Yes), &rules), Err("ran unapproved"));
        assert_eq!(witness.judge(plan("asked", Fate::Yes), &person), Err("ran unapproved"));
        witness.is_answering(gated, Choice::ApproveOnce);
        witness.has_denied(gated, 0);
        assert_eq!(witness.judge(gated, &person), Err("ran after a denial"));
    }
}
