//! Reads JSON where it lies, since a tree of small values takes fifty times the room of its text.
//!
//! Each level passes over all that is inside it, so the time is the size times the depth.

use std::borrow::Cow;
use std::iter;

use serde::de::IgnoredAny;
use serde::{Serialize, Serializer, ser::Error};
use serde_json::{Deserializer, Value};

use crate::error::Violation;

/// The deepest that serde_json reads.
const MAX_DEPTH: usize = 127;
/// serde_json takes an object with such a key for another value.
const RESERVED_KEYS: &str = "$serde_json::private";

const TOO_DEEP: &str = "nest less than 128 deep";
const KEY_TWICE: &str = "have no key twice in one object";
const BAD_KEY: &str = "have no key that is not Unicode or starts with `$serde_json::private`";
const BAD_VALUE: &str = "have no number out of range, and no text that is not Unicode";

/// One value among a call's [`Arguments`](crate::Arguments), as text. `Debug` does not show it.
///
/// ```
/// let arguments = harness_gate::Arguments::parse(r#"{"to": ["ann", "bo"], "cc": 3}"#)?;
/// let (_, to) = arguments.text().fields().find(|(name, _)| name == "to").ok_or("no `to`")?;
/// assert_eq!(Vec::from_iter(to.items().filter_map(|it| it.string())), ["ann", "bo"]);
/// # Ok::<(), harness_gate::BoxError>(())
/// ```
#[derive(Clone, Copy)]
pub struct JsonText<'a> {
    /// Valid, with no white space around it.
    text: &'a str,
    depth: usize,
}

struct Sorted<'a>(JsonText<'a>);

/// The JSON with its keys in order. It fails unless it can be read as a [`Value`] that means just the same.
pub(super) fn sorted(json: &str) -> Result<String, Violation> {
    serde_json::from_str::<IgnoredAny>(json).or(Err(Violation::Must("be JSON")))?;
    serde_json::to_string(&Sorted(JsonText::of_valid(json))).map_err(|error| {
        let rule = [TOO_DEEP, KEY_TWICE, BAD_KEY].into_iter().find(|it| error.to_string() == *it);
        Violation::Must(rule.unwrap_or(BAD_VALUE))
    })
}

impl<'a> JsonText<'a> {
    pub(super) fn of_valid(text: &'a str) -> Self {
        Self { text: text.trim_ascii(), depth: 0 }
    }

    /// The JSON itself.
    pub fn as_str(self) -> &'a str {
        self.text
    }

    /// What it says, if it is a string.
    pub fn string(self) -> Option<Cow<'a, str>> {
        string(self.text)
    }

    /// Those of a list. Anything else has none.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.parts('[').map(move |text| self.inner(text))
    }

    /// Those of an object, with their names. Anything else has none.
    pub fn fields(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        self.pairs().filter_map(move |(name, text)| Some((string(name)?, self.inner(text))))
    }

    fn inner(self, text: &'a str) -> Self {
        Self { text, depth: self.depth + 1 }
    }

    fn pairs(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let mut parts = self.parts('{');
        iter::from_fn(move || parts.next().zip(parts.next()))
    }

    fn parts(self, opener: char) -> impl Iterator<Item = &'a str> {
        let mut rest = self.text.strip_prefix(opener);
        iter::from_fn(move || {
            let start = rest?.trim_start_matches([',', ':', ' ', '\t', '\n', '\r']);
            let start = Some(start).filter(|it| !it.starts_with([']', '}']))?;
            let mut values = Deserializer::from_str(start).into_iter::<IgnoredAny>();
            values.next()?.ok()?;
            let (part, after) = start.split_at_checked(values.byte_offset())?;
            rest = Some(after);
            Some(part)
        })
    }
}

fn string(json: &str) -> Option<Cow<'_, str>> {
    let inside = json.strip_prefix('"')?.strip_suffix('"')?;
    if inside.contains('\\') { serde_json::from_str(json).ok() } else { Some(inside.into()) }
}

/// With its keys in the order that they have, and its numbers as a [`Value`] holds them.
impl Serialize for JsonText<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.text.as_bytes() {
            [b'[', ..] => serializer.collect_seq(self.items()),
            [b'{', ..] => serializer.collect_map(self.fields()),
            _ if let Some(string) = self.string() => serializer.serialize_str(&string),
            _ => match serde_json::from_str::<Value>(self.text) {
                Ok(plain) => plain.serialize(serializer),
                Err(_) => Err(Error::custom(BAD_VALUE)),
            },
        }
    }
}

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(json) = *self;
        match json.text.as_bytes() {
            [b'[' | b'{', ..] if json.depth == MAX_DEPTH => Err(Error::custom(TOO_DEEP)),
            [b'[', ..] => serializer.collect_seq(json.items().map(Self)),
            [b'{', ..] => {
                let mut fields = Vec::new();
                for (name, text) in json.pairs() {
                    let name = string(name).filter(|name| !name.starts_with(RESERVED_KEYS));
                    fields.push((name.ok_or_else(|| Error::custom(BAD_KEY))?, text));
                }
                fields.sort_unstable_by(|one, other| one.0.cmp(&other.0));
                if !fields.is_sorted_by(|one, next| one.0 < next.0) {
                    return Err(Error::custom(KEY_TWICE));
                }
                serializer.collect_map(fields.iter().map(|(name, it)| (name, Self(json.inner(it)))))
            }
            _ => json.serialize(serializer),
        }
    }
}

impl std::fmt::Debug for JsonText<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("JsonText").finish_non_exhaustive()
    }
}
