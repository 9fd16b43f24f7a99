//! Times the shell classifier on real commands, file checks aside.
//!
//! `HARNESS_COMMANDS` names a JSON Lines file with `command` and `workspace_root` in each line.
//! Without it, the project's own cases are timed.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use harness_classifiers::{Settings, ShellClassifier};

#[derive(serde::Deserialize)]
struct Sample {
    command: String,
    workspace_root: String,
}

const ROUNDS: usize = 31;

fn main() -> Result<(), Box<dyn Error>> {
    let lines = match std::env::var_os("HARNESS_COMMANDS") {
        Some(path) => std::fs::read_to_string(path)?,
        None => include_str!("../tests/classifiers/shell.jsonl").to_owned(),
    };
    let samples: Vec<Sample> = lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;

    let start = Instant::now();
    let shell = ShellClassifier::new(&Settings::default());
    black_box(shell.judge_text("git log --oneline -5 | grep -n fix", "/ws", "/ws"));
    println!("first call: {:?}", start.elapsed());

    // Each round passes over every command, so that none is timed with the caches to itself.
    let mut times = vec![Vec::with_capacity(ROUNDS); samples.len()];
    for _ in 0..ROUNDS {
        for (Sample { command, workspace_root: root }, times) in samples.iter().zip(&mut times) {
            let start = Instant::now();
            black_box(shell.judge_text(black_box(command), root, root));
            times.push(start.elapsed());
        }
    }
    let mut medians: Vec<_> = times.iter_mut().map(|times| percentile(times, 50)).collect();
    for rank in [50, 90, 99, 100] {
        println!("p{rank} of {} commands: {:?}", samples.len(), percentile(&mut medians, rank));
    }
    Ok(())
}

fn percentile(times: &mut [Duration], rank: usize) -> Duration {
    times.sort_unstable();
    times.get(times.len().saturating_sub(1) * rank / 100).copied().unwrap_or_default()
}
