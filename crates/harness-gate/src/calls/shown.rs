//! The part of a call's arguments that may be stored, for a person to see.
//!
//! Invariant: an argument is whole or named as left out, and never shortened.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::arguments::nests_within;
use crate::escape::Escaped;

const MAX_BYTES: usize = 256 << 10;
/// They go inside a row, which a JSON reader follows only 128 deep.
const MAX_DEPTH: usize = 32;
const MAX_NAMES: usize = 64;
const MAX_NAME_BYTES: usize = 256;

/// The arguments that the host [lets be stored](crate::CallRulesDraft::show), and the names of the rest.
///
/// `Display` is escaped, with a line for each argument. `Debug` shows none.
#[derive(Clone, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct ShownArguments {
    fields: Map<String, Value>,
    left_out: Vec<String>,
    /// How many more are left out, whose names are too many or too long.
    unnamed: usize,
}

impl ShownArguments {
    /// The arguments that are shown, unescaped.
    pub fn fields(&self) -> &Map<String, Value> {
        &self.fields
    }

    /// The names of the others, unescaped. If there are too many to name, the last counts the rest.
    pub fn left_out(&self) -> Vec<String> {
        let rest = (self.unnamed > 0).then(|| format!("({} more)", self.unnamed));
        self.left_out.iter().cloned().chain(rest).collect()
    }

    pub(super) fn of(arguments: &Value, paths: &[&str]) -> Self {
        let (mut shown, mut room) = (Self::default(), MAX_BYTES);
        match arguments {
            Value::Object(fields) => shown.fields = shown.pick(fields, paths, "", &mut room),
            Value::Null => {}
            _ => shown.unnamed = 1,
        }
        shown
    }

    fn pick(
        &mut self,
        fields: &Map<String, Value>,
        paths: &[&str],
        above: &str,
        room: &mut usize,
    ) -> Map<String, Value> {
        let mut picked = Map::new();
        for (name, value) in fields {
            let inside = |path: &&'_ str| path.split_once('.').is_some_and(|it| it.0 == name);
            let inner = paths.iter().copied().filter(inside).filter_map(|it| it.split_once('.'));
            let inner: Vec<_> = inner.map(|(_, rest)| rest).collect();
            let is_wanted = paths.iter().any(|path| *path == "*" || path == name);
            let size = || name.len() + value.to_string().len();
            if is_wanted
                && nests_within(value, MAX_DEPTH)
                && let Some(left) = room.checked_sub(size())
            {
                *room = left;
                picked.insert(name.clone(), value.clone());
            } else if let Some(fields) = value.as_object().filter(|_| !inner.is_empty()) {
                let part = self.pick(fields, &inner, &format!("{above}{name}."), room);
                picked.insert(name.clone(), part.into());
            } else if self.left_out.len() < MAX_NAMES && name.len() <= MAX_NAME_BYTES {
                self.left_out.push(format!("{above}{name}"));
            } else {
                self.unnamed += 1;
            }
        }
        picked
    }

    pub(super) fn masked(&self, mask: &dyn Fn(&str) -> String) -> Self {
        let left_out = self.left_out.iter().map(|name| mask(name)).collect();
        Self { fields: masked_fields(&self.fields, mask), left_out, ..*self }
    }
}

fn masked_fields(fields: &Map<String, Value>, mask: &dyn Fn(&str) -> String) -> Map<String, Value> {
    fields.iter().map(|(name, value)| (mask(name), masked(name, value, mask))).collect()
}

fn masked(name: &str, value: &Value, mask: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::Object(fields) => masked_fields(fields, mask).into(),
        Value::Array(items) => items.iter().map(|item| masked(name, item, mask)).collect(),
        Value::String(text) if mask(text) != *text => mask(text).into(),
        // Some secrets can be told only by their names.
        _ => match json!({ name: value }).to_string() {
            labelled if mask(&labelled) == labelled => value.clone(),
            _ => "[masked]".into(),
        },
    }
}

impl fmt::Display for ShownArguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // As JSON, so that `5` and `"5"` differ, and no name can pass for a name and a value.
        let line = |(name, value): (&String, &Value)| format!("{}: {value}", json!(name));
        let mut lines: Vec<_> = self.fields.iter().map(line).collect();
        let left_out = self.left_out();
        lines.extend((!left_out.is_empty()).then(|| format!("Left out: {}", left_out.join(", "))));
        let escaped: Vec<_> = lines.iter().map(|line| Escaped::line(line).to_string()).collect();
        f.write_str(&escaped.join("\n"))
    }
}

impl fmt::Debug for ShownArguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShownArguments").finish_non_exhaustive()
    }
}
