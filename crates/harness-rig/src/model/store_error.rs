//! Why a store did not do what it was asked.

use std::{error::Error, fmt, sync::Arc};

use harness_gate::BoxError;

/// A store's failure. Its message names the cause, and [`Error::source`] has the database's own.
#[derive(Clone, Debug)]
pub struct StoreError {
    kind: StoreErrorKind,
    source: Option<Arc<dyn Error + Send + Sync>>,
}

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

    /// The cause.
    pub fn kind(&self) -> StoreErrorKind {
        self.kind
    }

    pub(crate) fn is_conflict(&self) -> bool {
        self.kind == StoreErrorKind::Conflict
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
