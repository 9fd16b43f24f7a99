//! The repository that git finds from a folder, with its configuration.

use std::path::{Path, PathBuf};

use super::run::{Failure, git};
use crate::survey::memo::Stamps;

pub(in crate::survey) struct Repository {
    /// The top of the working tree, or in a bare repository the folder that was asked about.
    pub(super) top: PathBuf,
    /// Where the hook is, or would be, that runs when `git status` refreshes the index.
    pub(super) index_hook: PathBuf,
    /// The folder that its working trees share.
    pub(super) common: PathBuf,
    pub(super) settings: Vec<Setting>,
    /// The index, and each file that the rest was read from or could have been.
    files: Vec<PathBuf>,
}

pub(super) struct Setting {
    /// With its section and name in lower case.
    pub(super) key: String,
    pub(super) value: String,
    /// Whether it is the repository's, and not the user's or the system's.
    pub(super) is_own: bool,
}

const PATHS: [&str; 6] =
    ["hooks/post-index-change", "index", "config", "config.worktree", "commondir", "HEAD"];

impl Repository {
    pub(in crate::survey) fn find(
        folder: &Path,
        stamps: &mut Stamps,
    ) -> Result<Option<Self>, Failure> {
        let found = Self::ask(folder).inspect_err(|_| stamps.forget())?;
        rests_on(folder, found.as_ref(), stamps);
        Ok(found)
    }

    fn ask(folder: &Path) -> Result<Option<Self>, Failure> {
        let is_marked =
            |folder: &Path| folder.join(".git").exists() || folder.join("HEAD").exists();
        if !folder.ancestors().any(is_marked) {
            return Ok(None);
        }
        let paths = PATHS.iter().flat_map(|path| ["--git-path", path]);
        let query = ["rev-parse"].into_iter().chain(paths).chain(["--show-cdup"]);
        let Some(places) = git(folder, query)? else { return Ok(None) };
        let mut files: Vec<_> = places.lines().map(|line| folder.join(line)).collect();
        // A line feed in a path would shift the lines.
        let top = match files.len().checked_sub(PATHS.len()) {
            Some(0) => folder.to_owned(),
            Some(1) => files.pop().and_then(|top| top.canonicalize().ok()).ok_or(Failure)?,
            _ => return Err(Failure),
        };
        let index_hook = files.first().ok_or(Failure)?.clone();
        let common = files.get(2).and_then(|config| config.parent()?.canonicalize().ok());
        let common = common.ok_or(Failure)?;

        let listing = git(folder, ["config", "--list", "-z", "--show-scope", "--show-origin"])?;
        let listing = listing.ok_or(Failure)?;
        let fields: Vec<_> = listing.split('\0').collect();
        let mut settings = Vec::new();
        for [scope, origin, entry] in fields.as_chunks().0 {
            let Some(file) = origin.strip_prefix("file:").map(|file| top.join(file)) else {
                continue;
            };
            if !files.contains(&file) {
                files.push(file);
            }
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            let is_own = !matches!(*scope, "system" | "global" | "unknown");
            settings.push(Setting { key: key.to_owned(), value: value.to_owned(), is_own });
        }
        Ok(Some(Self { top, index_hook, common, settings, files }))
    }

    /// Whether any scope gives this key a value other than false.
    pub(super) fn enables(&self, key: &str) -> bool {
        self.settings.iter().any(|it| it.key == key && as_boolean(&it.value) != Some(false))
    }

    /// The folders that the index has as repositories of their own.
    pub(super) fn submodules(&self) -> Result<Vec<PathBuf>, Failure> {
        let index = git(&self.top, ["ls-files", "--stage", "-z"])?.ok_or(Failure)?;
        let links = index.split('\0').filter(|entry| entry.starts_with("160000 "));
        Ok(links.filter_map(|entry| Some(self.top.join(entry.split_once('\t')?.1))).collect())
    }
}

impl Setting {
    pub(super) fn is_include(&self) -> bool {
        self.key.starts_with("include") && self.key.ends_with(".path")
    }
}

/// Notes all that decides which repository git finds from `folder`, and what it is set to do.
pub(in crate::survey) fn rests_on(folder: &Path, found: Option<&Repository>, stamps: &mut Stamps) {
    let top = found.map(|repository| repository.top.as_path());
    for folder in folder.ancestors() {
        stamps.note(&folder.join(".git"));
        stamps.note(&folder.join("HEAD"));
        if Some(folder) == top {
            break;
        }
    }
    match found {
        // An included file that is missing or empty is among no origins.
        Some(it) if !it.settings.iter().any(|it| it.is_own && it.is_include()) => {
            it.files.iter().for_each(|file| stamps.note(file));
        }
        _ => stamps.forget(),
    }
}

pub(super) fn as_boolean(value: &str) -> Option<bool> {
    match value.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" | "" => Some(false),
        _ => None,
    }
}
