//! Why the program could not do what it was asked.

use std::fmt::Display;
use std::io;

use harness_rig::store::StoreError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// The exit status for one. It is apart from the three by which `check` gives its decision.
pub(crate) const OUR_FAULT: u8 = 3;

/// A failure of ours. `Display` is one escaped line.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Failed(#[from] harness_engine::Error),
    #[error(transparent)]
    Server(#[from] harness_server::Error),
    #[error("cannot write the output: {0}")]
    Output(io::Error),
}

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        harness_engine::Error::Failed(message.to_string()).into()
    }

    /// Whoever read the output has seen enough.
    pub(crate) fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl From<harness_sandbox::Error> for Error {
    fn from(error: harness_sandbox::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Failed(error.into())
    }
}

/// Says what an error is about.
pub(crate) trait Context<T> {
    fn context(self, subject: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn context(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| Error::new(format_args!("{subject}: {error}")))
    }
}
