//! Rules written as glob patterns.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use globset::{Glob, GlobBuilder, GlobSet};

use crate::error::{Checked, ValidationError, Violation, max_bytes, must, normal};
use crate::requirement::is_path_kind;
use crate::{Requirement, RuleEffect, RuleMatch, RuleQuery, RuleSet, path};

/// Allow, ask and deny rules whose patterns match a requirement's whole match text.
///
/// Patterns have `*`, `**`, `?`, `[a-z]` and `{a,b}`; a backslash makes the next character literal.
/// Doubt is settled on the safe side:
///
/// - In an allow rule `*` stops at `/`. In a deny or ask rule it does not.
/// - An allow rule for `command.execute` has no wildcard, since `git *` would match
///   `git status && rm -r src`. That takes a rule set that understands the shell.
/// - If there is any deny or ask rule for its kind, an unclean path or a command with shell syntax
///   goes to a person.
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
    by_prefix: HashMap<String, Bucket>,
}

#[derive(Clone, Debug)]
struct Bucket {
    names: Vec<Arc<str>>,
    globs: GlobSet,
}

const MAX_PATTERN_BYTES: usize = 4096;
const PATTERN: &str = "rule pattern";
const NOT_A_GLOB: Violation = Violation::Must("be a well-formed glob");

impl GlobRules {
    /// Compiles rules, each an effect, a kind of requirement and a pattern.
    ///
    /// # Errors
    ///
    /// If a pattern is malformed or over 4 KiB, could never match a clean absolute path though its
    /// kind starts with `fs.`, or allows commands by wildcard.
    pub fn new(
        rules: impl IntoIterator<Item = (RuleEffect, impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self, ValidationError> {
        let mut groups = BTreeMap::<_, (Vec<Arc<str>>, Vec<Glob>)>::new();
        for (effect, kind, pattern) in rules {
            let (kind, pattern) = (kind.as_ref(), pattern.as_ref());
            let glob = compile(effect, kind, pattern)?;
            let prefix = pattern.split(['*', '?', '[', '{', '\\']).next().unwrap_or("");
            let group = groups.entry((effect, kind.to_owned(), prefix.to_owned())).or_default();
            group.0.push(format!("{effect} {kind} {pattern}").into());
            group.1.push(glob);
        }
        let mut compiled = Self::default();
        for ((effect, kind, prefix), (names, globs)) in groups {
            let globs = GlobSet::new(globs).map_err(|_| NOT_A_GLOB.at(PATTERN))?;
            let index =
                compiled.0.entry(effect).or_default().entry(kind).or_insert_with(|| Index {
                    first_name: names.first().cloned().unwrap_or_default(),
                    prefix_lengths: BTreeSet::new(),
                    by_prefix: HashMap::new(),
                });
            index.prefix_lengths.insert(prefix.len());
            index.by_prefix.insert(prefix, Bucket { names, globs });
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
        match index.find(text) {
            Some(name) if !(unclean && effect == RuleEffect::Allow) => RuleMatch::Yes(name),
            _ if unclean || (requirement.is_command() && !is_plain_words(text)) => {
                RuleMatch::CannotTell(index.first_name.clone())
            }
            _ => RuleMatch::No,
        }
    }
}

impl Index {
    fn find(&self, text: &str) -> Option<Arc<str>> {
        self.prefix_lengths.range(..=text.len()).find_map(|length| {
            let bucket = self.by_prefix.get(text.get(..*length)?)?;
            bucket.names.get(*bucket.globs.matches(text).first()?).cloned()
        })
    }
}

fn compile(effect: RuleEffect, kind: &str, pattern: &str) -> Checked<Glob> {
    max_bytes(PATTERN, pattern.len(), MAX_PATTERN_BYTES)?;
    normal("rule kind", kind)?;
    normal(PATTERN, pattern)?;
    if is_path_kind(kind) {
        let rooted = if pattern.starts_with('*') { &format!("/{pattern}") } else { pattern };
        let rule = "start with `/` or `*`, and have no empty, `.` or `..` segment";
        must(path::is_clean(rooted), "rule pattern for a path", rule)?;
    }
    if effect == RuleEffect::Allow && kind == Requirement::COMMAND_EXECUTE {
        must(!has_wildcard(pattern), "rule pattern that allows a command", "have no wildcard")?;
    }
    GlobBuilder::new(pattern)
        .literal_separator(effect == RuleEffect::Allow)
        .backslash_escape(true)
        .build()
        .map_err(|_| NOT_A_GLOB.at(PATTERN))
}

fn has_wildcard(pattern: &str) -> bool {
    let mut escaped = false;
    pattern.chars().any(|c| {
        let literal = escaped;
        escaped = !literal && c == '\\';
        !literal && matches!(c, '*' | '?' | '[' | '{')
    })
}

/// Whether a shell would read the command as the words that it appears to be.
fn is_plain_words(command: &str) -> bool {
    let plain = |c: char| c.is_alphanumeric() || "-_./:,+@%=".contains(c);
    let starts_with_assignment = command.split(' ').next().is_some_and(|word| word.contains('='));
    !starts_with_assignment
        && command.split(' ').all(|word| !word.is_empty() && word.chars().all(plain))
}
