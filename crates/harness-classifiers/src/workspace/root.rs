//! Follows paths below a root, one name at a time.
//!
//! Invariant: every look here goes through the root's `Dir`, which cannot reach outside it.

use std::io::{self, ErrorKind};

use cap_std::fs::{Dir, FileType, Metadata};
use serde::{Deserialize, Serialize};

use crate::paths;

/// A workspace root. One that does not exist is an empty folder.
pub(super) struct Root<'a> {
    given: &'a str,
    pub(super) physical: String,
    dir: io::Result<Dir>,
}

/// Where a path leads.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub(crate) struct Target {
    /// From the root, with no link in it.
    pub(crate) path: String,
    /// The symbolic links on the way.
    pub(crate) links: Vec<String>,
    pub(crate) kind: Kind,
    pub(crate) hard_linked: bool,
    /// Whether it, or a folder on the way, is another user's.
    pub(crate) is_foreign: bool,
    /// Whether it is a settings file with a secret in it.
    pub(crate) holds_secret: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Missing,
    File,
    #[default]
    Folder,
    Link,
    Special,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
pub(super) enum Lost {
    #[error("the path leads outside the workspace")]
    Outside,
    #[error("the path cannot be followed")]
    Unknown,
    #[error("the path reaches too many files")]
    TooMuch,
}

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

impl<'a> Root<'a> {
    pub(super) fn open(given: &'a str) -> Self {
        let physical = paths::physical(given).unwrap_or_else(|| given.to_owned());
        let dir = Dir::open_ambient_dir(&physical, cap_std::ambient_authority());
        Self { given, physical, dir }
    }

    /// Follows an absolute path. A name that is missing counts as a folder yet to be made.
    pub(super) fn follow(&self, path: &str) -> Result<Target, Lost> {
        self.follow_from(Target::default(), self.relative(path)?)
    }

    pub(super) fn follow_from(&self, mut at: Target, path: &str) -> Result<Target, Lost> {
        for name in paths::names(path) {
            if name == ".." {
                if at.path.is_empty() {
                    return Err(Lost::Outside);
                }
                at.path.truncate(at.path.rfind('/').unwrap_or(0));
                (at.kind, at.hard_linked) = (Kind::Folder, false);
                continue;
            }
            let next =
                if at.path.is_empty() { name.to_owned() } else { [&at.path, name].join("/") };
            let metadata = if at.kind == Kind::Missing { None } else { self.metadata(&next)? };
            match metadata.as_ref().map_or(Kind::Missing, |found| found.file_type().into()) {
                Kind::Link => at = self.follow_link(at, next)?,
                kind => {
                    let is_foreign = at.is_foreign || metadata.as_ref().is_some_and(is_foreign);
                    let hard_linked = kind == Kind::File && metadata.is_some_and(is_hard_linked);
                    at = Target { path: next, kind, hard_linked, is_foreign, ..at };
                }
            }
        }
        Ok(at)
    }

    pub(super) fn absolute(&self, path: &str) -> String {
        paths::clean(&[&self.physical, "/", path].concat())
    }

    pub(super) fn dir(&self) -> Result<&Dir, Lost> {
        self.dir.as_ref().map_err(|_| Lost::Unknown)
    }

    /// Of the name itself, even if it is a link.
    pub(super) fn metadata(&self, path: &str) -> Result<Option<Metadata>, Lost> {
        let found = self.dir.as_ref().map_err(io::Error::kind);
        absent_as_none(
            found.and_then(|dir| dir.symlink_metadata(or_dot(path)).map_err(|e| e.kind())),
        )
    }

    /// The names in a folder, sorted. Each is paid for from `budget`.
    pub(super) fn entries(
        &self,
        path: &str,
        budget: &mut usize,
    ) -> Result<Vec<(String, Kind)>, Lost> {
        let found = self.dir.as_ref().map_err(io::Error::kind);
        let listing = found.and_then(|dir| dir.read_dir(or_dot(path)).map_err(|e| e.kind()));
        let mut entries = Vec::new();
        for entry in absent_as_none(listing)?.into_iter().flatten() {
            *budget = budget.checked_sub(1).ok_or(Lost::TooMuch)?;
            let entry = entry.map_err(|_| Lost::Unknown)?;
            let name = entry.file_name().into_string().map_err(|_| Lost::Unknown)?;
            // Some file systems give no type in a listing.
            let kind = match entry.file_type().map(Kind::from) {
                Ok(Kind::Special) | Err(_) => {
                    entry.metadata().map_err(|_| Lost::Unknown)?.file_type().into()
                }
                Ok(kind) => kind,
            };
            entries.push((name, kind));
        }
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    fn follow_link(&self, mut folder: Target, link: String) -> Result<Target, Lost> {
        let contents = self.dir()?.read_link_contents(&link).map_err(|_| Lost::Unknown)?;
        let contents = contents.to_str().filter(|_| folder.links.len() < MAX_LINKS);
        let contents = contents.ok_or(Lost::Unknown)?;
        folder.links.push(link);
        if contents.starts_with('/') {
            let root = Target { links: folder.links, ..Target::default() };
            self.follow_from(root, self.relative(contents)?)
        } else {
            self.follow_from(folder, contents)
        }
    }

    fn relative<'p>(&self, path: &'p str) -> Result<&'p str, Lost> {
        paths::after(self.given, path).or(paths::after(&self.physical, path)).ok_or(Lost::Outside)
    }
}

impl Target {
    /// Every name by which the target was reached.
    pub(crate) fn spellings(&self) -> impl Iterator<Item = &str> {
        self.links.iter().chain([&self.path]).map(String::as_str)
    }
}

impl From<FileType> for Kind {
    fn from(file_type: FileType) -> Self {
        match file_type {
            _ if file_type.is_symlink() => Self::Link,
            _ if file_type.is_dir() => Self::Folder,
            _ if file_type.is_file() => Self::File,
            _ => Self::Special,
        }
    }
}

fn or_dot(path: &str) -> &str {
    if path.is_empty() { "." } else { path }
}

fn absent_as_none<T>(result: Result<T, ErrorKind>) -> Result<Option<T>, Lost> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename) => {
            Ok(None)
        }
        Err(_) => Err(Lost::Unknown),
    }
}

#[cfg(unix)]
fn is_hard_linked(metadata: Metadata) -> bool {
    cap_std::fs::MetadataExt::nlink(&metadata) > 1
}

#[cfg(not(unix))]
fn is_hard_linked(_: Metadata) -> bool {
    true
}

#[cfg(unix)]
fn is_foreign(metadata: &Metadata) -> bool {
    cap_std::fs::MetadataExt::uid(metadata) != rustix::process::geteuid().as_raw()
}

#[cfg(not(unix))]
fn is_foreign(_: &Metadata) -> bool {
    true
}
