//! Checks the decision function against models that share none of its logic.

#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing, reason = "tests")]

mod fixtures;
mod orderings;
mod snapshots;
mod terms;
