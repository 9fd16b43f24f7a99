//! The code in other languages: the Python and TypeScript clients, and the inbox.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::Task;
use crate::command::{Run, cargo};
use crate::error::Result;
use crate::workspace;

pub(super) const TASK: Task = Task {
    name: "clients",
    args: "",
    about: "Lints, type-checks and tests the clients and the inbox, against the real program and Chromium.",
    run,
};

/// Names the folder that `tests/serve/install` filled.
pub(super) const TOOLS: &str = "HARNESS_TEST_CLIENTS";
const TYPESCRIPT: &str = "crates/harness-rig-cli/clients/typescript";
const TESTS: &str = "crates/harness-rig-cli/tests/serve";

fn run(args: &[String]) -> Result {
    if !args.is_empty() {
        return Err("usage: cargo xtask clients".into());
    }
    let missing = format!("run `{TESTS}/install FOLDER`, and name that folder in {TOOLS}");
    let python = PathBuf::from(std::env::var_os(TOOLS).ok_or(missing)?).join("bin");
    let (node, program) =
        (workspace::root().join(TYPESCRIPT).join("node_modules/.bin"), program()?);
    let steps = [
        (&*python, "ruff format --check".to_owned()),
        (&python, "ruff check".to_owned()),
        (&python, "mypy --strict crates/harness-rig-cli/clients/python/src".to_owned()),
        (&node, format!("eslint --config {TYPESCRIPT}/eslint.config.js crates")),
        (&node, "tsc --project crates/harness-server/inbox".to_owned()),
        (&node, format!("tsc --project {TYPESCRIPT}")),
        (Path::new(""), format!("node --test {TYPESCRIPT}/test/client.test.js")),
        (&python, format!("pytest --quiet {TESTS}")),
    ];
    steps.iter().try_for_each(|(folder, line)| {
        let mut words = line.split(' ');
        let mut command = Command::new(folder.join(words.next().unwrap_or_default()));
        command.args(words).env("HARNESS_RIG", &program).current_dir(workspace::root()).run()
    })
}

/// Built as the other tests build it, so that this costs nothing after them.
fn program() -> Result<String> {
    let built =
        cargo("test --workspace --all-features --no-run --quiet --message-format json").read()?;
    let path = |message: Value| {
        let is_it = message.pointer("/target/name")? == "harness-rig"
            && message.pointer("/profile/test")? == false;
        Some(message.get("executable")?.as_str().filter(|_| is_it)?.to_owned())
    };
    let mut messages = built.lines().filter_map(|line| serde_json::from_str(line).ok());
    Ok(messages.find_map(path).ok_or("cargo built no harness-rig")?)
}
