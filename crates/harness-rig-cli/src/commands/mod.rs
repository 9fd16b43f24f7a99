//! The subcommands that a person runs.

pub(crate) mod audit;
pub(crate) mod check;
pub(crate) mod completions;
pub(crate) mod gates;
pub(crate) mod init;
pub(crate) mod prune;
pub(crate) mod replay;
pub(crate) mod rules;

use harness_rig::Ledger;
use harness_rig::store::MemoryStore;

use crate::config::Config;
use crate::error::{Error, Result};

/// Too short a start could come to mean something new between the listing and the command.
const MIN_ID_PREFIX: usize = 4;

/// A store that does not exist yet reads as empty.
async fn ledger(config: &Config) -> Result<Ledger> {
    Ok(config.existing_store().await?.map_or_else(|| Ledger::new(MemoryStore::new()), Ledger::new))
}

/// The one item whose id starts like this.
fn only_match<T>(items: Vec<T>, id: impl Fn(&T) -> String, prefix: &str, noun: &str) -> Result<T> {
    if prefix.len() < MIN_ID_PREFIX {
        return Err(Error::new(format_args!("give at least {MIN_ID_PREFIX} characters of the id")));
    }
    let mut matching = items.into_iter().filter(|item| id(item).starts_with(prefix));
    match (matching.next(), matching.next()) {
        (Some(item), None) => Ok(item),
        (None, _) => Err(Error::new(format_args!("there is no {noun} `{prefix}`"))),
        _ => Err(Error::new(format_args!("more than one {noun} starts with `{prefix}`"))),
    }
}
