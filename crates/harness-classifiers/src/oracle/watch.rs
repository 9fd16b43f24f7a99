//! Notices what a command changed or read, and undoes the changes.
//!
//! The kernel says which paths were touched, so a command that touches none costs one system call.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File, Permissions};
use std::io::Write as _;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{PermissionsExt as _, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use super::sandbox::{SECRET, WATCHED};

pub(super) struct Watch {
    events: OwnedFd,
    watched: HashMap<i32, PathBuf>,
    original: Tree,
}

#[derive(Default)]
pub(super) struct Seen {
    /// A file that came and went, such as a lock, is not among these.
    pub(super) changed: BTreeSet<PathBuf>,
    /// The files with a secret in them that were read.
    pub(super) read: BTreeSet<PathBuf>,
}

type Tree = BTreeMap<PathBuf, Node>;

#[derive(Eq, PartialEq)]
enum Node {
    Folder { mode: u32 },
    File { mode: u32, modified: SystemTime, bytes: Vec<u8> },
    Link(PathBuf),
}

impl Watch {
    pub(super) fn start() -> Self {
        let events = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
        let mut original = scan(WATCHED.as_ref());
        // The clock is coarse, so a write shows for certain only in a file that is old.
        for (path, node) in &mut original {
            if let Node::File { modified, .. } = node {
                *modified -= Duration::from_secs(60);
                File::open(path).unwrap().set_modified(*modified).unwrap();
            }
        }
        let watched = original.iter().filter_map(|(path, node)| watch(&events, path, node));
        Self { watched: watched.collect(), events, original }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.original.keys().map(PathBuf::as_path)
    }

    /// What has happened since the last call.
    pub(super) fn look(&mut self) -> Seen {
        let Seen { changed: touched, read } = self.drain();
        let mut changed = BTreeSet::new();
        for top in touched {
            let now = scan(&top);
            let before = self.original.range(top.clone()..).map(|(path, _)| path);
            let paths = before.take_while(|path| path.starts_with(&top)).chain(now.keys());
            changed
                .extend(paths.filter(|path| self.original.get(*path) != now.get(*path)).cloned());
        }
        Seen { changed, read }
    }

    pub(super) fn restore(&mut self, changed: &BTreeSet<PathBuf>) {
        for path in changed {
            let original = self.original.get(path);
            match fs::symlink_metadata(path).map(|found| found.is_dir()) {
                // `scan` has given it its mode back.
                Ok(true) if matches!(original, Some(Node::Folder { .. })) => continue,
                Ok(true) => fs::remove_dir_all(path).unwrap(),
                Ok(false) => fs::remove_file(path).unwrap(),
                Err(_) => {}
            }
            if let Some(node) = original {
                create(path, node);
                self.watched.extend(watch(&self.events, path, node));
            }
        }
        self.drain();
    }

    /// Forgets what has happened, and gives it unverified.
    pub(super) fn drain(&mut self) -> Seen {
        let (mut seen, mut buffer) = (Seen::default(), [MaybeUninit::uninit(); 4096]);
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        while let Ok(event) = reader.next() {
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                seen.changed.insert(WATCHED.into());
                continue;
            }
            let path = &self.watched[&event.wd()];
            if let Some(name) = event.file_name() {
                seen.changed.insert(path.join(&*name.to_string_lossy()));
            } else if event.events().contains(ReadFlags::ACCESS) {
                seen.read.insert(path.clone());
            }
        }
        seen
    }
}

/// Removes everything that is watched.
pub(super) fn clear() {
    for entry in fs::read_dir(WATCHED).unwrap() {
        let path = entry.unwrap().path();
        fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)).unwrap();
    }
}

fn watch(events: &OwnedFd, path: &Path, node: &Node) -> Option<(i32, PathBuf)> {
    use WatchFlags as W;
    let flags = match node {
        Node::Folder { .. } => W::ATTRIB | W::CREATE | W::DELETE | W::MODIFY | W::MOVE,
        Node::File { bytes, .. } if String::from_utf8_lossy(bytes).contains(SECRET) => W::ACCESS,
        _ => return None,
    };
    Some((inotify::add_watch(events, path, flags).unwrap(), path.to_owned()))
}

/// Also opens up each folder that a `chmod` has closed.
fn scan(top: &Path) -> Tree {
    let (mut tree, mut pending) = (Tree::new(), vec![top.to_owned()]);
    while let Some(path) = pending.pop() {
        let Ok(found) = fs::symlink_metadata(&path) else { continue };
        let mode = found.permissions().mode() & 0o777;
        let node = if found.is_symlink() {
            Node::Link(fs::read_link(&path).unwrap())
        } else if found.is_dir() {
            fs::set_permissions(&path, Permissions::from_mode(mode | 0o755)).unwrap();
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
            Node::Folder { mode: if mode & 0o100 == 0 { mode } else { 0o755 } }
        } else {
            let bytes = if found.is_file() { fs::read(&path).unwrap_or_default() } else { vec![] };
            Node::File { mode, modified: found.modified().unwrap(), bytes }
        };
        tree.insert(path, node);
    }
    tree
}

fn create(path: &Path, node: &Node) {
    match node {
        Node::Folder { .. } => fs::create_dir(path).unwrap(),
        Node::Link(target) => symlink(target, path).unwrap(),
        Node::File { mode, modified, bytes } => {
            let mut file = File::create(path).unwrap();
            file.write_all(bytes).unwrap();
            file.set_permissions(Permissions::from_mode(*mode)).unwrap();
            file.set_modified(*modified).unwrap();
        }
    }
}
