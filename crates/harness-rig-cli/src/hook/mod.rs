//! `hook`: the command-hook protocols of Claude Code and Codex.
//!
//! Invariant: those hosts go ahead when a hook fails, so every failure here ends as a denial.

mod args;
mod reply;
mod rewrite;
mod settings;
mod watch;

use std::env;
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use harness_engine::{HookEvent, HookOptions, HookStage, answer_hook};

pub(crate) use self::args::{Agent, Args};
use self::reply::Reply;
pub(crate) use self::reply::UNCHECKED;
pub(crate) use self::settings::{settings, warn_if_unconfined, why_unconfined};
use crate::error::{Context, Error, OUR_FAULT, Result};
use crate::options::Options;
use crate::process;

pub(crate) fn run(args: Args, options: Options) -> Result<ExitCode> {
    if args.print_config {
        return settings::print(&args, &options).map(|()| ExitCode::SUCCESS);
    }
    if io::stdin().is_terminal() {
        return Err(Error::new("an agent runs this command: add --print-config to see how"));
    }
    let ((host, name), time_limit) =
        (args.host.profile(), Duration::from_secs(args.timeout.into()));
    Ok(answer(|stage, bytes| {
        watch::over(stage, time_limit)?;
        let (event, mut told) = (HookEvent::parse(&bytes)?, HookOptions::new(time_limit));
        drop(bytes);
        (told.config, told.level) = (options.config.clone(), options.level);
        (told.sandbox, told.project) = (options.sandbox, project()?);
        let answer = process::block_on(async { Ok(answer_hook(host, &event, &told).await?) })?;
        Ok(Reply { input: rewrite::input(&answer, &event, name, &options)?, answer })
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
    answer(|_, _| {
        Err(Error::new(format_args!("the hook's command line has an {}", words.join(" "))))
    })
}

fn project() -> Result<Option<PathBuf>> {
    let folder = env::var_os("CLAUDE_PROJECT_DIR").filter(|it| !it.is_empty()).map(PathBuf::from);
    if folder.as_ref().is_some_and(|folder| folder.is_relative()) {
        return Err(Error::new("CLAUDE_PROJECT_DIR must be an absolute path"));
    }
    Ok(folder)
}

fn answer(work: impl FnOnce(Option<HookStage>, Vec<u8>) -> Result<Reply>) -> ExitCode {
    let mut bytes = Vec::new();
    let read = process::input().take(HookEvent::MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
    let stage = HookStage::of(&bytes);
    // To fail on another event, such as Stop, would do something else than refuse a call.
    if stage == Some(HookStage::Other) {
        return ExitCode::SUCCESS;
    }
    reply::send(stage, read.context("the hook's input").and_then(|_| work(stage, bytes))).into()
}
