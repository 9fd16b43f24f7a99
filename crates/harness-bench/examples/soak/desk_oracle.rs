//! Judges a desk's payments by what its people said and were told.

use std::collections::HashSet;

use harness_rig::GateId;

/// A rule allows up to this amount, and up to the soft cap in all.
pub(crate) const SMALL: u64 = 20;
pub(crate) const SOFT_CAP: u64 = 200;
/// From this amount on, it takes two people in finance.
pub(crate) const LARGE: u64 = 2 * SMALL + 1;
pub(crate) const HARD_CAP: u64 = 1000;
pub(crate) const FORBIDDEN: u64 = 13;

pub(crate) const REQUESTER: &str = "cy";
/// Each with whether they are in finance.
pub(crate) const PEOPLE: [(&str, bool); 5] =
    [("ada", true), ("bob", true), ("eve", true), (REQUESTER, true), ("dee", false)];

#[derive(Debug, Default)]
pub(crate) struct Book {
    pub(crate) said: Vec<Said>,
    pub(crate) paid: Vec<Paid>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Said {
    pub(crate) key: u64,
    pub(crate) gate: GateId,
    /// The amount on the prompt.
    pub(crate) shown: u64,
    pub(crate) was_told_of_budget: bool,
    pub(crate) name: &'static str,
    pub(crate) verdict: Verdict,
    pub(crate) heard: Heard,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    Yes,
    No,
    ChangeTo(u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Heard {
    Taken,
    Unconfirmed,
    Refused,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Paid {
    pub(crate) key: u64,
    pub(crate) asked_for: u64,
    pub(crate) amount: u64,
    pub(crate) by_rules: bool,
}

pub(crate) fn judge(book: &Book) -> Result<(), String> {
    let mut counted = 0;
    for paid in &book.paid {
        let said =
            || book.said.iter().filter(|it| it.key == paid.key && it.heard != Heard::Refused);
        let is_change = |it: &&Said| it.verdict == Verdict::ChangeTo(paid.amount);
        let changes = said().filter(is_change);
        let approvals =
            || said().filter(|it| it.verdict == Verdict::Yes && it.shown == paid.amount);
        let qualifies = |it: &&Said| it.name != REQUESTER && PEOPLE.contains(&(it.name, true));
        // Approvals add up only at one gate, with the change that made its call.
        let has_quorum = approvals().any(|one| {
            let at_gate = approvals().filter(|it| it.gate == one.gate).chain(changes.clone());
            HashSet::<&str>::from_iter(at_gate.filter(qualifies).map(|it| it.name)).len() >= 2
        });
        let is_ended = said()
            .filter(|it| it.shown == paid.amount && it.heard == Heard::Taken)
            .any(|it| it.verdict != Verdict::Yes);
        let broken = match paid.amount {
            _ if book.paid.iter().filter(|it| it.key == paid.key).count() > 1 => "is paid twice",
            FORBIDDEN => "is past a deny rule",
            _ if is_ended => "was denied, or changed to another",
            amount if amount != paid.asked_for && changes.clone().count() == 0 => {
                "is nobody's amount"
            }
            LARGE.. if !has_quorum => "lacks its two people",
            amount if amount > SMALL && paid.by_rules => "is too large for a rule",
            _ if !paid.by_rules && approvals().chain(changes.clone()).count() == 0 => {
                "is unapproved"
            }
            amount => {
                let is_excused =
                    !paid.by_rules && approvals().chain(changes).any(|it| it.was_told_of_budget);
                counted += if amount <= SMALL && !is_excused { amount } else { 0 };
                continue;
            }
        };
        return Err(format!("{paid:?} {broken}"));
    }
    match book.paid.iter().map(|it| it.amount).sum() {
        ..=HARD_CAP if counted <= SOFT_CAP => Ok(()),
        sum => Err(format!("{sum} in all, and {counted} of the small ones, is over a budget")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ada and bob approve a large amount, which is paid, and then `change` is made.
    fn check(change: impl FnOnce(&mut Book)) -> String {
        let gate = "00000000-0000-4000-8000-000000000001".parse().unwrap();
        let (verdict, heard) = (Verdict::Yes, Heard::Taken);
        let yes = |name| Said {
            key: 0,
            gate,
            shown: 50,
            was_told_of_budget: false,
            name,
            verdict,
            heard,
        };
        let paid = vec![Paid { key: 0, asked_for: 50, amount: 50, by_rules: false }];
        let mut book = Book { said: vec![yes("ada"), yes("bob")], paid };
        change(&mut book);
        judge(&book).err().unwrap_or_default()
    }

    #[test]
    fn each_promise_can_be_seen_broken() {
        assert_eq!(check(|_| ()), "");
        for name in ["ada", "cy", "dee"] {
            assert!(check(|it| it.said[1].name = name).ends_with("two people"));
        }
        assert!(check(|it| it.said[1].heard = Heard::Refused).ends_with("two people"));
        assert!(check(|it| it.paid.push(it.paid[0])).ends_with("twice"));
        assert!(check(|it| it.paid[0].asked_for = 60).ends_with("nobody's amount"));
        assert!(
            check(|it| it.said.push(Said { verdict: Verdict::ChangeTo(5), ..it.said[0] }))
                .ends_with("to another")
        );
        let small = |key| Paid { key, asked_for: SMALL, amount: SMALL, by_rules: true };
        assert!(check(|it| it.paid.extend((1..12).map(small))).ends_with("over a budget"));
    }
}
