//! Standing access and rules, from the configuration.

use std::collections::BTreeMap;
use std::path::Path;

use harness_classifiers::{ProtectedRules, Settings, ShellRules};
use harness_gate::{Access, AccessLevel, Digest, FolderAccess, GlobRules, Requirement, RuleEffect};

use super::request::READ_ONLY_TOOL;
use crate::config::schema::{Patterns, Text};
use crate::config::{Config, places};
use crate::error::{Context, Result};

pub(super) fn access(config: &Config, settings: &Settings, root: &str) -> Result<Access> {
    let table = &config.file.access;
    let gated = |level: Option<AccessLevel>| level.unwrap_or(AccessLevel::Gated);
    let reads = folders(config, gated(table.read), &table.read_folders, root)?;
    let writes = folders(config, gated(table.write), &table.write_folders, root)?;
    let read_only_tools = table.tools.filter(|level| *level == AccessLevel::Deny);
    let revision =
        Digest::of_fields([config.revision().as_bytes(), settings.revision().as_bytes()]);
    let draft = Access::draft(revision.to_string())
        .source(Requirement::COMMAND_EXECUTE, gated(table.commands))
        .source(Requirement::FS_READ, reads)
        .source(Requirement::FS_WRITE, writes)
        .source(Requirement::TOOL_INVOKE, gated(table.tools))
        .source(READ_ONLY_TOOL, read_only_tools.unwrap_or(AccessLevel::Allow))
        .rules(shell_rules(config, settings)?)
        .rules(glob_rules(config, root)?)
        .rules(ProtectedRules::new(settings));
    Ok(draft.build()?)
}

fn folders(
    config: &Config,
    elsewhere: AccessLevel,
    folders: &BTreeMap<Text, AccessLevel>,
    root: &str,
) -> Result<FolderAccess> {
    folders.iter().try_fold(FolderAccess::new(elsewhere), |access, (folder, level)| {
        let path = Path::new(root).join(places::expand_home(folder.get_ref()));
        config.check(folder, access.folder(&path.to_string_lossy(), *level))
    })
}

fn shell_rules(config: &Config, settings: &Settings) -> Result<ShellRules> {
    let rules = || each(&config.file.rules.commands);
    ShellRules::new(settings, rules().map(|(effect, text)| (effect, text.get_ref()))).or_else(
        |error| {
            // The error does not say which rule it was.
            for (effect, text) in rules() {
                config.check(text, ShellRules::new(settings, [(effect, text.get_ref())]))?;
            }
            Err(error).context("rules.commands")
        },
    )
}

fn glob_rules(config: &Config, root: &str) -> Result<GlobRules> {
    let table = &config.file.rules;
    let mut rules = Vec::new();
    for (kind, patterns) in
        [(Requirement::FS_READ, &table.read), (Requirement::FS_WRITE, &table.write)]
    {
        let rule = |(effect, text)| (text, (effect, kind, rooted(effect, text, root)));
        rules.extend(each(patterns).map(rule));
    }
    for kind in [Requirement::TOOL_INVOKE, READ_ONLY_TOOL] {
        let rule = |(effect, text)| (text, (effect, kind, Text::get_ref(text).clone()));
        rules.extend(each(&table.tools).map(rule));
    }
    GlobRules::new(rules.iter().map(|(_, rule)| rule.clone())).or_else(|error| {
        for (text, rule) in rules {
            config.check(text, GlobRules::new([rule]))?;
        }
        Err(error).context("rules")
    })
}

/// A pattern for absolute paths. One that objects and starts with `*` is left to match anywhere.
fn rooted(effect: RuleEffect, pattern: &Text, root: &str) -> String {
    let pattern = pattern.get_ref();
    if let Some((home, rest)) = places::split_home(pattern) {
        literal(&home) + rest
    } else if pattern.starts_with('/') || (pattern.starts_with('*') && effect != RuleEffect::Allow)
    {
        pattern.clone()
    } else {
        format!("{}/{}", literal(root.trim_end_matches('/')), pattern.trim_start_matches("./"))
    }
}

fn literal(path: &str) -> String {
    let escape = |c| r"*?[]{}\".contains(c).then_some('\\');
    path.chars().flat_map(|c| escape(c).into_iter().chain([c])).collect()
}

fn each(patterns: &Patterns) -> impl Iterator<Item = (RuleEffect, &Text)> {
    let Patterns { allow, ask, deny } = patterns;
    [(RuleEffect::Allow, allow), (RuleEffect::Ask, ask), (RuleEffect::Deny, deny)]
        .into_iter()
        .flat_map(|(effect, texts)| texts.iter().map(move |text| (effect, text)))
}
