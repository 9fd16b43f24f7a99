//! Checks and compiles one rule's glob pattern.

use globset::{Glob, GlobBuilder};

use crate::error::{Checked, Violation, max_bytes, must, normal};
use crate::requirement::is_path_kind;
use crate::{Requirement, RuleEffect, path};

const FIELD: &str = "rule pattern";
const MAX_BYTES: usize = 4096;

pub(super) struct Pattern {
    /// The text that every match starts with. The caller compares it.
    pub(super) prefix: String,
    /// Whether the glob is for [`narrowed`] text.
    pub(super) is_narrowed: bool,
    pub(super) glob: Glob,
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
        [pattern].into_iter().chain(folder).map(|each| Self::compile(each, allows)).collect()
    }

    fn compile(pattern: &str, stops_at_slash: bool) -> Checked<Self> {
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
            .map_err(|_| Violation::Must("be a well-formed glob").at(FIELD))?;
        Ok(Self { prefix: prefix.to_owned(), is_narrowed, glob })
    }
}

/// The text with a NUL for each non-ASCII character, since globset's `?` and `[…]` take one byte.
pub(super) fn narrowed(text: &str) -> String {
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
