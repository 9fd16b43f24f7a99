//! Why something was not done.

use std::fmt::Display;
use std::iter;

use harness_gate::{Escaped, ValidationError};
use harness_rig::store::StoreError;
use harness_rig::{DefinitionError, Refusal, SessionError};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something was not done. If it is about a call, the tool must not run.
///
/// `Display` is one escaped line, with every cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The call was decided, and not approved.
    #[error(transparent)]
    Refused(Box<Refusal>),
    /// There was no decision: the configuration, the input or the store is at fault.
    #[error("{}", Escaped::line(.0))]
    Failed(String),
}

impl Error {
    /// Text to give the model as the tool's result.
    pub fn message_for_model(&self) -> String {
        match self {
            Self::Refused(refusal) => refusal.message_for_model(),
            Self::Failed(_) => format!(
                "The tool did not run, since the call could not be checked: {self}. Tell the user."
            ),
        }
    }

    pub(crate) fn new(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Session(error) => error.into(),
            refusal => Self::Refused(refusal.into()),
        }
    }
}

/// Says what an error is about.
pub(crate) trait Context<T> {
    fn context(self, subject: impl Display) -> Result<T>;
}

impl<T, E: std::error::Error> Context<T> for Result<T, E> {
    fn context(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| Error::new(format_args!("{subject}: {}", with_causes(&error))))
    }
}

fn with_causes(error: &dyn std::error::Error) -> String {
    let mut causes: Vec<_> =
        iter::successors(Some(error), |each| each.source()).map(ToString::to_string).collect();
    causes.dedup();
    causes.join(": ")
}

macro_rules! needs_no_context {
    ($($error:ty),*) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::Failed(with_causes(&error))
            }
        }
    )*};
}
needs_no_context!(
    DefinitionError,
    SessionError,
    StoreError,
    ValidationError,
    harness_sandbox::Error
);
