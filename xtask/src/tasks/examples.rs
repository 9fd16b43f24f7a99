//! The example programs, which are a workspace of their own.

use super::Task;
use crate::command::{Run, cargo};
use crate::error::Result;
use crate::workspace;

pub(super) const TASK: Task = Task {
    name: "examples",
    args: "",
    about: "Checks the format of crates/examples, lints it and runs its tests.",
    run,
};

fn run(args: &[String]) -> Result {
    if !args.is_empty() {
        return Err("usage: cargo xtask examples".into());
    }
    let steps = [
        "fmt --check",
        "clippy --locked --all-targets -- --deny warnings",
        "test --locked --no-fail-fast",
    ];
    let folder = workspace::root().join("crates/examples");
    steps.iter().try_for_each(|step| cargo(step).current_dir(&folder).run())
}
