//! What a program would come to on disk besides the paths that it is given: the files below a
//! searched folder, the files in git's patches, and the settings that choose a program to run.
//!
//! Those programs obey files above the workspace, such as a parent's `.gitignore`, so a survey looks
//! there too. It gives only the names of files and settings, never their contents.

mod filter;
mod found;
mod git;
mod ignores;
mod launchers;
mod memo;
mod search;
mod sought;
mod surveyor;

pub(crate) use filter::{Filter, Ignoring, Ripgrep, Selection};
pub(crate) use found::Found;
pub(crate) use git::{Does, GitChange, GitRead, Shows, Takes};
#[cfg(test)]
pub(crate) use launchers::launcher_lists;
pub(crate) use launchers::obeys_project;
pub(crate) use memo::Stamps;
pub(crate) use search::{MAX_NAMES, Search};
pub(crate) use sought::{Sought, holds_secret, text_of};
pub(crate) use surveyor::{Survey, Surveyor};
