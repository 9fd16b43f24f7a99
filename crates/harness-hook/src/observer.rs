//! What an observer hands back when an operation begins, and is told when it ends.

use std::fmt;

use tracing::Span;

use crate::{Blocked, Call, Outcome};

/// An observer's interest in one operation: a span to run it under, a callback for its end, both
/// or neither.
#[must_use = "return it from the observer"]
pub struct Observation {
    pub(crate) span: Span,
    pub(crate) finish: Option<Box<Finish>>,
}

impl Observation {
    /// Asks for nothing more.
    pub fn new() -> Self {
        Self { span: Span::none(), finish: None }
    }

    /// Runs later observers, the guards, the operation and this observer's own finish under `span`.
    pub fn span(self, span: Span) -> Self {
        Self { span, ..self }
    }

    /// Calls `finish` exactly once, however the operation ends. A second callback replaces the first.
    ///
    /// It may run inside a destructor, so it should not block.
    pub fn on_finish(self, finish: impl FnOnce(Ending<'_>) + Send + Sync + 'static) -> Self {
        Self { finish: Some(Box::new(finish)), ..self }
    }
}

impl Default for Observation {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Observation").field("span", &self.span).finish_non_exhaustive()
    }
}

/// How an operation ended, as its observers are told.
#[derive(Clone, Copy, Debug)]
pub struct Ending<'a> {
    pub(crate) outcome: Outcome,
    pub(crate) blocked: Option<&'a Blocked>,
}

impl<'a> Ending<'a> {
    /// The outcome.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The denial or failure, if it was a guard that ended the operation.
    pub fn blocked(&self) -> Option<&'a Blocked> {
        self.blocked
    }
}

pub(crate) type Observer = dyn Fn(&Call) -> Observation + Send + Sync;
type Finish = dyn FnOnce(Ending<'_>) + Send + Sync;
