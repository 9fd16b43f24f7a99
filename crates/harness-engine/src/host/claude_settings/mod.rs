//! What Claude Code's own settings hold against a call, where our answer would get round them.
//!
//! Every source counts, even one that another overrides, so a doubt only ever costs a prompt.

mod hooks;
mod rules;
mod sources;

use std::path::Path;

pub use self::hooks::is_our_hook;
use self::sources::{Source, Sources};
use crate::agent_rules::AgentRules;
use crate::error::{Error, Result};

/// Whether a prompt about this tool may be one that an ask rule or another hook has demanded.
pub(super) fn may_demand_prompt(tool: &str, folder: &Path) -> bool {
    let sources = Sources::find(folder);
    let asks = |file: &Source| file.setting("permissions", "ask").get(0).is_some();
    sources.is_incomplete
        || sources.files.iter().any(asks)
        || hooks::rival(&sources, &[tool]).is_some()
}

pub(super) fn rules_under_confinement(workspace: &Path) -> Result<AgentRules> {
    let sources = Sources::find(workspace);
    if let Some(place) = hooks::rival(&sources, &["Bash", "Monitor"]) {
        // Of several replacements Claude Code takes the last to arrive, and keeps the approval.
        return Err(Error::new(format_args!(
            "a PreToolUse hook in {} could put its own command in place of the confined one",
            place.display()
        )));
    }
    if let Some(file) = sources.files.iter().find(|it| it.setting("sandbox", "enabled") == true) {
        let file = file.path.display();
        return Err(Error::new(format_args!("{file} turns on Claude Code's own sandbox")));
    }
    Ok(rules::of(&sources, workspace))
}
