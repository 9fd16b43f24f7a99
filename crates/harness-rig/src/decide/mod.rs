//! The one place where it is decided what happens to a call next.

pub(crate) mod next;
pub(crate) mod snapshot;
pub(crate) mod step;
