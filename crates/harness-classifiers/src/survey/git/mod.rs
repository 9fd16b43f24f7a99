//! Asks git itself what a git command would start or show.
//!
//! Only git knows which configuration applies, or which commits a range selects. The commands that
//! ask it read no file's contents from the working tree, and start nothing that a repository names.

mod listing;
mod read;
mod repository;
mod run;
mod selection;
mod settings;

pub(crate) use read::{GitRead, Shows};
pub(super) use repository::{Repository, rests_on};
pub(super) use run::{Failure, or_too_much};
pub(super) use settings::setting_that_runs;
