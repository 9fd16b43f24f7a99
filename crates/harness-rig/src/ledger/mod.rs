//! What the rig keeps in a store. It reads snapshots and commits steps, and never chooses what may
//! run.

mod answer;
mod audit;
mod change;
mod handle;
mod retention;
mod rows;
mod scope;
mod session;
mod step;

pub use {audit::*, handle::*, rows::*, scope::*};
pub(crate) use {session::*, step::*};
