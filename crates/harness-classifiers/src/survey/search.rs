//! Walks a folder as a search would, to find the sought files that it reads.

use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::filter::{Filter, Sieve};
use super::found::{Found, MAX_FILES};
use super::ignores::{IGNORE_FILES, Ignores};
use super::memo::Stamps;
use super::sought::Sought;
use crate::paths;

/// How a program reads the files below a folder. By default it reads them all.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub(crate) struct Search {
    pub(crate) filter: Filter,
    /// How many levels down it goes.
    pub(crate) depth: Option<usize>,
    pub(crate) follows_links: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Walked {
    pub(crate) found: Option<Found>,
    /// The links that the search would follow, from the searched folder.
    pub(crate) links: Vec<String>,
    pub(crate) names_listed: usize,
}

/// The most names that one call's searches may list.
pub(crate) const MAX_NAMES: usize = 1_000_000;

/// A folder that is yet to be listed.
struct Pending {
    path: PathBuf,
    depth: usize,
    ignores: Ignores,
    /// The outermost folder, from this one up, in which everything is sought.
    sought_folder: Option<String>,
}

struct Walk<'a> {
    search: &'a Search,
    sieve: Sieve<'a>,
    sought: &'a dyn Sought,
    top: &'a Path,
    known: usize,
    stamps: &'a mut Stamps,
    pending: Vec<Pending>,
    files: Vec<String>,
    walked: Walked,
}

impl Search {
    /// The search of one operand as it is `written` in `folder`, or `None` if the shell expands it.
    pub(crate) fn of_operand(mut self, written: Option<&str>, folder: &str) -> Self {
        if let Filter::Ripgrep(options) = &mut self.filter {
            options.start_at(written, folder);
        }
        self
    }

    /// Whether it would read other files once a file of this name is changed.
    pub(super) fn obeys(&self, name: &str) -> bool {
        matches!(self.filter, Filter::Ripgrep(_)) && IGNORE_FILES.contains(&name)
    }

    /// `top` is a folder with no link in its path.
    pub(super) fn walk(&self, top: &str, sought: &dyn Sought, stamps: &mut Stamps) -> Walked {
        let (known, top) = (paths::names(top).count(), Path::new(top));
        let ignores = match self.filter {
            Filter::Ripgrep(_) => Ignores::above(top, stamps),
            _ => Ignores::default(),
        };
        let pending = vec![Pending { path: top.into(), depth: 0, ignores, sought_folder: None }];
        let (sieve, files, walked) = (Sieve::new(&self.filter), Vec::new(), Walked::default());
        let mut walk =
            Walk { search: self, sieve, sought, top, known, stamps, pending, files, walked };
        let is_whole = walk.run().is_ok();
        if !is_whole {
            walk.stamps.forget();
        }
        walk.files.truncate(MAX_FILES);
        let found = Found::files(walk.files).or((!is_whole).then_some(Found::TooMuch));
        Walked { found, ..walk.walked }
    }
}

impl Walk<'_> {
    fn run(&mut self) -> io::Result<()> {
        while let Some(folder) = self.pending.pop().filter(|_| self.files.len() < MAX_FILES) {
            let is_named = folder.sought_folder.as_ref().is_some_and(|it| self.files.contains(it));
            if !is_named && self.search.depth.is_none_or(|limit| folder.depth < limit) {
                self.visit(folder)?;
            }
        }
        Ok(())
    }

    fn visit(&mut self, mut folder: Pending) -> io::Result<()> {
        let text = folder.path.to_string_lossy().into_owned();
        if folder.sought_folder.is_none() && self.sought.includes_folder(&text, self.known) {
            folder.sought_folder = Some(self.below(&folder.path) + "/");
        }
        let mut entries = self.list(&folder)?;
        if matches!(self.search.filter, Filter::Ripgrep(_)) {
            let has = |name: &str| entries.iter().any(|(listed, _)| listed == name);
            folder.ignores = folder.ignores.with(&folder.path, has, false, self.stamps);
        }
        // The same workspace must give the same answer, in whatever order it is listed.
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (name, kind) in entries {
            let path = folder.path.join(name);
            let below = path.strip_prefix(self.top).unwrap_or(&path);
            let is_folder = kind.is_dir() || (kind.is_symlink() && path.is_dir());
            let is_read = || !self.sieve.skips(&path, below, is_folder, &folder.ignores);
            if kind.is_dir() {
                if is_read() {
                    let (ignores, sought_folder) =
                        (folder.ignores.clone(), folder.sought_folder.clone());
                    self.pending.push(Pending {
                        path,
                        depth: folder.depth + 1,
                        ignores,
                        sought_folder,
                    });
                }
            } else if kind.is_symlink() {
                // What a link leads to can change with no change to its folder.
                if self.search.follows_links {
                    self.stamps.forget();
                    if is_read() {
                        self.walked
                            .links
                            .push(below.to_str().ok_or(ErrorKind::InvalidData)?.into());
                    }
                }
            } else if self.sought.includes(&path.to_string_lossy(), self.known, self.stamps)
                && is_read()
            {
                let whole = folder.sought_folder.clone().filter(|folder| folder != "/");
                let reached = whole.unwrap_or_else(|| self.below(&path));
                if !self.files.contains(&reached) {
                    self.files.push(reached);
                }
            }
        }
        Ok(())
    }

    /// The entries that can matter: all but the plain files that are neither sought nor obeyed.
    fn list(&mut self, folder: &Pending) -> io::Result<Vec<(std::ffi::OsString, FileType)>> {
        self.stamps.note(&folder.path);
        let listing = match fs::read_dir(&folder.path) {
            // The search runs as the same user.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(Vec::new()),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing?,
        };
        let mut entries = Vec::new();
        for entry in listing {
            self.walked.names_listed += 1;
            if self.walked.names_listed > MAX_NAMES {
                return Err(ErrorKind::QuotaExceeded.into());
            }
            let entry = entry?;
            let (name, kind) = (entry.file_name(), entry.file_type()?);
            let text = name.to_string_lossy();
            let may_be_sought = || folder.sought_folder.is_some() || self.sought.may_include(&text);
            if !kind.is_file() || text.starts_with('.') || may_be_sought() {
                entries.push((name, kind));
            }
        }
        Ok(entries)
    }

    fn below(&self, path: &Path) -> String {
        path.strip_prefix(self.top).unwrap_or(path).to_string_lossy().into_owned()
    }
}
