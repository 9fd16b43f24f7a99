//! Moves away the frozen files that a command has made. A mount can cover only what exists.
//!
//! This runs unconfined while other commands may be swapping folders for links, so every change goes
//! through a handle that cannot lead out of the watched folder.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, Permissions};

use super::state::Journal;
use crate::error::{At, Result};
use crate::plan::{Entry, Listed, Stamp, is_repository};
use crate::rules::{File, FileRules};
use crate::set_aside::SetAside;

struct Sweep<'a> {
    top: &'a Path,
    handle: Dir,
    journal: &'a Journal,
    listed: &'a Listed,
    rules: &'a dyn FileRules,
    destination: &'a Path,
    moved: &'a mut Vec<SetAside>,
}

pub(crate) fn sweep(
    journal: &Journal,
    listed: &Listed,
    rules: &dyn FileRules,
    destination: &Path,
) -> Result<Vec<SetAside>> {
    let mut moved = Vec::new();
    for top in journal.watched.iter().filter(|top| top.is_dir()) {
        let open = || Dir::open_ambient_dir(top, ambient_authority());
        let handle = open().at(top)?;
        Sweep { top, handle, journal, listed, rules, destination, moved: &mut moved }.run()?;
    }
    Ok(moved)
}

impl Sweep<'_> {
    fn run(&mut self) -> Result<()> {
        let has_changed = |(folder, stamp): &(&PathBuf, &Option<Stamp>)| {
            folder.starts_with(self.top) && (stamp.is_none() || **stamp != Stamp::of(folder))
        };
        let changed = self.listed.iter().filter(has_changed).map(|(folder, _)| folder.clone());
        let mut pending: Vec<_> = changed.collect();
        pending.extend((!self.listed.contains_key(self.top)).then(|| self.top.to_owned()));
        // Outermost first, since a command can shut a folder that holds the others.
        pending.sort_unstable_by(|a, b| b.cmp(a));
        while let Some(folder) = pending.pop() {
            match self.visit(&folder, &mut pending) {
                Err(error) if is_gone(&error) => {}
                // It is another user's, or a link out of the watched folder has taken its place.
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
                visited => visited.at(&folder)?,
            }
        }
        self.journal.known.iter().for_each(|entry| self.restore_link(entry));
        Ok(())
    }

    fn visit(&mut self, folder: &Path, pending: &mut Vec<PathBuf>) -> io::Result<()> {
        let found = folder.symlink_metadata()?;
        if !found.is_dir() || self.is_known_folder(folder) {
            return Ok(());
        }
        if found.permissions().mode() & 0o500 != 0o500 {
            self.open_up(folder)?;
        }
        for entry in self.handle.read_dir(self.relative(folder))? {
            let entry = entry?;
            let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
            let (is_folder, is_link) = (kind.is_dir(), kind.is_symlink());
            let file = File { path: &path, is_folder, is_link, is_in_blank_folder: false };
            if is_folder && self.journal.watched.contains(&path) {
                continue;
            }
            if !is_repository(&path) && !self.rules.is_frozen(file) {
                pending.extend((is_folder && !self.listed.contains_key(&path)).then_some(path));
            } else if !self.journal.known.contains(&Entry::of(&path)) {
                self.set_aside(folder, path).or_else(|error| {
                    if is_gone(&error) { Ok(()) } else { Err(io::Error::other(error)) }
                })?;
            }
        }
        Ok(())
    }

    /// Such a folder was mounted, so nothing in it is new.
    fn is_known_folder(&self, folder: &Path) -> bool {
        !self.journal.known.is_empty() && self.journal.known.contains(&Entry::of(folder))
    }

    fn set_aside(&mut self, folder: &Path, from: PathBuf) -> io::Result<()> {
        let name =
            Path::new(&self.moved.len().to_string()).join(from.file_name().unwrap_or_default());
        let to = self.destination.join(&name);
        fs::create_dir_all(to.with_file_name(""))?;
        let destination = Dir::open_ambient_dir(self.destination, ambient_authority())?;
        self.open_up(folder)?;
        // Moving a folder changes its `..`.
        if from.symlink_metadata()?.is_dir() {
            self.open_up(&from)?;
        }
        match self.handle.rename(self.relative(&from), &destination, &name) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => self.carry(&from, &to),
            renamed => renamed,
        }?;
        self.moved.push(SetAside { from, to });
        Ok(())
    }

    /// Moves a file or folder to another file system.
    fn carry(&self, from: &Path, to: &Path) -> io::Result<()> {
        let relative = self.relative(from);
        let found = self.handle.symlink_metadata(relative)?;
        if found.is_dir() {
            self.open_up(from)?;
            fs::create_dir(to)?;
            for entry in self.handle.read_dir(relative)? {
                let name = entry?.file_name();
                self.carry(&from.join(&name), &to.join(&name))?;
            }
            return self.handle.remove_dir(relative);
        }
        if found.is_symlink() {
            std::os::unix::fs::symlink(self.handle.read_link_contents(relative)?, to)?;
        } else if found.is_file() {
            self.open_up(from)?;
            io::copy(&mut self.handle.open(relative)?, &mut fs::File::create(to)?)?;
        }
        self.handle.remove_file(relative)
    }

    /// A link cannot be mounted on, so a command can remove one.
    fn restore_link(&self, entry: &Entry) {
        if let Some(text) = entry.link_text().filter(|_| entry.path().starts_with(self.top))
            && entry.path().with_file_name(text).canonicalize().ok().as_deref() == entry.target()
        {
            // It fails if the link is still there.
            self.handle.symlink_contents(text, self.relative(entry.path())).ok();
        }
    }

    /// A command can take away its user's own rights, to keep a file from being seen or moved.
    fn open_up(&self, path: &Path) -> io::Result<()> {
        let mode = path.symlink_metadata()?.permissions().mode();
        if mode & 0o700 == 0o700 {
            return Ok(());
        }
        let opened = Permissions::from_std(fs::Permissions::from_mode(mode | 0o700));
        if path == self.top {
            return fs::set_permissions(path, fs::Permissions::from_mode(mode | 0o700));
        }
        self.handle.set_permissions(self.relative(path), opened)
    }

    fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.top).ok().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."))
    }
}

fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
