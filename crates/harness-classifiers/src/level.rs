use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::SettingError;

/// How much is approved without a person. Each level includes the ones before it.
#[derive(
    Clone, Copy, Debug, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Level {
    /// Reads files in the workspace.
    #[default]
    Read,
    /// Also creates and edits them, except those that configure git, an agent or a toolchain.
    Edit,
    /// Also runs the project's usual build, test and lint commands, and so the project's code.
    Build,
}

impl Level {
    /// The name that configuration files use: `read`, `edit` or `build`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Edit => "edit",
            Self::Build => "build",
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Level {
    type Err = SettingError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        [Self::Read, Self::Edit, Self::Build]
            .into_iter()
            .find(|level| level.as_str() == text)
            .ok_or(SettingError::new("level", "must be `read`, `edit` or `build`"))
    }
}
