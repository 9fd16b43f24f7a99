//! Claude Code's deny and ask rules, in our spelling. They are described at
//! <https://code.claude.com/docs/en/permissions>.

use std::path::Path;

use super::sources::Sources;
use crate::agent_rules::AgentRules;

const EVERY_COMMAND: &str = "*";

pub(super) fn of(sources: &Sources, workspace: &Path) -> AgentRules {
    let mut rules = AgentRules::default();
    rules.commands.extend(sources.is_incomplete.then(|| EVERY_COMMAND.to_owned()));
    for source in &sources.files {
        let lists = ["deny", "ask"].map(|list| source.setting("permissions", list).as_array());
        for rule in lists.into_iter().flatten().flatten().filter_map(|rule| rule.as_str()) {
            let rule = rule.trim();
            let specified = rule.strip_suffix(')').and_then(|rule| rule.split_once('('));
            let starts = [workspace, source.path.parent().unwrap_or(workspace)];
            match specified.unwrap_or((rule, EVERY_COMMAND)) {
                ("Bash" | "Monitor", pattern) => {
                    let pattern = pattern.strip_prefix("command:").unwrap_or(pattern);
                    rules.commands.push(pattern.to_owned());
                }
                ("Read", pattern) if specified.is_some() => {
                    rules.reads.extend(paths(pattern, starts));
                }
                ("Edit", pattern) if specified.is_some() => {
                    rules.writes.extend(paths(pattern, starts));
                }
                // A rule for a whole tool, or for another of its arguments, still matches.
                _ => {}
            }
        }
    }
    rules
}

/// What one `/` starts from depends on the kind of source, and a relative pattern starts from wherever
/// the agent has gone.
fn paths(pattern: &str, starts: [&Path; 2]) -> Vec<String> {
    let below = |start: &Path| globset::escape(&start.to_string_lossy()) + pattern;
    match pattern.strip_prefix('/') {
        // An exception only narrows.
        _ if pattern.starts_with('!') => vec![],
        Some(absolute) if absolute.starts_with('/') => vec![absolute.to_owned()],
        Some(_) => starts.map(below).into(),
        None if pattern.starts_with('~') || pattern.starts_with("..") => vec![pattern.to_owned()],
        None => vec![format!("./**/{}", pattern.trim_start_matches("./"))],
    }
}
