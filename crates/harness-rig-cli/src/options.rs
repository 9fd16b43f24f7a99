//! The options that every command takes.

use std::env;
use std::path::{self, PathBuf};

use harness_engine::{Config, Engine, Level, Records};

use crate::error::{Context, Error, Result};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Configuration")]
pub(crate) struct Options {
    /// Read this file in place of ~/.config/harness-rig/config.toml
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// Approve up to this level, whatever the file says: read, edit or build
    #[arg(long, global = true)]
    pub(crate) level: Option<Level>,
    /// Approve commands only to run confined, and so approve far more of them
    #[arg(long, global = true)]
    pub(crate) sandbox: bool,
}

impl Options {
    pub(crate) fn load(&self) -> Result<Config> {
        let config = Config::load(self.config.as_deref())?;
        let config = self.level.into_iter().fold(config, Config::with_level);
        Ok(if self.sandbox { config.with_sandbox() } else { config })
    }

    /// The start of a command line that runs this program with the same file, from any folder.
    pub(crate) fn command_line(&self, subcommand: &[&str]) -> Result<Vec<String>> {
        let text = |path: PathBuf| {
            let text = path.into_os_string().into_string();
            text.map_err(|path| Error::new(format_args!("{path:?} is not UTF-8")))
        };
        let mut words = vec![text(env::current_exe().context("cannot find this program")?)?];
        words.extend(subcommand.iter().map(|word| (*word).to_owned()));
        if let Some(config) = &self.config {
            words.extend([
                "--config".to_owned(),
                text(path::absolute(config).context("--config")?)?,
            ]);
        }
        Ok(words)
    }

    pub(crate) fn engine(&self) -> Result<Engine> {
        Ok(Engine::new(self.load()?)?)
    }

    pub(crate) async fn records(&self) -> Result<Records> {
        Ok(Records::open(&self.load()?).await?)
    }
}
