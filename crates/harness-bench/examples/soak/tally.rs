//! Counts what happened, since a soak in which little happens shows little.

use std::collections::BTreeMap;
use std::sync::Mutex;

static TALLY: Mutex<BTreeMap<&str, u64>> = Mutex::new(BTreeMap::new());

/// What a soak has to have seen. Each happens dozens of times in the shortest one.
const EXPECTED: [&str; 15] = [
    "a future was dropped",
    "a rule was removed",
    "a write was late",
    "answered: taken",
    "answered: unconfirmed",
    "desk: an approval did not count",
    "desk: over a budget",
    "desk: paid as changed",
    "ran: person",
    "ran: review",
    "ran: rules",
    "refused: guard",
    "refused: person",
    "refused: rule",
    "refused: started before",
];

pub(crate) fn count(what: &'static str) {
    *TALLY.lock().unwrap().entry(what).or_default() += 1;
}

/// Prints the counts, and starts them again.
pub(crate) fn report() {
    let tally = std::mem::take(&mut *TALLY.lock().unwrap());
    tally.iter().for_each(|(what, times)| println!("{times:>9}  {what}"));
    for what in EXPECTED {
        assert!(tally.contains_key(what), "too few calls to see `{what}`");
    }
}
