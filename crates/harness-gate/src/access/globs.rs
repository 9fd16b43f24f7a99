//! Rules written as glob patterns.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use globset::{Glob, GlobSet};

use super::pattern::{Pattern, narrowed};
use crate::{RuleEffect, RuleMatch, RuleQuery, RuleSet, ValidationError, Violation, path};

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
#[derive(Clone, Debug, Default)]
pub struct GlobRules(BTreeMap<RuleEffect, BTreeMap<String, Index>>);

/// Rules by the literal text before their first wildcard, so that a lookup tries few of them.
#[derive(Clone, Debug)]
struct Index {
    first_name: Arc<str>,
    prefix_lengths: BTreeSet<usize>,
    by_prefix: HashMap<String, Vec<Bucket>>,
}

#[derive(Clone, Debug)]
struct Bucket {
    /// Whether the globs are [`narrowed`], as the text then must be.
    is_narrowed: bool,
    names: Vec<Arc<str>>,
    globs: GlobSet,
}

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
        let mut groups = BTreeMap::<_, (Vec<Arc<str>>, Vec<Glob>)>::new();
        for (effect, kind, pattern) in rules {
            let (kind, pattern) = (kind.as_ref(), pattern.as_ref());
            for Pattern { prefix, is_narrowed, glob } in Pattern::of_rule(effect, kind, pattern)? {
                let key = (effect, kind.to_owned(), prefix, is_narrowed);
                let (names, globs) = groups.entry(key).or_default();
                names.push(format!("{effect} {kind} {pattern}").into());
                globs.push(glob);
            }
        }
        let mut compiled = Self::default();
        for ((effect, kind, prefix, is_narrowed), (names, globs)) in groups {
            let too_complex = Violation::Must("be fewer or simpler where they start alike");
            let globs = GlobSet::new(globs).map_err(|_| too_complex.at("rule patterns"))?;
            let index =
                compiled.0.entry(effect).or_default().entry(kind).or_insert_with(|| Index {
                    first_name: names.first().cloned().unwrap_or_default(),
                    prefix_lengths: BTreeSet::new(),
                    by_prefix: HashMap::new(),
                });
            index.prefix_lengths.insert(prefix.len());
            index.by_prefix.entry(prefix).or_default().push(Bucket { is_narrowed, names, globs });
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
                RuleMatch::CannotTell(index.first_name.clone())
            }
            _ => RuleMatch::No,
        }
    }
}

impl Index {
    fn find(&self, text: &str) -> Option<Arc<str>> {
        let prefixes = self.prefix_lengths.iter().filter_map(|length| text.get(..*length));
        prefixes.filter_map(|prefix| self.by_prefix.get(prefix)).flatten().find_map(|bucket| {
            let text = if bucket.is_narrowed { &narrowed(text) } else { text };
            bucket.names.get(*bucket.globs.matches(text).first()?).cloned()
        })
    }
}

/// Whether a shell would read the command as the words that it appears to be.
fn is_plain_words(command: &str) -> bool {
    let plain = |c: char| c.is_alphanumeric() || "-_./:,+@%=".contains(c);
    let starts_with_assignment = command.split(' ').next().is_some_and(|word| word.contains('='));
    !starts_with_assignment
        && command.split(' ').all(|word| !word.is_empty() && word.chars().all(plain))
}
