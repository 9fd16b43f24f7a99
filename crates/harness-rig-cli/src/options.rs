//! The options that every command takes.

use std::path::PathBuf;

use harness_engine::{Config, Engine, Level, Records};

use crate::error::Result;

#[derive(clap::Args)]
#[command(next_help_heading = "Configuration")]
pub(crate) struct Options {
    /// Read this file in place of ~/.config/harness-rig/config.toml
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// Approve up to this level, whatever the file says: read, edit or build
    #[arg(long, global = true)]
    pub(crate) level: Option<Level>,
}

impl Options {
    pub(crate) fn load(&self) -> Result<Config> {
        Ok(self.level.into_iter().fold(Config::load(self.config.as_deref())?, Config::with_level))
    }

    pub(crate) fn engine(&self) -> Result<Engine> {
        Ok(Engine::new(self.load()?)?)
    }

    pub(crate) async fn records(&self) -> Result<Records> {
        Ok(Records::open(&self.load()?).await?)
    }
}
