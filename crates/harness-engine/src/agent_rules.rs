//! An agent's own deny and ask rules, which have to hold though its command is wrapped in ours.

use harness_classifiers::{PathRules, Settings, ShellRules};
use harness_gate::{Access, AccessLevel, Requirement, RuleEffect};

use crate::error::{Context, Result};

/// An agent's own deny and ask rules. It would match them against the wrapper around a confined command,
/// and miss. So a command that one may cover is left as it is, and the paths are hidden or frozen.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct AgentRules {
    /// Patterns for commands, in which `*` is any text. That alone says that the rules are not known.
    pub commands: Vec<String>,
    /// Patterns for reading, as in the configuration file.
    pub reads: Vec<String>,
    /// Patterns for writing.
    pub writes: Vec<String>,
}

impl AgentRules {
    pub(crate) fn for_paths(&self, settings: &Settings, root: &str) -> Result<PathRules> {
        let reads = self.reads.iter().map(|it| (RuleEffect::Ask, Requirement::FS_READ, it));
        let writes = self.writes.iter().map(|it| (RuleEffect::Ask, Requirement::FS_WRITE, it));
        PathRules::new(settings, root, reads.chain(writes)).context("the agent's own rules")
    }

    /// Allows all that they do not cover, as we read rules.
    pub(crate) fn access(&self, settings: &Settings, root: &str) -> Result<Access> {
        // The words of one that we cannot read are still looked for.
        let rules =
            self.commands.iter().map(|it| ShellRules::new(settings, [(RuleEffect::Ask, it)]));
        let draft = Access::draft("agent").default_level(AccessLevel::Allow);
        let draft = rules.flatten().fold(draft, |draft, rules| draft.rules(rules));
        Ok(draft.rules(self.for_paths(settings, root)?).build()?)
    }

    /// Whether a rule's words are in the command. However the agent splits and unwraps it, a rule that
    /// it matches is among these.
    pub(crate) fn mentions(&self, command: &str) -> bool {
        let plain = |text: &str| text.replace("\\\n", "").replace(['\'', '"', '\\'], "");
        // These can spell a word in other ways.
        let is_encoded = command.contains("$'");
        let command = plain(command);
        self.commands.iter().any(|rule| is_encoded || has_words(&command, &plain(rule)))
    }
}

fn has_words(mut command: &str, rule: &str) -> bool {
    let is_inside_word = |c: char| c.is_alphanumeric() || c == '_';
    for word in rule.strip_suffix(":*").unwrap_or(rule).split_whitespace() {
        for part in word.split('*').filter(|part| !part.is_empty()) {
            let is_whole = |(at, _): &(usize, &str)| {
                let (before, rest) = command.split_at(*at);
                let after = rest.split_at(part.len()).1;
                (word.contains('*') || !part.chars().all(is_inside_word))
                    || !(before.ends_with(is_inside_word) || after.starts_with(is_inside_word))
            };
            let Some((at, _)) = command.match_indices(part).find(is_whole) else { return false };
            command = command.split_at(at + part.len()).1;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::AgentRules;

    #[test]
    fn a_rule_is_looked_for_however_the_command_is_spelt() {
        let mentions = |rule: &str, command| {
            AgentRules { commands: vec![rule.into()], ..AgentRules::default() }.mentions(command)
        };
        for (rule, command) in [
            ("*", "ls"),
            ("make deploy:*", "A=1 timeout 5 make  deploy"),
            ("make *", "ls; echo $(m'a'k\\\ne x)"),
            ("make *", "$'\\x6dake'"),
            ("py*", "python3 x"),
            ("* --force", "frob a --force"),
            ("./run.sh *", "cd a && ./run.sh"),
        ] {
            assert!(mentions(rule, command), "{rule} in {command}");
        }
        for (rule, command) in [("rm *", "npm run format rm_x"), ("git push *", "git status")] {
            assert!(!mentions(rule, command), "{rule} in {command}");
        }
    }
}
