//! Changes a file of the user's, whole or not at all.

use std::io::{self, Write};
use std::{fs, path::Path};

use tempfile::NamedTempFile;

use crate::error::{Context, Result};

pub(super) const MARK: &str = "\u{feff}";

/// It keeps the file's owner, permissions and byte order mark, and a link to it stays a link.
pub(super) fn replace(path: &Path, text: &str) -> Result<()> {
    let write = || -> io::Result<()> {
        let real = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
        let folder = real.with_file_name("");
        let mut file = fs::create_dir_all(&folder).and_then(|()| NamedTempFile::new_in(&folder))?;
        if let Ok(old) = fs::metadata(&real) {
            if old.permissions().readonly() {
                return Err(io::Error::other("it is read-only"));
            }
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // A user may own a file and not be in its group.
                _ = fchown(&file, None, Some(old.gid()));
                fchown(&file, Some(old.uid()), None)?;
            }
            if fs::read(&real)?.starts_with(MARK.as_bytes()) && !text.starts_with(MARK) {
                file.write_all(MARK.as_bytes())?;
            }
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(text.as_bytes()).and_then(|()| file.as_file().sync_all())?;
        Ok(file.persist(real).map(drop)?)
    };
    write().context(format_args!("cannot write {}", path.display()))
}
