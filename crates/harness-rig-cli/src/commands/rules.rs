//! `rules`: the allow rules that people have saved by answering gates.

use harness_engine::Records;
use harness_gate::Escaped;
use harness_rig::{ListedRule, Scope};
use serde_json::json;

use super::prefix::only_match;
use crate::error::Result;
use crate::options::Options;
use crate::output::{self, BOLD};

/// List or remove the rules that were saved by approving a gate
#[derive(clap::Subcommand)]
#[command(
    defer = true,
    after_help = "Examples:\n  harness-rig rules list\n  harness-rig rules remove 91c07d5e"
)]
pub(crate) enum Command {
    /// Show the saved rules. Those of the configuration file are not among them
    List {
        /// Print a line of JSON for each
        #[arg(long)]
        jsonl: bool,
    },
    /// Remove a saved rule. Running sessions stop using it at once
    Remove {
        /// The rule's id, or the start of it
        id: String,
    },
}

pub(crate) async fn run(command: Command, options: &Options) -> Result<()> {
    let (records, mut rules) = (options.records().await?, Vec::new());
    for scope in records.ledger().scopes().await? {
        rules.extend(scope.rules().await?.into_iter().map(|rule| (scope.clone(), rule)));
    }
    match command {
        Command::List { jsonl: true } => rules.iter().try_for_each(|it| print_json(&records, it)),
        Command::List { .. } if rules.is_empty() => output::line("No rule is saved."),
        Command::List { .. } => rules.iter().try_for_each(|it| print(&records, it)),
        Command::Remove { id: prefix } => {
            let (scope, listed) = only_match(rules, id, &prefix, "saved rule")?;
            scope.remove_rule(&listed).await?;
            output::line(format_args!(
                "Removed: {}",
                Escaped::line(&records.mask(listed.rule().description()))
            ))
        }
    }
}

fn id((scope, listed): &(Scope, ListedRule)) -> String {
    Records::rule_id(scope, listed)
}

fn print(records: &Records, saved @ (scope, listed): &(Scope, ListedRule)) -> Result<()> {
    let when = |what, time: Option<_>| time.map(|time| format!("{what} {}", output::time(time)));
    output::line(format_args!(
        "{}  {}{}\n  in {}, {}, saved by {}{}\n  {}{}",
        output::styled(BOLD, id(saved)),
        Escaped::line(&records.mask(listed.rule().description())),
        listed
            .arguments()
            .map(|it| format!("\n  | {}", output::indented(&it.to_string(), 2)))
            .unwrap_or_default(),
        Escaped::line(listed.rule().working_directory().unwrap_or(scope.name())),
        if listed.session().is_some() { "for one session" } else { "always" },
        Escaped::line(listed.approver().unwrap_or("a person")),
        when(" at", listed.saved_at()).unwrap_or_default(),
        when("last used at", listed.last_used_at()).as_deref().unwrap_or("no use is recorded"),
        when(", expires at", listed.expires_at()).unwrap_or_default(),
    ))
}

fn print_json(records: &Records, saved @ (scope, listed): &(Scope, ListedRule)) -> Result<()> {
    output::json_line(&json!({
        "id": id(saved),
        "workspace": scope.name(),
        "session": listed.session(),
        "kind": listed.rule().kind(),
        "match": records.mask(listed.rule().match_text()),
        "description": records.mask(listed.rule().description()),
        "working_directory": listed.rule().working_directory(),
        "approver": listed.approver(),
        "exact": listed.is_exact(),
        "arguments": listed.arguments().map(|shown| shown.fields()),
        "saved": listed.saved_at().map(output::time),
        "last_used": listed.last_used_at().map(output::time),
        "expires": listed.expires_at().map(output::time),
    }))
}
