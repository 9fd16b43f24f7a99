//! Why a session could not do something.

use harness_gate::ValidationError;
use harness_hook::Blocked;

use super::manifest::Difference;
use super::store_error::StoreError;

/// Why a session could not be opened, or could not go on.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SessionError {
    /// An id, label, scope or path is not usable.
    #[error(transparent)]
    Invalid(#[from] ValidationError),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A guard refused the turn.
    #[error(transparent)]
    Guard(#[from] Blocked),
    /// There is no such session to restore.
    #[error("there is no such session in this scope")]
    NotFound,
    /// The configuration differs from the stored one in these ways, and nothing accepted that.
    #[error("the session's configuration has changed: {}", list(.0))]
    Drift(Vec<Difference>),
    /// It has closed for good.
    #[error("the session is closed")]
    Closed,
    /// It was suspended.
    #[error("the session is suspended: restore it to go on")]
    Suspended,
    /// Something else restored it, or deleted it.
    #[error("the session has another holder: restore it to take it back")]
    Superseded,
    /// It was opened outside a tokio runtime, or that runtime has shut down.
    #[error("a session needs a running tokio runtime")]
    NoRuntime,
}

/// Why a session takes no more calls.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Stop {
    Closed,
    Suspended,
    Superseded,
}

impl From<Stop> for SessionError {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Closed => Self::Closed,
            Stop::Suspended => Self::Suspended,
            Stop::Superseded => Self::Superseded,
        }
    }
}

fn list(differences: &[Difference]) -> String {
    differences.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}
