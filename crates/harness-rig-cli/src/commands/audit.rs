//! `audit`: who decided what, and why.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use harness_engine::{AuditedCall, Selection};
use harness_gate::Escaped;
use serde_json::Value;

use crate::error::Result;
use crate::options::Options;
use crate::output::{self, BOLD, DIM};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  harness-rig audit --since 1h
  harness-rig audit --root . --decision deny
  harness-rig audit --jsonl | jq -r 'select(.decision == \"ask\").call' | sort | uniq -c")]
pub(crate) struct Args {
    /// Only from this time on: an age such as 2h or 7days, a date in UTC, or 2030-01-31T09:00:00+01:00
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<SystemTime>,
    /// Only in this workspace
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// Only in the session whose name starts like this
    #[arg(long)]
    session: Option<String>,
    /// Only calls with this decision
    #[arg(long, value_parser = ["allow", "ask", "deny", "changed"], conflicts_with = "events")]
    decision: Option<String>,
    /// Only calls decided by rule, review, user, timeout, session, host or agent, or by the user of this name
    #[arg(long, value_name = "WHO", conflicts_with = "events")]
    by: Option<String>,
    /// Print a line of JSON for each call
    #[arg(long)]
    jsonl: bool,
    /// Print a line of JSON for each stored event
    #[arg(long)]
    events: bool,
}

pub(crate) async fn run(args: Args, options: &Options) -> Result<()> {
    let records = options.records().await?;
    let mut selection = Selection::default();
    (selection.since, selection.workspace) = (args.since, args.root);
    selection.session = args.session.unwrap_or_default();
    if args.events {
        return records.each_event(&selection, |event| output::json_line(&event)).await;
    }
    if !args.jsonl {
        let heading = columns("TIME (UTC)", "SESSION", "DECISION", "BY", "RAN");
        output::line(output::styled(BOLD, heading + "CALL, AND WHY"))?;
    }
    let is_wanted = |call: &AuditedCall| {
        args.decision.as_deref().is_none_or(|wanted| call.decision == Some(wanted))
            && args.by.as_ref().is_none_or(|by| {
                call.decider
                    .iter()
                    .chain(&call.approver)
                    .chain(&call.earlier_approvers)
                    .any(|it| it == by)
            })
    };
    let show = |call: AuditedCall| match () {
        () if !is_wanted(&call) => Ok(()),
        () if args.jsonl => output::json_line(&call),
        () => print(&call),
    };
    records.each_call(&selection, show).await
}

fn print(call: &AuditedCall) -> Result<()> {
    let escaped = |text: &str| Escaped::line(text).to_string();
    let session: String = call.session.chars().take(8).collect();
    let by = call.approver.as_deref().or(call.decider.as_deref()).or(call.left_to).unwrap_or("-");
    let ran =
        call.outcome.map_or("-", |outcome| if outcome == "completed" { "yes" } else { outcome });
    let decision = output::decision(call.decision.unwrap_or("-"), 8);
    let shown = call.arguments.as_ref().map(|it| format!(" {}", Value::from(it.clone())));
    let list = |what: &str, names: &[String]| {
        (!names.is_empty()).then(|| format!("{what}: {}", escaped(&names.join(", "))))
    };
    let lists =
        [list("approved before by", &call.earlier_approvers), list("left out", &call.left_out)];
    let reason = Some(call.reason.clone()).filter(|it| !it.is_empty());
    let notes = reason.into_iter().chain(lists.into_iter().flatten()).chain(call.shadow.clone());
    output::line(format_args!(
        "{}{}: {}{}  {}",
        columns(&output::time(call.time), &escaped(&session), &decision, &escaped(by), ran),
        escaped(&call.tool),
        escaped(&call.call),
        escaped(&shown.unwrap_or_default()),
        output::styled(DIM, Vec::from_iter(notes.map(|note| format!("[{note}]"))).join(" ")),
    ))
}

fn columns(time: &str, session: &str, decision: &str, by: &str, ran: &str) -> String {
    format!("{time:20}  {session:8}  {decision:8}  {by:8}  {ran:7}  ")
}

fn parse_time(text: &str) -> Result<SystemTime, &'static str> {
    let ago = |age| SystemTime::now().checked_sub(age);
    (humantime::parse_duration(text).ok().and_then(ago))
        .or_else(|| with_offset(text))
        .or_else(|| humantime::parse_rfc3339_weak(text).ok())
        .or_else(|| humantime::parse_rfc3339(&format!("{text}T00:00:00Z")).ok())
        .ok_or("expected an age such as 2h, a date such as 2030-01-31, or 2030-01-31T09:00:00Z")
}

/// humantime knows only UTC.
fn with_offset(text: &str) -> Option<SystemTime> {
    let (local, offset) = text.split_at(text.rfind(['+', '-'])?);
    let local = humantime::parse_rfc3339_weak(local.trim_end()).ok()?;
    let digits = offset.get(1..)?.replace(':', "");
    let (hours, minutes) = digits.split_at_checked(2)?;
    let minutes =
        if minutes.is_empty() { 0 } else { minutes.parse().ok().filter(|it| *it < 60)? };
    let shift =
        Duration::from_mins(hours.parse::<u64>().ok().filter(|it| *it < 24)? * 60 + minutes);
    if offset.starts_with('+') { local.checked_sub(shift) } else { local.checked_add(shift) }
}
