//! git's queries that give names where a command would give contents.

use std::collections::HashSet;
use std::path::Path;

use super::run::{Failure, git};
use crate::paths;
use crate::survey::found::MAX_FILES;
use crate::survey::memo::Stamps;
use crate::survey::sought::Sought;

/// Runs queries that list names, and gathers those.
pub(super) struct Listing<'a> {
    pub(super) folder: &'a Path,
    pub(super) paths: Vec<&'a str>,
    pub(super) names: Vec<String>,
}

pub(super) const NAMES: [&str; 4] = ["--name-only", "-z", "--no-renames", "--no-ext-diff"];
const WHOLE_TREE: &str = ":/";

/// Each `add` says whether git took the query.
impl Listing<'_> {
    pub(super) fn add(&mut self, query: &[&str]) -> Result<bool, Failure> {
        let paths = self.paths.clone();
        self.add_whole(&[query, &["--"], &paths].concat())
    }

    /// Adds no pathspec to the query.
    pub(super) fn add_whole(&mut self, query: &[&str]) -> Result<bool, Failure> {
        let Some(output) = git(self.folder, query.iter().copied())? else { return Ok(false) };
        // A tag's message, or a blank line, comes before the first name of a commit.
        let names = output.split('\0').flat_map(|name| name.rsplit('\n').next());
        let mut seen = HashSet::new();
        self.names.extend(names.filter(|name| seen.insert(*name)).map(str::to_owned));
        Ok(true)
    }

    /// With no pathspec that selects, a grep stays in its folder and a diff does not.
    pub(super) fn add_index(&mut self, options: &[&str], is_diff: bool) -> Result<bool, Failure> {
        let is_exclusion = |it: &&str| [":!", ":^", ":(exclude)"].iter().any(|s| it.starts_with(s));
        let whole: &[_] =
            if is_diff && self.paths.iter().all(is_exclusion) { &[WHOLE_TREE] } else { &[] };
        let paths = self.paths.clone();
        self.add_whole(
            &[&["ls-files", "-z", "--full-name"], options, &["--"], whole, &paths].concat(),
        )
    }

    pub(super) fn add_trees(&mut self, revisions: &[&str]) -> Result<bool, Failure> {
        let query =
            ["grep", "-l", "-z", "-a", "--full-name", "--no-color", "--no-textconv", "-e", ""];
        let is_listed = self.add(&[&query, revisions].concat())?;
        for name in &mut self.names {
            name.replace_range(..name.find(':').map_or(0, |colon| colon + 1), "");
        }
        Ok(is_listed)
    }

    pub(super) fn add_history(&mut self, commits: &[String]) -> Result<(), Failure> {
        let options = ["log", "--format=", "--all", "--reflog", "--full-history", "-m"];
        let tips = commits.iter().map(|id| id.trim_start_matches('^'));
        let query: Vec<_> = options.into_iter().chain(NAMES).chain(tips).collect();
        if self.add(&query)? && self.add_index(&[], true)? { Ok(()) } else { Err(Failure) }
    }
}

/// The first few of these names that are sought. They start from `top`.
pub(super) fn sought_among(
    names: &[String],
    top: &str,
    sought: &dyn Sought,
    stamps: &mut Stamps,
) -> Vec<String> {
    let known = paths::names(top).count();
    let mut files: Vec<String> = Vec::new();
    for name in names.iter().filter(|name| paths::names(name).any(|it| sought.may_include(it))) {
        if files.len() < MAX_FILES && sought.includes(&paths::join(top, name), known, stamps) {
            let mut folders = name.match_indices('/').map(|(slash, _)| name.split_at(slash + 1).0);
            let folder =
                folders.find(|folder| sought.includes_folder(&paths::join(top, folder), known));
            let reached = folder.unwrap_or(name);
            if !files.iter().any(|file| file == reached) {
                files.push(reached.to_owned());
            }
        }
    }
    files
}
