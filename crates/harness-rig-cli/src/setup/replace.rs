//! Changes a file of the user's, whole or not at all.

use std::io::{self, Write};
use std::{fs, path::Path};

use tempfile::NamedTempFile;

use crate::error::{Context, Result};

/// It keeps the file's permissions, and a link to it stays a link.
pub(super) fn replace(path: &Path, text: &str) -> Result<()> {
    let write = || -> io::Result<()> {
        let real = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
        let folder = real.with_file_name("");
        let mut file = fs::create_dir_all(&folder).and_then(|()| NamedTempFile::new_in(&folder))?;
        if let Ok(old) = fs::metadata(&real) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(text.as_bytes()).and_then(|()| file.as_file().sync_all())?;
        Ok(file.persist(real).map(drop)?)
    };
    write().context(format_args!("cannot write {}", path.display()))
}
