//! The settings that make a host call the hook.

use std::{env, path};

use serde_json::{Map, json};

use super::{Args, DEFAULT_TIMEOUT, Host};
use crate::cli::Options;
use crate::engine::Engine;
use crate::error::{Context, Error, Result};
use crate::output;

/// The host goes ahead when its own time limit ends, so ours must end first.
const MARGIN_SECONDS: u64 = 20;

pub(super) fn print(args: &Args, options: &Options) -> Result<()> {
    // Once it is installed, a fault in the configuration would refuse every call.
    Engine::new(options.load()?)?
        .rig("/", std::sync::Arc::new(harness_rig::store::MemoryStore::new()))?;

    let (name, file, tools, after_failure) = match args.host {
        Host::Claude => (
            "claude",
            "~/.claude/settings.json",
            "^(Bash|Monitor|Read|Glob|Grep|LS|Write|Edit|MultiEdit|NotebookEdit|mcp__.*)$",
            Some("PostToolUseFailure"),
        ),
        Host::Codex => ("codex", "~/.codex/hooks.json", "^(Bash|apply_patch|mcp__.*)$", None),
    };
    let hooks = json!([{
        "type": "command",
        // If the program is gone or crashes, the host has to refuse all the same.
        "command": format!("{} || exit 2", command(name, args, options)?),
        "timeout": u64::from(args.timeout) + MARGIN_SECONDS,
    }]);
    let mut events = Map::new();
    if args.host == Host::Codex {
        events.insert("SessionStart".to_owned(), json!([{ "hooks": hooks }]));
    }
    for event in ["PreToolUse", "PermissionRequest", "PostToolUse"].into_iter().chain(after_failure)
    {
        events.insert(event.to_owned(), json!([{ "matcher": tools, "hooks": hooks }]));
    }
    output::complain(format_args!("merge these settings into {file}"));
    output::line(format_args!("{:#}", json!({ "hooks": events })))
}

fn command(host: &str, args: &Args, options: &Options) -> Result<String> {
    let text = |path: path::PathBuf| {
        path.into_os_string()
            .into_string()
            .map_err(|path| Error::new(format_args!("{path:?} is not UTF-8")))
    };
    let program = env::current_exe().context("cannot find this program")?;
    let mut words = vec![text(program)?, "hook".to_owned(), host.to_owned()];
    if let Some(config) = &options.config {
        words.extend(["--config".to_owned(), text(path::absolute(config).context("--config")?)?]);
    }
    if let Some(level) = options.level {
        words.extend(["--level".to_owned(), level.to_string()]);
    }
    if args.timeout != DEFAULT_TIMEOUT {
        words.extend(["--timeout".to_owned(), args.timeout.to_string()]);
    }
    shlex::try_join(words.iter().map(String::as_str)).context("cannot quote the command")
}
