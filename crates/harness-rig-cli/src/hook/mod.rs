//! `hook`: the command-hook protocols of Claude Code and Codex.
//!
//! Invariant: those hosts go ahead when a hook fails, so every failure here ends as a denial.

mod handle;
mod history;
mod input;
mod reply;
mod settings;

use std::io::{self, IsTerminal, Read};
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;
use std::{panic, thread};

use self::input::{Event, Input};
use self::reply::Reply;
use crate::cli::Options;
use crate::engine::Engine;
use crate::error::{Context, Error, Result};
use crate::{block_on, text};

const DEFAULT_TIMEOUT: u32 = 100;

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Answer one hook event of Claude Code or Codex, read from standard input
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  harness-rig hook claude --print-config
  harness-rig hook codex --print-config --level edit")]
pub(crate) struct Args {
    /// The agent that calls the hook
    host: Host,
    /// Print the settings that make the agent call this hook
    #[arg(long)]
    print_config: bool,
    /// Refuse a call that is not decided in this time. Keep it below the agent's own limit
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT,
          value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
}

#[derive(Clone, Copy, Eq, PartialEq, clap::ValueEnum)]
enum Host {
    Claude,
    Codex,
}

pub(crate) fn run(args: Args, options: Options) -> Result<ExitCode> {
    if args.print_config {
        return settings::print(&args, &options).map(|()| ExitCode::SUCCESS);
    }
    if io::stdin().is_terminal() {
        return Err(Error::new("an agent runs this command: add --print-config to see how"));
    }
    let Args { host, timeout, .. } = args;
    Ok(answer(move |bytes| {
        contained(Duration::from_secs(timeout.into()), move || {
            let input = Input::parse(&bytes).context("the hook's input")?;
            block_on(handle::handle(host, input, Engine::new(options.load()?)?))
        })
    }))
}

/// A mistake in the host's settings must not let every call through.
pub(crate) fn refuse_usage(usage: &clap::Error) -> ExitCode {
    if io::stdin().is_terminal() {
        _ = usage.print();
        return crate::OUR_FAULT.into();
    }
    let text = usage.to_string();
    let words: Vec<_> = text.split("\n\n").next().unwrap_or("").split_whitespace().collect();
    answer(|_| Err(Error::new(format_args!("the hook's command line has an {}", words.join(" ")))))
}

fn answer(work: impl FnOnce(Vec<u8>) -> Result<Reply>) -> ExitCode {
    let mut bytes = Vec::new();
    let read = text::decoded(io::stdin()).take(input::MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
    let event = Event::of(&bytes);
    // To fail on another event, such as Stop, would do something else than refuse a call.
    if event == Some(Event::Other) {
        return ExitCode::SUCCESS;
    }
    let reply = read.context("the hook's input").and_then(|_| work(bytes));
    reply.unwrap_or_else(|cause| Reply::Failure(event, cause)).send()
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
    let worker = thread::Builder::new().stack_size(STACK_BYTES);
    worker.spawn(move || sender.send(work()).ok()).context("cannot start a thread")?;
    receiver.recv_timeout(time_limit).unwrap_or_else(|_| {
        Err(Error::new(format_args!("there was no decision in {} s", time_limit.as_secs())))
    })
}
