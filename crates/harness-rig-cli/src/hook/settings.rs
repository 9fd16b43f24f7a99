//! The settings that make a host call the hook.

use std::path::Path;

use harness_engine::{Config, HookStage};
use serde_json::{Map, Value, json};

use super::args::{Agent, Args, DEFAULT_TIMEOUT};
use crate::error::{Context, Result};
use crate::options::Options;
use crate::output;

/// The host goes ahead when its own time limit ends, so ours must end first.
const MARGIN_SECONDS: u64 = 20;

pub(super) fn print(args: &Args, options: &Options) -> Result<()> {
    // Once it is installed, a fault in the configuration would refuse every call.
    warn_if_unconfined(args.host, options.engine()?.config());
    let events = groups(args.host, args.timeout, options)?;
    output::complain(format_args!(
        "merge these settings into {}",
        args.host.hook_file()?.display()
    ));
    output::line(format_args!("{:#}", json!({ "hooks": events })))
}

/// For each event, a list of one group of hooks.
pub(crate) fn settings(agent: Agent, options: &Options) -> Result<Map<String, Value>> {
    groups(agent, DEFAULT_TIMEOUT, options)
}

pub(crate) fn warn_if_unconfined(agent: Agent, config: &Config) {
    why_unconfined(agent, config)
        .into_iter()
        .for_each(|why| output::complain(format_args!("nothing will be confined: {why}")));
}

/// Why the sandbox, though it is on, is not used for this agent in this folder.
pub(crate) fn why_unconfined(agent: Agent, config: &Config) -> Option<harness_engine::Error> {
    let here = std::path::absolute(Path::new(".")).ok().filter(|_| config.has_sandbox())?;
    agent.profile().0.rules_under_confinement(&here).and_then(|_| config.can_confine()).err()
}

fn groups(agent: Agent, timeout: u32, options: &Options) -> Result<Map<String, Value>> {
    let (host, name) = agent.profile();
    let hooks = json!([{
        "type": "command",
        // If the program is gone or crashes, the host has to refuse all the same.
        "command": format!("{} || exit 2", command(name, timeout, options)?),
        "timeout": u64::from(timeout) + MARGIN_SECONDS,
    }]);
    let mut events = Map::new();
    for stage in host.hook_stages() {
        // Every tool, since a rule can name any.
        let entry = match stage {
            HookStage::SessionStart => json!([{ "hooks": hooks }]),
            _ => json!([{ "matcher": ".*", "hooks": hooks }]),
        };
        events.insert(json!(stage).as_str().unwrap_or_default().to_owned(), entry);
    }
    Ok(events)
}

fn command(host: &str, timeout: u32, options: &Options) -> Result<String> {
    let mut words = options.command_line(&["hook", host])?;
    if let Some(level) = options.level {
        words.extend(["--level".to_owned(), level.to_string()]);
    }
    words.extend(options.sandbox.then(|| "--sandbox".to_owned()));
    if timeout != DEFAULT_TIMEOUT {
        words.extend(["--timeout".to_owned(), timeout.to_string()]);
    }
    shlex::try_join(words.iter().map(String::as_str)).context("cannot quote the command")
}
