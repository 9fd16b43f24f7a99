//! Options, their errors, and the rig that they make.

mod error;
mod rig;

pub use {error::*, rig::*};
