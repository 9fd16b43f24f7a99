use std::fmt;
use std::path::{Path, PathBuf};

/// A [frozen](crate::FileRules::is_frozen) file or folder that appeared while a command ran, and has
/// been moved out of the workspace. `Display` is a sentence, with the names escaped.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct SetAside {
    pub(crate) from: PathBuf,
    pub(crate) to: PathBuf,
}

impl SetAside {
    /// Where it was.
    pub fn from(&self) -> &Path {
        &self.from
    }

    /// Where it is now.
    pub fn to(&self) -> &Path {
        &self.to
    }
}

impl fmt::Display for SetAside {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, to } = self;
        write!(f, "{from:?} is not for a confined command to make, and was moved to {to:?}.")
    }
}
