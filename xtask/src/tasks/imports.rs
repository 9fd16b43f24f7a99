//! The check of imports, on its own.

use super::Task;
use crate::checks::imports;
use crate::error::no_breaches;

pub(super) const TASK: Task = Task {
    name: "imports",
    args: "[PACKAGE]...",
    about: "Fails if modules import each other in a cycle, or through their crate's root.",
    run: |packages| no_breaches(imports::breaches(packages)?),
};
