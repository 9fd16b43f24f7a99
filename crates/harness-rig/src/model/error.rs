//! Why a session or its store could not do something.

use std::{error::Error, fmt, sync::Arc};

use harness_gate::{BoxError, ValidationError};
use harness_hook::Blocked;

use super::manifest::Difference;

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

pub(crate) type SessionResult<T = ()> = Result<T, SessionError>;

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

/// A store's failure. Its message names the cause, and [`Error::source`] has the database's own.
#[derive(Clone, Debug)]
pub struct StoreError {
    kind: StoreErrorKind,
    source: Option<Arc<dyn Error + Send + Sync>>,
}

pub(crate) type StoreResult<T = ()> = Result<T, StoreError>;

/// The cause of a [`StoreError`].
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreErrorKind {
    /// An expectation of a batch did not hold, and nothing was written.
    #[error("another writer changed the store first")]
    Conflict,
    /// There is no room left.
    #[error("the store is full")]
    Full,
    /// Something else has held it for too long.
    #[error("the store is locked")]
    Locked,
    /// It cannot be written.
    #[error("the store is read-only")]
    ReadOnly,
    /// What it holds cannot be read.
    #[error("the store is corrupt")]
    Corrupt,
    /// It is some other file or database.
    #[error("the store is not a harness-rig database")]
    NotAStore,
    /// A later release wrote it.
    #[error("the store has a newer format than this release reads")]
    NewerFormat,
    /// It cannot be opened or connected to.
    #[error("the store is unreachable")]
    Unreachable,
    /// It did not answer within the time limit.
    #[error("the store did not answer in time")]
    TimedOut,
    /// Anything else.
    #[error("the store failed")]
    Other,
}

impl StoreError {
    /// An error with the database's own as its source, which must hold no password.
    pub fn new(kind: StoreErrorKind, source: impl Into<BoxError>) -> Self {
        Self { kind, source: Some(source.into().into()) }
    }

    /// An expectation of a batch did not hold, and nothing was written.
    pub fn conflict() -> Self {
        StoreErrorKind::Conflict.into()
    }

    getters! {
        /// The cause.
        kind -> StoreErrorKind = kind;
    }
}

impl From<StoreErrorKind> for StoreError {
    fn from(kind: StoreErrorKind) -> Self {
        Self { kind, source: None }
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.fmt(f)
    }
}

// By hand, because a derived `source` would be the `Arc`, which callers cannot downcast.
impl Error for StoreError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}
