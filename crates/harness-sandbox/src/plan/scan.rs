//! Looks through folders for the files that the rules restrict.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, DirEntry, FileType};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::error::{At, Result};
use crate::rules::{File, FileRules, View};

/// A name in a folder, and for a link what it said and where that led.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub(crate) struct Entry {
    path: OsString,
    link: Option<(OsString, Option<OsString>)>,
}

/// A file or folder that cannot be left as it is.
pub(super) struct Restricted {
    pub(super) entry: Entry,
    pub(super) view: View,
}

/// The open folders that were looked through. One whose stamp still holds has the same names.
pub(crate) type Listed = HashMap<PathBuf, Option<Stamp>>;

#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) struct Stamp {
    inode: u64,
    changed: (i64, i64),
}

pub(super) struct Scanner<'a> {
    pub(super) rules: &'a dyn FileRules,
    /// Folders that are not seen, or are looked through by themselves.
    pub(super) skipped: &'a [PathBuf],
    /// Restricted files that have other names, by inode.
    pub(super) hard_linked: HashMap<u64, View>,
    pub(super) found: Vec<Restricted>,
    pub(super) listed: Listed,
}

/// What a folder passes on to the names in it. Each includes being frozen, but for the first.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Within {
    Open,
    Frozen,
    Blank,
    Git,
}

/// These parts of a repository are large, and their names are those of branches and not of files.
const GIT_DATA: [&str; 5] = ["lfs", "logs", "objects", "refs", "rr-cache"];
/// The coarsest file systems tell times apart by this much.
const TICK_SECONDS: u64 = 2;

pub(crate) fn is_repository(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == ".git")
}

impl Entry {
    pub(crate) fn of(path: &Path) -> Self {
        let leads_to = || path.canonicalize().ok().map(PathBuf::into_os_string);
        let link = path.read_link().ok().map(|text| (text.into_os_string(), leads_to()));
        Self { path: path.into(), link }
    }

    pub(crate) fn path(&self) -> &Path {
        Path::new(&self.path)
    }

    pub(crate) fn link_text(&self) -> Option<&Path> {
        self.link.as_ref().map(|(text, _)| Path::new(text))
    }

    /// The file itself, or where the link leads, if anywhere.
    pub(crate) fn target(&self) -> Option<&Path> {
        self.link.as_ref().map_or(Some(&self.path), |(_, to)| to.as_ref()).map(Path::new)
    }
}

impl Stamp {
    /// `None` if it changed so lately that another change might leave the same time.
    pub(crate) fn of(folder: &Path) -> Option<Self> {
        let found = folder.symlink_metadata().ok()?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_secs();
        let is_settled = found.ctime().unsigned_abs() + TICK_SECONDS < now;
        is_settled
            .then(|| Self { inode: found.ino(), changed: (found.ctime(), found.ctime_nsec()) })
    }
}

impl Scanner<'_> {
    /// Looks at all that is in a folder.
    pub(super) fn scan_in(&mut self, top: &Path, is_git: bool) -> Result<()> {
        self.drain(vec![(top.to_owned(), if is_git { Within::Git } else { Within::Open })])
    }

    /// Looks at a file or folder itself too.
    pub(super) fn scan(&mut self, path: &Path) -> Result<()> {
        let Ok(found) = path.symlink_metadata() else { return Ok(()) };
        let within = self.judge(path, found.file_type(), found.ino(), Within::Open);
        self.drain(within.map(|within| (path.to_owned(), within)).into_iter().collect())
    }

    fn drain(&mut self, mut pending: Vec<(PathBuf, Within)>) -> Result<()> {
        while let Some((folder, within)) = pending.pop() {
            if within == Within::Open {
                self.listed.insert(folder.clone(), Stamp::of(&folder));
            }
            match self.list(&folder, within, &mut pending) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                // A file can be opened in a folder that cannot be listed.
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    self.found.push(Restricted { entry: Entry::of(&folder), view: View::Hidden });
                }
                listed => listed.at(&folder)?,
            }
        }
        Ok(())
    }

    fn list(
        &mut self,
        folder: &Path,
        within: Within,
        pending: &mut Vec<(PathBuf, Within)>,
    ) -> io::Result<()> {
        for entry in fs::read_dir(folder)? {
            let entry: DirEntry = entry?;
            let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
            if !(kind.is_dir() && self.skipped.contains(&path))
                && let Some(within) = self.judge(&path, kind, entry.ino(), within)
            {
                pending.push((path, within));
            }
        }
        Ok(())
    }

    /// Gives what holds inside it, if it is a folder that has to be looked through.
    fn judge(&mut self, path: &Path, kind: FileType, inode: u64, within: Within) -> Option<Within> {
        let (is_folder, is_link) = (kind.is_dir(), kind.is_symlink());
        let file = File { path, is_folder, is_link, is_in_blank_folder: within == Within::Blank };
        let is_git = within == Within::Git || is_repository(path);
        if within == Within::Git && is_folder {
            let is_data = GIT_DATA.iter().any(|name| path.ends_with(name));
            return (!is_data).then_some(Within::Git);
        }
        let twin = self.hard_linked.get(&inode).filter(|_| kind.is_file()).copied();
        let view = self.rules.view(file).max(twin.unwrap_or(View::Shown));
        // In a frozen folder only a link still leads to something that could be changed.
        let may_change = within == Within::Open || is_link;
        let is_frozen = twin.is_some() || may_change && (is_git || self.rules.is_frozen(file));
        if view != View::Shown || is_frozen {
            self.found.push(Restricted { entry: Entry::of(path), view });
        }
        is_folder.then_some(match view {
            View::Hidden => return None,
            View::Blank | View::Masked => Within::Blank,
            View::Shown if is_git => Within::Git,
            View::Shown if is_frozen => Within::Frozen,
            View::Shown => within,
        })
    }
}
