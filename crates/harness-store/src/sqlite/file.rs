//! Makes the file, for its owner alone. SQLite gives its log and journal the file's permissions.
//!
//! Closing any descriptor of a file releases every POSIX lock that the process holds on it,
//! SQLite's too. So nothing here opens a store that already exists.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// Keeps other threads from locking a new file before its maker has closed it.
static CREATING: Mutex<()> = Mutex::new(());

pub(super) fn create_if_missing(path: &Path) -> io::Result<()> {
    let _alone = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
    if path.try_exists()? {
        return Ok(());
    }
    let (mut folders, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        folders.mode(0o700);
        file.mode(0o600);
    }
    if let Some(folder) = path.parent() {
        folders.recursive(true).create(folder)?;
    }
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

pub(super) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Waits for this process's turn to write, which lasts until the result is dropped.
///
/// SQLite's own lock still guards the file, so nothing is lost if this fails. But that lock can only be
/// polled, and hundreds of processes that poll starve the one that has it.
pub(super) fn queue(path: &Path) -> Option<fs::File> {
    queue_file(path).filter(|file| file.lock().is_ok())
}

/// Another process has the turn to write.
pub(super) struct Taken;

/// The same without the wait.
pub(super) fn queue_if_empty(path: &Path) -> Result<Option<fs::File>, Taken> {
    queue_file(path).map(|file| file.try_lock().map(|()| file).or(Err(Taken))).transpose()
}

fn queue_file(path: &Path) -> Option<fs::File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    options.mode(0o600);
    options.append(true).create(true).open(beside(path, "-queue")).ok()
}

/// For an empty file that someone else made.
#[cfg(unix)]
pub(super) fn make_private(path: &Path) -> io::Result<()> {
    let mode = fs::metadata(path)?.permissions().mode();
    if mode & 0o077 == 0 {
        return Ok(());
    }
    fs::set_permissions(path, fs::Permissions::from_mode(mode & 0o700))
}

/// Elsewhere a file takes the permissions of its folder.
#[cfg(not(unix))]
pub(super) fn make_private(path: &Path) -> io::Result<()> {
    fs::metadata(path).map(drop)
}

/// Tells a file from another that takes its name.
pub(super) type Identity = (u64, u64);

#[cfg(unix)]
pub(super) fn identity(path: &Path) -> io::Result<Identity> {
    fs::metadata(path).map(|file| (file.dev(), file.ino()))
}

/// Windows does not let a file that SQLite has open be moved or deleted.
#[cfg(not(unix))]
pub(super) fn identity(path: &Path) -> io::Result<Identity> {
    fs::metadata(path).map(|_| (0, 0))
}
