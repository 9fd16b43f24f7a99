//! The subcommands that a person runs.

mod approval;
pub(crate) mod audit;
mod batch;
pub(crate) mod check;
mod gate_view;
pub(crate) mod gates;
mod in_order;
mod prefix;
pub(crate) mod replay;
pub(crate) mod rules;
pub(crate) mod suggest;
mod transcripts;
