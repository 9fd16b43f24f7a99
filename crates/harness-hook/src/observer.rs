//! What an observer hands back when an operation begins.

use std::fmt;

use tracing::Span;

use crate::call::Call;
use crate::ending::Ending;

/// An observer's interest in one operation: a span to run it under, a callback for its end, both
/// or neither.
///
/// ```
/// use std::time::Instant;
///
/// use harness_hook::{Call, Observation, Set};
///
/// fn timed(call: &Call) -> Observation {
///     let (operation, start) = (call.operation(), Instant::now());
///     Observation::new().on_finish(move |ending| {
///         println!("{operation} {} in {:?}", ending.outcome(), start.elapsed());
///     })
/// }
/// let set = Set::new().around_all(timed);
/// ```
///
/// The easy mistake is to take an observer's call for proof that the operation runs. Observers
/// begin before the guards, so only the [`Ending`] says what happened.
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

pub(crate) type Observer = dyn Fn(&Call) -> Observation + Send + Sync;
type Finish = dyn FnOnce(Ending<'_>) + Send + Sync;
