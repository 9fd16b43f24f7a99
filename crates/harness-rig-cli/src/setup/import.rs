//! `import`: an agent's own permission rules, as ours.

use std::{fs, path::PathBuf};

use harness_engine::Import;
use harness_gate::Escaped;

use super::replace::replace;
use crate::error::{Context, Result};
use crate::hook::Agent;
use crate::options::Options;
use crate::output;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  harness-rig import claude --dry-run\n  harness-rig import claude .claude/settings.local.json"
)]
pub(crate) struct Args {
    /// The agent
    #[arg(value_parser = ["claude"])]
    agent: String,
    /// Its settings. The rules will hold in every project [default: ~/.claude/settings.json]
    file: Option<PathBuf>,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(crate) fn run(Args { file, dry_run, .. }: Args, options: &Options) -> Result<()> {
    let (config, file) = (options.load()?, file.map_or_else(|| Agent::Claude.hook_file(), Ok)?);
    let settings = fs::File::open(&file).context(file.display())?;
    let import = Import::from_claude_code(&config, settings).context(file.display())?;
    let (carried, left): (Vec<_>, Vec<_>) = import.entries.iter().partition(|it| it.result.is_ok());
    for (title, entries) in [("Carried over:", &carried), ("Not carried over:", &left)] {
        if !entries.is_empty() {
            output::line(output::styled(output::BOLD, title))?;
        }
        for it in entries {
            let (Ok(outcome) | Err(outcome)) = &it.result;
            output::line(format_args!(
                "  {}\n      {}",
                Escaped::line(&it.entry),
                Escaped::line(outcome)
            ))?;
        }
    }
    let is_same = import.text == config.text().unwrap_or("");
    if !is_same && !dry_run {
        replace(config.path(), &import.text)?;
    }
    let done = if is_same {
        "Nothing is new to"
    } else if dry_run {
        "Would change"
    } else {
        "Changed"
    };
    output::line(format_args!(
        "{done} {}. Claude Code's own lists are as they were, and still hold.",
        Escaped::line(&config.path().to_string_lossy())
    ))
}
