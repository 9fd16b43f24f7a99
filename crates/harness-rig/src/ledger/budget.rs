//! The rows of budgets: which a call is charged to, and spending from them.

use std::time::Duration;

use harness_gate::Charge;

use super::{change::Change, rows::Rows, rows::Spent, rows::key};
use crate::model::{CallFacts, Spending, StoreResult, StoredGate, Time};

/// A call's charges, each with the key of its budget's row.
#[derive(Default)]
pub(super) struct Charges(Vec<(Charge, String)>);

impl Charges {
    /// A gate brings its own, so a process that has an older configuration keeps those budgets too.
    pub(super) fn of(call: &CallFacts, gate: Option<&StoredGate>, session: &str) -> Self {
        let own = call.terms.charges();
        let others = gate.into_iter().flat_map(|it| it.facts().terms.charges());
        let with_key = |charge: &Charge| (charge.clone(), key::budget(charge, session));
        let mut all: Vec<_> =
            own.iter().chain(others.filter(|it| !own.contains(it))).map(with_key).collect();
        // Of two versions of one budget, the one with the longer window is first, and so is spent.
        let length = |it: &Charge| it.window().unwrap_or(Duration::MAX);
        all.sort_by(|(a, _), (b, _)| a.budget().cmp(b.budget()).then(length(b).cmp(&length(a))));
        Self(all)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|(_, key)| key)
    }

    pub(super) fn exceeded(&self, read: &Rows, now: Time) -> StoreResult<Vec<&Charge>> {
        let mut exceeded = Vec::new();
        for (charge, key) in &self.0 {
            exceeded.extend((!spending(read, key)?.has_room(charge, now)).then_some(charge));
        }
        Ok(exceeded)
    }

    /// Adds those that are `wanted` to their budgets, as they were `read`.
    pub(super) fn spend(
        &self,
        change: &mut Change<'_>,
        read: &Rows,
        is_wanted: impl Fn(&Charge) -> bool,
    ) -> StoreResult<Vec<Spent>> {
        let mut spent = Vec::<Spent>::new();
        for (charge, key) in self.0.iter().filter(|(charge, _)| is_wanted(charge)) {
            if spent.iter().any(|(earlier, _)| earlier == key) {
                continue;
            }
            let mut spending = spending(read, key)?;
            spent.push((key.clone(), spending.add(charge, change.now)));
            change.put_by_key(key.clone(), &spending);
        }
        Ok(spent)
    }
}

/// For a start that never reached its tool.
pub(super) fn give_back(change: &mut Change<'_>, read: &Rows, spent: &[Spent]) -> StoreResult {
    for (key, part) in spent {
        let mut spending = spending(read, key)?;
        spending.give_back(*part);
        change.put_by_key(key.clone(), &spending);
    }
    Ok(())
}

fn spending(read: &Rows, key: &str) -> StoreResult<Spending> {
    read.value(key).map(Option::unwrap_or_default)
}
