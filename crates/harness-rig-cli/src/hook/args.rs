//! The command line of `hook`.

use std::{env, path::PathBuf};

use harness_engine::{ClaudeCode, Codex, Host};

use crate::error::{Error, Result};

pub(super) const DEFAULT_TIMEOUT: u32 = 100;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  harness-rig hook claude --print-config
  harness-rig hook codex --print-config --level edit")]
pub(crate) struct Args {
    /// The agent that calls the hook
    pub(super) host: Agent,
    /// Print the settings that make the agent call this hook
    #[arg(long)]
    pub(super) print_config: bool,
    /// Refuse a call that is not decided in this time. Keep it below the agent's own limit
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT,
          value_parser = clap::value_parser!(u32).range(1..))]
    pub(super) timeout: u32,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Agent {
    Claude,
    Codex,
}

impl Agent {
    /// The host, and its name on our command line.
    pub(crate) fn profile(self) -> (&'static dyn Host, &'static str) {
        match self {
            Self::Claude => (&ClaudeCode, "claude"),
            Self::Codex => (&Codex, "codex"),
        }
    }

    /// The folder of its settings and logs.
    pub(crate) fn home(self) -> Result<PathBuf> {
        let (variable, folder) = match self {
            Self::Claude => ("CLAUDE_CONFIG_DIR", ".claude"),
            Self::Codex => ("CODEX_HOME", ".codex"),
        };
        let chosen = env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from);
        chosen.or_else(|| Some(env::home_dir()?.join(folder))).ok_or_else(|| Error::new("set HOME"))
    }

    pub(crate) fn hook_file(self) -> Result<PathBuf> {
        Ok(self.home()?.join(match self {
            Self::Claude => "settings.json",
            Self::Codex => "hooks.json",
        }))
    }
}
