//! What the host says about single files.

use std::borrow::Cow;
use std::path::Path;

/// Says which files a confined command must not read or change.
///
/// It is asked about each name in the workspace for every command, from the top down, so be quick, and
/// judge the last name alone: what it has said of a folder holds for all below.
///
/// ```
/// use harness_sandbox::{Confinement, File, FileRules, View};
///
/// struct Mine;
///
/// impl FileRules for Mine {
///     fn view(&self, file: File<'_>) -> View {
///         if file.path().ends_with(".env") { View::Blank } else { View::Shown }
///     }
///
///     fn is_frozen(&self, file: File<'_>) -> bool {
///         file.path().ends_with(".envrc")
///     }
/// }
///
/// let confinement = Confinement::editing("/srv/app").with_rules(Mine);
/// ```
pub trait FileRules: Send + Sync {
    /// What a command sees of it. It can change only what is [shown](View::Shown).
    fn view(&self, file: File<'_>) -> View;

    /// Whether it has to stay as it is. A new one is [set aside](crate::SetAside) when the command ends.
    fn is_frozen(&self, file: File<'_>) -> bool;

    /// A file of settings without its secrets. It is used for [`View::Masked`], and for the settings
    /// of git and cargo in the home folder.
    fn mask<'a>(&self, settings: &'a str) -> Cow<'a, str> {
        settings.into()
    }
}

/// What a confined command sees of a file or folder. For a link, that goes for where it leads.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum View {
    /// All of it.
    Shown,
    /// A file's text, after [`FileRules::mask`].
    Masked,
    /// An empty file. A folder keeps its names, and the rules are asked about each.
    Blank,
    /// An empty file, or an empty folder.
    Hidden,
}

/// A file, folder or link that [`FileRules`] are asked about.
#[derive(Clone, Copy, Debug)]
pub struct File<'a> {
    pub(crate) path: &'a Path,
    pub(crate) is_folder: bool,
    pub(crate) is_link: bool,
    pub(crate) is_in_blank_folder: bool,
}

impl<'a> File<'a> {
    /// Absolute, with no link before its last name.
    pub fn path(self) -> &'a Path {
        self.path
    }

    /// Whether it is a folder, and not a link to one.
    pub fn is_folder(self) -> bool {
        self.is_folder
    }

    /// Whether it is a symbolic link.
    pub fn is_link(self) -> bool {
        self.is_link
    }

    /// Whether a folder above it was [`View::Blank`].
    pub fn is_in_blank_folder(self) -> bool {
        self.is_in_blank_folder
    }
}

pub(crate) struct NoRules;

impl FileRules for NoRules {
    fn view(&self, _: File<'_>) -> View {
        View::Shown
    }

    fn is_frozen(&self, _: File<'_>) -> bool {
        false
    }
}
