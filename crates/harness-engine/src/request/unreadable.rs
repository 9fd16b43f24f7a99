//! The request for a script that we cannot read, such as PowerShell.
//!
//! Invariant: nothing but a person approves it, and one is asked if a rule might have objected.

use harness_classifiers::FileRequest;
use harness_gate::{AccessLevel, RequestDraft, RuleEffect};

use crate::config::Config;
use crate::rules::objection::{Objection, reserved};
use crate::workspace::Workspace;

const MAX_WORDS: usize = 256;
/// With one of these, a script can reach a file without naming it.
const HIDING_CHARACTERS: &str = "$`*?[({@+%&^";
#[rustfmt::skip]
const HIDING_WORDS: &[&str] = &[
    "iex", "invoke-expression", "pwsh", "powershell", "cmd", "bash", "sh", "wsl", "grep", "rg",
    "findstr", "select-string", "sls", "harness-rig",
];
/// After a `|`, these only arrange what they are given. Others can open the files that it lists.
const ARRANGING_VERBS: &[&str] = &["format", "measure", "out", "select", "sort"];

pub(super) fn request(
    tool: &str,
    script: &str,
    folder: &str,
    workspace: &Workspace,
) -> RequestDraft {
    let request = RequestDraft::new(tool).command(script.trim()).working_directory(folder);
    let request = request.require(reserved("Run a script that cannot be read"));
    let objection = objection(tool, script, folder, workspace);
    objection.iter().map(|it| it.requirement("Do something")).fold(request, RequestDraft::require)
}

fn objection(tool: &str, script: &str, folder: &str, workspace: &Workspace) -> Option<Objection> {
    let config = &workspace.policy.config;
    if config.file.access.commands == Some(AccessLevel::Deny) {
        return Some(Objection::Deny("access to commands".to_owned()));
    }
    // With aliases and other names for one effect, no text shows that such a rule does not apply.
    if let Some(rule) = first_objecting_rule(config) {
        return Some(Objection::Ask(rule));
    }
    let script = script.replace('\\', "/");
    let is_divider = |c: char| c.is_whitespace() || "\"'“”‘’;|,=<>:)".contains(c);
    let unquoted = script.replace(['"', '\''], "");
    let words: Vec<_> =
        [&script, &unquoted].into_iter().flat_map(|it| it.split(is_divider)).collect();
    let is_arranging = |stage: &str| {
        ARRANGING_VERBS.iter().any(|it| stage.trim_start().to_lowercase().starts_with(it))
    };
    let hides = script.contains(|c| HIDING_CHARACTERS.contains(c))
        || words.iter().any(|word| HIDING_WORDS.contains(&program(&word.to_lowercase())))
        || !script.split('|').skip(1).all(is_arranging);
    if hides || words.len() > 2 * MAX_WORDS {
        return Some(Objection::Ask("protected files".to_owned()));
    }
    let against = |word| {
        workspace.objection_to_writes(FileRequest::new(tool, folder).read(word).write(word).into())
    };
    words.into_iter().filter(|word| word.contains(char::is_alphanumeric)).find_map(against)
}

fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word).trim_end_matches(".exe")
}

fn first_objecting_rule(config: &Config) -> Option<String> {
    let (rules, access) = (&config.file.rules, &config.file.access);
    let mut patterns =
        [&rules.commands, &rules.read, &rules.write].into_iter().flat_map(|it| it.each());
    let mut levels = access
        .read_folders
        .values()
        .chain(access.write_folders.values())
        .chain(&access.read)
        .chain(&access.write);
    let rule = patterns.find(|(effect, _)| *effect != RuleEffect::Allow);
    let rule = rule.map(|(effect, text)| format!("{effect} {}", text.get_ref()));
    rule.or_else(|| {
        levels.any(|level| *level == AccessLevel::Deny).then(|| "access to files".to_owned())
    })
}
