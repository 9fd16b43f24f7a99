//! What a sandbox gives a command besides its workspace.

use std::path::Path;

use crate::lists::is_listed;
use crate::{paths, scratch};

/// Absolute and clean.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sandboxed {
    pub(crate) readable: Vec<String>,
    pub(crate) writable: Vec<String>,
    pub(crate) temporary: Vec<String>,
}

const DEVICES: &str = "fd null random stderr stdin stdout urandom zero";
/// Where other machines have their users' files. A transcript can come from one.
const USUAL_TOPS: &str = "Applications Library Users Volumes home mnt private var";

impl Sandboxed {
    /// Whether a confined command can use this path outside the workspace. `own` are the workspace and the
    /// home folder.
    pub(crate) fn gives(&self, path: &str, writes: bool, own: &[&str]) -> bool {
        let first = |folder: &str, path| paths::names(paths::after(folder, path)?).next();
        let holds = |folder: &String| paths::after(folder, path).is_some();
        let is_scratch = |folder: &String| scratch::holds(folder, path, own);
        let is_device = first("/dev", path).is_some_and(|name| is_listed(DEVICES, name));
        !paths::climbs(path)
            && (is_device
                || self.temporary.iter().any(is_scratch)
                || self.writable.iter().any(holds)
                || (!writes && self.readable.iter().any(holds)))
    }

    pub(crate) fn describe(&self) -> String {
        [&self.readable, &self.writable].map(|folders| folders.join("\0")).join("\n")
    }
}

/// Whether an argument that leads outside is meant as a path. `/api/users` and `/start/,/end/p` are not.
pub(crate) fn looks_like_a_path(text: &str) -> bool {
    let is_top = |name: &str| is_listed(USUAL_TOPS, name) || Path::new("/").join(name).exists();
    match text.strip_prefix('/') {
        Some(rest) => paths::names(rest).next().is_some_and(is_top),
        None => text.starts_with("..") || !text.contains(char::is_whitespace),
    }
}
