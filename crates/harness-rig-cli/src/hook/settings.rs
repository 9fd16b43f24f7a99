//! The settings that make a host call the hook.

use std::env;

use harness_engine::HookStage;
use serde_json::{Map, json};

use super::args::{Args, DEFAULT_TIMEOUT};
use crate::error::{Context, Result};
use crate::options::Options;
use crate::output;

/// The host goes ahead when its own time limit ends, so ours must end first.
const MARGIN_SECONDS: u64 = 20;

pub(super) fn print(args: &Args, options: &Options) -> Result<()> {
    // Once it is installed, a fault in the configuration would refuse every call.
    let engine = options.engine()?;

    let (host, name, file) = args.host.profile();
    if engine.config().has_sandbox() {
        let here = env::current_dir().context("this folder")?;
        let terms = host.rules_under_confinement(&here).and_then(|agent| {
            Ok(harness_engine::confinement(engine.config(), &here, &agent)?.check_available()?)
        });
        terms.unwrap_or_else(|why| {
            output::complain(format_args!("nothing will be confined: {why}"))
        });
    }
    let hooks = json!([{
        "type": "command",
        // If the program is gone or crashes, the host has to refuse all the same.
        "command": format!("{} || exit 2", command(name, args, options)?),
        "timeout": u64::from(args.timeout) + MARGIN_SECONDS,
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
    output::complain(format_args!("merge these settings into {file}"));
    output::line(format_args!("{:#}", json!({ "hooks": events })))
}

fn command(host: &str, args: &Args, options: &Options) -> Result<String> {
    let mut words = options.command_line(&["hook", host])?;
    if let Some(level) = options.level {
        words.extend(["--level".to_owned(), level.to_string()]);
    }
    words.extend(options.sandbox.then(|| "--sandbox".to_owned()));
    if args.timeout != DEFAULT_TIMEOUT {
        words.extend(["--timeout".to_owned(), args.timeout.to_string()]);
    }
    shlex::try_join(words.iter().map(String::as_str)).context("cannot quote the command")
}
