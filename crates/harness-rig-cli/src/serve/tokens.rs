//! `tokens`: who may call `serve`.

use harness_engine::{Caller, Records};
use harness_gate::Escaped;
use harness_server::{Approver, Holder, Server, Tokens};

use crate::error::Result;
use crate::options::Options;
use crate::output;

/// Make, list or revoke the tokens that `serve` accepts
#[derive(clap::Subcommand)]
#[command(
    defer = true,
    after_help = "\
Examples:
  harness-rig tokens agent shop --scope acme
  harness-rig tokens approver ada --scope acme --role finance
  harness-rig tokens revoke ada"
)]
pub(crate) enum Command {
    /// Make a token that submits calls. It can never answer a gate
    Agent {
        name: String,
        /// What its gates, budgets and saved rules are confined to
        #[arg(long, default_value = "default")]
        scope: String,
        /// The absolute path from which rules for paths start
        #[arg(long, value_name = "FOLDER")]
        workspace: Option<String>,
        /// It works on the server's own disk, so review can approve its commands and file accesses
        #[arg(long, requires = "workspace")]
        shares_disk: bool,
    },
    /// Make a person's token, and the link that signs them in
    Approver {
        name: String,
        /// The one scope that they see. That of a gateway or a hook is its workspace's path
        #[arg(long, default_value = "default")]
        scope: String,
        /// Let them see every scope in the store
        #[arg(long, conflicts_with = "scope")]
        all_scopes: bool,
        /// A role that rules can ask for
        #[arg(long = "role", value_name = "ROLE")]
        roles: Vec<String>,
        /// Where the server is, for the link
        #[arg(long, default_value = "http://127.0.0.1:7878")]
        url: String,
    },
    /// Show the tokens, without their secrets
    List,
    /// Delete a token. Every server refuses it within a second
    Revoke { name: String },
}

pub(crate) async fn run(command: Command, options: &Options) -> Result<()> {
    let config = options.load()?;
    let tokens = Tokens::of(&match command {
        Command::List | Command::Revoke { .. } => Records::open(&config).await?,
        _ => Records::open_or_create(&config).await?,
    });
    let (holder, url) = match command {
        Command::Agent { name, scope, workspace, shares_disk } => {
            let mut caller = Caller::new(name, scope);
            (caller.workspace, caller.shares_disk) = (workspace, shares_disk);
            (Holder::Agent(caller), String::new())
        }
        Command::Approver { name, scope, all_scopes, roles, url } => {
            (Holder::Approver(Approver { name, scope: (!all_scopes).then_some(scope), roles }), url)
        }
        Command::List => {
            let all = tokens.list().await?;
            all.iter().try_for_each(|holder| output::line(Escaped::line(&describe(holder))))?;
            return if all.is_empty() { output::line("There is no token.") } else { Ok(()) };
        }
        Command::Revoke { name } => {
            tokens.revoke(&name).await?;
            return output::line(format_args!("Revoked {}.", Escaped::line(&name)));
        }
    };
    show(&holder, &tokens.create(&holder).await?, &url)
}

pub(super) fn show(holder: &Holder, secret: &str, url: &str) -> Result<()> {
    output::line(Escaped::line(&describe(holder)))?;
    output::line(format_args!("  Token:   {secret}"))?;
    if let Holder::Approver(_) = holder {
        output::line(format_args!(
            "  Sign in: {}",
            Escaped::line(&Server::sign_in_link(url, secret))
        ))?;
    }
    output::line("")
}

fn describe(holder: &Holder) -> String {
    match holder {
        Holder::Agent(Caller { name, scope, workspace, shares_disk, .. }) => {
            let folder =
                workspace.as_ref().map(|it| format!(", working in {it}")).unwrap_or_default();
            let disk = if *shares_disk { " on the server's disk" } else { "" };
            format!("{name}: an agent in scope {scope}{folder}{disk}")
        }
        Holder::Approver(Approver { name, scope, roles }) => {
            let scope = scope.as_ref().map_or("every scope".to_owned(), |it| format!("scope {it}"));
            let roles = String::from_iter(roles.iter().map(|role| format!(", as {role}")));
            format!("{name}: an approver in {scope}{roles}")
        }
    }
}
