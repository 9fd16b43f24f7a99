//! The rules for the names of tools.

use std::sync::Arc;

use harness_gate::{Escaped, GlobRules, Requirement, RuleEffect, RuleMatch, RuleQuery, RuleSet};

use super::tool_pattern::{self, ToolNames, ToolPattern};
use crate::config::Config;
use crate::config::schema::Text;
use crate::error::{Context, Result};
use crate::server_name::{ServerName, is_unnamed};

/// Using a tool that a trusted server calls read-only.
pub(crate) const READ_ONLY_TOOL: &str = "tool.read_only";

/// The tools whose calls are commands and paths to us, and are allowed as such.
const DESCRIBED: &[&str] = &[
    "Bash",
    "PowerShell",
    "Read",
    "Glob",
    "Grep",
    "LS",
    "Write",
    "Edit",
    "MultiEdit",
    "NotebookEdit",
    "apply_patch",
];

/// A deny or ask rule holds for a call of any tool. An allow rule meets only the need to use a tool
/// that we know nothing else of, so that `*` does not approve every command.
#[derive(Clone)]
pub(crate) struct ToolRules {
    allowed: Arc<GlobRules>,
    objections: Arc<[Rule]>,
}

struct Rule {
    effect: RuleEffect,
    text: String,
    pattern: ToolPattern,
}

impl ToolRules {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        let (mut allowed, mut objections) = (Vec::new(), Vec::new());
        for (effect, spanned) in config.file.rules.tools.each() {
            let text = spanned.get_ref();
            if effect != RuleEffect::Allow {
                let pattern = config.check(spanned, ToolPattern::parse(text))?;
                objections.push(Rule { effect, text: text.trim().to_owned(), pattern });
                continue;
            }
            allowed.push(spanned);
            warn_if_allows_nothing(config, spanned);
        }
        let compile = |texts: &[&Text]| {
            let kinds = [Requirement::TOOL_INVOKE, READ_ONLY_TOOL];
            GlobRules::new(
                texts
                    .iter()
                    .flat_map(|text| kinds.map(|kind| (RuleEffect::Allow, kind, text.get_ref()))),
            )
        };
        let allowed = compile(&allowed).or_else(|error| {
            // The error does not say which rule it was.
            allowed.iter().try_for_each(|text| config.check(text, compile(&[text])).map(drop))?;
            Err(error).context("rules.tools")
        })?;
        Ok(Self { allowed: allowed.into(), objections: objections.into() })
    }

    /// Warns of each deny or ask rule that may be meant for this server, and misses all its tools.
    pub(crate) fn warn_of_misses(&self, server: &ServerName, tools: &[String]) {
        let tools: Vec<_> = tools.iter().map(|tool| ToolNames::of(&server.tool(tool))).collect();
        // The agents' own tools have capitals.
        let may_be_meant = |rule: &&Rule| !rule.text.starts_with(char::is_uppercase);
        for Rule { effect, text, pattern } in self.objections.iter().filter(may_be_meant) {
            let (hits, rule) =
                (tools.iter().any(|tool| pattern.matches(tool)), Escaped::line(text));
            if !hits {
                tracing::warn!(
                    "the {effect} rule `{rule}` matches no tool that the server `{server}` lists"
                );
            } else if is_unnamed(&server.to_string())
                && text.starts_with("mcp__")
                && !text.starts_with("mcp__*")
            {
                tracing::warn!(
                    "the {effect} rule `{rule}` is taken to mean this server, which has no --name"
                );
            }
        }
    }
}

pub(crate) fn warn_if_allows_nothing(config: &Config, tool: &Text) {
    if let Some(advice) = allows_nothing(tool.get_ref()) {
        tracing::warn!(
            "{}",
            config.fault(tool.span(), format_args!("this allows nothing: {advice}"))
        );
    }
}

fn allows_nothing(text: &str) -> Option<String> {
    let is_server =
        text.strip_prefix("mcp__").is_some_and(|it| !it.contains("__") && !it.contains('*'));
    if DESCRIBED.contains(&text) {
        Some("commands and files are allowed under `rules.commands`, `read` and `write`".to_owned())
    } else if is_server {
        Some(format!("for every tool of that server, write \"{text}__*\""))
    } else {
        text.contains('(').then(|| tool_pattern::advice(text)).flatten()
    }
}

impl RuleSet for ToolRules {
    fn find(&self, effect: RuleEffect, query: &RuleQuery<'_>) -> RuleMatch {
        if effect == RuleEffect::Allow {
            return self.allowed.find(effect, query);
        }
        let mut rules = self.objections.iter().filter(|rule| rule.effect == effect).peekable();
        if rules.peek().is_none() {
            return RuleMatch::No;
        }
        let names = ToolNames::of(query.request().tool_name());
        let name = |rule: &Rule| format!("{effect} {} {}", Requirement::TOOL_INVOKE, rule.text);
        let found = rules.find(|rule| rule.pattern.matches(&names));
        found.map_or(RuleMatch::No, |rule| RuleMatch::Yes(name(rule).into()))
    }
}
