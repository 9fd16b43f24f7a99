//! The benchmarks.

use serde_json::{Map, Value};

use super::Task;
use crate::command::{Run, cargo};
use crate::error::Result;

pub(super) const TASK: Task = Task {
    name: "bench",
    args: "[--ratios | --sessions | --arguments | FILTER]",
    about: "Runs the benchmarks. --ratios ends with a JSON object of costs relative to SHA-256.",
    run,
};

fn run(args: &[String]) -> Result {
    if let Some(name) = ["sessions", "arguments"].iter().find(|it| args == [format!("--{it}")]) {
        return cargo("bench -p harness-bench --bench").arg(name).run();
    }
    if !args.iter().any(|arg| arg == "--ratios") {
        return cargo("bench -p harness-bench --bench timings --").args(args).run();
    }
    TASK.only_flag(args, "--ratios")?;
    let report = cargo("bench -p harness-bench --bench ratios").read()?;
    print!("{report}");
    // Scripts read that line.
    serde_json::from_str::<Map<String, Value>>(report.lines().last().unwrap_or_default())
        .map_err(|error| format!("the last line of the ratios is not a JSON object: {error}"))?;
    Ok(())
}
