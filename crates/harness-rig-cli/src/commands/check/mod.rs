//! `check`: the decision about a command, and the path to it.

mod batch;

use std::path::PathBuf;
use std::process::ExitCode;

use harness_gate::{Escaped, ReviewStatus};
use harness_rig::{Approval, Refusal, Review};
use serde_json::json;

use crate::action::Effect;
use crate::engine::{Engine, workspace_root};
use crate::error::Result;
use crate::output::{self, DIM};
use crate::rehearsal::Rehearsal;
use crate::verdict::{Verdict, asks};

/// Show how a shell command would be decided. Nothing is run or stored
#[derive(clap::Args)]
#[command(
    after_help = r#"Exit status: 0 allow, 1 ask, 2 deny, 3 an error. With --jsonl, 0 once every line is answered.

Examples:
  harness-rig check 'git diff | head'
  harness-rig check --level build 'cargo test'
  echo '{"command": "ls", "workspace_root": "/srv/app"}' | harness-rig check --jsonl"#
)]
pub(crate) struct Args {
    /// The command, quoted as one argument
    #[arg(required_unless_present = "jsonl")]
    command: Option<String>,
    /// The workspace, which is also where the command would run
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    root: PathBuf,
    /// Read lines with `command` and `workspace_root` from standard input, and answer each with
    /// `decision` and `reason`
    #[arg(long, conflicts_with_all = ["command", "root"])]
    jsonl: bool,
}

pub(crate) async fn run(args: Args, engine: Engine) -> Result<ExitCode> {
    let mut rehearsal = Rehearsal::new(&engine, engine.config.existing_store().await?);
    let Some(command) = args.command else {
        return batch::run(&engine, &mut rehearsal).await.map(|()| ExitCode::SUCCESS);
    };
    let root = workspace_root(&args.root)?;
    let verdict = decide(&engine, &mut rehearsal, &command, &root).await?;

    let mut text =
        format!("{}  {}", output::decision(verdict.word(), 0), output::indented(&command, 2));
    for (step, result) in steps(&verdict, &engine, &root) {
        text += &format!("\n  {} {result}", output::styled(DIM, format_args!("{step:11}")));
    }
    match (output::line(text), verdict) {
        (Err(error), _) if !error.is_closed_pipe() => Err(error),
        (_, Verdict::Allow(_)) => Ok(0.into()),
        (_, Verdict::Ask(_)) => Ok(1.into()),
        (_, Verdict::Deny(_)) => Ok(2.into()),
    }
}

async fn decide(
    engine: &Engine,
    rehearsal: &mut Rehearsal<'_>,
    command: &str,
    root: &str,
) -> Result<Verdict> {
    let arguments = json!({ "command": command });
    let request = engine.request("Bash", &Effect::Run(command.to_owned()).into(), &arguments, root);
    rehearsal.decide(root, request, arguments).await
}

/// Each step that the call reached, with what came of it.
fn steps(verdict: &Verdict, engine: &Engine, root: &str) -> Vec<(&'static str, String)> {
    let passed = ("guard", "no protected file in sight".to_owned());
    let reviewed = |review: Option<&Review>| {
        let mut steps = vec![passed.clone(), ("rule", "none matches".to_owned())];
        steps.extend(review.into_iter().flat_map(|review| review_steps(review, engine)));
        steps
    };
    match verdict {
        Verdict::Allow(Approval::Review(review)) => reviewed(Some(review)),
        Verdict::Allow(approval) => vec![passed, ("rule", approval.to_string())],
        Verdict::Deny(refusal @ Refusal::Rule(_)) => vec![("rule", refusal.to_string())],
        Verdict::Deny(refusal) => vec![("request", refusal.to_string())],
        Verdict::Ask(gate) => match (gate.ask_rule(), engine.protection(gate.request())) {
            (None, _) => reviewed(gate.review()),
            (Some(rule), None) => vec![passed, ("rule", asks(rule))],
            (Some(_), Some(_)) => vec![("guard", verdict.reason(engine, root))],
        },
    }
}

fn review_steps(review: &Review, engine: &Engine) -> Vec<(&'static str, String)> {
    let applied = review.findings().iter().filter(|it| it.status() != ReviewStatus::NotApplicable);
    let (policy, level) = (Escaped::line(engine.policy_name()), engine.config.file.level);
    let outcome = ("policy", format!("{policy}, at level {level}: {}", review.result()));
    applied.map(|finding| ("classifier", finding.to_string())).chain([outcome]).collect()
}
