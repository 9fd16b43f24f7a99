//! What a task is.

use crate::error::Result;

pub(crate) struct Task {
    pub(crate) name: &'static str,
    pub(crate) args: &'static str,
    pub(crate) about: &'static str,
    /// Takes the arguments after the task's name.
    pub(crate) run: fn(&[String]) -> Result,
}

impl Task {
    /// Whether `args` is the task's one `flag`. Anything but that or nothing is an error.
    pub(super) fn only_flag(&self, args: &[String], flag: &str) -> Result<bool> {
        match args {
            [] => Ok(false),
            [only] if only == flag => Ok(true),
            _ => Err(format!("usage: cargo xtask {} {}", self.name, self.args).into()),
        }
    }
}
