//! The one place where it is decided what happens to a call next.

mod next;
mod snapshot;
mod step;

pub(crate) use {next::*, snapshot::*, step::*};
