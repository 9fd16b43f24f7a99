//! Why a session could not do something.

use harness_gate::ValidationError;
use harness_hook::Blocked;

use crate::Difference;
use crate::gate::Stop;
use crate::store::StoreError;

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

impl SessionError {
    pub(super) fn is_conflict(&self) -> bool {
        matches!(self, Self::Store(error) if error.is_conflict())
    }
}

pub(super) fn stopped(stop: Stop) -> SessionError {
    match stop {
        Stop::Closed => SessionError::Closed,
        Stop::Suspended => SessionError::Suspended,
        Stop::Superseded => SessionError::Superseded,
    }
}

fn list(differences: &[Difference]) -> String {
    differences.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}
