//! Sessions under load, among collaborators that go wrong.

use super::Task;
use crate::command::{Run, cargo};
use crate::error::Result;

pub(super) const TASK: Task = Task {
    name: "soak",
    args: "--calls N",
    about: "Runs concurrent sessions whose guards, classifiers, verifiers and store go wrong.",
    run,
};

fn run(args: &[String]) -> Result {
    match args {
        [flag, calls] if flag == "--calls" && calls.parse::<u64>().is_ok() => {
            soak("release", calls)
        }
        _ => Err(format!("usage: cargo xtask soak {}", TASK.args).into()),
    }
}

pub(super) fn soak(profile: &str, calls: &str) -> Result {
    cargo("run -p harness-bench --example soak --profile").args([profile, "--", calls]).run()
}
