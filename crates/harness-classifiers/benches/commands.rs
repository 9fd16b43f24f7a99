//! Times the shell classifier on real commands, file checks aside, and then few and many shell rules.
//!
//! `HARNESS_COMMANDS` names a JSON Lines file with `command` and `workspace_root` in each line.
//! Without it, the project's own cases are timed.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use harness_classifiers::{Settings, ShellClassifier, ShellRules, shell_request};
use harness_gate::Access;
use harness_gate::RuleEffect::{Allow, Ask, Deny};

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
    let [few, many] = [with_rules(100, &samples)?, with_rules(10_000, &samples)?];
    println!("a command against 100 rules: {few:?}, and against 10,000: {many:?}");
    Ok(())
}

/// The mean time to authorize a command. One rule in four is for a program that the commands use.
fn with_rules(count: usize, samples: &[Sample]) -> Result<Duration, Box<dyn Error>> {
    let settings = Settings::default();
    let patterns =
        ["tool# run *", "tool# --force", "git push remote# *", "tool#"].into_iter().cycle();
    let rules = patterns.zip([Allow, Ask, Deny].into_iter().cycle()).zip(0..count);
    let rules =
        rules.map(|((text, effect), number)| (effect, text.replace('#', &number.to_string())));
    let access = Access::draft("1").rules(ShellRules::new(&settings, rules)?).build()?;
    let request = |it: &Sample| {
        let draft = shell_request(&settings, "bash", &it.command, &it.workspace_root);
        draft.execution_id("1").expires_at_unix_milli(1).build().ok()
    };
    let requests: Vec<_> = samples.iter().filter_map(request).collect();
    let round = |_| {
        let start = Instant::now();
        requests.iter().for_each(|request| drop(black_box(access.authorize(request))));
        start.elapsed()
    };
    Ok(percentile(&mut Vec::from_iter((0..ROUNDS).map(round)), 50)
        / u32::try_from(requests.len().max(1))?)
}

fn percentile(times: &mut [Duration], rank: usize) -> Duration {
    times.sort_unstable();
    times.get(times.len().saturating_sub(1) * rank / 100).copied().unwrap_or_default()
}
