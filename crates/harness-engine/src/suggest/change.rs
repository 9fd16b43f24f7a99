//! One thing to add to a configuration.

use harness_classifiers::{Extra, Settings, suggested_rules};
use toml::Spanned;

use crate::action::Effect;
use crate::call::Call;
use crate::config::schema::File;

/// In order of preference: an extra is checked more closely than a rule.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Change {
    Extra(Extra),
    Command(String),
    Tool(String),
}

/// A tool whose name starts with another word may run anything.
const READING_VERBS: [&str; 7] = ["describe", "find", "get", "list", "search", "show", "view"];

impl Change {
    /// Those that might let this call through, each with what else it would allow.
    pub(super) fn candidates(
        call: &Call,
        settings: &Settings,
        folder: &str,
    ) -> Vec<(Self, String)> {
        let extras =
            Extra::ALL.iter().map(|&extra| (Self::Extra(extra), allowed_by(extra).to_owned()));
        let mut all: Vec<_> = extras.collect();
        if let Effect::Run(command) = &call.action.effect {
            let rules = suggested_rules(settings, command, folder).into_iter();
            all.extend(rules.map(|(rule, also)| (Self::Command(rule), also)));
        } else if call.action.effect == Effect::Unknown && only_reads(&call.tool) {
            let also = "that tool with any arguments. Only its name says that it just reads.";
            all.push((Self::Tool(call.tool.clone()), also.to_owned()));
        }
        all
    }

    /// Whether a rule is about any part of this call, whatever else would stop that.
    pub(super) fn touches(&self, call: &Call) -> bool {
        match (self, &call.action.effect) {
            (Self::Tool(name), _) => *name == call.tool,
            (Self::Command(rule), Effect::Run(command)) => {
                let mut words =
                    command.split(|c: char| !c.is_alphanumeric() && !"-_.:+".contains(c));
                rule.split(' ').filter(|it| *it != "*").all(|own| words.any(|word| word == own))
            }
            _ => false,
        }
    }

    pub(super) fn apply(&self, file: &mut File) {
        let text = |text: &String| Spanned::new(0..0, text.clone());
        match self {
            Self::Extra(extra) => file.extras.push(*extra),
            Self::Command(rule) => file.rules.commands.allow.push(text(rule)),
            Self::Tool(name) => file.rules.tools.allow.push(text(name)),
        }
    }
}

fn only_reads(tool: &str) -> bool {
    let own = tool.strip_prefix("mcp__").and_then(|rest| rest.rsplit_once("__"));
    let verb = own.and_then(|(_, name)| name.split(|c: char| !c.is_ascii_lowercase()).next());
    verb.is_some_and(|verb| READING_VERBS.contains(&verb))
        && tool.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

fn allowed_by(extra: Extra) -> &'static str {
    match extra {
        Extra::Commit => "any `git add`, commit, new branch or stash that takes no protected file.",
        Extra::Fetch => {
            "any fetch from a configured remote, and reading whatever `gh` can read as you."
        }
        _ => "reading, writing and removing any plain file of yours under the temporary folder.",
    }
}
