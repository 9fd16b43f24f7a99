//! What an observer is told when an operation ends.

use std::any::Any;
use std::fmt;

use crate::blocked::Blocked;
use crate::operation::Outcome;

/// How an operation ended: its outcome, a word for why, and the value that it ended with.
///
/// ```
/// use harness_hook::{Call, Observation, Origin, Outcome, Runner, Set};
///
/// struct Usage { tokens: u32 }
///
/// let meter = Set::new().around_all(|_| {
///     Observation::new().on_finish(|ending| {
///         if let Some(usage) = ending.detail::<Usage>() {
///             println!("{} after {} tokens", ending.outcome(), usage.tokens);
///         }
///     })
/// });
/// let step = Runner::new(meter)?.observe(&Call::step(Origin::new("session-1"), 0));
/// step.finish_with(Outcome::Completed, "answered", &Usage { tokens: 412 });
/// # Ok::<_, harness_hook::SetError>(())
/// ```
///
/// The easy mistake is to log the [detail](Self::detail), which can quote the call or a person.
/// The outcome and the [reason](Self::reason) are safe to log, and to use as a metric's labels.
#[derive(Clone, Copy)]
pub struct Ending<'a> {
    pub(crate) outcome: Outcome,
    pub(crate) cause: Option<&'a Cause<'a>>,
}

pub(crate) struct Cause<'a> {
    pub(crate) reason: &'static str,
    pub(crate) detail: &'a (dyn Any + Send + Sync),
}

impl<'a> Ending<'a> {
    /// The outcome.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// One word for why it ended so, if there is more to say than the outcome.
    ///
    /// This crate gives `guard_denied`, `guard_failed`, `error`, `panicked` and `dropped`. A host
    /// gives its own through [`InFlight::finish_with`](crate::InFlight::finish_with).
    pub fn reason(&self) -> Option<&'static str> {
        self.cause.map(|cause| cause.reason)
    }

    /// The value that the host ended the operation with, if it is a `T`.
    pub fn detail<T: Any>(&self) -> Option<&'a T> {
        self.cause?.detail.downcast_ref()
    }

    /// The denial or failure, if it was a guard that ended the operation.
    pub fn blocked(&self) -> Option<&'a Blocked> {
        self.detail()
    }
}

impl<'a> fmt::Debug for Ending<'a> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ending")
            .field("outcome", &self.outcome)
            .field("reason", &self.reason())
            .field("blocked", &self.blocked())
            .finish_non_exhaustive()
    }
}
