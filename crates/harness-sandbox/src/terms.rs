//! A confinement as it was asked for, before any look at the machine.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use crate::rules::FileRules;

#[derive(Clone)]
pub(crate) struct Terms {
    pub(crate) workspace: PathBuf,
    pub(crate) can_edit: bool,
    pub(crate) paths: Vec<(PathBuf, Access)>,
    pub(crate) variables: Vec<OsString>,
    pub(crate) rules: Arc<dyn FileRules>,
    pub(crate) state: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Access {
    Readable,
    Writable,
    Ruled,
    Frozen,
    Hidden,
}

impl Terms {
    pub(crate) fn paths(&self, access: Access) -> impl Iterator<Item = PathBuf> {
        let chosen = self.paths.iter().filter(move |(_, its)| *its == access);
        chosen.map(|(path, _)| self.workspace.join(path))
    }
}
