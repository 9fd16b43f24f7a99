//! Sessions under load, among collaborators that go wrong.

use super::Task;
use crate::command::{Run, cargo};
use crate::error::Result;

pub(super) const TASK: Task = Task {
    name: "soak",
    args: "--calls N [--store memory|sqlite] [--seed N]",
    about: "Runs N calls on each store, in shared sessions whose people, guards, classifiers and \
            store go wrong, and fails if a tool runs against what a person was told.",
    run,
};

#[derive(Debug, PartialEq)]
struct Soak<'a> {
    stores: Vec<&'a str>,
    calls: &'a str,
    seed: &'a str,
}

const STORES: [&str; 2] = ["memory", "sqlite"];

fn run(args: &[String]) -> Result {
    parse(args).ok_or_else(|| format!("usage: cargo xtask soak {}", TASK.args))?.run("--release")
}

pub(super) fn short_run() -> Result {
    Soak { stores: STORES.into(), calls: "4096", seed: "1" }.run("")
}

impl Soak<'_> {
    fn run(&self, flags: &str) -> Result {
        let command = format!("run -p harness-bench --example soak {flags} --");
        self.stores
            .iter()
            .try_for_each(|store| cargo(&command).args([store, self.calls, self.seed]).run())
    }
}

fn parse(args: &[String]) -> Option<Soak<'_>> {
    let (mut stores, mut calls, mut seed) = (STORES.into(), None, "1");
    for pair in args.chunks(2) {
        let [flag, value] = pair else { return None };
        match (flag.as_str(), value.as_str()) {
            ("--calls", number) if matches!(number.parse::<u32>(), Ok(1..)) => calls = Some(number),
            ("--seed", number) if number.parse::<u16>().is_ok() => seed = number,
            ("--store", store) if STORES.contains(&store) => stores = vec![store],
            _ => return None,
        }
    }
    Some(Soak { stores, calls: calls?, seed })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(Into::into).collect()
    }

    #[test]
    fn arguments_that_would_test_nothing_are_refused() {
        let both = Soak { stores: STORES.into(), calls: "9", seed: "2" };
        assert_eq!(parse(&words("--seed 2 --calls 9")), Some(both));
        for line in ["--calls", "--calls 0", "--seed 1", "--calls 9 --store mysql"] {
            assert_eq!(parse(&words(line)), None, "{line}");
        }
    }
}
