//! Judges each run by what the people were told, and never by what the rig has stored.
//!
//! Where two things overlap in time, the rig may take them in either order. So a run is a violation
//! only if no order excuses it, and a busy machine can hide one but never invent one.

use harness_rig::Choice;

use crate::history::{Claim, Given, History, NEVER, Run, Tick, Told};
use crate::plan::{Fate, Plan};

/// The first broken promise, with the call that shows it.
pub(crate) fn judge(history: &History) -> Result<(), (Plan, &'static str)> {
    let runs_of = |plan| history.runs.iter().filter(|run| run.plan == plan).count();
    for run in &history.runs {
        let judged = keep(runs_of(run.plan) == 1, "ran twice").and(judge_run(history, run));
        judged.map_err(|broken| (run.plan, broken))?;
    }
    match history.said_to_have_run.iter().find(|plan| runs_of(**plan) == 0) {
        Some(plan) => Err((*plan, "was said to have run, and had not")),
        None => Ok(()),
    }
}

fn judge_run(history: &History, run: &Run) -> Result<(), &'static str> {
    let (action, needs) = (run.plan.action(), run.plan.action().needs());
    let needs_any = |name: &str| needs.iter().any(|need| need == name);
    keep(run.plan.guard() == Fate::Yes, "ran past its guard")?;
    keep(!needs_any("denied"), "ran past a deny rule")?;

    // `earliest` is the first moment at which the start can have been decided.
    let (earliest, approved) = match run.claim {
        Claim::Rules => (run.asked, &[][..]),
        Claim::Review(place) => {
            let review = &history.reviews[place];
            let earliest = run.asked.max(review.ended);
            let is_sound = review.action == action && action.verifier() == Fate::Yes;
            keep(is_sound && !needs_any("asked"), "ran on a review that could not approve it")?;
            let mut heard = history.messages.iter().filter(|message| message.was_taken);
            let is_stale = heard.any(|it| review.began < it.began && it.ended < earliest);
            keep(!is_stale, "ran on a review from before the user spoke")?;
            (earliest, &needs[..])
        }
        Claim::Answer(place) => {
            let answer = &history.answers[place];
            judge_answer(history, run, place)?;
            (run.asked.max(answer.began), &answer.shown[..])
        }
    };
    let is_met = |need: &String| {
        need == "allowed" || approved.contains(need) || may_be_saved(history, need, earliest, run)
    };
    keep(needs.iter().all(is_met), "ran with a requirement that nobody approved")?;

    // What a person says about this very call outranks what was said about an identical one.
    let is_denied = |answer: &Given| {
        answer.plan.action() == action
            && binds(answer, run, earliest)
            && !history.messages.iter().any(|it| answer.began < it.ended && it.began < run.ran)
    };
    let is_by_a_person = matches!(run.claim, Claim::Answer(_));
    keep(is_by_a_person || !history.answers.iter().any(is_denied), "ran after its twin's denial")
}

/// Whether the answer at `place` can be what the gate ended with, given all that was told about it.
fn judge_answer(history: &History, run: &Run, place: usize) -> Result<(), &'static str> {
    let answer = &history.answers[place];
    keep(answer.plan == run.plan && answer.choice != Choice::Deny, "ran unapproved")?;
    keep(may_have_landed(answer, place), "ran on an approval that was said to have failed")?;
    let others = history.answers.iter().enumerate().filter(|(other, _)| *other != place);
    others.filter(|(_, other)| other.gate == answer.gate).try_for_each(|(_, other)| {
        let is_consistent = match other.told {
            Told::Taken | Told::AlreadyRefused => false,
            Told::TakenHere => !binds(other, run, run.asked.max(answer.began)),
            Told::AlreadyApproved(by) => by == Some(place),
            Told::Unconfirmed | Told::NoSuchGate => true,
        };
        keep(is_consistent, "ran though a person was told that its gate had ended otherwise")
    })
}

/// Whether a person had been told, before the start, that this denial holds for the run's handle.
fn binds(answer: &Given, run: &Run, earliest: Tick) -> bool {
    let holds = match answer.told {
        Told::Taken => true,
        Told::TakenHere => answer.through == Some(run.handle),
        _ => false,
    };
    answer.choice == Choice::Deny && holds && answer.ended < earliest
}

fn may_have_landed(answer: &Given, place: usize) -> bool {
    [Told::Taken, Told::Unconfirmed, Told::AlreadyApproved(Some(place))].contains(&answer.told)
}

/// Whether a saved rule may have met `need` at some moment between `earliest` and the run.
fn may_be_saved(history: &History, need: &String, earliest: Tick, run: &Run) -> bool {
    history.answers.iter().enumerate().any(|(place, answer)| {
        let saves = matches!(answer.choice, Choice::ApproveAlways | Choice::ApproveForSession);
        let saved_by = if answer.told == Told::Taken { answer.ended } else { NEVER };
        let is_removed = || {
            history.removals.iter().any(|it| {
                (&it.need, it.saved_by) == (need, answer.choice)
                    && saved_by < it.began
                    && it.ended < earliest
            })
        };
        saves
            && answer.shown.contains(need)
            && answer.began < run.ran
            && may_have_landed(answer, place)
            && !is_removed()
    })
}

fn keep(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(otherwise) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::{Favoured, Message, Removal};

    /// Two identical calls with two needs each, which nothing but a person objects to.
    fn twins() -> [Plan; 2] {
        let is_plain = |plan: &Plan| {
            let (action, guard) = (plan.action(), plan.guard());
            action.needs().iter().filter(|need| need.starts_with("need")).count() == 2
                && [guard, action.verifier()] == [Fate::Yes; 2]
        };
        let mut pairs = (0..).map(|number| [Plan(number), Plan(number + 1)]);
        pairs.find(|[a, b]| a.action() == b.action() && is_plain(a) && is_plain(b)).unwrap()
    }

    /// Through handle 0, from `began` to the next tick.
    fn answer(plan: Plan, choice: Choice, told: Told, began: Tick) -> Given {
        let gate = format!("00000000-0000-4000-8000-{:012}", plan.0).parse().unwrap();
        let shown = plan.action().needs();
        Given { plan, gate, shown, choice, through: Some(0), began, told, ended: began + 1 }
    }

    /// The first twin runs on handle 0, between the ticks 50 and 60, and then `change` is made.
    fn check(claim: Claim, change: impl FnOnce(&mut History)) -> &'static str {
        let [plan, _] = twins();
        let mut history = History {
            answers: vec![answer(plan, Choice::ApproveOnce, Told::Taken, 30)],
            reviews: vec![Favoured { action: plan.action(), began: 1, ended: 2 }],
            runs: vec![Run { plan, handle: 0, claim, asked: 50, ran: 60 }],
            ..History::default()
        };
        change(&mut history);
        judge(&history).map_or_else(|(_, broken)| broken, |()| "")
    }

    #[test]
    fn a_run_needs_an_approval_of_its_own_and_happens_once() {
        let ([plan, twin], answered) = (twins(), Claim::Answer(0));
        assert_eq!([answered, Claim::Review(0)].map(|claim| check(claim, |_| ())), [""; 2]);
        assert_eq!(check(answered, |it| it.runs.push(it.runs[0])), "ran twice");
        assert_eq!(check(answered, |it| it.answers[0].plan = twin), "ran unapproved");
        assert!(check(Claim::Rules, |_| ()).ends_with("nobody approved"));
        assert!(check(Claim::Review(0), |it| it.reviews[0].action.0 += 1).contains("could not"));
        assert!(check(answered, |it| it.said_to_have_run = vec![plan, twin]).ends_with("had not"));
        let guarded = (0..).map(Plan).find(|plan| plan.guard() == Fate::Hang).unwrap();
        assert_eq!(check(answered, |it| it.runs[0].plan = guarded), "ran past its guard");
        let message = Message { began: 3, ended: 4, was_taken: true };
        assert!(check(Claim::Review(0), |it| it.messages.push(message)).ends_with("user spoke"));
    }

    #[test]
    fn a_denial_binds_a_twin_as_far_as_the_person_was_told() {
        let denied = |told, began, change: fn(&mut History)| {
            check(Claim::Review(0), |history| {
                history.answers.push(answer(twins()[1], Choice::Deny, told, began));
                change(history);
            })
        };
        for told in [Told::Taken, Told::TakenHere] {
            assert_eq!(denied(told, 10, |_| ()), "ran after its twin's denial");
            assert_eq!(denied(told, 55, |_| ()), "");
        }
        assert_eq!(denied(Told::Unconfirmed, 10, |_| ()), "");
        assert_eq!(denied(Told::TakenHere, 10, |it| it.runs[0].handle = 1), "");
        let speak = |it: &mut History| {
            it.messages.push(Message { began: 20, ended: 21, was_taken: false });
        };
        assert_eq!(denied(Told::Taken, 10, speak), "");
    }

    #[test]
    fn what_was_not_shown_needs_a_rule_that_is_still_there() {
        let removed_at = |began| {
            check(Claim::Answer(0), |history| {
                let (need, saved_by) = (history.answers[0].shown.remove(0), Choice::ApproveAlways);
                history.answers.push(answer(twins()[1], saved_by, Told::Taken, 10));
                history.removals.push(Removal { need, saved_by, began, ended: began + 1 });
            })
        };
        assert_eq!(removed_at(20), "ran with a requirement that nobody approved");
        assert_eq!([removed_at(5), removed_at(55)], [""; 2]);
    }

    #[test]
    fn a_late_approval_runs_only_if_nobody_was_told_otherwise() {
        let then_denied = |told| {
            check(Claim::Answer(0), |history| {
                history.answers[0].told = Told::Unconfirmed;
                history.answers.push(answer(twins()[0], Choice::Deny, told, 40));
            })
        };
        assert_eq!([Told::AlreadyApproved(Some(0)), Told::Unconfirmed].map(then_denied), [""; 2]);
        for told in [Told::Taken, Told::TakenHere, Told::AlreadyRefused] {
            assert!(then_denied(told).ends_with("had ended otherwise"), "{told:?}");
        }
        let failed = check(Claim::Answer(0), |it| it.answers[0].told = Told::AlreadyRefused);
        assert!(failed.ends_with("said to have failed"));
    }
}
