//! The one place where it is decided what happens to a call next.

#[cfg(test)]
mod check;
mod next;
mod snapshot;
mod step;

pub(crate) use {next::*, snapshot::*, step::*};
