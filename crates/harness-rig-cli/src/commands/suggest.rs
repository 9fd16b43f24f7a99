//! `suggest`: the rules and extras that would have saved the most prompts.

use std::path::PathBuf;

use harness_engine::{Engine, History, Selection};

use super::transcripts::{find, read};
use crate::error::Result;
use crate::options::Options;
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  harness-rig suggest
  harness-rig suggest --level edit ~/.claude/projects/-srv-app/*.jsonl")]
pub(crate) struct Args {
    /// Learn from these, as `replay` reads them, in place of the store
    transcripts: Vec<PathBuf>,
    /// Only this workspace of the store's, or the workspace of the transcripts
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
}

pub(crate) async fn run(Args { transcripts, root }: Args, options: &Options) -> Result<()> {
    let (engine, mut history) = (Engine::new(options.load()?.without_model())?, History::default());
    if transcripts.is_empty() {
        let mut selection = Selection::default();
        selection.workspace = root;
        history.add_record(&options.records().await?, &selection).await?;
    } else {
        for file in find(&transcripts)? {
            history.add_transcript(read(&file, root.as_deref())?);
        }
    }
    output::line(engine.suggest(&history).await?)
}
