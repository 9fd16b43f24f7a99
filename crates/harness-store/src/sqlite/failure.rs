//! Names the cause of an error from SQLite or the file system.

use std::path::{Path, PathBuf};
use std::{error, fmt, io};

use harness_rig::store::{StoreError, StoreErrorKind as Kind};
use rusqlite::{Error, ErrorCode as Code, ffi};

/// A [`StoreError`] that `?` can make from other crates' errors.
#[derive(Debug)]
pub(super) struct Failure(pub(super) StoreError);

impl Failure {
    pub(super) fn new(kind: Kind, detail: &'static str) -> Self {
        Self(StoreError::new(kind, detail))
    }
}

/// Puts the file between an error and its cause.
pub(super) fn in_file(path: &Path, error: StoreError) -> StoreError {
    match error.kind() {
        Kind::Conflict => error,
        kind => StoreError::new(kind, InFile(path.to_owned(), error)),
    }
}

#[derive(Debug)]
struct InFile(PathBuf, StoreError);

impl fmt::Display for InFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

impl error::Error for InFile {
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        self.1.source()
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let kind = match &error {
            Error::SqliteFailure(cause, _) => kind_of(cause),
            Error::InvalidColumnType(..) | Error::Utf8Error(..) => Kind::Corrupt,
            _ => Kind::Other,
        };
        Self(StoreError::new(kind, error))
    }
}

fn kind_of(error: &ffi::Error) -> Kind {
    match error.code {
        Code::DiskFull => Kind::Full,
        // On a full disk, the first thing to fail is making room for the log's index.
        _ if error.extended_code.get() == ffi::SQLITE_IOERR_SHMSIZE => Kind::Full,
        Code::DatabaseBusy | Code::DatabaseLocked | Code::FileLockingProtocolFailed => Kind::Locked,
        Code::ReadOnly => Kind::ReadOnly,
        // Our statements are fixed, so SQLite's general error means that a table is not as we made it.
        Code::DatabaseCorrupt | Code::Unknown => Kind::Corrupt,
        Code::NotADatabase => Kind::NotAStore,
        Code::CannotOpen | Code::PermissionDenied => Kind::Unreachable,
        _ => Kind::Other,
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        let kind = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Kind::Full,
            io::ErrorKind::ReadOnlyFilesystem => Kind::ReadOnly,
            _ => Kind::Unreachable,
        };
        Self(StoreError::new(kind, error))
    }
}
