//! Checks, compiles and matches one rule's glob pattern.

use std::sync::Arc;

use globset::{GlobBuilder, GlobSet};

use super::rules::RuleEffect;
use crate::error::{Checked, Violation, max_bytes, must, normal};
use crate::path;
use crate::requirement::{Requirement, is_path_kind};

const FIELD: &str = "rule pattern";
const MAX_BYTES: usize = 4096;

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    /// The name of the rule that it is for.
    pub(super) rule: Arc<str>,
    source: String,
    /// Set if the glob is for [`narrowed`] text: the start of the pattern, to be compared exactly.
    narrowed_prefix: Option<String>,
    /// A set of one, since a lone matcher always builds a regex, and panics if it cannot.
    glob: GlobSet,
}

impl Pattern {
    /// The patterns by any of which the rule matches.
    pub(super) fn of_rule(effect: RuleEffect, kind: &str, pattern: &str) -> Checked<Vec<Self>> {
        max_bytes(FIELD, pattern.len(), MAX_BYTES)?;
        normal("rule kind", kind)?;
        normal(FIELD, pattern)?;
        let (allows, is_path) = (effect == RuleEffect::Allow, is_path_kind(kind));
        if is_path {
            let rooted = if pattern.starts_with('*') { &format!("/{pattern}") } else { pattern };
            let rule = "start with `/` or `*`, and have no empty, `.` or `..` segment";
            must(path::is_clean(rooted), "rule pattern for a path", rule)?;
        }
        if allows && kind == Requirement::COMMAND_EXECUTE {
            let is_literal = wildcards(pattern).next().is_none();
            must(is_literal, "rule pattern that allows a command", "have no wildcard")?;
        }
        // Deleting or searching a folder reaches all that is below it.
        let folder = pattern.strip_suffix("/**").filter(|_| is_path && !allows);
        let rule = Arc::from(format!("{effect} {kind} {pattern}"));
        [pattern].into_iter().chain(folder).map(|each| Self::compile(&rule, each, allows)).collect()
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        match &self.narrowed_prefix {
            Some(prefix) => text.starts_with(prefix) && self.glob.is_match(narrowed(text)),
            None => self.glob.is_match(text),
        }
    }

    /// Some pieces of text that every match holds. There is at least one, which may be empty.
    pub(super) fn literals(&self) -> impl Iterator<Item = &str> {
        // From the first bracket to the last, text may be optional.
        let before = self.source.split(['[', '{']).next();
        let after = self.source.rsplit_once([']', '}']).map(|(_, after)| after);
        let pieces = before.into_iter().chain(after).flat_map(|part| part.split(['*', '?', '\\']));
        // So is the slash of a leading `**/`.
        pieces.map(|piece| piece.trim_start_matches('/'))
    }

    fn compile(rule: &Arc<str>, pattern: &str, stops_at_slash: bool) -> Checked<Self> {
        let literal = pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len());
        let (prefix, rest) = pattern.split_at(literal);
        let is_narrowed = wildcards(pattern).any(|c| matches!(c, '?' | '['));
        must(
            !is_narrowed || rest.is_ascii(),
            "rule pattern with `?` or `[`",
            "have only ASCII after its first wildcard or backslash",
        )?;
        let source = if is_narrowed { &narrowed(pattern) } else { pattern };
        let glob = GlobBuilder::new(source)
            .literal_separator(stops_at_slash)
            .backslash_escape(true)
            .empty_alternates(true)
            .build()
            .and_then(|glob| GlobSet::new([glob]))
            .map_err(|_| Violation::Must("be a well-formed glob").at(FIELD))?;
        let narrowed_prefix = is_narrowed.then(|| prefix.to_owned());
        Ok(Self { rule: rule.clone(), source: pattern.to_owned(), narrowed_prefix, glob })
    }
}

/// The text with a NUL for each non-ASCII character, since globset's `?` and `[…]` take one byte.
fn narrowed(text: &str) -> String {
    text.chars().map(|c| if c.is_ascii() { c } else { '\0' }).collect()
}

fn wildcards(pattern: &str) -> impl Iterator<Item = char> {
    let mut escaped = false;
    pattern.chars().filter(move |c| {
        let literal = escaped;
        escaped = !literal && *c == '\\';
        !literal && matches!(c, '*' | '?' | '[' | '{')
    })
}
