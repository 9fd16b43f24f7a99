//! The check of sizes, on its own.

use super::Task;
use crate::checks::size;
use crate::error::{Result, no_breaches};
use crate::workspace;

pub(super) const TASK: Task = Task {
    name: "size",
    args: "[CHECKOUT]",
    about: "Counts each crate's lines without comments and tests, and fails if one is over its limit.",
    run,
};

fn run(args: &[String]) -> Result {
    let packages = match args {
        [] => workspace::packages()?,
        [checkout] => workspace::packages_in(std::path::absolute(checkout)?)?,
        _ => return Err(format!("usage: cargo xtask size {}", TASK.args).into()),
    };
    no_breaches(size::breaches(&packages)?)
}
