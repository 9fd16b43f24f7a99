//! Options, their errors, and the rig that they make.

pub(crate) mod error;
pub(crate) mod options;
pub(crate) mod rig;
