//! `install` and `uninstall`: our hook in an agent's settings.

use harness_engine::{Config, Engine, Level};
use harness_gate::Escaped;
use serde_json::Map;

use super::hook_file::HookFile;
use super::replace::replace;
use crate::error::Result;
use crate::hook::{self, Agent};
use crate::options::Options;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent
    agent: Agent,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(crate) fn install(Args { agent, dry_run }: Args, options: &Options) -> Result<()> {
    // Both are read before either is written, so that a fault leaves nothing half done.
    let file = HookFile::read(agent)?;
    let is_new = options
        .config
        .as_ref()
        .map_or_else(|| Ok(options.load()?.text().is_none()), |it| Result::<_>::Ok(!it.exists()))?;
    let (mut config, mut flags) = (
        if is_new { Config::load(None)?.with_text(String::new())? } else { options.load()? },
        options.clone(),
    );
    if is_new {
        // The new file has them, so that editing it later has its effect.
        (flags.level, flags.sandbox) = (None, false);
        config = config.with_level(options.level.unwrap_or_default());
        match config.can_confine() {
            Ok(()) => config = config.with_sandbox(),
            Err(why) if options.sandbox => return Err(why.into()),
            Err(why) => output::line(format_args!("The sandbox stays off: {why}"))?,
        }
    }
    let engine = Engine::new(config)?;
    let config = engine.config();
    let wanted = hook::settings(agent, &flags)?;
    let text = file.with(&wanted)?;
    if is_new {
        let path = options.config.as_deref().unwrap_or(config.path()).to_string_lossy();
        if !dry_run {
            Config::create(
                options.config.as_deref(),
                options.level.unwrap_or_default(),
                config.has_sandbox(),
            )?;
        }
        output::line(format_args!(
            "{} {}",
            if dry_run { "Would write" } else { "Wrote" },
            Escaped::line(&path)
        ))?;
    }
    apply(&file, &text, dry_run, "Our hook is there already, in")?;
    if let Some(old) = file.other_command(&wanted) {
        output::line(format_args!(
            "No option is kept of the hook that was there: {}",
            Escaped::line(old)
        ))?;
    }
    if flags.level.is_some() || flags.sandbox {
        output::line(
            "The options are in the hook's command, and outrank the configuration. Give `check` the same.",
        )?;
    }
    output::line(format_args!("\n{}", approves(config, agent)))?;
    hook::warn_if_unconfined(agent, config);
    output::line(match agent {
        Agent::Claude => {
            "Start Claude Code again. Then: harness-rig doctor, and harness-rig import claude"
        }
        Agent::Codex => {
            "Start Codex again, and trust the hook under /hooks. Then: harness-rig doctor"
        }
    })
}

pub(crate) fn uninstall(Args { agent, dry_run }: Args) -> Result<()> {
    let file = HookFile::read(agent)?;
    apply(&file, &file.with(&Map::new())?, dry_run, "There is no hook of ours in")
}

fn apply(file: &HookFile, text: &str, dry_run: bool, if_same: &str) -> Result<()> {
    let path = file.path.to_string_lossy();
    let path = Escaped::line(&path);
    if text == file.text {
        return output::line(format_args!("{if_same} {path}"));
    }
    if dry_run {
        // Only the hooks, since the rest of the file can hold keys.
        let json: serde_json::Value =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
        let hooks = format!("{:#}", json.get("hooks").cloned().unwrap_or(Map::new().into()));
        return output::line(format_args!(
            "Would change the hooks in {path} to:\n{}",
            Escaped::block(&hooks)
        ));
    }
    replace(&file.path, text)?;
    output::line(format_args!("Changed the hooks in {path}"))
}

fn approves(config: &Config, agent: Agent) -> String {
    let what = match (config.level(), config.has_sandbox(), agent) {
        (Level::Read, true, Agent::Claude) => {
            "reads inside the project, and other programs that can run in the sandbox, where they can change nothing of it"
        }
        (Level::Read, ..) => "reads inside the project",
        (_, true, Agent::Claude) => {
            "reads and edits inside the project, and builds, tests and scripts that can run in the sandbox: with no network, no secrets, and no writing outside the project"
        }
        (Level::Build, false, Agent::Claude) => {
            "reads and edits inside the project, and its builds and tests. With no sandbox those run whatever the agent has written, as you"
        }
        _ => "reads and edits inside the project",
    };
    format!(
        "At level {} this approves {what}.\nA read of a protected file, such as .env, needs you. All else is left to the agent's own prompts.",
        config.level()
    )
}
