//! What the host is told when guards stop an operation.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use crate::denial::Denial;
use crate::operation::{Operation, Outcome};

/// The operation must not run.
///
/// ```
/// use harness_hook::Blocked;
///
/// fn tell_the_model(blocked: &Blocked) -> &str {
///     match blocked {
///         Blocked::Denied(denial) => denial.reason(),
///         Blocked::Failed(_) => "A check could not be made. Try again later.",
///     }
/// }
/// ```
///
/// The easy mistake is to carry on after `Failed`, since nobody said no. Nobody said yes either.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Blocked {
    /// A guard refused on purpose.
    #[error("{0}")]
    Denied(Denial),
    /// A guard gave no usable answer.
    #[error(transparent)]
    Failed(GuardFailure),
}

impl Blocked {
    /// The outcome that observers are given: `Denied` or `Failed`.
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Denied(_) => Outcome::Denied,
            Self::Failed(_) => Outcome::Failed,
        }
    }
}

/// A guard that broke, and how.
///
/// A guard's own error may quote the call, so only [`Error::source`] gives it out.
#[derive(Clone)]
pub struct GuardFailure {
    pub(crate) operation: Operation,
    pub(crate) index: usize,
    pub(crate) kind: FailureKind,
    pub(crate) source: Option<Arc<dyn Error + Send + Sync>>,
}

impl GuardFailure {
    /// The operation that was being guarded.
    pub fn operation(&self) -> Operation {
        self.operation
    }

    /// The guard's place among all the guards of its [`Set`](crate::Set), from zero.
    pub fn index(&self) -> usize {
        self.index
    }

    /// How it broke.
    pub fn kind(&self) -> FailureKind {
        self.kind
    }
}

impl fmt::Debug for GuardFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GuardFailure")
            .field("operation", &self.operation)
            .field("index", &self.index)
            .field("kind", &self.kind)
            .finish_non_exhaustive()
    }
}

impl fmt::Display for GuardFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "guard {} of {} {}", self.index, self.operation, self.kind)
    }
}

// By hand, because a derived `source` would be the `Arc`, which callers cannot downcast.
impl Error for GuardFailure {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

/// The ways in which a guard can break.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum FailureKind {
    /// It returned an error other than a denial.
    Error,
    /// It panicked, or the timer that limits it did.
    Panic,
    /// It tried to deny with a code or reason that [`Denial::new`] refuses.
    MalformedDenial,
    /// It had not answered when its [timer](crate::Runner::with_guard_timer) fired.
    TimedOut,
}

impl fmt::Display for FailureKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "returned an error",
            Self::Panic => "panicked",
            Self::MalformedDenial => "made a malformed denial",
            Self::TimedOut => "timed out",
        })
    }
}
