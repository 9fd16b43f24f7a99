//! A limit on how much many calls may do together.
//!
//! Invariant: amounts are whole millionths. A call's is rounded up and a limit down, so rounding
//! never adds room.

use std::{fmt, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::condition::{Condition, When};
use super::tools::Tools;
use crate::digest::Digest;
use crate::error::{Checked, label, must, normal};

const PLACES: usize = 6;
const ONE: u64 = 1_000_000;

/// A limit on a count of calls, or on the sum of one of their arguments. It is checked when its
/// [`CallRules`](crate::CallRules) are built.
///
/// It holds for a whole scope and for ever, and a call that is over it goes to a person, unless the
/// methods say otherwise. Every call that starts counts, but for one that a person approved as being
/// over it.
///
/// ```
/// use harness_gate::Budget;
/// use std::time::Duration;
///
/// let daily = Budget::sum("refunds", "refund", "amount", 500).window(Duration::from_hours(24));
/// let mails = Budget::count("mails", "send_*", 20).per_session().refusing();
/// ```
///
/// The easy mistake is to expect it to allow anything. It only limits what rules, review or a person
/// would let run.
#[derive(Clone)]
#[must_use]
pub struct Budget {
    pub(super) tools: Tools,
    pub(super) argument: Option<String>,
    pub(super) when: When,
    has_limit: bool,
    /// All but the amount.
    pub(super) charge: Charge,
}

/// What one call would take from one [`Budget`]. It says all that is needed to keep that budget.
#[derive(Clone, Deserialize, Eq, PartialEq, Serialize)]
pub struct Charge {
    budget: Arc<str>,
    account: Digest,
    amount: Option<u64>,
    limit: u64,
    window: Option<Duration>,
    is_per_session: bool,
    refuses: bool,
}

impl Budget {
    /// At most this many calls. What has been spent is kept under `name`.
    pub fn count(name: &str, tools: impl Into<Tools>, limit: u32) -> Self {
        Self::new(name, tools.into(), None, limit.into())
    }

    /// At most this sum of an argument, which may be nested, as in `payment.amount`. A call is over
    /// the budget if that is missing, negative or not a JSON number.
    pub fn sum(name: &str, tools: impl Into<Tools>, argument: &str, limit: impl Into<f64>) -> Self {
        Self::new(name, tools.into(), Some(argument), limit.into())
    }

    /// Counts only these calls, and those of which the condition cannot tell.
    pub fn when(self, condition: impl Condition + 'static) -> Self {
        Self { when: When(Some(Arc::new(condition))), ..self }
    }

    /// Holds for any stretch of time of this length.
    pub fn window(self, window: Duration) -> Self {
        Self { charge: Charge { window: Some(window), ..self.charge }, ..self }
    }

    /// Gives each session a budget of its own.
    pub fn per_session(self) -> Self {
        Self { charge: Charge { is_per_session: true, ..self.charge }, ..self }
    }

    /// Refuses a call that is over it, even one that a person has approved.
    pub fn refusing(self) -> Self {
        Self { charge: Charge { refuses: true, ..self.charge }, ..self }
    }

    fn new(name: &str, tools: Tools, argument: Option<&str>, limit: f64) -> Self {
        let limit = millionths(&limit.to_string()).map(|(limit, _)| limit);
        let charge = Charge {
            budget: name.into(),
            account: Digest::of_fields(["budget.v1", name, argument.unwrap_or("")]),
            amount: None,
            limit: limit.unwrap_or(0),
            window: None,
            is_per_session: false,
            refuses: false,
        };
        let (argument, has_limit) = (argument.map(str::to_owned), limit.is_some());
        Self { tools, argument, when: When::default(), has_limit, charge }
    }

    pub(super) fn check(&self) -> Checked {
        label("a budget's name", &self.charge.budget)?;
        normal("a budget's tool", self.tools.text())?;
        let mut names = self.argument.iter().flat_map(|path| path.split('.'));
        names.try_for_each(|name| normal("the argument that a budget sums", name))?;
        must(self.has_limit, "a budget's limit", "be between 0 and 18,000,000,000,000")?;
        let is_long_enough = self.charge.window.is_none_or(|it| it >= Duration::from_millis(1));
        must(is_long_enough, "a budget's window", "be at least a millisecond")
    }

    pub(super) fn charge(&self, arguments: Option<&Value>) -> Option<Charge> {
        let amount = self.argument.as_ref().map_or(Some(ONE), |path| {
            let number = path.split('.').try_fold(arguments?, |value, name| value.get(name))?;
            // A float's own digits, so that 0.1 and 0.2 make 0.3.
            let digits = number.as_u64().map(|it| it.to_string());
            let (amount, is_cut) = millionths(&digits.or(Some(number.as_f64()?.to_string()))?)?;
            amount.checked_add(is_cut.into())
        });
        (self.when.holds(arguments) != Some(false))
            .then(|| Charge { amount, ..self.charge.clone() })
    }
}

/// Also says whether further digits were cut off. `None` if it is negative or too large.
fn millionths(decimal: &str) -> Option<(u64, bool)> {
    let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
    Some((format!("{whole}{fraction:0<PLACES$.PLACES$}").parse().ok()?, fraction.len() > PLACES))
}

impl Charge {
    /// The budget's name.
    pub fn budget(&self) -> &str {
        &self.budget
    }

    /// Stands for the budget's name and what it adds up.
    pub fn account(&self) -> Digest {
        self.account
    }

    /// In millionths, or `None` if the call has no usable amount, and so is over the budget.
    pub fn amount(&self) -> Option<u64> {
        self.amount
    }

    /// Whether there is room for it once this many millionths are spent.
    pub fn fits(&self, spent: u64) -> bool {
        self.amount.and_then(|it| it.checked_add(spent)).is_some_and(|sum| sum <= self.limit)
    }

    /// How long it counts, if not for ever.
    pub fn window(&self) -> Option<Duration> {
        self.window
    }

    /// Whether each session has a budget of its own.
    pub fn is_per_session(&self) -> bool {
        self.is_per_session
    }

    /// Whether a call that is over the budget is refused, and not put to a person.
    pub fn refuses(&self) -> bool {
        self.refuses
    }
}

impl fmt::Debug for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Budget").field("name", &self.charge.budget).finish_non_exhaustive()
    }
}

// The amount is an argument.
impl fmt::Debug for Charge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Charge").field("budget", &self.budget).finish_non_exhaustive()
    }
}
