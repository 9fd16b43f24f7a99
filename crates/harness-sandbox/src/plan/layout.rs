//! The file system that a confined command has.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// What is at a path, and below it until another mount says otherwise.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) enum Mount {
    Readable,
    Writable,
    /// An empty folder, whose contents end with the command.
    Scratch,
    /// An empty folder that stays so.
    Empty,
    /// This other file, to read.
    StandIn(PathBuf),
    /// This other folder, to write.
    Private(PathBuf),
    Link(PathBuf),
}

/// Mounts by their real paths. A folder sorts before all that is in it. Nothing else exists.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout(BTreeMap<PathBuf, Mount>);

impl Layout {
    pub(crate) fn mounts(&self) -> impl ExactSizeIterator<Item = (&PathBuf, &Mount)> {
        self.0.iter()
    }

    /// Whether the real file at this path can be read.
    pub(crate) fn shows(&self, path: &Path) -> bool {
        matches!(self.at(path), Some(Mount::Readable | Mount::Writable))
    }

    pub(super) fn is_writable(&self, path: &Path) -> bool {
        self.at(path) == Some(&Mount::Writable)
    }

    pub(super) fn set(&mut self, path: &Path, mount: Mount) {
        // Each mount costs time as the command starts.
        let is_implied = matches!(mount, Mount::Readable) && self.at(path) == Some(&mount);
        if !is_implied {
            self.0.insert(path.to_owned(), mount);
        }
    }

    /// Lets a path be reached by the name that it was given too, if a link is in that.
    pub(super) fn alias(&mut self, given: &Path, real: &Path) {
        let is_plain = !given.components().any(|name| name.as_os_str() == "..");
        let holds_a_mount = self.0.keys().any(|path| path.starts_with(given));
        if is_plain && !holds_a_mount && matches!(self.at(given), None | Some(Mount::Scratch)) {
            self.set(given, Mount::Link(real.to_owned()));
        }
    }

    pub(super) fn freeze(&mut self, path: &Path) {
        if self.is_writable(path) {
            self.set(path, Mount::Readable);
        }
    }

    /// Hides a folder, with whatever had been put in it.
    pub(super) fn empty(&mut self, folder: &Path) {
        self.0.retain(|path, _| !path.starts_with(folder));
        if self.shows(folder) {
            self.set(folder, Mount::Empty);
        }
    }

    /// Mounts each writable folder above a path on itself, since a mount cannot be renamed. A
    /// command could otherwise move a file out from under its rule, or put a link where the next
    /// command is about to mount.
    pub(super) fn pin_above(&mut self, path: &Path) {
        for folder in path.ancestors().skip(1) {
            if self.is_writable(folder) {
                self.set(folder, Mount::Writable);
            }
        }
    }

    fn at(&self, path: &Path) -> Option<&Mount> {
        path.ancestors().find_map(|folder| self.0.get(folder))
    }
}
