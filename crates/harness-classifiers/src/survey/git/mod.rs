//! Asks git itself what a git command would start, show or take in.
//!
//! Only git knows which configuration applies, or which commits a range selects. The commands that
//! ask it start nothing that a repository names.

mod change;
mod listing;
mod read;
mod repository;
mod run;
mod selection;
mod settings;

pub(crate) use change::{Does, GitChange, Takes};
pub(crate) use read::{GitRead, Shows};
pub(super) use repository::{Repository, rests_on};
pub(super) use run::{Failure, or_too_much};
pub(super) use settings::{Uses, setting_that_runs};
