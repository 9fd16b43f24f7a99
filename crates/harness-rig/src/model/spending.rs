//! What has been spent of one budget.
//!
//! Invariant: an amount counts for at least its whole window, so no stretch of that length holds more
//! than the limit.

use harness_gate::Charge;
use serde::{Deserialize, Serialize};

use super::time::Time;

/// Amounts that lapse close together share a part, which keeps the row small. So one can count for a
/// sixtieth of its window longer.
const PARTS: i64 = 60;

/// Millionths: until when they are kept, their sum, and when the latest of them was spent.
#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Spending(Vec<(Time, u64, Time)>);

/// An amount, with the time until which it is kept.
pub(crate) type Part = (Time, u64);

impl Spending {
    pub(crate) fn has_room(&self, charge: &Charge, now: Time) -> bool {
        let counted = self.0.iter().filter(|(.., latest)| counts(*latest, charge, now));
        charge.fits(counted.fold(0, |sum, (_, amount, _)| sum.saturating_add(*amount)))
    }

    /// Gives what it added.
    pub(crate) fn add(&mut self, charge: &Charge, now: Time) -> Part {
        let until = charge.window().map_or(Time(i64::MAX), |window| {
            let end = now.plus(window).0;
            let step = ((end - now.0) / PARTS).max(1);
            Time((end / step + 1) * step)
        });
        let amount = charge.amount().unwrap_or(0);
        // Another process may have a longer window, or this one may have had a shorter.
        self.0.retain(|(until, _, latest)| now < *until || counts(*latest, charge, now));
        match self.0.iter_mut().find(|part| part.0 == until) {
            Some(part) => *part = (until, part.1.saturating_add(amount), now.max(part.2)),
            None => self.0.push((until, amount, now)),
        }
        (until, amount)
    }

    pub(crate) fn give_back(&mut self, (until, amount): Part) {
        let part = self.0.iter_mut().filter(|part| part.0 == until);
        part.for_each(|(_, sum, _)| *sum = sum.saturating_sub(amount));
    }
}

/// By the window as it is now, whatever it was then.
fn counts(spent_at: Time, charge: &Charge, now: Time) -> bool {
    charge.window().is_none_or(|window| now <= spent_at.plus(window))
}
