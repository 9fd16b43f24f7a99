//! Rules written as glob patterns.

use std::collections::BTreeMap;

use super::rules::{RuleEffect, RuleMatch, RuleQuery, RuleSet};
use super::{index::Index, pattern::Pattern};
use crate::error::ValidationError;
use crate::path;

/// Allow, ask and deny rules whose patterns match a requirement's whole match text.
///
/// Patterns have `*`, `**`, `?`, `[a-z]` and `{a,b}`; a backslash makes the next character literal.
/// Doubt is settled on the safe side:
///
/// - In an allow rule `*` stops at `/`. In a deny or ask rule it does not, and a path that ends in
///   `/**` covers the folder itself too.
/// - An allow rule for `command.execute` has no wildcard, since `git *` would match
///   `git status && rm -r src`. That takes a rule set that understands the shell.
/// - If there is any deny or ask rule for its kind, an unclean path, any text that ends in a
///   `..` segment, and a command with shell syntax go to a person.
///
/// ```
/// use harness_gate::{Access, GlobRules, RuleEffect::{Allow, Deny}};
///
/// let rules = GlobRules::new([(Allow, "fs.write", "/ws/src/**"), (Deny, "fs.read", "*.pem")])?;
/// let access = Access::draft("v1").rules(rules).build()?;
/// # Ok::<(), harness_gate::ValidationError>(())
/// ```
///
/// The easy mistake is to deny a command by its text: `rm *` does not match `sudo rm a`. Use a rule
/// set that parses the shell.
#[derive(Clone, Debug, Default)]
pub struct GlobRules(BTreeMap<RuleEffect, BTreeMap<String, Index>>);

impl GlobRules {
    /// Compiles rules, each an effect, a kind of requirement and a pattern.
    ///
    /// # Errors
    ///
    /// If a pattern is malformed or over 4 KiB, could never match a clean absolute path though its
    /// kind starts with `fs.`, allows commands by wildcard, or has both `?` or `[…]` and non-ASCII
    /// text after its first wildcard.
    pub fn new(
        rules: impl IntoIterator<Item = (RuleEffect, impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self, ValidationError> {
        let mut groups = BTreeMap::<_, Vec<Pattern>>::new();
        for (effect, kind, pattern) in rules {
            let patterns = Pattern::of_rule(effect, kind.as_ref(), pattern.as_ref())?;
            groups.entry((effect, kind.as_ref().to_owned())).or_default().extend(patterns);
        }
        let mut compiled = Self::default();
        for ((effect, kind), patterns) in groups {
            compiled.0.entry(effect).or_default().insert(kind, Index::new(patterns)?);
        }
        Ok(compiled)
    }
}

impl RuleSet for GlobRules {
    fn find(&self, effect: RuleEffect, query: &RuleQuery<'_>) -> RuleMatch {
        let requirement = query.requirement();
        let Some(index) = self.0.get(&effect).and_then(|kinds| kinds.get(requirement.kind()))
        else {
            return RuleMatch::No;
        };
        let text = requirement.match_text();
        let unclean = requirement.is_path() && !path::is_clean(text);
        // globset finds no file name in such a text, and so skips some patterns.
        let ends_in_parent = || text.rsplit('/').next() == Some("..");
        let hides_words = || requirement.is_command() && !is_plain_words(text);
        match index.find(text) {
            Some(name) if !(unclean && effect == RuleEffect::Allow) => RuleMatch::Yes(name),
            _ if unclean || ends_in_parent() || hides_words() => {
                RuleMatch::CannotTell(index.first_rule())
            }
            _ => RuleMatch::No,
        }
    }
}

/// Whether a shell would read the command as the words that it appears to be.
fn is_plain_words(command: &str) -> bool {
    let plain = |c: char| c.is_alphanumeric() || "-_./:,+@%=".contains(c);
    let starts_with_assignment = command.split(' ').next().is_some_and(|word| word.contains('='));
    !starts_with_assignment
        && command.split(' ').all(|word| !word.is_empty() && word.chars().all(plain))
}
