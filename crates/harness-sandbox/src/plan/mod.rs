//! The policy: what is where for a confined command. It knows nothing of bubblewrap.

mod git_index;
mod layout;
mod places;
mod planner;
mod repository;
mod scan;
mod variables;

pub(crate) use layout::{Layout, Mount};
pub(crate) use places::{Places, system};
pub(crate) use planner::Plan;
pub(crate) use scan::{Entry, Listed, Stamp, is_repository};
pub(crate) use variables::variables;
