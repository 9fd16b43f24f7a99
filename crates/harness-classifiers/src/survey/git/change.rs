//! What stands against a git or gh command that an extra covers.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::listing::{Listing, NAMES, sought_among};
use super::repository::Repository;
use super::run::Failure;
use super::settings::{Uses, setting_that_runs};
use crate::configuration::is_configuration;
use crate::survey::found::Found;
use crate::survey::memo::Stamps;
use crate::survey::sought::Sought;
use crate::wildcard;

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub(crate) struct GitChange {
    /// The workspace, whose repository it has to be in.
    pub(crate) root: String,
    pub(crate) does: Does,
    pub(crate) takes: Takes,
    /// Pathspecs, of which none means all. For a fetch, the remote.
    pub(crate) operands: Vec<String>,
    pub(crate) may_run_hooks: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Does {
    Add,
    Commit,
    Stash,
    Branch,
    Fetch,
    /// gh, which asks git for the remotes.
    LookUp,
}

/// Which files go into git's objects. Each includes the ones before it.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Takes {
    Nothing,
    Staged,
    Changed,
    Untracked,
}

impl GitChange {
    pub(in crate::survey) fn widened(self) -> Self {
        if self.takes == Takes::Nothing { self } else { Self { operands: Vec::new(), ..self } }
    }

    /// `own` is the workspace's repository.
    pub(in crate::survey) fn survey(
        &self,
        folder: &Path,
        [repository, own]: [Option<&Repository>; 2],
        sought: &dyn Sought,
        stamps: &mut Stamps,
    ) -> Result<Option<Found>, Failure> {
        let is_home =
            |it: &Repository| std::env::home_dir().is_some_and(|home| home.starts_with(&it.top));
        if repository.map(|it| &it.common) != own.map(|it| &it.common) || own.is_some_and(is_home) {
            return Ok(Some(Found::OtherRepository));
        }
        if let Some(remote) = self.unknown_remote(repository) {
            return Ok(Some(Found::UnknownRemote(remote.to_owned())));
        }
        let Some(repository) = repository else { return Ok(None) };
        let uses = if self.does == Does::Fetch { Uses::Remotes } else { Uses::History };
        // First, since listing the changed files runs the repository's filters.
        if let Some(found) = setting_that_runs(repository, uses, stamps)? {
            return Ok(Some(found));
        }
        if let Some(hook) = self.hook(repository).filter(|_| !self.may_run_hooks) {
            return Ok(Some(Found::Hook(hook.to_owned())));
        }
        let names = self.taken(folder)?;
        let protected = sought_among(&names, &repository.top.to_string_lossy(), sought, stamps);
        // A stash puts the committed file in the place of the changed one.
        let undone =
            || names.iter().find(|name| self.does == Does::Stash && is_configuration(name));
        Ok(protected.first().or_else(undone).cloned().map(Found::Taken))
    }

    /// Any other name is a path or a URL to git. With no remote at all, `origin` only fails.
    fn unknown_remote(&self, repository: Option<&Repository>) -> Option<&str> {
        let name = self.operands.first().filter(|_| self.does == Does::Fetch)?;
        let is_known = match repository {
            Some(it) => it.settings.iter().any(|it| it.key == format!("remote.{name}.url")),
            None => name == "origin",
        };
        (!is_known).then_some(name)
    }

    fn hook<'a>(&self, repository: &'a Repository) -> Option<&'a str> {
        let hooks = match self.does {
            Does::Add | Does::LookUp => "",
            Does::Commit => {
                "pre-commit prepare-commit-msg commit-msg post-commit reference-transaction pre-auto-gc"
            }
            Does::Stash | Does::Branch => "post-checkout reference-transaction",
            Does::Fetch => "reference-transaction pre-auto-gc",
        };
        let mut hooks = hooks.split_whitespace();
        let is_configured =
            |key: &&str| self.does != Does::LookUp && wildcard::matches("hook.*.command", key);
        let configured =
            || repository.settings.iter().map(|it| it.key.as_str()).find(is_configured);
        hooks.find(|name| repository.index_hook.with_file_name(name).exists()).or_else(configured)
    }

    /// At least the files that it takes in, from the top of the working tree.
    fn taken(&self, folder: &Path) -> Result<Vec<String>, Failure> {
        let paths = self.operands.iter().map(String::as_str).collect();
        let mut listing = Listing { folder, paths, names: Vec::new() };
        let staged = [&["diff", "--cached", "--diff-filter=d"][..], &NAMES].concat();
        let is_listed =
            (self.takes < Takes::Staged || self.does == Does::Add || listing.add_whole(&staged)?)
                && (self.takes < Takes::Changed || listing.add_index(&["--modified"], true)?)
                && (self.takes < Takes::Untracked
                    || listing.add_index(&["--others", "--exclude-standard"], true)?);
        if is_listed { Ok(listing.names) } else { Err(Failure) }
    }
}
