//! What a hook costs as a whole process: beside its bare commit, in a full store, under many rules, in
//! a crowd, and in memory. An argument chooses one part.

use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs};

use harness_engine::{Call, ClaudeCode, Engine, HookEvent};
use harness_rig::store::{Batch, Entry, Store};
use harness_store::SqliteStore;
use serde_json::{Value, json};
use tokio::task::JoinSet;

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// Makes this process the baseline, on the store at this path.
const BASELINE: &str = "HARNESS_BENCH_BASELINE";
const WORKSPACE: &str = env!("CARGO_MANIFEST_DIR");
const COMMAND: &str = "cat Cargo.toml";
const RUNS: usize = 31;

fn main() -> Result {
    if let Some(path) = env::var_os(BASELINE) {
        return block_on(async {
            let entries = vec![Entry { bytes: vec![0; 100], ..Entry::default() }];
            let batch = Batch { scope: "baseline".to_owned(), entries, ..Batch::default() };
            Ok(SqliteStore::open(path).await?.commit(&batch).await?)
        });
    }
    let only = env::args().skip(1).find(|word| !word.starts_with('-'));
    let parts = [
        ("one", one as fn() -> Result),
        ("full", full),
        ("rules", rules),
        ("crowd", crowd),
        ("memory", memory),
    ];
    let mut wanted = parts.iter().filter(|(name, _)| only.as_ref().is_none_or(|it| it == name));
    wanted.try_for_each(|(_, part)| part())
}

fn one() -> Result {
    let home = Home::new("")?;
    home.hook()?;
    let (before, bare) = (home.store().metadata()?.len(), home.0.path().join("bare.db"));
    let baseline = || succeed(Command::new(env::current_exe()?).env(BASELINE, &bare).spawn()?);
    compare("a hook, beside only opening a store and one commit", || home.hook(), baseline)?;
    // To approve this, the classifier has to ask git what it would run.
    let git = || {
        expect_allow(send(
            home.start(&["hook", "claude"])?,
            &event("Bash", json!({ "command": "git status" })),
        )?)
    };
    compare("the same for `git status`", git, baseline)?;
    (2 * RUNS..1000).try_for_each(|_| home.hook())?;
    println!("it stores {} bytes", (home.store().metadata()?.len() - before) / 1000);

    // While another connection is open, each commit stays in the log.
    block_on(async {
        let _open = SqliteStore::open(home.store()).await?;
        (0..10).try_for_each(|_| home.hook())?;
        let log = fs::read(home.store().with_extension("db-wal"))?;
        // https://sqlite.org/fileformat.html#the_write_ahead_log
        let page = u32::from_be_bytes(log.get(8..12).ok_or("no log")?.try_into()?) as usize;
        let frames = log.get(32..).unwrap_or(&[]).chunks(24 + page);
        let commits = frames.filter(|frame| frame.get(4..8) != Some(&[0; 4])).count();
        println!("10 hooks make {commits} commits");
        Ok(())
    })
}

fn full() -> Result {
    let (full, empty) = (Home::new("")?, Home::new("")?);
    let engine = Engine::load(Some(&full.config()))?;
    block_on(async {
        let (_open, mut others) = (SqliteStore::open(full.store()).await?, JoinSet::new());
        for _ in 0..19 {
            let session = Arc::new(engine.session(WORKSPACE).headless().open().await?);
            for session in vec![session; 50] {
                others.spawn(async move {
                    for _ in 0..100 {
                        let started = session.start(Call::shell(COMMAND), |_| {}).await?;
                        started.finish(harness_hook::Outcome::Completed).await?;
                    }
                    Result::Ok(())
                });
            }
            std::mem::take(&mut others).join_all().await.into_iter().collect::<Result>()?;
        }
        for _ in 0..5000 {
            let event = HookEvent::parse(event("Bash", json!({ "command": COMMAND })).as_bytes())?;
            let limit = Duration::from_mins(1);
            engine.answer_hook(&ClaudeCode, &event, Some(WORKSPACE.as_ref()), limit).await?;
        }
        Ok(())
    })?;
    empty.hook()?;
    for arguments in [&["audit", "--since", "0s"][..], &["gates", "list"]] {
        let name = format!("`{}` after 100,000 calls, beside none", arguments.join(" "));
        compare(&name, || succeed(full.start(arguments)?), || succeed(empty.start(arguments)?))?;
    }
    compare("a hook after 100,000 calls, beside none", || full.hook(), || empty.hook())
}

fn rules() -> Result {
    let plain = Home::new("")?;
    let many =
        |rule: &str| String::from_iter((0..10_000).map(|n| rule.replace('N', &n.to_string())));
    let lists = [
        ("commands.allow", "toolN run *"),
        ("commands.deny", "toolN run *"),
        ("read.deny", "/srv/dataN/**"),
        ("write.allow", "./outN/*.txt"),
        ("tools.allow", "mcp__serverN__*"),
        ("tools.deny", "mcp__serverN__delete"),
    ];
    let list = |(key, rule)| (key, format!("rules.{key} = [{}]", many(&format!("'{rule}',\n"))));
    let calls = "[[rules.calls]]\ntool = 'payN'\nwhen = 'args.amount < N'\neffect = 'allow'\n";
    for (key, config) in lists.map(list).into_iter().chain([("calls", many(calls))]) {
        let home = Home::new(&config)?;
        compare(&format!("10,000 `rules.{key}`, beside none"), || home.hook(), || plain.hook())?;
    }
    Ok(())
}

fn crowd() -> Result {
    let (home, began) = (Home::new("")?, Instant::now());
    (0..200).try_for_each(|_| home.hook())?;
    let (in_turn, began) = (began.elapsed(), Instant::now());
    let hooks = (0..200).map(|_| home.start(&["hook", "claude"])).collect::<Result<Vec<_>>>()?;
    let sent = hooks.into_iter().map(send_command).collect::<Result<Vec<_>>>()?;
    sent.into_iter().try_for_each(expect_allow)?;
    report("200 hooks at once, beside one after another", began.elapsed(), in_turn);
    Ok(())
}

/// GNU time gives the peak.
fn memory() -> Result {
    let home = Home::new("level = 'edit'")?;
    let peak = |arguments: &[&str], input: &str| -> Result<f64> {
        let mut time = home.command("time");
        time.args(["--format=%M", env!("CARGO_BIN_EXE_harness-rig")]).args(arguments);
        let time = time.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        let said = String::from_utf8(send(time, input)?.wait_with_output()?.stderr)?;
        Ok(said.lines().last().unwrap_or("").parse::<f64>()? * 1024.0)
    };
    let (hook, replay) = (&["hook", "claude"][..], &["replay", "--jsonl", "-"][..]);
    let own = peak(hook, &event("Bash", json!({ "command": COMMAND })))?;
    let write = |bytes| event("Write", json!({ "file_path": "a", "content": "x".repeat(bytes) }));
    let objects = |count| event("mcp__a__b", json!({ "items": vec![json!({ "a": 1 }); count] }));
    let call =
        json!({ "type": "tool_use", "name": "Bash", "input": { "command": "x".repeat(4000) } });
    let message = format!("{}\n", json!({ "role": "assistant", "content": [call] }));
    let document = format!("cat > a <<'END'\n{}END", "a line of text\n".repeat(8500));
    for (name, arguments, input) in [
        ("a command of 125 KiB", hook, event("Bash", json!({ "command": document }))),
        ("a Write of 700 KiB", hook, write(700 << 10)),
        ("a Write of 15 MiB", hook, write(15 << 20)),
        ("a Write of 31 MiB", hook, write(31 << 20)),
        ("24,000 small objects", hook, objects(24_000)),
        ("30 MB of small objects", hook, objects(3_750_000)),
        ("a transcript of 120 MB", replay, message.repeat(29_000)),
    ] {
        let more = peak(arguments, &input)? - own;
        println!(
            "{name}: {:.1} MB more, {:.1} times the input",
            more / 1e6,
            more / input.len() as f64
        );
    }
    Ok(())
}

struct Home(tempfile::TempDir);

impl Home {
    fn new(config: &str) -> Result<Self> {
        let home = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?);
        fs::write(home.config(), format!("store.path = 'store.db'\n{config}"))?;
        Ok(home)
    }

    fn config(&self) -> PathBuf {
        self.0.path().join("config.toml")
    }

    fn store(&self) -> PathBuf {
        self.0.path().join("store.db")
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.envs(["XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, self.0.path())));
        command.env("CLAUDE_PROJECT_DIR", WORKSPACE).stdin(Stdio::piped()).stdout(Stdio::piped());
        command
    }

    fn start(&self, arguments: &[&str]) -> Result<Child> {
        let mut command = self.command(env!("CARGO_BIN_EXE_harness-rig"));
        Ok(command.args(arguments).arg("--config").arg(self.config()).spawn()?)
    }

    fn hook(&self) -> Result {
        expect_allow(send_command(self.start(&["hook", "claude"])?)?)
    }
}

fn event(tool: &str, input: Value) -> String {
    let event = json!({
        "hook_event_name": "PreToolUse",
        "session_id": "4b7e9f52-1c0d-4a36-8e55-9d2f6a7c3b10",
        "cwd": WORKSPACE,
        "tool_name": tool,
        "tool_input": input,
        "tool_use_id": harness_gate::Uuid::new_v4().simple().to_string(),
    });
    event.to_string()
}

fn send(mut process: Child, input: &str) -> Result<Child> {
    process.stdin.take().ok_or("no input")?.write_all(input.as_bytes())?;
    Ok(process)
}

fn send_command(hook: Child) -> Result<Child> {
    send(hook, &event("Bash", json!({ "command": COMMAND })))
}

fn expect_allow(hook: Child) -> Result {
    let reply = String::from_utf8(hook.wait_with_output()?.stdout)?;
    if reply.contains(r#""allow""#) { Ok(()) } else { Err(format!("the hook said {reply}").into()) }
}

fn succeed(process: Child) -> Result {
    let status = process.wait_with_output()?.status;
    if status.success() { Ok(()) } else { Err(status.to_string().into()) }
}

/// The medians of runs that take turns, so that both meet the same disk.
fn compare(name: &str, ours: impl Fn() -> Result, baseline: impl Fn() -> Result) -> Result {
    let time = |run: &dyn Fn() -> Result| {
        let began = Instant::now();
        run().map(|()| began.elapsed())
    };
    let pairs = (0..RUNS).map(|_| Ok((time(&ours)?, time(&baseline)?)));
    let (ours, baseline): (Vec<_>, Vec<_>) = pairs.collect::<Result<_>>()?;
    let median = |mut times: Vec<Duration>| *times.select_nth_unstable(RUNS / 2).1;
    report(name, median(ours), median(baseline));
    Ok(())
}

fn report(name: &str, ours: Duration, baseline: Duration) {
    println!("{name}: {ours:.1?} and {baseline:.1?}, {:.2} times", ours.div_duration_f64(baseline));
}

fn block_on(work: impl Future<Output = Result>) -> Result {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}
