//! The loop that reads, decides and commits, the waiting around it, and the public handles.

pub(crate) mod board;
mod drive;
pub(crate) mod handle;
mod local_gate;
mod memory;
pub(crate) mod open;
pub(crate) mod permit;
mod respond;
mod review;
mod rules;
pub(crate) mod shared;
mod stop;
pub(crate) mod turn;
mod visit;
mod wait;
mod watch;
mod ways_in;
