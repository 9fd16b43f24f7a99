//! What outlasts a command's process: its notes, and the sweep that they are for.

mod state;
mod sweep;

pub(crate) use state::{Journal, Notes, State};
pub(crate) use sweep::sweep;
