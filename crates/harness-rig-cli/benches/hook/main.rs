//! What a hook costs as a whole process: beside its bare commit, in a full store, under many rules, in
//! a crowd, and in memory. An argument chooses one part.

mod home;
mod memory;

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs};

use harness_engine::{Call, ClaudeCode, Engine, HookEvent, HookOptions, answer_hook};
use harness_rig::Choice;
use harness_rig::store::{Batch, Entry, Store};
use harness_store::SqliteStore;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use self::home::*;

/// Makes this process the baseline, on the store at this path.
const BASELINE: &str = "HARNESS_BENCH_BASELINE";
const RUNS: usize = 101;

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
        ("memory", memory::all),
    ];
    let mut wanted = parts.iter().filter(|(name, _)| only.as_ref().is_none_or(|it| it == name));
    wanted.try_for_each(|(_, part)| part())
}

fn one() -> Result {
    let home = Home::new("")?;
    home.hook()?;
    let (before, bare) = (home.store().metadata()?.len(), home.0.path().join("bare.db"));
    // It is started and fed as the hook is, so that this process's own part is the same in both.
    let baseline =
        || succeed(send_command(home.command(env::current_exe()?).env(BASELINE, &bare).spawn()?)?);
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
    let mut options = HookOptions::new(Duration::from_mins(1));
    (options.config, options.project) = (Some(full.config()), Some(WORKSPACE.into()));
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
            answer_hook(&ClaudeCode, &event, &options).await?;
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
        ("rules.commands.allow", "toolN run *"),
        ("rules.commands.deny", "toolN run *"),
        ("rules.commands.deny", "cat fileN"),
        ("rules.read.deny", "/srv/dataN/**"),
        ("rules.read.deny", "*.secretN"),
        ("rules.write.allow", "./outN/*.txt"),
        ("rules.tools.allow", "mcp__serverN__*"),
        ("rules.tools.deny", "mcp__serverN__delete"),
        ("protected.files", "secretN.txt"),
    ];
    let lists = lists.map(|(key, rule)| {
        (format!("`{key}` like `{rule}`"), format!("{key} = [{}]", many(&format!("'{rule}',\n"))))
    });
    let calls = [
        ("payN", r#"args.command == "N""#),
        ("Bash", r#"args.command == "N""#),
        ("Bash", r#"args.command.contains("N")"#),
        ("Bash", r#"args.command.matches("^N")"#),
    ];
    let calls = calls.map(|(tool, when)| {
        let rule = format!("[[rules.calls]]\ntool = '{tool}'\nwhen = '{when}'\neffect = 'deny'\n");
        (format!("`rules.calls` for `{tool}` like `{when}`"), many(&rule))
    });
    for (kind, config) in lists.into_iter().chain(calls) {
        let home = Home::new(&config)?;
        compare(&format!("10,000 {kind}, beside none"), || home.hook(), || plain.hook())?;
    }

    let saved = Home::new("")?;
    block_on(async {
        let session = Engine::load(Some(&saved.config()))?.session(WORKSPACE).open().await?;
        for number in 0..10_000 {
            let ((opened, mut gates), call) =
                (mpsc::unbounded_channel(), Call::shell(&format!("tool{number}")));
            let answer = async {
                Result::Ok(
                    session
                        .respond(gates.recv().await.ok_or("no gate")?, Choice::ApproveAlways)
                        .await?,
                )
            };
            let (started, answered) =
                tokio::join!(session.start(call, |gate| _ = opened.send(gate.id())), answer);
            answered.and(Ok(started?))?.finish(harness_hook::Outcome::Completed).await?;
        }
        Ok(session.close().await?)
    })?;
    compare("10,000 saved rules, beside none", || saved.hook(), || plain.hook())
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
