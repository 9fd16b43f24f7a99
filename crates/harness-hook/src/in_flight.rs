//! An operation between its begin and its end.
//!
//! Invariant: each observation is finished exactly once, last first, on every path out.

use std::sync::Arc;

use tracing::{Instrument, Span};

use crate::contain::contain;
use crate::observer::Observer;
use crate::{Blocked, Call, Ending, Observation, Operation, Outcome};

/// An operation whose observers have begun and whose guards have passed.
///
/// Dropping it reports [`Outcome::Cancelled`], or [`Outcome::Failed`] during a panic. It cannot be
/// cloned, and finishing consumes it, so an operation cannot end twice.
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
        self.end(Ending { outcome, blocked: None });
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
        self.finish(if result.is_ok() { Outcome::Completed } else { Outcome::Failed });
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

    pub(crate) fn block(mut self, blocked: &Blocked) {
        self.end(Ending { outcome: blocked.outcome(), blocked: Some(blocked) });
    }

    fn end(&mut self, ending: Ending<'_>) {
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
        let outcome = if std::thread::panicking() { Outcome::Failed } else { Outcome::Cancelled };
        self.end(Ending { outcome, blocked: None });
    }
}
