//! `confine`: runs one command in the sandbox.
//!
//! Invariant: nothing here starts the command in any other way, whatever fails.

mod janitor;
mod relay;
mod script;
#[cfg_attr(not(target_os = "linux"), path = "no_signals.rs")]
mod signals;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus};

use harness_engine::{AgentRules, Level, sandbox_hint};
use harness_sandbox::Confinement;

use self::janitor::Janitor;
use self::relay::Relay;
use self::script::Script;
use self::signals::Signals;
use crate::error::{Context, Error, Result};
use crate::hook::Agent;
use crate::options::Options;
use crate::{output, process};

#[derive(clap::Args)]
#[command(after_help = "\
At level read it cannot write in the workspace either. The exit status is the command's, or 3 if it could
not be confined.

Examples:
  harness-rig confine --level edit -- cargo test
  harness-rig confine -- python3 -c 'print(open(\".env\").read())'")]
pub(crate) struct Args {
    /// The workspace
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    root: PathBuf,
    /// Hide and freeze the paths under this agent's own deny and ask rules too
    #[arg(long)]
    agent: Option<Agent>,
    /// Take the command for a bash script, and write the folder that it ends in to this file
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// Only clear up after a `confine` that was killed
    #[arg(long, hide = true)]
    clear_up: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(args: &Args, options: &Options) -> Result<ExitCode> {
    // The command could reach anything through a descriptor that it inherits.
    #[cfg(target_os = "linux")]
    close_fds::set_fds_cloexec(3, &[]);

    let root = args.root.canonicalize().context(args.root.display())?;
    let config = options.load()?;
    let agent = args.agent.map(|agent| agent.profile().0.rules_under_confinement(&root));
    let agent = agent.transpose()?.unwrap_or_else(AgentRules::default);
    let confinement = harness_engine::confinement(&config, &root, &agent)?;
    if args.clear_up {
        return Ok(confinement.clear_up().map(|_| ExitCode::SUCCESS)?);
    }

    let script = args.script.as_deref().map(Script::new).transpose()?;
    let (program, arguments) =
        args.command.split_first().ok_or_else(|| Error::new("no command"))?;
    let mut command = match &script {
        Some(script) => script.command()?,
        None => Command::new(program),
    };
    command.args(if script.is_some() { &args.command } else { arguments });

    let janitor = (config.level() > Level::Read).then(Janitor::hire).transpose()?;
    let ended = process::block_on(supervise(&confinement, command));
    janitor.into_iter().for_each(Janitor::dismiss);
    let (status, output) = ended?;
    script.into_iter().for_each(|script| script.report_folder(&root));
    sandbox_hint(&output, !status.success(), &root).into_iter().for_each(output::complain);
    // Bubblewrap has made a signal into a number already, unless it was killed itself.
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(137).into())
}

/// Gives the command's status, and the end of its output.
async fn supervise(confinement: &Confinement, command: Command) -> Result<(ExitStatus, String)> {
    let mut signals = Signals::listen().context("cannot listen for signals")?;
    let mut confined = confinement.confine_tokio(&command.into())?;
    let relay = Relay::attach(&mut confined).context("cannot pass on the output")?;
    let mut child = confined.spawn().context("cannot start `bwrap`")?;
    let status = loop {
        tokio::select! {
            status = child.wait() => break status.context("cannot wait for the command")?,
            number = signals.next() => confined.signal(number),
        }
    };
    let (has_run, set_aside) = (confined.has_run(), confined.finish());
    let output = relay.finish();
    set_aside?.iter().for_each(output::complain);
    if !has_run && status.code().is_some() {
        confinement.check_available()?;
        return Err(Error::new("`bwrap` could not set up the sandbox, so the command did not run"));
    }
    Ok((status, output))
}
