//! The subcommands that a person runs.

pub(crate) mod audit;
mod batch;
pub(crate) mod check;
pub(crate) mod gates;
mod prefix;
pub(crate) mod replay;
pub(crate) mod rules;
pub(crate) mod suggest;
