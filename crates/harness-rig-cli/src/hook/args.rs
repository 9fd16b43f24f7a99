//! The command line of `hook`.

use harness_engine::{ClaudeCode, Codex, Host};

pub(super) const DEFAULT_TIMEOUT: u32 = 100;

/// Answer one hook event of Claude Code or Codex, read from standard input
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
    /// The host, its name on our command line, and the file of its hooks.
    pub(crate) fn profile(self) -> (&'static dyn Host, &'static str, &'static str) {
        match self {
            Self::Claude => (&ClaudeCode, "claude", "~/.claude/settings.json"),
            Self::Codex => (&Codex, "codex", "~/.codex/hooks.json"),
        }
    }
}
