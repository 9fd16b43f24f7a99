//! What the rig keeps in a store. It reads snapshots and commits steps, and never chooses what may
//! run.

mod absent;
mod answer;
mod attempt;
mod audit;
mod budget;
mod change;
mod codec;
mod feed;
mod handle;
mod retention;
mod rows;
mod scope;
mod session;
mod step;

pub use {audit::*, feed::*, handle::*, rows::*, scope::*};
pub(crate) use {session::*, step::*};
