//! Why the program could not do what it was asked.

use std::fmt::Display;
use std::{io, iter};

use harness_gate::{Escaped, ValidationError};
use harness_rig::store::StoreError;
use harness_rig::{DefinitionError, SessionError};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of ours. `Display` is one escaped line, with every cause.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{}", Escaped::line(.0))]
    Failed(String),
    #[error("cannot write the output: {0}")]
    Output(io::Error),
}

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }

    /// Whoever read the output has seen enough.
    pub(crate) fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe)
    }

    pub(crate) fn with_causes(error: &dyn std::error::Error) -> Self {
        let mut causes: Vec<_> =
            iter::successors(Some(error), |each| each.source()).map(ToString::to_string).collect();
        causes.dedup();
        Self::Failed(causes.join(": "))
    }
}

/// Says what an error is about.
pub(crate) trait Context<T> {
    fn context(self, subject: impl Display) -> Result<T>;
}

impl<T, E: std::error::Error> Context<T> for Result<T, E> {
    fn context(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| Error::new(format_args!("{subject}: {}", Error::with_causes(&error))))
    }
}

macro_rules! needs_no_context {
    ($($error:ty),*) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::with_causes(&error)
            }
        }
    )*};
}
needs_no_context!(DefinitionError, SessionError, StoreError, ValidationError);
