//! Finds a folder's repository without starting git, which would obey that repository.

use std::fs;
use std::path::{Path, PathBuf};

/// Its paths have no link in them.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Repository {
    /// The top of the working tree.
    pub(super) top: PathBuf,
    /// Where its index is.
    pub(super) own: PathBuf,
    /// Where its objects and settings are. Linked worktrees share this.
    pub(super) common: PathBuf,
}

const MAX_SETTINGS_BYTES: u64 = 1 << 20;

impl Repository {
    pub(super) fn around(folder: &Path) -> Option<Self> {
        let top = folder.ancestors().find(|top| {
            let marker = top.join(".git");
            marker.is_file() || marker.join("HEAD").is_file()
        })?;
        let (marker, top) = (top.join(".git"), top.to_owned());
        if marker.symlink_metadata().ok()?.is_dir() {
            return Some(Self { top, own: marker.clone(), common: marker });
        }
        // The file could name any folder, so that has to show that it belongs to this one.
        let own = named_in(&marker, "gitdir: ")?;
        if named_in(&own.join("gitdir"), "").as_ref() == Some(&marker) {
            let common = own.parent().filter(|it| it.ends_with("worktrees"))?.parent()?.to_owned();
            return Some(Self { top, own, common });
        }
        let is_submodule = |outer: Self| own.starts_with(outer.common);
        Self::around(top.parent()?).is_some_and(is_submodule).then(|| Self {
            top,
            common: own.clone(),
            own,
        })
    }

    /// The hooks, and the further settings, that its own settings name.
    pub(super) fn obeyed_paths(&self) -> Vec<PathBuf> {
        let settings = text_of(&self.common.join("config")).unwrap_or_default();
        let hooks = values(&settings, "hooksPath").map(|path| self.top.join(path));
        hooks.chain(values(&settings, "path").map(|path| self.common.join(path))).collect()
    }

    pub(super) fn uses_sha256(&self) -> bool {
        let settings = text_of(&self.common.join("config")).unwrap_or_default();
        values(&settings, "objectFormat").any(|format| format == "sha256")
    }
}

/// The values of a key in git's settings, in whichever section.
pub(super) fn values<'a>(settings: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let pairs = settings.lines().filter_map(|line| line.split_once('='));
    let named = pairs.filter(move |(name, _)| name.trim().eq_ignore_ascii_case(key));
    named.map(|(_, value)| value.trim().trim_matches('"')).filter(|value| !value.is_empty())
}

/// A small plain file. Opening anything else could wait for ever.
pub(super) fn text_of(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_SETTINGS_BYTES)?;
    fs::read_to_string(path).ok()
}

fn named_in(file: &Path, label: &str) -> Option<PathBuf> {
    file.parent()?.join(text_of(file)?.strip_prefix(label)?.trim_end()).canonicalize().ok()
}
