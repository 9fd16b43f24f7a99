//! Secrets that the JSON around them gives away: by a key, a flag before them, or a file beside them.

use std::borrow::Cow;
use std::cell::Cell;
use std::mem;

use harness_gate::JsonText;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::words::{self, MASK};
use super::{labelled, written};
use crate::protected::ProtectedFiles;

/// A shorter number under a label is more likely a count.
const MIN_DIGITS: usize = 6;

/// Masks a text by what is in it alone.
pub(super) type MaskText<'a> = &'a dyn Fn(&str) -> Cow<'_, str>;

/// What its place says of each text in a value.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Place {
    Ordinary,
    /// It is a secret if it is called `value`.
    NearLabel,
    /// It is a secret, unless it says where one is.
    Labelled,
    /// The same, even inside an object.
    AfterFlag,
    /// It may be written to a protected file.
    Content,
}

/// Serializes a value with its secrets masked.
struct Masked<'a> {
    json: JsonText<'a>,
    place: Place,
    protected: &'a ProtectedFiles,
    mask_text: MaskText<'a>,
    has_changed: &'a Cell<bool>,
}

/// `None` if it is not JSON.
pub(super) fn mask<'a>(
    text: &'a str,
    protected: &ProtectedFiles,
    mask_text: MaskText<'_>,
) -> Option<Cow<'a, str>> {
    let (json, has_changed) = (JsonText::parse(text).ok()?, &Cell::new(false));
    let masked = Masked { json, place: Place::Ordinary, protected, mask_text, has_changed };
    let masked = serde_json::to_string(&masked).ok()?;
    Some(if has_changed.get() { masked.into() } else { text.into() })
}

impl<'a> Masked<'a> {
    fn inner(&self, json: JsonText<'a>, place: Place) -> Self {
        let place = match place.max(self.place) {
            // Such an object also has settings, such as a kind and an address.
            Place::Labelled if json.as_str().starts_with('{') => Place::NearLabel,
            place => place,
        };
        Self { json, place, ..*self }
    }

    fn items(&self) -> impl Iterator<Item = Self> {
        self.json.items().scan(Place::Ordinary, |place, item| {
            let next = match item.string().filter(|it| it.starts_with("--") && !it.contains('=')) {
                Some(flag) if labelled::is_label(&flag) => Place::AfterFlag,
                _ => Place::Ordinary,
            };
            Some(self.inner(item, mem::replace(place, next)))
        })
    }

    fn fields(&self) -> impl Iterator<Item = (String, Self)> {
        let is_protected = |path: &str| written::is_protected_path(path, self.protected);
        let is_file =
            move |value: &JsonText<'_>| value.string().is_some_and(|it| is_protected(&it));
        let (mut names_file, mut is_near_label) = (false, self.place == Place::NearLabel);
        for (name, field) in self.json.fields() {
            names_file |= is_file(&field);
            // As in `{"name": "DB_PASSWORD", "value": "…"}`.
            is_near_label |= ["name", "key"].iter().any(|it| name.eq_ignore_ascii_case(it))
                && field.string().is_some_and(|it| labelled::is_label(&it));
        }
        self.json.fields().map(move |(name, field)| {
            let is_under_file = name.contains(['.', '/']) && is_protected(&name);
            let place = if is_under_file || (names_file && !is_file(&field)) {
                Place::Content
            } else if labelled::is_label(&name)
                || (is_near_label && name.eq_ignore_ascii_case("value"))
            {
                Place::Labelled
            } else {
                Place::Ordinary
            };
            (self.text(&name, Place::Ordinary).into_owned(), self.inner(field, place))
        })
    }

    fn text<'t>(&self, text: &'t str, place: Place) -> Cow<'t, str> {
        let masked = match place {
            Place::Content if !text.is_empty() => MASK.into(),
            Place::Labelled | Place::AfterFlag
                if !words::is_reference(text.trim_start_matches("Bearer ")) =>
            {
                MASK.into()
            }
            _ => (self.mask_text)(text),
        };
        self.has_changed.update(|earlier| earlier || masked != text);
        masked
    }
}

impl Serialize for Masked<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.json.as_str().as_bytes() {
            [b'[', ..] => serializer.collect_seq(self.items()),
            [b'{', ..] => serializer.collect_map(self.fields()),
            _ if let Some(text) = self.json.string() => {
                self.text(&text, self.place).serialize(serializer)
            }
            digits @ [b'0'..=b'9', ..]
                if matches!(self.place, Place::Labelled | Place::AfterFlag)
                    && digits.len() >= MIN_DIGITS =>
            {
                self.text(self.json.as_str(), self.place).serialize(serializer)
            }
            _ => match self.json.as_str().parse::<Value>() {
                Ok(plain) => plain.serialize(serializer),
                // To give up at a number out of range, or at text that is not Unicode, would show what is beside it.
                Err(_) => self.text(self.json.as_str(), Place::Content).serialize(serializer),
            },
        }
    }
}
