//! The arguments of the calls that wait at a gate, for `gates list` in another process.
//!
//! The store never holds arguments, and nobody should approve a call without seeing them.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use harness_rig::GateId;
use tempfile::{NamedTempFile, TempPath};

use crate::config::places;
use crate::error::{Context, Result};

/// The arguments of the call at this gate, unescaped, if a process of this user's holds it.
pub(crate) fn arguments_of(gate: GateId) -> Option<String> {
    fs::read_to_string(path_of(gate).ok()?).ok()
}

/// Keeps them in a file that only the user can read, until the result is dropped.
pub(crate) fn show(gate: GateId, arguments: &str) -> Option<TempPath> {
    let written = path_of(gate).and_then(|path| write(&path, arguments).context(path.display()));
    written.inspect_err(|error| tracing::warn!("`gates` cannot show a call: {error}")).ok()
}

fn path_of(gate: GateId) -> Result<PathBuf> {
    Ok(places::waiting_calls()?.join(gate.to_string()))
}

fn write(path: &Path, arguments: &str) -> io::Result<TempPath> {
    let folder = path.with_file_name("");
    fs::create_dir_all(&folder)?;
    // Renamed into place, so that nobody reads a part for the whole.
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(arguments.as_bytes())?;
    file.persist(path)?;
    TempPath::try_from_path(path)
}
