//! The temporary folders, and which part of them is scratch.

use std::path::PathBuf;

use crate::paths;
use crate::wildcard::{self, fold};

pub(crate) fn folders() -> [PathBuf; 2] {
    ["/tmp".into(), std::env::temp_dir()]
}

/// Whether a path or glob is scratch in this temporary folder. `own` are the workspace and the home
/// folder: what is around those is not, even there.
pub(crate) fn holds(folder: &str, path: &str, own: &[&str]) -> bool {
    let first =
        |path: &str| Some(fold(paths::names(paths::after(folder, path)?).next()?).into_owned());
    let is_around = |own: &&str| {
        first(own).zip(first(path)).is_some_and(|(own, name)| {
            own == name || wildcard::matches(&wildcard::widen(&name), &own)
        })
    };
    paths::after(folder, path).is_some() && !paths::climbs(path) && !own.iter().any(is_around)
}
