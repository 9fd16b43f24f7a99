//! The loop that reads, decides and commits, the waiting around it, and the public handles.

mod board;
mod drive;
mod handle;
mod local_gate;
mod memory;
mod open;
mod permit;
mod respond;
mod review;
mod rules;
mod shared;
mod turn;
mod visit;
mod wait;
mod watch;
mod ways_in;

pub(crate) use shared::*;
pub use {board::*, handle::*, open::*, permit::*, turn::*};
