//! `audit`: who decided what, and why.

mod calls;

use std::path::PathBuf;
use std::time::SystemTime;

use harness_gate::Escaped;
use harness_rig::{AuditQuery, Ledger, Record};

use self::calls::{Call, Calls};
use crate::config::Config;
use crate::engine::workspace_root;
use crate::error::Result;
use crate::output::{self, BOLD, DIM};

const PAGE: usize = 1000;

/// Show who decided what and why, one call a line, oldest first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  harness-rig audit --since 1h
  harness-rig audit --root . --decision deny
  harness-rig audit --jsonl | jq -r 'select(.decision == \"ask\").call' | sort | uniq -c")]
pub(crate) struct Args {
    /// Only from this time on: an age such as 2h or 7days, or 2030-01-31 or 2030-01-31T09:00:00Z in UTC
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<SystemTime>,
    /// Only in this workspace
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// Only in the session whose name starts like this
    #[arg(long)]
    session: Option<String>,
    /// Only calls with this decision
    #[arg(long, value_parser = ["allow", "ask", "deny"], conflicts_with = "events")]
    decision: Option<String>,
    /// Only calls decided by rule, review, user, timeout, session or agent, or by the user of this name
    #[arg(long, value_name = "WHO", conflicts_with = "events")]
    by: Option<String>,
    /// Print a line of JSON for each call
    #[arg(long)]
    jsonl: bool,
    /// Print a line of JSON for each stored event
    #[arg(long)]
    events: bool,
}

pub(crate) async fn run(args: Args, config: Config) -> Result<()> {
    let ledger = super::ledger(&config).await?;
    if args.events {
        return each_record(&ledger, &args, output::json_line).await;
    }
    if !args.jsonl {
        let heading = columns("TIME (UTC)", "SESSION", "DECISION", "BY", "RAN");
        output::line(output::styled(BOLD, heading + "CALL, AND WHY"))?;
    }
    let mut calls = Calls::default();
    let show = |call: Call| match () {
        () if !args.selects(&call) => Ok(()),
        () if args.jsonl => output::json_line(&call),
        () => print(&call),
    };
    each_record(&ledger, &args, |record| calls.add(record).map_or(Ok(()), show)).await?;
    calls.rest().try_for_each(show)
}

impl Args {
    fn selects(&self, call: &Call) -> bool {
        self.decision.as_deref().is_none_or(|wanted| call.decision == Some(wanted))
            && (self.by.is_none() || [&call.decider, &call.approver].contains(&&self.by))
    }
}

async fn each_record(
    ledger: &Ledger,
    args: &Args,
    mut visit: impl FnMut(&Record) -> Result<()>,
) -> Result<()> {
    let root = args.root.as_deref().map(workspace_root).transpose()?;
    let scope = root.map(|root| ledger.scope(&root)).transpose()?;
    let prefix = args.session.as_deref().unwrap_or("");
    let is_selected = |record: &&Record| calls::session(record).starts_with(prefix);
    let mut query = args.since.into_iter().fold(AuditQuery::new().limit(PAGE), AuditQuery::since);
    loop {
        let page = match &scope {
            Some(scope) => scope.audit(&query).await,
            None => ledger.audit(&query).await,
        }?;
        page.iter().filter(is_selected).try_for_each(&mut visit)?;
        let Some(last) = page.get(PAGE - 1) else { return Ok(()) };
        query = query.after(last.position());
    }
}

fn print(call: &Call) -> Result<()> {
    let escaped = |text: &str| Escaped::line(text).to_string();
    let session: String = call.session.chars().take(8).collect();
    let by = call.approver.as_deref().or(call.decider.as_deref()).unwrap_or("-");
    let ran =
        call.outcome.map_or("-", |outcome| if outcome == "completed" { "yes" } else { outcome });
    let decision = output::decision(call.decision.unwrap_or("-"), 8);
    output::line(format_args!(
        "{}{}: {}  {}",
        columns(&call.time, &escaped(&session), &decision, &escaped(by), ran),
        escaped(&call.tool),
        escaped(&call.call),
        output::styled(
            DIM,
            if call.reason.is_empty() { String::new() } else { format!("[{}]", call.reason) }
        ),
    ))
}

fn columns(time: &str, session: &str, decision: &str, by: &str, ran: &str) -> String {
    format!("{time:20}  {session:8}  {decision:8}  {by:8}  {ran:7}  ")
}

fn parse_time(text: &str) -> Result<SystemTime, &'static str> {
    let ago = |age| SystemTime::now().checked_sub(age);
    (humantime::parse_duration(text).ok().and_then(ago))
        .or_else(|| humantime::parse_rfc3339_weak(text).ok())
        .or_else(|| humantime::parse_rfc3339(&format!("{text}T00:00:00Z")).ok())
        .ok_or("expected an age such as 2h, a date such as 2030-01-31, or 2030-01-31T09:00:00Z")
}
