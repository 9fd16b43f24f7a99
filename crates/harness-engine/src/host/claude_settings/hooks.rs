//! Looks for another hook that could replace a call, or ask about it. Nothing says which hooks do, so any counts that
//! could.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use super::sources::Sources;

const EVENT: &str = "PreToolUse";
/// What is in these can declare hooks in its front matter.
const DEFINITIONS: [&str; 3] = ["agents", "commands", "skills"];
const MAX_DEPTH: usize = 5;

/// The file that sets one up for any of these tools.
pub(super) fn rival(sources: &Sources, tools: &[&str]) -> Option<PathBuf> {
    if let Some(source) = sources.files.iter().find(|source| has_rival(&source.json, tools)) {
        return Some(source.path.clone());
    }
    let definitions = sources.folders.iter().flat_map(|it| DEFINITIONS.map(|name| it.join(name)));
    let is_own =
        |entry: &DirEntry| !["node_modules", ".git"].iter().any(|it| entry.file_name() == *it);
    let files = definitions.chain(sources.plugins.iter().cloned()).flat_map(|folder| {
        WalkDir::new(folder)
            .follow_links(true)
            .max_depth(MAX_DEPTH)
            .into_iter()
            .filter_entry(is_own)
    });
    let files = files.flatten().filter(|entry| entry.file_type().is_file());
    files.map(DirEntry::into_path).find(|file| declares_rival(file, tools))
}

fn declares_rival(file: &Path, tools: &[&str]) -> bool {
    let text = || String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
    match file.extension().and_then(|it| it.to_str()) {
        Some("json") => Some(text()).filter(|text| text.contains(EVENT)).is_some_and(|text| {
            serde_json::from_str(&text).map_or(true, |json| has_rival(&json, tools))
        }),
        Some("md") => {
            let text = text();
            let front = text.trim_start_matches('\u{feff}').trim_start().strip_prefix("---");
            let front = front.and_then(|rest| rest.split("\n---").next()).unwrap_or("");
            front.contains("hooks") && front.contains(EVENT)
        }
        _ => false,
    }
}

/// At any depth, since plugins and sub-agents nest their hooks in their own ways.
fn has_rival(json: &Value, tools: &[&str]) -> bool {
    let is_rival = |group: &Value| {
        may_match(group["matcher"].as_str().unwrap_or(""), tools)
            && group["hooks"].as_array().into_iter().flatten().any(can_replace)
    };
    match json {
        Value::Object(fields) => {
            json[EVENT].as_array().into_iter().flatten().any(is_rival)
                || fields.values().any(|it| has_rival(it, tools))
        }
        Value::Array(items) => items.iter().any(|it| has_rival(it, tools)),
        _ => false,
    }
}

/// A matcher is a list of names, or else a regular expression.
fn may_match(matcher: &str, tools: &[&str]) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_- ".contains(c));
    let is_mcp = |name: &str| name.starts_with("mcp__");
    let is_other = |name: &str| match name.trim() {
        name if is_name(name) => !tools.iter().any(|tool| tool.contains(name)),
        pattern => is_mcp(pattern.trim_start_matches('^')) && !tools.iter().any(|it| is_mcp(it)),
    };
    !matcher.split(['|', ',']).all(is_other)
}

fn can_replace(hook: &Value) -> bool {
    let only_answers = hook["type"] == "prompt" || hook["type"] == "agent" || hook["async"] == true;
    // One of ours replaces a command only with a confined one.
    !only_answers && !is_our_hook(hook)
}

/// Whether one hook in the settings of Claude Code or Codex runs `harness-rig hook`, and nothing else.
pub fn is_our_hook(hook: &Value) -> bool {
    let command = hook["command"].as_str().unwrap_or("");
    let words = match hook["args"].as_array() {
        Some(rest) => {
            let rest = rest.iter().map(|word| word.as_str().unwrap_or(""));
            [command].into_iter().chain(rest).map(str::to_owned).collect()
        }
        None => Some(command.trim_end().trim_end_matches("|| exit 2"))
            .filter(|command| !command.contains(['|', ';', '&', '`', '(', '\n']))
            .and_then(shlex::split)
            .unwrap_or_default(),
    };
    let is_program = |word: &String| {
        Path::new(word).ends_with("harness-rig") || env::current_exe().is_ok_and(|it| it == *word)
    };
    words.first().is_some_and(is_program) && words.iter().any(|word| word == "hook")
}
