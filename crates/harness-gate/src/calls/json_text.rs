//! Reads JSON where it lies, since a tree of small values takes fifty times the room of its text.
//!
//! One pass notes where the long values end. Otherwise each level would go over all that is inside it.

use std::{borrow::Cow, fmt, iter, ops::Range, sync::Arc};

use serde::de::IgnoredAny;
use serde::{Serialize, Serializer, ser::Error};
use serde_json::{Deserializer, Value};

use crate::error::{ValidationError, Violation};

const FIELD: &str = "the text";
/// The deepest that serde_json reads.
const MAX_DEPTH: usize = 127;
const MAX_SHORT_BYTES: usize = 128;
/// serde_json takes an object with such a key for another value.
const RESERVED_KEYS: &str = "$serde_json::private";

const KEY_TWICE: &str = "have no key twice in one object";
const BAD_KEY: &str = "have no key that is not Unicode or starts with `$serde_json::private`";
const BAD_VALUE: &str = "have no number out of range, and no text that is not Unicode";

/// One JSON value, such as a call's [`Arguments`](crate::Arguments::text), as text. `Debug` does not show it.
///
/// ```
/// let json = harness_gate::JsonText::parse(r#"{"to": ["ann", "bo"], "cc": 3}"#)?;
/// let (_, to) = json.fields().find(|(name, _)| name == "to").ok_or("no `to`")?;
/// assert_eq!(Vec::from_iter(to.items().filter_map(|it| it.string())), ["ann", "bo"]);
/// # Ok::<(), harness_gate::BoxError>(())
/// ```
#[derive(Clone)]
pub struct JsonText<'a> {
    /// Valid, with no white space around it.
    text: &'a str,
    /// Its place in the outermost value.
    start: usize,
    outline: Arc<Outline>,
}

#[derive(Default)]
struct Outline {
    /// In the order of their starts.
    long_values: Vec<Range<usize>>,
    depth: usize,
}

struct Sorted<'a>(JsonText<'a>);

impl<'a> JsonText<'a> {
    /// Checks its syntax.
    ///
    /// # Errors
    ///
    /// If it is not JSON, or nests 128 deep.
    pub fn parse(json: &'a str) -> Result<Self, ValidationError> {
        serde_json::from_str::<IgnoredAny>(json).or(Err(Violation::Must("be JSON").at(FIELD)))?;
        let json = Some(Self::of_valid(json)).filter(|it| it.outline.depth <= MAX_DEPTH);
        json.ok_or(Violation::Must("nest less than 128 deep").at(FIELD))
    }

    /// The JSON itself.
    pub fn as_str(&self) -> &'a str {
        self.text
    }

    /// What it says, if it is a string of Unicode.
    pub fn string(&self) -> Option<Cow<'a, str>> {
        let inside = self.text.strip_prefix('"')?.strip_suffix('"')?;
        if inside.contains('\\') {
            serde_json::from_str(self.text).ok()
        } else {
            Some(inside.into())
        }
    }

    /// Those of a list. Anything else has none.
    pub fn items(&self) -> impl Iterator<Item = Self> + use<'a> {
        self.parts('[')
    }

    /// Those of an object, with their names. Anything else has none. A name that is not Unicode comes as it is written.
    pub fn fields(&self) -> impl Iterator<Item = (Cow<'a, str>, Self)> + use<'a> {
        self.pairs().map(|(name, value)| (name.string().unwrap_or(name.text.into()), value))
    }

    pub(super) fn of_valid(text: &'a str) -> Self {
        let text = text.trim_ascii();
        Self { text, start: 0, outline: Outline::of(text).into() }
    }

    /// With its keys in order. It fails unless it can be read as a [`Value`] that means just the same.
    pub(super) fn sorted(self) -> Result<String, Violation> {
        let mut json = Vec::with_capacity(self.text.len());
        let written = serde_json::to_writer(&mut json, &Sorted(self));
        written.and_then(|()| String::from_utf8(json).map_err(Error::custom)).map_err(|error| {
            let rule = [KEY_TWICE, BAD_KEY].into_iter().find(|it| error.to_string() == *it);
            Violation::Must(rule.unwrap_or(BAD_VALUE))
        })
    }

    fn pairs(&self) -> impl Iterator<Item = (Self, Self)> + use<'a> {
        let mut parts = self.parts('{');
        iter::from_fn(move || parts.next().zip(parts.next()))
    }

    fn parts(&self, opener: char) -> impl Iterator<Item = Self> + use<'a> {
        let (mut rest, end) = (self.text.strip_prefix(opener), self.start + self.text.len());
        let outline = self.outline.clone();
        iter::from_fn(move || {
            let next = rest?.trim_start_matches([',', ':', ' ', '\t', '\n', '\r']);
            let (next, start) =
                (Some(next).filter(|it| !it.starts_with([']', '}']))?, end - next.len());
            let length = outline.length_at(start).or_else(|| length_of_first(next))?;
            let (text, after) = next.split_at_checked(length)?;
            rest = Some(after);
            Some(Self { text, start, outline: outline.clone() })
        })
    }
}

impl Outline {
    fn of(json: &str) -> Self {
        let (mut outline, mut open, mut rest) = (Self::default(), Vec::new(), json);
        // Arguments can be one level deeper than text that is parsed.
        while !rest.is_empty() && open.len() <= MAX_DEPTH + 1 {
            let here = json.len() - rest.len();
            let (start, length) = match rest.as_bytes() {
                [b'"', ..] => (Some(here), length_of_first(rest).unwrap_or(rest.len())),
                [b']' | b'}', ..] => (open.pop(), 1),
                [b'[' | b'{', ..] => {
                    open.push(here);
                    (None, 1)
                }
                _ => (None, 1),
            };
            let value = start.map(|start| start..here + length);
            outline.long_values.extend(value.filter(|it| it.len() > MAX_SHORT_BYTES));
            outline.depth = outline.depth.max(open.len());
            rest = rest.get(length..).unwrap_or("");
        }
        outline.long_values.sort_unstable_by_key(|value| value.start);
        outline
    }

    fn length_at(&self, start: usize) -> Option<usize> {
        let place = self.long_values.binary_search_by_key(&start, |value| value.start).ok()?;
        self.long_values.get(place).map(Range::len)
    }
}

fn length_of_first(json: &str) -> Option<usize> {
    let mut values = Deserializer::from_str(json).into_iter::<IgnoredAny>();
    values.next()?.ok().map(|_| values.byte_offset())
}

/// With its keys in the order that they have, and its numbers as a [`Value`] holds them.
impl Serialize for JsonText<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.text.as_bytes() {
            [b'[', ..] => serializer.collect_seq(self.items()),
            [b'{', ..] => serializer.collect_map(self.pairs()),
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
        let Self(json) = self;
        match json.text.as_bytes() {
            [b'[', ..] => serializer.collect_seq(json.items().map(Self)),
            [b'{', ..] => {
                let mut fields = Vec::new();
                for (name, value) in json.pairs() {
                    let name = name.string().filter(|name| !name.starts_with(RESERVED_KEYS));
                    fields.push((name.ok_or_else(|| Error::custom(BAD_KEY))?, Self(value)));
                }
                fields.sort_unstable_by(|one, other| one.0.cmp(&other.0));
                if !fields.is_sorted_by(|one, next| one.0 < next.0) {
                    return Err(Error::custom(KEY_TWICE));
                }
                serializer.collect_map(fields)
            }
            _ => json.serialize(serializer),
        }
    }
}

impl fmt::Debug for JsonText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JsonText").finish_non_exhaustive()
    }
}
