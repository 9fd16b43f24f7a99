//! `harness-rig mcp`: a gateway between an MCP client and a server, on standard input and output.

mod bridge;
mod call;
mod decide;
mod form;
mod gateway;
mod inbox;
mod listing;
mod message;
mod meta;
mod notes;
mod peer;
mod request;
mod route;
mod serve;
mod slots;
mod tasks;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::sync::Arc;

use harness_engine::{Engine, ServerName};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use self::bridge::Bridge;
use self::gateway::Gateway;
use self::peer::Peer;
use self::request::Client;
use crate::error::{Context, Error, Result};

const EXAMPLE: &str = "\
Example, as the command that your MCP client starts:
  harness-rig mcp --name files -- npx -y @modelcontextprotocol/server-filesystem ~/project";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Args {
    /// Your name for the server: rules know its tools as mcp__NAME__TOOL [default: made from the
    /// command]
    #[arg(long)]
    name: Option<ServerName>,
    /// The workspace, to which saved rules and the record belong
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    root: PathBuf,
    /// Offer protocol revision 2026-07-28 for a server that has only earlier ones
    #[arg(long)]
    bridge: bool,
    /// The server's program and its arguments
    #[arg(last = true, required = true, value_name = "SERVER")]
    command: Vec<OsString>,
}

pub(crate) async fn run(args: Args, engine: Engine) -> Result<ExitCode> {
    let name = args.name.unwrap_or_else(|| ServerName::of_command(&args.command));
    let root = args.root.canonicalize().context(args.root.display())?;
    let signal = serve::stop_signal().context("cannot listen for signals")?;
    let (server, input, output) = start(&args.command, &engine)?;
    let client = Client {
        session: engine.mcp_session(&root, name).await?,
        peer: Peer::new(tokio::io::stdout()),
        cancellations: Default::default(),
        handles: Default::default(),
        gone: Default::default(),
    };
    let gateway = Gateway {
        client: Arc::new(client),
        server: Peer::new(input),
        bridge: args.bridge.then(Bridge::default),
        tools: Default::default(),
        tasks: Default::default(),
        notes: Default::default(),
        initialized_with_forms: false.into(),
        calls: Default::default(),
        server_gone: Default::default(),
    };
    serve::serve(Arc::new(gateway), server, output, signal).await
}

/// The server shares our folder, our standard error, and our environment less our own secrets.
fn start(command: &[OsString], engine: &Engine) -> Result<(Child, ChildStdin, ChildStdout)> {
    let (program, arguments) = command.split_first().ok_or_else(|| Error::new("name a server"))?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
    engine.config().secret_variables().for_each(|name| _ = command.env_remove(name));
    let mut server = command.spawn().context(format_args!("cannot start {}", program.display()))?;
    let pipes = server.stdin.take().zip(server.stdout.take());
    let (input, output) = pipes.ok_or_else(|| Error::new("the server has no pipes"))?;
    Ok((server, input, output))
}
