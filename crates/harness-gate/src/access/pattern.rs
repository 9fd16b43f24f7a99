//! Checks, compiles and matches one rule's glob pattern.

use std::sync::{Arc, OnceLock};

use globset::{GlobBuilder, GlobSet};

use super::rules::RuleEffect;
use crate::error::{Checked, max_bytes, must, normal};
use crate::path;
use crate::requirement::{Requirement, is_path_kind};

const FIELD: &str = "rule pattern";
const MAX_BYTES: usize = 4096;
const MAX_PLAIN_BYTES: usize = 256;

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    /// The name of the rule that it is for.
    pub(super) rule: Arc<str>,
    source: String,
    /// Set if the glob is for [`narrowed`] text: the start of the pattern, to be compared exactly.
    narrowed_prefix: Option<String>,
    /// A set of one, since a lone matcher always builds a regex, and panics if it cannot.
    glob: OnceLock<Option<GlobSet>>,
    allows: bool,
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
        // One that is too large to compile objects to all that comes close, and allows nothing.
        let Some(glob) = self.glob() else { return !self.allows };
        match &self.narrowed_prefix {
            Some(prefix) => text.starts_with(prefix) && glob.is_match(narrowed(text)),
            None => glob.is_match(text),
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

    fn compile(rule: &Arc<str>, pattern: &str, allows: bool) -> Checked<Self> {
        let literal = pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len());
        let (prefix, rest) = pattern.split_at(literal);
        let is_narrowed = wildcards(pattern).any(|c| matches!(c, '?' | '['));
        must(
            !is_narrowed || rest.is_ascii(),
            "rule pattern with `?` or `[`",
            "have only ASCII after its first wildcard or backslash",
        )?;
        let (rule, source, glob) = (rule.clone(), pattern.to_owned(), OnceLock::new());
        let compiled = Self {
            rule,
            source,
            narrowed_prefix: is_narrowed.then(|| prefix.to_owned()),
            glob,
            allows,
        };
        // A short one with only stars cannot fail, so it waits until a text comes close.
        let is_plain =
            pattern.len() <= MAX_PLAIN_BYTES && !pattern.contains(['?', '[', ']', '{', '}', '\\']);
        must(is_plain || compiled.glob().is_some(), FIELD, "be a well-formed glob")
            .map(|()| compiled)
    }

    fn glob(&self) -> Option<&GlobSet> {
        let compile = || {
            let source =
                if self.narrowed_prefix.is_some() { &narrowed(&self.source) } else { &self.source };
            let mut builder = GlobBuilder::new(source);
            builder.literal_separator(self.allows).backslash_escape(true).empty_alternates(true);
            GlobSet::new([builder.build().ok()?]).ok()
        };
        self.glob.get_or_init(compile).as_ref()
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
