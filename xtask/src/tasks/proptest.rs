//! The property tests, for longer than CI runs them.

use super::Task;
use crate::command::{Run, cargo};
use crate::error::Result;
use crate::workspace;

pub(super) const TASK: Task = Task {
    name: "proptest",
    args: "[FILTER]...",
    about: "Tests the crates that use proptest, with PROPTEST_CASES cases (20000 unless set).",
    run,
};

fn run(filters: &[String]) -> Result {
    let mut packages = workspace::packages()?;
    packages.retain(|package| package.dev_dependencies.iter().any(|name| name == "proptest"));
    if packages.is_empty() {
        return Err("no crate uses proptest".into());
    }
    cargo("test --all-features --tests")
        .args(packages.iter().flat_map(|package| ["-p", &package.name]))
        .arg("--")
        .args(filters)
        .env("PROPTEST_CASES", std::env::var_os("PROPTEST_CASES").unwrap_or_else(|| "20000".into()))
        .run()
}
