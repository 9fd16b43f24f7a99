//! `prune`: keeps the store from growing for ever.

use std::time::Duration;

use crate::config::Config;
use crate::error::Result;
use crate::output;

/// Delete the record of closed sessions. Saved rules stay
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness-rig prune --older-than 90days")]
pub(crate) struct Args {
    /// Only of those that have recorded nothing for this long
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    older_than: Duration,
}

pub(crate) async fn run(args: Args, config: Config) -> Result<()> {
    let ledger = super::ledger(&config).await?.with_time_limit(Duration::from_hours(1));
    let count = ledger.delete_closed_sessions(args.older_than).await?;
    output::line(format_args!("Sessions deleted: {count}"))
}
