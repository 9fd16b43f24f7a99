//! The kinds of survey, and what is remembered of them.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::filter::Filter;
use super::found::Found;
use super::git::{self, GitChange, GitRead, Repository, Shows, Takes, Uses};
use super::launchers;
use super::memo::{Memo, Stamps};
use super::search::{Search, Walked};
use super::sought::Sought;
use crate::paths;

/// A question about a folder that a call searches or runs in.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Survey {
    /// Which sought files does this search read?
    Search(Search),
    /// Which sought files does this git command show?
    GitRead(GitRead),
    /// What stands against this command, which an extra covers?
    GitChange(GitChange),
    /// Does the repository's own configuration start a program?
    GitSettings,
    /// Does the project choose what runs under this name?
    Launcher(String),
}

/// Runs surveys for one [`Sought`], and must not be shared with another.
#[derive(Debug, Default)]
pub(crate) struct Surveyor {
    walks: Memo<(String, Search), Walked>,
    repositories: Memo<String, Result<Option<Arc<Repository>>, git::Failure>>,
    settings: Memo<String, Option<Found>>,
    reads: Memo<(String, GitRead), Option<Found>>,
}

impl Survey {
    /// Whether its answer could differ once a file with this folded name has changed.
    pub(crate) fn obeys(&self, name: &str) -> bool {
        match self {
            Self::Search(search) => search.obeys(name),
            Self::GitRead(read) => read.shows == Shows::Untracked && name == ".gitignore",
            Self::GitChange(change) => change.takes == Takes::Untracked && name == ".gitignore",
            Self::GitSettings => false,
            Self::Launcher(program) => launchers::obeys(program, name),
        }
    }

    /// The same question with no details, which can only find more.
    pub(crate) fn widened(self) -> Self {
        match self {
            Self::Search(search) => Self::Search(Search { filter: Filter::None, ..search }),
            Self::GitRead(read) => Self::GitRead(read.widened()),
            Self::GitChange(change) => Self::GitChange(change.widened()),
            other => other,
        }
    }

    /// The arguments that keep the call away from these files.
    pub(crate) fn exclusions(&self, files: &[String]) -> String {
        let exclusion = |file: &String| {
            let (name, is_folder) = (paths::base_name(file), file.ends_with('/'));
            let name = name.replace('\'', r"'\''");
            match self {
                Self::Search(Search { filter: Filter::Ripgrep(_), .. }) => format!("-g '!{name}'"),
                Self::Search(Search { filter: Filter::Grep(_), .. }) if is_folder => {
                    format!("--exclude-dir='{name}'")
                }
                Self::Search(Search { filter: Filter::Grep(_) | Filter::Diff(_), .. }) => {
                    format!("--exclude='{name}'")
                }
                Self::GitRead(read) if read.takes_pathspecs() => {
                    format!("':!*{name}{}'", if is_folder { "/*" } else { "" })
                }
                _ => String::new(),
            }
        };
        let mut all: Vec<_> = files.iter().map(exclusion).collect();
        all.sort_unstable();
        all.dedup();
        all.join(" ")
    }
}

impl Surveyor {
    /// `folder` has no link in its path, here and below.
    pub(crate) fn walk(&self, folder: &str, search: &Search, sought: &dyn Sought) -> Walked {
        self.walks.get_or((folder.to_owned(), search.clone()), |_, stamps| {
            search.walk(folder, sought, stamps)
        })
    }

    pub(crate) fn survey(
        &self,
        folder: &str,
        survey: &Survey,
        sought: &dyn Sought,
    ) -> Option<Found> {
        // A folder that the same line makes first belongs to the project above it.
        let existing = Path::new(folder).ancestors().find(|folder| folder.is_dir())?;
        let repository_of = |folder: &Path| {
            let find = |_: &_, stamps: &mut _| Ok(Repository::find(folder, stamps)?.map(Arc::new));
            self.repositories.get_or(folder.to_string_lossy().into_owned(), find)
        };
        let repository = || repository_of(existing);
        match survey {
            Survey::Search(search) => self.walk(folder, search, sought).found,
            Survey::Launcher(program) => launchers::choice(program, existing).map(Found::Launcher),
            Survey::GitSettings => self.settings.get_or(folder.to_owned(), |_, stamps| {
                let found = repository().and_then(|repository| {
                    git::rests_on(existing, repository.as_deref(), stamps);
                    repository
                        .map_or(Ok(None), |it| git::setting_that_runs(&it, Uses::Queries, stamps))
                });
                git::or_too_much(found, stamps)
            }),
            // It rests on the contents of every file, so it is not remembered.
            Survey::GitChange(change) => {
                let stamps = &mut Stamps::new();
                let root = Path::new(&change.root).ancestors().find(|folder| folder.is_dir())?;
                let found = repository().and_then(|repository| {
                    let change =
                        if existing == folder { change } else { &change.clone().widened() };
                    let own = repository_of(root)?;
                    change.survey(existing, [repository.as_deref(), own.as_deref()], sought, stamps)
                });
                git::or_too_much(found, stamps)
            }
            Survey::GitRead(read) => {
                self.reads.get_or((folder.to_owned(), read.clone()), |_, stamps| {
                    let found = repository().and_then(|repository| {
                        git::rests_on(existing, repository.as_deref(), stamps);
                        // Its pathspecs would start from the wrong folder.
                        let read = if existing == folder { read } else { &read.clone().widened() };
                        read.survey(existing, repository.as_deref(), sought, stamps)
                    });
                    git::or_too_much(found, stamps)
                })
            }
        }
    }
}
