//! `hook`: the command-hook protocols of Claude Code and Codex.
//!
//! Invariant: those hosts go ahead when a hook fails, so every failure here ends as a denial.

mod args;
mod reply;
mod rewrite;
mod settings;

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, panic, thread};

use harness_engine::{HookEvent, HookStage};

pub(crate) use self::args::{Agent, Args};
use self::reply::Reply;
pub(crate) use self::reply::UNCHECKED;
pub(crate) use self::settings::{settings, warn_if_unconfined, why_unconfined};
use crate::error::{Context, Error, OUR_FAULT, Result};
use crate::options::Options;
use crate::process;

/// After its time is up, the engine has this long to record that.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) fn run(args: Args, options: Options) -> Result<ExitCode> {
    if args.print_config {
        return settings::print(&args, &options).map(|()| ExitCode::SUCCESS);
    }
    if io::stdin().is_terminal() {
        return Err(Error::new("an agent runs this command: add --print-config to see how"));
    }
    let ((host, name), time_limit) =
        (args.host.profile(), Duration::from_secs(args.timeout.into()));
    Ok(answer(move |bytes| {
        contained(time_limit, move || {
            let (event, engine, project) =
                (HookEvent::parse(&bytes)?, options.engine()?, project()?);
            let answer = process::block_on(async {
                Ok(engine.answer_hook(host, &event, project.as_deref(), time_limit).await?)
            })?;
            Ok(Reply { input: rewrite::input(&answer, &event, name, &options)?, answer })
        })
    }))
}

/// A mistake in the host's settings must not let every call through.
pub(crate) fn refuse_usage(usage: &clap::Error) -> ExitCode {
    if io::stdin().is_terminal() {
        _ = usage.print();
        return OUR_FAULT.into();
    }
    let text = usage.to_string();
    let words: Vec<_> = text.split("\n\n").next().unwrap_or("").split_whitespace().collect();
    answer(|_| Err(Error::new(format_args!("the hook's command line has an {}", words.join(" ")))))
}

fn project() -> Result<Option<PathBuf>> {
    let folder = env::var_os("CLAUDE_PROJECT_DIR").filter(|it| !it.is_empty()).map(PathBuf::from);
    if folder.as_ref().is_some_and(|folder| folder.is_relative()) {
        return Err(Error::new("CLAUDE_PROJECT_DIR must be an absolute path"));
    }
    Ok(folder)
}

fn answer(work: impl FnOnce(Vec<u8>) -> Result<Reply>) -> ExitCode {
    let mut bytes = Vec::new();
    let read = process::input().take(HookEvent::MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
    let stage = HookStage::of(&bytes);
    // To fail on another event, such as Stop, would do something else than refuse a call.
    if stage == Some(HookStage::Other) {
        return ExitCode::SUCCESS;
    }
    reply::send(stage, read.context("the hook's input").and_then(|_| work(bytes)))
}

/// Runs `work` on a thread of its own, so that neither a panic nor a hang keeps us from answering.
fn contained(
    time_limit: Duration,
    work: impl FnOnce() -> Result<Reply> + Send + 'static,
) -> Result<Reply> {
    let (sender, receiver) = mpsc::channel();
    // The first message counts, so a panic is a failure even where a library would survive it.
    let on_panic = sender.clone();
    panic::set_hook(Box::new(move |panic| {
        // Its message could quote the call.
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        _ = on_panic.send(Err(Error::new(format_args!("it panicked at {place}"))));
    }));
    let worker = thread::Builder::new().stack_size(process::STACK_BYTES);
    worker.spawn(move || sender.send(work()).ok()).context("cannot start a thread")?;
    receiver.recv_timeout(time_limit + GRACE).unwrap_or_else(|_| {
        Err(Error::new(format_args!("there was no decision in {} s", time_limit.as_secs())))
    })
}
