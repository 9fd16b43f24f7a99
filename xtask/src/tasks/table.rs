//! The table of programs, checked against the programs. The work is in harness-classifiers'
//! `oracle` module, which can see the table.

use std::process::Command;

use super::Task;

use crate::command::{Run, cargo};
use crate::error::Result;

pub(super) const TASK: Task = Task {
    name: "table",
    args: "[--commands N] [--seed N] [--programs A,B] [--judge PROGRAM] \
        [--project NAME [--command TEXT]]",
    about: "Runs generated commands that are approved with the real programs, under bubblewrap. \
        --judge takes the approvals from another build of harness-rig.",
    run,
};

const ORACLE: &str = "--lib -- --ignored --nocapture --quiet oracle::";

fn run(args: &[String]) -> Result {
    let options = options(args)?;
    check_bubblewrap()?;
    cargo(&format!("test -p harness-classifiers {ORACLE}")).envs(options).run()
}

/// The default run, from the build that `ci` has just tested.
pub(super) fn short_run() -> Result {
    match check_bubblewrap() {
        Ok(()) => cargo(&format!("test --workspace --all-features {ORACLE}")).run(),
        Err(error) => {
            eprintln!("skipped: {error}");
            Ok(())
        }
    }
}

/// As the variables that the oracle reads.
fn options(args: &[String]) -> Result<Vec<(String, String)>> {
    let has_project = args.iter().step_by(2).any(|flag| flag == "--project");
    let option = |pair: &[String]| -> Result<_> {
        let usage = || format!("usage: cargo xtask table {}", TASK.args).into();
        let [flag, value] = pair else { return Err(usage()) };
        let value = match flag.as_str() {
            "--commands" | "--seed" if value.parse::<usize>().is_ok() => value.clone(),
            "--programs" | "--project" => value.clone(),
            "--command" if has_project => value.clone(),
            "--judge" => {
                let path = std::fs::canonicalize(value).map_err(|e| format!("{value}: {e}"))?;
                path.display().to_string()
            }
            _ => return Err(usage()),
        };
        Ok((format!("HARNESS_TABLE_{}", flag.trim_start_matches('-').to_uppercase()), value))
    };
    args.chunks(2).map(option).collect()
}

/// It can be installed and still be refused its namespaces, as in many containers.
fn check_bubblewrap() -> Result {
    let arguments = ["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"];
    let started = Command::new("bwrap").args(arguments).read();
    started.map(drop).map_err(|error| format!("the table's check needs bubblewrap: {error}").into())
}

#[cfg(test)]
mod tests {
    use super::options;

    fn parse(words: &str) -> Option<Vec<(String, String)>> {
        options(&words.split_whitespace().map(String::from).collect::<Vec<_>>()).ok()
    }

    #[test]
    fn an_option_that_would_be_ignored_is_refused() {
        assert_eq!(parse("--seed 7"), Some(vec![("HARNESS_TABLE_SEED".into(), "7".into())]));
        for words in ["--seed", "--seed x", "--sed 7", "--command ls", "--judge no-such-file"] {
            assert_eq!(parse(words), None, "{words}");
        }
    }
}
