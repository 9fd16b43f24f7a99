//! A call's arguments, within limits and in one spelling.

use std::collections::{BTreeMap, HashSet};
use std::{fmt, sync::Arc, sync::LazyLock, sync::OnceLock};

use serde::{Serialize, Serializer, ser::Error};
use serde_json::Value;

use super::json_text::JsonText;
use crate::digest::Digest;
use crate::error::{ValidationError, Violation, max_bytes};

const FIELD: &str = "call.arguments";
const MAX_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 128;

/// The digest of having no arguments.
pub(super) static NONE: LazyLock<Digest> = LazyLock::new(|| digest_of("{}"));

/// A tool's arguments: at most 16 MiB of JSON, nested 128 deep. It is cheap to clone, and `Debug` does not show them.
///
/// It serializes with its keys in the order that they were given in.
#[derive(Clone)]
pub struct Arguments(Arc<Forms>);

struct Forms {
    json: String,
    /// The text that they came as, if that is another.
    given: Option<Box<str>>,
    /// `parse` has refused any text that would not give one.
    value: OnceLock<Arc<Value>>,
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
        max_bytes(FIELD, json.len(), MAX_BYTES)?;
        Ok(Self(Forms { json, given: None, value: value.into() }.into()))
    }

    /// Checks them, and keeps them as text until something asks for their [`value`](Self::value).
    ///
    /// # Errors
    ///
    /// If they are over a limit or are not JSON, or if an object has one key twice.
    pub fn parse(given: &str) -> Result<Self, ValidationError> {
        max_bytes(FIELD, given.len(), MAX_BYTES)?;
        let text = JsonText::parse(given).map_err(|error| error.violation());
        let json = text.and_then(JsonText::sorted).map_err(|violation| violation.at(FIELD))?;
        max_bytes(FIELD, json.len(), MAX_BYTES)?;
        let given = (given != json).then(|| given.into());
        Ok(Self(Forms { json, given, value: OnceLock::new() }.into()))
    }

    /// The arguments as they were given.
    pub fn value(&self) -> &Arc<Value> {
        self.0
            .value
            .get_or_init(|| serde_json::from_str(self.given()).map(Arc::new).unwrap_or_default())
    }

    /// The top-level argument of this name, or null.
    pub fn get(&self, name: &str) -> Value {
        let parsed = || {
            let (_, text) = self.text().fields().find(|(key, _)| key == name)?;
            serde_json::from_str(text.as_str()).ok()
        };
        self.0.value.get().map_or_else(parsed, |all| all.get(name).cloned()).unwrap_or_default()
    }

    /// Their JSON, which is the same whatever the order of their keys.
    pub fn json(&self) -> &str {
        &self.0.json
    }

    /// That JSON, to go through without building its tree.
    pub fn text(&self) -> JsonText<'_> {
        JsonText::of_valid(self.json())
    }

    /// Whether an object has two keys that differ only in case. Go's JSON reader, for one, takes
    /// `Amount` for `amount`, so a tool could act on the one that a rule did not see. No
    /// [condition](crate::Condition) can tell of such arguments.
    pub fn is_ambiguous(&self) -> bool {
        has_twin_keys(self.text())
    }

    /// Stands for them. It is stored, so its input never changes.
    pub(super) fn digest(&self) -> Digest {
        if matches!(self.json(), "{}" | "null") { *NONE } else { digest_of(self.json()) }
    }

    /// A tree that has at least the top-level arguments with these [`folded`] names.
    pub(super) fn value_with(&self, names: &HashSet<String>) -> Arc<Value> {
        if self.0.value.get().is_some() || !self.json().starts_with('{') {
            return self.value().clone();
        }
        let fields = JsonText::of_valid(self.given()).fields();
        let wanted = fields.filter(|(name, _)| names.contains(&folded(name)));
        let tree = |text: JsonText<'_>| text.as_str().parse::<Value>().unwrap_or_default();
        Arc::new(wanted.map(|(name, text)| (name, tree(text))).collect())
    }

    fn given(&self) -> &str {
        self.0.given.as_deref().unwrap_or(self.json())
    }
}

fn digest_of(json: &str) -> Digest {
    Digest::of_fields(["arguments.v1", json])
}

/// The same for names that differ only in case.
pub(super) fn folded(name: &str) -> String {
    name.to_uppercase().to_lowercase()
}

fn has_twin_keys(json: JsonText<'_>) -> bool {
    let is_folded = |key: &str| key.bytes().all(|it| !matches!(it, b'A'..=b'Z' | 128..));
    let (mut all_are_folded, mut seen) = (true, HashSet::new());
    let fields = json.fields().inspect(|(key, _)| all_are_folded &= is_folded(key));
    json.items().chain(fields.map(|(_, value)| value)).any(has_twin_keys)
        || !(all_are_folded || json.fields().all(|(key, _)| seen.insert(folded(&key))))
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

/// Null.
impl Default for Arguments {
    fn default() -> Self {
        Self(Forms { json: "null".to_owned(), given: None, value: OnceLock::new() }.into())
    }
}

impl Serialize for Arguments {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.value.get() {
            Some(value) => value.serialize(serializer),
            None => JsonText::of_valid(self.given()).serialize(serializer),
        }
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
