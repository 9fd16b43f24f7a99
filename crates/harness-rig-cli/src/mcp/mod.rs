//! `harness-rig mcp`: a gateway between an MCP client and a server, on standard input and output.

mod bridge;
mod call;
mod decide;
mod form;
mod gateway;
mod inbox;
mod message;
mod meta;
mod name;
mod peer;
mod read_only;
mod request;
mod serve;
mod slots;
mod turns;
mod waiting;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::sync::Arc;

use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use self::bridge::Bridge;
use self::gateway::Gateway;
use self::name::ServerName;
use self::peer::Peer;
use self::read_only::ReadOnlyTools;
use self::turns::Turns;
pub(crate) use self::waiting::arguments_of;
use crate::engine::Engine;
use crate::error::{Context, Error, Result};

const EXAMPLE: &str = "\
Example, as the command that your MCP client starts:
  harness-rig mcp --name files -- npx -y @modelcontextprotocol/server-filesystem ~/project";

/// Stand between an MCP client and a server, and decide each tool call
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
    let root = root.to_str().ok_or_else(|| Error::new("the workspace's path is not UTF-8"))?;
    let rig = engine.rig(root, engine.config.open_store().await?)?;
    let signal = serve::stop_signal().context("cannot listen for signals")?;
    let (server, input, output) = start(&args.command)?;
    let session = rig.session(root).label(format!("mcp:{}", name.as_str())).open().await?;

    let settings = &engine.config.file.mcp;
    let is_trusted = settings.trusted_servers.iter().any(|trusted| trusted == name.as_str());
    let gateway = Gateway {
        client: Peer::new(tokio::io::stdout()),
        server: Peer::new(input),
        user: crate::user::name(),
        turns: Turns::new(session.clone(), settings.idle()),
        read_only: is_trusted.then(ReadOnlyTools::default),
        bridge: args.bridge.then(Bridge::default),
        root: root.to_owned(),
        name,
        engine,
        initialized_with_forms: false.into(),
        calls: Default::default(),
        cancellations: Default::default(),
        handles: Default::default(),
        client_gone: Default::default(),
        server_gone: Default::default(),
    };
    serve::serve(Arc::new(gateway), session, server, output, signal).await
}

/// The server shares our environment, folder and standard error.
fn start(command: &[OsString]) -> Result<(Child, ChildStdin, ChildStdout)> {
    let (program, arguments) = command.split_first().ok_or_else(|| Error::new("name a server"))?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
    let mut server = command.spawn().context(format_args!("cannot start {}", program.display()))?;
    let pipes = server.stdin.take().zip(server.stdout.take());
    let (input, output) = pipes.ok_or_else(|| Error::new("the server has no pipes"))?;
    Ok((server, input, output))
}
