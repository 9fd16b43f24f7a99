//! What the rig keeps in a store. It reads snapshots and commits steps, and never chooses what may
//! run.

pub(crate) mod answer;
pub(crate) mod audit;
pub(crate) mod change;
pub(crate) mod handle;
mod retention;
pub(crate) mod rows;
pub(crate) mod scope;
pub(crate) mod session;
pub(crate) mod step;
