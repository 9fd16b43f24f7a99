//! What the program costs as a whole process: a long batch beside the classifier.
//!
//! `HARNESS_COMMANDS` names a file for `check --jsonl` to take the batch's lines from.

use std::error::Error;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Instant;
use std::{env, fs, thread};

use harness_classifiers::{Settings, ShellClassifier};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const LINES: usize = 100_000;

fn main() -> Result<()> {
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    masking()?;
    batch(home.path())
}

fn start(home: &Path, arguments: &[&str]) -> Result<Child> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_harness-rig"));
    command.args(arguments).envs(["XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, home)));
    command.env("CLAUDE_PROJECT_DIR", env!("CARGO_MANIFEST_DIR"));
    Ok(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?)
}

/// A hook masks each text of its record, once in a new process.
fn masking() -> Result<()> {
    const TEXTS: usize = 16;
    let (settings, began) = (Settings::default(), Instant::now());
    for _ in 0..TEXTS {
        let command = "curl -H 'Authorization: Bearer dummy-token-0123456789' https://example.com";
        if settings.mask_secrets(std::hint::black_box(command)) == command {
            return Err("nothing was masked".into());
        }
    }
    println!("masking {TEXTS} texts with a secret in each: {:?}", began.elapsed());
    Ok(())
}

fn batch_lines() -> Result<Vec<(String, String)>> {
    let made_up = |number| {
        let program = if number % 2 == 0 { "cat" } else { "rm" };
        (format!("{program} file{number}"), format!("/ws/{}", number / 100))
    };
    let Some(file) = env::var_os("HARNESS_COMMANDS") else {
        return Ok((0..LINES).map(made_up).collect());
    };
    let mut lines = Vec::new();
    for line in fs::read_to_string(file)?.lines() {
        let line: Value = serde_json::from_str(line)?;
        let text = |key| line.get(key).and_then(Value::as_str).map(str::to_owned).ok_or(key);
        lines.push((text("command")?, text("workspace_root")?));
    }
    Ok(lines.into_iter().cycle().take(LINES).collect())
}

fn batch(home: &Path) -> Result<()> {
    let (lines, shell) = (batch_lines()?, ShellClassifier::new(&Settings::default()));
    let time_a_line = |judge: &dyn Fn(&str, &str) -> bool| {
        let began = Instant::now();
        std::hint::black_box(lines.iter().filter(|(command, root)| judge(command, root)).count());
        began.elapsed().div_f64(LINES as f64)
    };
    let whole = time_a_line(&|command, root| shell.judge(command, root, root).is_allowed());
    let text_only =
        time_a_line(&|command, root| shell.judge_text(command, root, root).is_allowed());

    let line =
        |(command, root)| format!("{}\n", json!({ "command": command, "workspace_root": root }));
    let text: String = lines.into_iter().map(line).collect();
    let (began, mut process) = (Instant::now(), start(home, &["check", "--jsonl"])?);
    let mut input = process.stdin.take().ok_or("no input")?;
    // Still open afterwards, so that the process is there to be measured.
    let writer = thread::spawn(move || input.write_all(text.as_bytes()).map(|()| input));
    let mut answers = BufReader::new(process.stdout.take().ok_or("no output")?).lines();
    for count in 1..=LINES {
        answers.next().ok_or("the batch ended early")??;
        if [1000, 10_000, LINES].contains(&count) {
            let status = fs::read_to_string(format!("/proc/{}/status", process.id()))?;
            let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("?");
            println!("{count} lines in {:?}, with a peak of {}", began.elapsed(), peak.trim());
        }
    }
    let ours = began.elapsed().div_f64(LINES as f64);
    println!(
        "check --jsonl: {ours:?} a line, which is {:.1} times the classifier's {whole:?}, and {:.1} \
         times its {text_only:?} without file checks",
        ours.div_duration_f64(whole),
        ours.div_duration_f64(text_only),
    );
    drop(writer.join());
    process.wait()?;
    Ok(())
}
