//! Turns Claude Code's permission rules into ours. They are described at
//! <https://code.claude.com/docs/en/permissions>.
//!
//! Invariant: an entry is carried over only if the configuration then loads, and an allow entry only if
//! it allows no more than it seems to.

use std::path::Path;

use harness_classifiers::{Settings, hidden_reach};
use harness_gate::RuleEffect;
use serde_json::Value;
use toml_edit::{Array, DocumentMut, Item};

use crate::config::{Config, places::expand_home};
use crate::engine::Engine;
use crate::error::{Context, Error, Result};
use crate::policy::settings::settings;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// The user's configuration with an agent's rules added. Nothing has been written.
#[derive(Debug)]
#[non_exhaustive]
pub struct Import {
    /// The new text of the user's file. All that was in it is as it was.
    pub text: String,
    /// Each entry with what became of it, unescaped.
    pub entries: Vec<ImportedEntry>,
}

/// One entry of an agent's lists.
#[derive(Debug)]
#[non_exhaustive]
pub struct ImportedEntry {
    /// Its list and its text, as in `allow Bash(npm test:*)`.
    pub entry: String,
    /// Our rule for it, or why there is none.
    pub result: Result<String, String>,
}

impl Import {
    /// From the JSON of one of Claude Code's settings files.
    ///
    /// # Errors
    /// If that is not JSON, or the configuration is not valid as it is.
    pub fn from_claude_code(config: &Config, json: impl std::io::Read) -> Result<Self> {
        let text = crate::text::read_all(json, 8).context("cannot read it")?;
        let json: Value = serde_json::from_str(&text).context("it is not JSON")?;
        let (config, settings) = (config.again()?.without_model(), settings(config)?);
        let old = config.text().unwrap_or("");
        let mut document: DocumentMut = old.parse().context(config.path().display())?;
        let (unchanged, mut entries) = (document.to_string(), Vec::new());
        for effect in RuleEffect::ALL.iter().copied() {
            let list = json.pointer(&format!("/permissions/{effect}")).filter(|it| !it.is_null());
            entries.extend(list.filter(|it| !it.is_array()).map(|it| ImportedEntry {
                entry: format!("{effect} {it}"),
                result: Err("it is not a list".to_owned()),
            }));
            for entry in list.and_then(Value::as_array).into_iter().flatten() {
                let text =
                    entry.as_str().map_or_else(|| entry.to_string(), |it| it.trim().to_owned());
                let rule = match entry.is_string() {
                    true => translate(&settings, effect, &text),
                    false => Err("it is not a string".to_owned()),
                };
                let result = rule.and_then(|(table, pattern)| {
                    let mut alone = DocumentMut::new();
                    add(&mut alone, table, effect, &pattern)?;
                    let tried = config.with_text(alone.to_string()).and_then(Engine::new);
                    tried.map_err(|error| without_place(&error))?;
                    add(&mut document, table, effect, &pattern)?;
                    Ok(format!("{table}.{effect} = {}", Value::from(pattern)))
                });
                entries.push(ImportedEntry { entry: format!("{effect} {text}"), result });
            }
        }
        // toml_edit ends every line with a line feed alone.
        let text = match document.to_string() {
            text if text == unchanged => old.to_owned(),
            text if old.contains("\r\n") => text.replace("\r\n", "\n").replace('\n', "\r\n"),
            text => text,
        };
        Engine::new(config.with_text(text.clone())?)?;
        Ok(Self { text, entries })
    }
}

/// Our table and pattern.
fn translate(
    settings: &Settings,
    effect: RuleEffect,
    entry: &str,
) -> Result<(&'static str, String), String> {
    let (tool, inside) =
        entry.strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((entry, "*"));
    let (allows, is_whole) =
        (effect == RuleEffect::Allow, ["", "*", "**"].contains(&inside.trim()));
    let wider = |what: &str| Err(format!("it allows more than it seems to: {what}"));
    match tool {
        _ if is_whole && !allows => Ok(("tools", tool.to_owned())),
        "Bash" if is_whole => wider("any command at all"),
        "Bash" => {
            let pattern =
                inside.strip_suffix(":*").map_or_else(|| inside.to_owned(), |it| format!("{it} *"));
            match hidden_reach(settings, &pattern).filter(|_| allows) {
                Some(reach) => wider(&reach),
                None => Ok(("commands", pattern)),
            }
        }
        "Read" | "Grep" | "Glob" | "LS" | "Edit" | "Write" | "MultiEdit" | "NotebookEdit" => {
            let table = if tool.contains("Edit") || tool == "Write" { "write" } else { "read" };
            match inside.strip_prefix('/') {
                _ if is_whole || (allows && is_all_files(inside)) => {
                    wider("any of your files, in a project or not")
                }
                _ if allows && matches!(tool, "Glob" | "LS") => {
                    wider("reading the files that it lists")
                }
                _ if inside.starts_with('!') => {
                    Err("we have no exceptions within a list".to_owned())
                }
                Some(absolute) if absolute.starts_with('/') => Ok((table, absolute.to_owned())),
                Some(_) if allows => {
                    Err("one `/` starts from the settings file or the project: write `./` or `//`"
                        .to_owned())
                }
                // Either of those can be meant, and to object in both is safe.
                Some(rest) => Ok((table, format!("**/{rest}"))),
                None => Ok((table, inside.to_owned())),
            }
        }
        "WebFetch" | "PowerShell" if is_whole => wider(if tool == "WebFetch" {
            "sending anything to any site, in a URL"
        } else {
            "any command at all"
        }),
        _ if allows
            && tool.contains(WILDCARDS)
            && !tool.strip_prefix("mcp__").is_some_and(names_a_server) =>
        {
            wider("tools that it does not name, such as those that reach the network")
        }
        _ if !is_whole => {
            Err("a rule for a tool covers any arguments: write it under `[[rules.calls]]`"
                .to_owned())
        }
        _ if tool
            .strip_prefix("mcp__")
            .is_some_and(|it| !it.contains("__") && !it.contains('*')) =>
        {
            Ok(("tools", format!("{tool}__*")))
        }
        _ => Ok(("tools", tool.to_owned())),
    }
}

/// Whether it takes any name in the home folder, or in one above that.
fn is_all_files(pattern: &str) -> bool {
    let pattern = pattern.replace("${HOME}", "~").replace("$HOME", "~");
    let start = pattern.trim_end_matches(['/', '*', '?', '.']);
    let is_above_home = |it: &str| Path::new(&expand_home("~")).starts_with(format!("/{it}"));
    start == "~" || (pattern.starts_with("//") && is_above_home(start))
}

fn names_a_server(after_mcp: &str) -> bool {
    after_mcp.split("__").next().is_some_and(|server| !server.contains(WILDCARDS))
}

fn add(
    document: &mut DocumentMut,
    table: &str,
    effect: RuleEffect,
    pattern: &str,
) -> Result<(), String> {
    let mut dotted = toml_edit::Table::new();
    dotted.set_dotted(true);
    let rules = document.entry("rules").or_insert(toml_edit::table()).as_table_like_mut();
    let lists =
        rules.and_then(|it| it.entry(table).or_insert(Item::Table(dotted)).as_table_like_mut());
    let list = lists.and_then(|it| {
        it.entry(effect.as_str()).or_insert(toml_edit::value(Array::new())).as_array_mut()
    });
    let list = list.ok_or("`rules` in the configuration has another shape")?;
    if list.iter().all(|it| it.as_str() != Some(pattern)) {
        list.push_formatted(toml_edit::Value::from(pattern).decorated("\n    ", ""));
        list.set_trailing_comma(true);
        if !list.trailing().as_str().is_some_and(|it| it.contains('\n')) {
            list.set_trailing("\n");
        }
    }
    Ok(())
}

fn without_place(error: &Error) -> String {
    let text = error.to_string();
    text.split_once(", line ")
        .and_then(|(_, rest)| rest.split_once(": "))
        .map_or(&*text, |it| it.1)
        .to_owned()
}
