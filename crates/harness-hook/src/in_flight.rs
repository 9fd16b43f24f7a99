//! An operation between its begin and its end.
//!
//! Invariant: each observation is finished exactly once, last first, on every path out.

use std::any::Any;
use std::sync::Arc;

use tracing::{Instrument, Span};

use crate::blocked::Blocked;
use crate::call::Call;
use crate::contain::contain;
use crate::ending::{Cause, Ending};
use crate::observer::{Observation, Observer};
use crate::operation::{Operation, Outcome};

/// An operation whose observers have begun and whose guards have passed.
///
/// Dropping it reports [`Outcome::Cancelled`], or [`Outcome::Failed`] during a panic. It cannot be
/// cloned, and finishing consumes it, so an operation cannot end twice.
///
/// ```
/// use harness_hook::{Call, Origin, Outcome, Runner};
///
/// let step = Runner::default().observe(&Call::step(Origin::new("session-1"), 0));
/// match step.span().in_scope(|| "12".parse::<u32>()) {
///     Ok(_) => step.finish(Outcome::Completed),
///     Err(error) => step.finish_with(Outcome::Failed, "unreadable", &error),
/// }
/// ```
///
/// The easy mistake is to leave through `?` before finishing, which reports an error as cancelled.
/// [`run`](Self::run) finishes on both paths.
#[derive(Debug)]
#[must_use = "dropping it reports the operation as cancelled"]
pub struct InFlight {
    operation: Operation,
    observations: Vec<Observation>,
}

impl InFlight {
    /// The span to run the operation under: the last one that an observer supplied, else a
    /// disabled one.
    pub fn span(&self) -> &Span {
        static NONE: Span = Span::none();
        let mut spans = self.observations.iter().map(|observation| &observation.span);
        spans.rfind(|span| !span.is_disabled()).unwrap_or(&NONE)
    }

    /// Ends the operation, and tells its observers in reverse order.
    pub fn finish(mut self, outcome: Outcome) {
        self.end(Ending { outcome, cause: None });
    }

    /// Ends the operation, and also tells its observers why, and with what.
    ///
    /// `reason` is a word such as `timed_out`. It is static so that it can hold nothing of the call,
    /// and so be logged. An observer that knows the type of `detail` can
    /// [read it](Ending::detail); pass `&()` if there is none.
    pub fn finish_with(
        mut self,
        outcome: Outcome,
        reason: &'static str,
        detail: &(dyn Any + Send + Sync),
    ) {
        self.end(Ending { outcome, cause: Some(&Cause { reason, detail }) });
    }

    /// Runs `operation` under [the span](Self::span), and finishes as completed on `Ok` or failed
    /// on `Err`.
    ///
    /// # Errors
    ///
    /// The operation's own, unchanged.
    pub async fn run<T, E>(
        self,
        operation: impl IntoFuture<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let result = operation.into_future().instrument(self.span().clone()).await;
        match result {
            Ok(_) => self.finish(Outcome::Completed),
            Err(_) => self.finish_with(Outcome::Failed, "error", &()),
        }
        result
    }

    pub(crate) fn begin(call: &Call, observers: &[Arc<Observer>]) -> Self {
        let observations = Vec::with_capacity(observers.len());
        let mut in_flight = Self { operation: call.operation(), observations };
        for observer in observers {
            match contain(|| in_flight.span().in_scope(|| observer(call))) {
                Some(observation) => in_flight.observations.push(observation),
                None => in_flight.log_panic("begin"),
            }
        }
        in_flight
    }

    pub(crate) fn block(self, blocked: &Blocked) {
        let reason = match blocked {
            Blocked::Denied(_) => "guard_denied",
            Blocked::Failed(_) => "guard_failed",
        };
        self.finish_with(blocked.outcome(), reason, blocked);
    }

    fn end(&mut self, ending: Ending<'_>) {
        // Last first, so that each observer's span closes inside those that began before it.
        while let Some(last) = self.observations.last_mut() {
            // The observation stays listed meanwhile, so that its own span is still the current one.
            if let Some(finish) = last.finish.take()
                && contain(|| self.span().in_scope(|| finish(ending))).is_none()
            {
                self.log_panic("finish");
            }
            self.observations.pop();
        }
    }

    #[cold]
    fn log_panic(&self, phase: &'static str) {
        let operation = self.operation.as_str();
        self.span().in_scope(|| tracing::error!(operation, phase, "an observer panicked"));
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        if self.observations.is_empty() {
            return;
        }
        let (outcome, reason) = match std::thread::panicking() {
            true => (Outcome::Failed, "panicked"),
            false => (Outcome::Cancelled, "dropped"),
        };
        self.end(Ending { outcome, cause: Some(&Cause { reason, detail: &() }) });
    }
}
