//! The files whose contents a git command could print.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::listing::{Listing, NAMES, sought_among};
use super::repository::{Repository, Setting};
use super::run::Failure;
use super::selection::Selection;
use crate::secrets;
use crate::survey::found::Found;
use crate::survey::memo::Stamps;
use crate::survey::search::Search;
use crate::survey::sought::Sought;

#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub(crate) struct GitRead {
    pub(crate) shows: Shows,
    /// Revisions and then pathspecs, or the keys of settings.
    pub(crate) operands: Vec<String>,
    /// Where the pathspecs start, if a `--` says so.
    pub(crate) paths_from: Option<usize>,
    /// The most commits.
    pub(crate) count: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Shows {
    /// Any file that is or ever was tracked, within the pathspecs.
    #[default]
    History,
    Log,
    /// A log that goes on across renames.
    Followed,
    /// What `git show` does.
    Objects,
    /// No patch, but any file that an operand names.
    Blobs,
    Diff,
    Staged,
    Stash,
    Grep,
    /// A grep that takes in what is neither tracked nor ignored.
    Untracked,
    /// The values of the settings whose keys start with an operand.
    Settings,
}

impl GitRead {
    pub(in crate::survey) fn widened(self) -> Self {
        match self.shows {
            Shows::Settings => Self { operands: vec![String::new()], ..self },
            Shows::Untracked => Self { shows: Shows::Untracked, ..Self::default() },
            _ => Self::default(),
        }
    }

    pub(in crate::survey) fn takes_pathspecs(&self) -> bool {
        !matches!(self.shows, Shows::Stash | Shows::Settings)
    }

    pub(in crate::survey) fn survey(
        &self,
        folder: &Path,
        repository: Option<&Repository>,
        sought: &dyn Sought,
        stamps: &mut Stamps,
    ) -> Result<Option<Found>, Failure> {
        if let Some(found) = self.outside_the_index(folder, repository, sought, stamps) {
            return Ok(Some(found));
        }
        let Some(repository) = repository else { return Ok(None) };
        if self.shows == Shows::Settings {
            return Ok(self.secret_setting(repository, sought, stamps));
        }
        // Such a diff has the submodules' patches in it.
        let has_patches = |it: &Setting| it.key == "diff.submodule" && it.value == "diff";
        if repository.settings.iter().any(has_patches) && !repository.submodules()?.is_empty() {
            return Err(Failure);
        }
        let names = self.names(folder, repository, stamps)?;
        Ok(Found::files(sought_among(&names, &repository.top.to_string_lossy(), sought, stamps)))
    }

    /// Given two paths that are not both in the working tree, `git diff` compares them as they are.
    fn outside_the_index(
        &self,
        folder: &Path,
        repository: Option<&Repository>,
        sought: &dyn Sought,
        stamps: &mut Stamps,
    ) -> Option<Found> {
        let [left, right] = self.operands.as_slice() else { return None };
        stamps.forget();
        let places = [left, right].map(|path| folder.join(path).canonicalize().ok());
        let is_inside = |path: &Path| repository.is_some_and(|it| path.starts_with(&it.top));
        let mut present = places.iter().flatten();
        if self.shows != Shows::Diff || present.clone().all(|path| is_inside(path)) {
            return None;
        }
        present.find_map(|path| {
            let top = path.to_str().filter(|_| path.is_dir())?;
            Search::default().walk(top, sought, stamps).found
        })
    }

    /// The repository's `config` counts as reached if a setting that is shown has a secret in it.
    fn secret_setting(
        &self,
        repository: &Repository,
        sought: &dyn Sought,
        stamps: &mut Stamps,
    ) -> Option<Found> {
        let is_shown = |key: &str| {
            let key = key.to_ascii_lowercase();
            self.operands.iter().any(|start| key.starts_with(&start.to_ascii_lowercase()))
        };
        let mut shown = repository.settings.iter().filter(|setting| is_shown(&setting.key));
        let has_secret = shown.any(|it| secrets::has_secret(&format!("{}={}", it.key, it.value)));
        let file = format!("{}/.git/config", repository.top.to_string_lossy());
        stamps.forget();
        (has_secret && sought.includes_if_secret(&file))
            .then(|| Found::Files(vec![".git/config".into()]))
    }

    /// At least the files that are shown, from the top of the working tree.
    fn names(
        &self,
        folder: &Path,
        repository: &Repository,
        stamps: &mut Stamps,
    ) -> Result<Vec<String>, Failure> {
        let takes_files = matches!(self.shows, Shows::Objects | Shows::Blobs);
        let selection = Selection::of(&self.operands, self.paths_from, takes_files, folder)?;
        let only_index = matches!(self.shows, Shows::Diff | Shows::Grep)
            && self.operands.len() == selection.as_ref().map_or(usize::MAX, |it| it.paths.len());
        let recurses = repository.enables("submodule.recurse");
        // Whether an operand is a revision can change at any time.
        if !only_index || recurses || !(self.operands.is_empty() || self.paths_from.is_some()) {
            stamps.forget();
        }
        let shows = if selection.is_some() { self.shows } else { Shows::History };
        let Selection { revisions, commits, paths } = selection.unwrap_or_default();
        let mut listing = Listing { folder, paths, names: Vec::new() };
        let count = self.count.map(|count| format!("--max-count={count}"));
        let patches = |command: &[&'static str]| {
            let options = NAMES.into_iter().chain(count.as_deref());
            let all = command.iter().copied().chain(options).chain(revisions.iter().copied());
            all.collect::<Vec<_>>()
        };
        let is_listed = match shows {
            Shows::Log => listing.add(&patches(&["log", "--format="]))?,
            Shows::Followed => listing.add(&patches(&["log", "--format=", "--follow"]))?,
            // The text of `revision:file` says what it is.
            Shows::Objects if revisions.is_empty() && self.operands.len() > listing.paths.len() => {
                true
            }
            Shows::Blobs => true,
            Shows::Objects => listing.add(&patches(&["show", "--format="]))?,
            Shows::Staged => listing.add(&patches(&["diff", "--cached"]))?,
            Shows::Diff if commits.len() > 1 => listing.add(&patches(&["diff"]))?,
            // A tracked file may change at any moment, so it counts even while it is unchanged.
            Shows::Diff => {
                (revisions.is_empty() || listing.add(&patches(&["diff", "--cached"]))?)
                    && listing.add_index(&[], true)?
            }
            Shows::Stash => {
                listing.add_whole(&patches(&["stash", "show", "--include-untracked"]))?
            }
            Shows::Grep | Shows::Untracked if !revisions.is_empty() => {
                listing.add_trees(&revisions)?
            }
            Shows::Grep if recurses => listing.add_index(&["--recurse-submodules"], false)?,
            Shows::Grep => listing.add_index(&[], false)?,
            Shows::Untracked => {
                listing.add_index(&["--cached", "--others", "--exclude-standard"], false)?
            }
            Shows::History | Shows::Settings => false,
        };
        if !is_listed {
            if matches!(self.shows, Shows::Followed) || repository.enables("log.follow") {
                listing.paths.clear();
            }
            stamps.forget();
            listing.add_history(&commits)?;
        }
        Ok(listing.names)
    }
}
