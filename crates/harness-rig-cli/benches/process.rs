//! What the program costs as a whole process: a hook beside its bare commits, and a long batch.

use std::error::Error;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use harness_rig::store::{Batch, Entry, Store};
use harness_store::SqliteStore;
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Makes this process the baseline, on the store at this path.
const BASELINE: &str = "HARNESS_BENCH_BASELINE";
/// The session opens, the gate opens, review approves, the call starts, and the session closes.
const COMMITS: usize = 5;
const RUNS: usize = 201;

fn main() -> Result<()> {
    if let Some(path) = env::var_os(BASELINE) {
        return only_commit(path.as_ref());
    }
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    hook(home.path())?;
    batch(home.path())
}

fn only_commit(path: &Path) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let store = SqliteStore::open(path).await?;
        let entries = vec![Entry { bytes: vec![0; 100], ..Entry::default() }];
        let batch = Batch { scope: "baseline".to_owned(), entries, ..Batch::default() };
        for _ in 0..COMMITS {
            store.commit(&batch).await?;
        }
        Ok(())
    })
}

fn start(home: &Path, arguments: &[&str]) -> Result<Child> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_harness-rig"));
    command.args(arguments).envs(["XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, home)));
    command.env("CLAUDE_PROJECT_DIR", env!("CARGO_MANIFEST_DIR"));
    Ok(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?)
}

fn hook(home: &Path) -> Result<()> {
    let (mut hooks, mut baselines) = (Vec::new(), Vec::new());
    for number in 0..RUNS {
        let event = json!({
            "hook_event_name": "PreToolUse",
            "session_id": "bench",
            "cwd": env!("CARGO_MANIFEST_DIR"),
            "tool_name": "Bash",
            "tool_input": { "command": "git status" },
            "tool_use_id": number.to_string(),
        });
        let began = Instant::now();
        let mut process = start(home, &["hook", "claude"])?;
        process.stdin.take().ok_or("no input")?.write_all(event.to_string().as_bytes())?;
        let reply = String::from_utf8(process.wait_with_output()?.stdout)?;
        hooks.push(began.elapsed());

        let began = Instant::now();
        let status =
            Command::new(env::current_exe()?).env(BASELINE, home.join("bare.db")).status()?;
        baselines.push(began.elapsed());
        if !reply.contains(r#""allow""#) || !status.success() {
            return Err(format!("the hook said {reply}, and the baseline {status}").into());
        }
    }
    let (hook, baseline) = (median(hooks), median(baselines));
    println!("hook claude on `git status`: {hook:?}; only its {COMMITS} commits: {baseline:?}");
    Ok(())
}

fn batch(home: &Path) -> Result<()> {
    let (began, mut process) = (Instant::now(), start(home, &["check", "--jsonl"])?);
    let mut input = process.stdin.take().ok_or("no input")?;
    let writer = thread::spawn(move || {
        for number in 0..100_000 {
            let command = format!("{} file{number}", if number % 2 == 0 { "cat" } else { "rm" });
            let line =
                json!({ "command": command, "workspace_root": format!("/ws/{}", number / 100) });
            input.write_all(format!("{line}\n").as_bytes())?;
        }
        // Still open, so that the process is there to be measured.
        Ok::<_, std::io::Error>(input)
    });
    let mut answers = BufReader::new(process.stdout.take().ok_or("no output")?).lines();
    for count in 1..=100_000 {
        answers.next().ok_or("the batch ended early")??;
        if [1000, 10_000, 100_000].contains(&count) {
            let status = fs::read_to_string(format!("/proc/{}/status", process.id()))?;
            let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("?");
            println!("{count} lines in {:?}, with a peak of {}", began.elapsed(), peak.trim());
        }
    }
    drop(writer.join());
    process.wait()?;
    Ok(())
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times.get(times.len() / 2).copied().unwrap_or_default()
}
