//! Why a command cannot be confined.

use std::io;
use std::path::{Path, PathBuf};

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why a command cannot be confined, or could not be cleared up after. Never run it unconfined instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No confined process starts on this machine.
    #[error("there is no sandbox here: {cause}. {remedy}")]
    Unavailable {
        /// What went wrong.
        cause: String,
        /// What would mend it, as a sentence.
        remedy: &'static str,
    },
    /// The confinement could not hold as it is set up.
    #[error("{path:?} {problem}")]
    Unsuitable {
        /// The folder or file at fault.
        path: PathBuf,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// The file system failed.
    #[error("{path:?}")]
    Io {
        /// Where.
        path: PathBuf,
        /// How.
        source: io::Error,
    },
}

impl Error {
    pub(crate) fn unsuitable(path: &Path, problem: &'static str) -> Self {
        Self::Unsuitable { path: path.to_owned(), problem }
    }
}

/// Says which path an error is about.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for std::result::Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { path: path.to_owned(), source: source.into() })
    }
}
