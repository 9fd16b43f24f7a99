//! `serve`: the HTTP API and the inbox.

mod demo;
pub(crate) mod tokens;

use std::net::SocketAddr;
use std::time::Duration;

use harness_engine::{Caller, Engine};
use harness_rig::Choice;
use harness_server::{Approver, Holder, Server};

use crate::error::{Context, Result};
use crate::options::Options;
use crate::output;

/// The files that it needs beside one for each connection.
const SPARE_FILES: u64 = 384;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  harness-rig serve --demo
  harness-rig serve
  harness-rig serve --listen 0.0.0.0:7878 --public-url https://approvals.example.com")]
pub(crate) struct Args {
    /// Where to listen. It speaks plain HTTP, so beyond this machine put a proxy with TLS before it
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:7878")]
    listen: SocketAddr,
    /// Where people reach it, for links
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Accept this host name too. Addresses, localhost and that of --public-url always are
    #[arg(long, value_name = "NAME")]
    host_name: Vec<String>,
    /// The most connections at once. Each waiting agent has one
    #[arg(long, value_name = "COUNT", default_value_t = 4096, value_parser = clap::value_parser!(u32).range(1..))]
    max_connections: u32,
    /// Show a pretend shop agent's calls, in a temporary store, and use no configuration of yours
    #[arg(long, conflicts_with = "config")]
    demo: bool,
}

pub(crate) fn run(args: Args, options: &Options) -> Result<()> {
    // Before the runtime, so that the store has closed when its folder goes.
    let demo = args.demo.then(demo::Shop::new).transpose()?;
    let engine = demo.as_ref().map_or_else(|| options.engine(), demo::Shop::engine)?;
    let runtime =
        tokio::runtime::Builder::new_multi_thread().enable_all().build().context("cannot start")?;
    let served = runtime.block_on(serve(args, engine));
    runtime.shutdown_timeout(Duration::from_secs(1));
    served
}

async fn serve(args: Args, engine: Engine) -> Result<()> {
    let stop = stop_signal()?;
    let mut server = Server::bind(&engine, args.listen).await?;
    server = args.host_name.iter().fold(server, |server, name| server.host_name(name));
    server = args.public_url.iter().try_fold(server, |server, url| server.public_url(url))?;
    server = server.max_connections(with_files_for(args.max_connections));
    if !args.listen.ip().is_loopback() && !server.url().starts_with("https:") {
        output::complain(
            "tokens will cross the network unencrypted: put a proxy with TLS before this",
        );
    }
    match args.demo {
        true => demo::open(&engine, &server).await?,
        false => welcome(&engine, &server).await?,
    }
    output::line(format_args!("Listening at {}", server.url()))?;
    server.run(stop).await;
    Ok(())
}

async fn welcome(engine: &Engine, server: &Server) -> Result<()> {
    // The name that `gates approve` gives, so that one person cannot count twice.
    let own = engine.config().sign(Choice::ApproveOnce, None);
    let (name, roles) = (own.approver().unwrap_or("owner").to_owned(), own.roles().to_vec());
    let agent = Caller::new(
        if name.eq_ignore_ascii_case("agent") { "first agent" } else { "agent" },
        "default",
    );
    let first = [Holder::Agent(agent), Holder::Approver(Approver { name, scope: None, roles })];
    let Some(secrets) = server.tokens().create_first(&first).await? else { return Ok(()) };
    output::line("These are shown only once. `harness-rig tokens` makes and revokes others.\n")?;
    first
        .iter()
        .zip(secrets)
        .try_for_each(|(holder, secret)| tokens::show(holder, &secret, server.url()))
}

/// Raises the limit on open files as far as it goes, and gives the connections that fit.
fn with_files_for(connections: u32) -> u32 {
    #[cfg(unix)]
    {
        use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};
        let (limit, wanted) = (getrlimit(Nofile), u64::from(connections) + SPARE_FILES);
        if limit.current.is_some_and(|current| current < wanted) {
            let current = Some(limit.maximum.map_or(wanted, |most| most.min(wanted)));
            _ = setrlimit(Nofile, Rlimit { current, ..limit });
        }
        if let Some(files) = getrlimit(Nofile).current.filter(|files| *files < wanted) {
            let fit = files.saturating_sub(SPARE_FILES).max(files / 2);
            output::complain(format_args!(
                "the limit on open files leaves room for {fit} connections"
            ));
            return connections.min(fit.try_into().unwrap_or(connections));
        }
    }
    connections
}

#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let [interrupt, terminate] = [SignalKind::interrupt(), SignalKind::terminate()].map(signal);
    let (mut interrupt, mut terminate) =
        (interrupt.context("signals")?, terminate.context("signals")?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
