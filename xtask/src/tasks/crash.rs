//! The crash test of harness-store, for more rounds than CI runs it.

use super::Task;
use crate::command::{Run, cargo};
use crate::error::Result;

pub(super) const TASK: Task = Task {
    name: "crash",
    args: "[--rounds N] [--seed N] [--store sqlite|postgres] \
           [--flaw late-answer|late-start|flipped-denial]",
    about: "Kills a worker and an approver N times, and fails if an answer is lost or a tool runs \
            twice or unapproved. --flaw spoils the store, to show a failure.",
    run,
};

const POSTGRES: &str = "HARNESS_TEST_POSTGRES";

fn run(args: &[String]) -> Result {
    let usage = || format!("usage: cargo xtask {} {}", TASK.name, TASK.args);
    let (store, settings) = parse(args).ok_or_else(usage)?;
    // Either would be a test that is skipped, and so a pass that shows nothing.
    if cfg!(not(unix)) {
        return Err("the crash test needs SIGKILL".into());
    }
    if store == "postgres" && std::env::var_os(POSTGRES).is_none_or(|url| url.is_empty()) {
        return Err(format!("set {POSTGRES} to the URL of a database to test on").into());
    }
    let test = format!("crash::the_promises_hold::{store}");
    let mut command = cargo("test -p harness-store --test stores -- --nocapture --exact");
    let report = command.arg(test).envs(settings).read()?;
    print!("{report}");
    if report.contains("no violation") { Ok(()) } else { Err("the crash test did not run".into()) }
}

/// The store, and the variables that the test reads.
fn parse(args: &[String]) -> Option<(&str, Vec<(&'static str, &str)>)> {
    let (mut store, mut settings) = ("sqlite", Vec::new());
    for pair in args.chunks(2) {
        let [flag, value] = pair else { return None };
        match (flag.as_str(), value.as_str(), value.parse::<u64>()) {
            ("--rounds", value, Ok(1..)) => settings.push(("HARNESS_CRASH_ROUNDS", value)),
            ("--seed", value, Ok(_)) => settings.push(("HARNESS_CRASH_SEED", value)),
            ("--store", value @ ("sqlite" | "postgres"), _) => store = value,
            ("--flaw", value @ ("late-answer" | "late-start" | "flipped-denial"), _) => {
                settings.push(("HARNESS_CRASH_FLAW", value));
            }
            _ => return None,
        }
    }
    Some((store, settings))
}

#[cfg(test)]
mod tests {
    use super::parse;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(Into::into).collect()
    }

    #[test]
    fn arguments_that_would_test_nothing_are_refused() {
        let args = words("--store postgres --rounds 200");
        assert_eq!(parse(&args), Some(("postgres", vec![("HARNESS_CRASH_ROUNDS", "200")])));
        for line in ["--rounds", "--rounds 0", "--rounds many", "--store mysql", "--flaw none"] {
            assert_eq!(parse(&words(line)), None, "{line}");
        }
    }
}
