//! A call's arguments, within limits and in one spelling.

use std::collections::{BTreeMap, HashSet};
use std::{fmt, sync::Arc, sync::LazyLock};

use serde::{Serialize, Serializer, ser::Error};
use serde_json::Value;

use crate::digest::Digest;
use crate::error::{ValidationError, Violation, max_bytes};

const FIELD: &str = "call.arguments";
const MAX_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 128;

/// The digest of having no arguments.
pub(super) static NONE: LazyLock<Digest> = LazyLock::new(|| digest_of("{}"));

/// A tool's arguments: at most 16 MiB of JSON, nested 128 deep. `Debug` does not show them.
pub struct Arguments {
    value: Arc<Value>,
    json: String,
}

impl Arguments {
    /// Checks them.
    ///
    /// # Errors
    ///
    /// If they are over a limit.
    pub fn new(value: impl Into<Arc<Value>>) -> Result<Self, ValidationError> {
        let value = value.into();
        let too_deep = |_| Violation::Must("nest at most 128 deep").at(FIELD);
        let json = serde_json::to_string(&Sorted(&value, 0)).map_err(too_deep)?;
        max_bytes(FIELD, json.len(), MAX_BYTES).map(|()| Self { value, json })
    }

    /// The arguments as they were given.
    pub fn value(&self) -> &Arc<Value> {
        &self.value
    }

    /// Their JSON, which is the same whatever the order of their keys.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// Stands for them. It is stored, so its input never changes.
    pub(super) fn digest(&self) -> Digest {
        if matches!(&*self.json, "{}" | "null") { *NONE } else { digest_of(&self.json) }
    }

    /// Whether an object has two keys that differ only in case. Go's JSON reader, for one, takes
    /// `Amount` for `amount`, so a tool could act on the one that a rule did not see.
    pub(super) fn is_ambiguous(&self) -> bool {
        has_twin_keys(&self.value)
    }
}

fn digest_of(json: &str) -> Digest {
    Digest::of_fields(["arguments.v1", json])
}

fn has_twin_keys(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_twin_keys),
        Value::Object(fields) => {
            let is_folded = |key: &String| key.bytes().all(|it| !matches!(it, b'A'..=b'Z' | 128..));
            let mut seen = HashSet::new();
            let is_new = |key: &String| seen.insert(key.to_uppercase().to_lowercase());
            !(fields.keys().all(is_folded) || fields.keys().all(is_new))
                || fields.values().any(has_twin_keys)
        }
        _ => false,
    }
}

/// Whether a value nests no deeper than this.
pub(super) fn nests_within(value: &Value, depth: usize) -> bool {
    let inner = |value| nests_within(value, depth - 1);
    match value {
        Value::Array(items) => depth > 0 && items.iter().all(inner),
        Value::Object(fields) => depth > 0 && fields.values().all(inner),
        _ => true,
    }
}

impl fmt::Debug for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arguments").finish_non_exhaustive()
    }
}

/// A `Value` keeps its keys in order of insertion if any crate in the build asks it to.
struct Sorted<'a>(&'a Value, usize);

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(value, depth) = *self;
        let inner = |value| Sorted(value, depth + 1);
        match value {
            Value::Array(_) | Value::Object(_) if depth == MAX_DEPTH => Err(Error::custom("deep")),
            Value::Array(items) => serializer.collect_seq(items.iter().map(inner)),
            Value::Object(fields) if fields.keys().is_sorted() => {
                serializer.collect_map(fields.iter().map(|(key, value)| (key, inner(value))))
            }
            Value::Object(fields) => {
                let fields = fields.iter().map(|(key, value)| (key, inner(value)));
                fields.collect::<BTreeMap<_, _>>().serialize(serializer)
            }
            plain => plain.serialize(serializer),
        }
    }
}
