//! What Claude Code's own settings mean for a command that we replace with a confined one.
//!
//! Every source counts, even one that another overrides, so a doubt only ever costs a prompt.

mod hooks;
mod rules;
mod sources;

use std::path::Path;

use self::sources::Sources;
use crate::error::{Error, Result};
use crate::sandbox::agent_rules::AgentRules;

pub(super) fn rules_under_confinement(workspace: &Path) -> Result<AgentRules> {
    let sources = Sources::find(workspace);
    if let Some(place) = hooks::rival(&sources) {
        // Of several replacements Claude Code takes the last to arrive, and keeps the approval.
        return Err(Error::new(format_args!(
            "a PreToolUse hook in {} could put its own command in place of the confined one",
            place.display()
        )));
    }
    if let Some(file) = sources.files.iter().find(|it| it.json["sandbox"]["enabled"] == true) {
        let file = file.path.display();
        return Err(Error::new(format_args!("{file} turns on Claude Code's own sandbox")));
    }
    Ok(rules::of(&sources, workspace))
}
