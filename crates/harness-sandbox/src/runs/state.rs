//! The notes that the commands of one workspace share. A lock ends with its process, so a note that
//! is not locked is that of a process which was killed.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

use crate::error::{At, Result};
use crate::plan::Entry;

pub(crate) struct State(PathBuf);

/// One command's folder.
pub(crate) struct Notes {
    pub(crate) folder: PathBuf,
    pub(crate) journal: Journal,
    lock: File,
}

/// What was there before a command began.
#[derive(Default)]
pub(crate) struct Journal {
    /// The folders in which it can make a frozen file.
    pub(crate) watched: Vec<PathBuf>,
    /// The restricted files that it cannot have made.
    pub(crate) known: HashSet<Entry>,
}

/// A path need not be UTF-8.
#[derive(Default, Deserialize, Serialize)]
struct StoredJournal(Vec<OsString>, HashSet<Entry>);

const RUN: &str = "run-";
const JOURNAL: &str = "journal";
const PLACEHOLDERS: &str = "placeholders";

impl State {
    pub(crate) fn open(parent: &Path, workspace: &Path) -> Result<Self> {
        let digest = Sha1::digest(workspace.as_os_str().as_bytes());
        let folder = parent.join(String::from_iter(digest.iter().map(|it| format!("{it:02x}"))));
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).at(&folder)?;
        Ok(Self(folder))
    }

    /// Every other method needs this.
    pub(crate) fn lock(&self) -> Result<Lock> {
        let file = File::open(&self.0).at(&self.0)?;
        file.lock().at(&self.0).map(|()| Lock(file))
    }

    pub(crate) fn cache(&self) -> PathBuf {
        self.0.join("cache")
    }

    pub(crate) fn set_aside(&self, notes: &Notes) -> PathBuf {
        self.0.join("set-aside").join(notes.folder.file_name().unwrap_or_default())
    }

    pub(crate) fn runs(&self) -> Result<Vec<Notes>> {
        let entries = self.0.read_dir().at(&self.0)?.flatten();
        let runs = entries.filter(|entry| entry.file_name().as_bytes().starts_with(RUN.as_bytes()));
        runs.map(|entry| Notes::read(entry.path())).collect()
    }

    pub(crate) fn new_run(&self) -> Result<Notes> {
        let folder = tempfile::Builder::new().prefix(RUN).tempdir_in(&self.0).at(&self.0)?;
        let notes = Notes::read(folder.keep())?;
        notes.lock.lock().at(&notes.folder).map(|()| notes)
    }

    /// Makes an empty folder, which git does not see, until the last command has ended.
    pub(crate) fn hold_place(&self, folder: &Path) -> Result<()> {
        let list = self.0.join(PLACEHOLDERS);
        let mut file = File::options().create(true).append(true).open(&list).at(&list)?;
        // Noted first, so that no kill can leave it unlisted.
        file.write_all(&[folder.as_os_str().as_bytes(), b"\0"].concat()).at(&list)?;
        let is_harmless = |kind| {
            use ErrorKind::{AlreadyExists, ReadOnlyFilesystem};
            matches!(kind, AlreadyExists | ReadOnlyFilesystem)
        };
        fs::create_dir(folder)
            .or_else(|it| if is_harmless(it.kind()) { Ok(()) } else { Err(it) })
            .at(folder)
    }

    pub(crate) fn remove(&self, notes: Notes) -> Result<()> {
        fs::remove_dir_all(&notes.folder).at(&notes.folder)?;
        let list = self.0.join(PLACEHOLDERS);
        // Removing a folder would take it from under the mounts of the commands that still run.
        if let Ok(folders) = fs::read(&list)
            && self.runs()?.is_empty()
        {
            for folder in folders.split(|byte| *byte == 0) {
                // It stays if something has been put in it from outside.
                fs::remove_dir(OsStr::from_bytes(folder)).ok();
            }
            fs::remove_file(&list).at(&list)?;
        }
        Ok(())
    }
}

pub(crate) struct Lock(File);

impl Drop for Lock {
    /// Closing is not enough while another thread has forked.
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}

impl Notes {
    fn read(folder: PathBuf) -> Result<Self> {
        // With no whole journal, the command never started.
        let stored = fs::read(folder.join(JOURNAL)).unwrap_or_default();
        let StoredJournal(watched, known) = serde_json::from_slice(&stored).unwrap_or_default();
        let journal = Journal { watched: watched.into_iter().map(PathBuf::from).collect(), known };
        Ok(Self { lock: File::open(&folder).at(&folder)?, folder, journal })
    }

    pub(crate) fn is_abandoned(&self) -> bool {
        self.lock.try_lock().is_ok()
    }

    pub(crate) fn write(&mut self, journal: Journal) -> Result<()> {
        let watched = journal.watched.iter().map(OsString::from).collect();
        let stored = serde_json::to_vec(&StoredJournal(watched, journal.known.clone()));
        let file = self.folder.join(JOURNAL);
        fs::write(&file, stored.at(&file)?).at(&file)?;
        self.journal = journal;
        Ok(())
    }
}

impl Journal {
    /// Whether its command cannot have made this entry, and cannot replace it.
    pub(crate) fn vouches_for(&self, entry: &Entry) -> bool {
        self.known.contains(entry) || !self.watched.iter().any(|it| entry.path().starts_with(it))
    }
}
