//! The libraries' benchmarks, here and in another checkout, in a way that a busy machine disturbs
//! little: the two take turns, and each figure is its least over the rounds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::Task;
use crate::command::{Run, cargo};
use crate::error::Result;
use crate::workspace;

pub(super) const TASK: Task = Task {
    name: "compare",
    args: "CHECKOUT [ROUNDS]",
    about: "Runs the libraries' benchmarks there and here in turns, 5 times unless told, and prints \
            each figure that differs as THERE -> HERE.",
    run,
};

const BUILD: &str = "bench -p harness-bench -p harness-store --bench ratios --bench sessions \
                     --bench restore --no-run --message-format json-render-diagnostics";

/// A line of a report: the text around its numbers, and those.
#[derive(Debug, PartialEq)]
struct Line(Vec<String>, Vec<f64>);

fn run(args: &[String]) -> Result {
    let (checkout, rounds) = match args {
        [checkout] => (checkout, 5),
        [checkout, rounds] => (checkout, rounds.parse()?),
        _ => return Err(format!("usage: cargo xtask compare {}", TASK.args).into()),
    };
    let (there, here) = (build(&std::path::absolute(checkout)?)?, build(&workspace::root())?);
    for (name, programs) in there.values().zip(&here).map(|(old, (name, new))| (name, [old, new])) {
        let mut least = [Vec::new(), Vec::new()];
        for _ in 0..rounds {
            for (program, least) in programs.iter().zip(&mut least) {
                keep_least(least, &Command::new(program).read()?);
            }
        }
        let [there, here] = least;
        println!("{name}");
        there.iter().zip(&here).for_each(|(old, new)| println!("  {}", side_by_side(old, new)));
    }
    Ok(())
}

/// The benchmarks' programs, by name.
fn build(checkout: &Path) -> Result<BTreeMap<String, PathBuf>> {
    // In one target folder, cargo would take each checkout's crates for the other's.
    let mut command = cargo(BUILD);
    let messages = command.current_dir(checkout).env_remove("CARGO_TARGET_DIR").read()?;
    let program = |message: Value| {
        let text = |pointer| message.pointer(pointer)?.as_str();
        Some((text("/target/name")?.into(), text("/executable")?.into()))
    };
    Ok(messages.lines().flat_map(serde_json::from_str).filter_map(program).collect())
}

fn keep_least(least: &mut Vec<Line>, report: &str) {
    for (index, line) in report.lines().map(parse).enumerate() {
        match least.get_mut(index) {
            Some(Line(_, old)) => {
                old.iter_mut().zip(line.1).for_each(|(old, new)| *old = old.min(new))
            }
            None => least.push(line),
        }
    }
}

/// A number is a word of its own. One that `Duration` printed, with its unit, becomes microseconds.
fn parse(text: &str) -> Line {
    let (mut between, mut around, mut numbers) = (Vec::new(), Vec::new(), Vec::new());
    for word in text.split_whitespace() {
        let units = [("", 1.0), ("ns", 1e-3), ("µs", 1.0), ("ms", 1e3), ("s", 1e6)];
        let number = |(unit, scale): (&str, f64)| {
            Some((word.strip_suffix(unit)?.parse::<f64>().ok()? * scale, !unit.is_empty()))
        };
        match units.into_iter().find_map(number) {
            Some((number, is_time)) => {
                numbers.push(number);
                around.push(std::mem::take(&mut between).join(" "));
                between.extend(is_time.then_some("µs"));
            }
            None => between.push(word),
        }
    }
    around.push(between.join(" "));
    Line(around, numbers)
}

fn side_by_side(Line(_, there): &Line, Line(around, here): &Line) -> String {
    let round = |number: &f64| (number * 1e3).round() / 1e3;
    let mut figures =
        there.iter().map(round).zip(here.iter().map(round)).map(|(old, new)| {
            if old == new { new.to_string() } else { format!("[{old} -> {new}]") }
        });
    let parts = around.iter().flat_map(|text| [text.clone(), figures.next().unwrap_or_default()]);
    Vec::from_iter(parts.filter(|part| !part.is_empty())).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_figure_is_its_least_whatever_its_unit() {
        let [there, here] =
            [["1.5ms and 7", "900µs and 8"], ["2ms and 9", "3s and 7"]].map(|runs| {
                let mut least = Vec::new();
                runs.iter()
                    .for_each(|run| keep_least(&mut least, &format!("hooks_8 took {run} bytes")));
                least.remove(0)
            });
        assert_eq!(side_by_side(&there, &here), "hooks_8 took [900 -> 2000] µs and 7 bytes");
    }
}
