//! The files that a survey looks out for.

use std::fs::File;
use std::io::Read as _;
use std::path::Path;

use super::memo::Stamps;
use crate::secrets;

/// Protected files, or the files under a user's rules. Paths are absolute, with no link in them.
pub(crate) trait Sought {
    /// A quick test. False means that a file of this name is sought only if its folder is.
    fn may_include(&self, name: &str) -> bool;

    /// Whether the file is sought. Its first `known` names have been judged already.
    fn includes(&self, path: &str, known: usize, stamps: &mut Stamps) -> bool;

    /// Whether the file would be sought if there were a secret in it.
    fn includes_if_secret(&self, _path: &str) -> bool {
        false
    }

    /// Whether any file in the folder is sought, whatever its name.
    fn includes_folder(&self, path: &str, known: usize) -> bool {
        self.includes(&[path, "/\0"].concat(), known, &mut Stamps::new())
    }
}

/// No settings file is this large.
const MAX_SETTINGS_BYTES: u64 = 1 << 20;

/// Whether there is a secret in a settings file, or could be.
pub(crate) fn holds_secret(path: &str, stamps: &mut Stamps) -> bool {
    stamps.note(Path::new(path));
    Path::new(path).is_file() && text_of(Path::new(path)).is_none_or(|it| secrets::has_secret(&it))
}

/// A small plain file. Opening anything else could wait for ever.
pub(crate) fn text_of(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_SETTINGS_BYTES)?;
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(MAX_SETTINGS_BYTES).read_to_end(&mut bytes).ok()?;
    // Without its NULs, UTF-16 shows the same ASCII names and tokens.
    Some(String::from_utf8_lossy(&bytes).replace('\0', ""))
}
