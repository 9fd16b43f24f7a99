//! Hides parts of a file from the parser.

use std::borrow::Cow;
use std::ops::Range;

/// With spaces in these parts, so that all else keeps its place.
pub(super) fn blanked(text: &str, parts: impl IntoIterator<Item = Range<usize>>) -> Cow<'_, str> {
    let mut bytes = Cow::Borrowed(text.as_bytes());
    for part in parts {
        bytes.to_mut().get_mut(part).unwrap_or_default().fill(b' ');
    }
    match bytes {
        Cow::Owned(bytes) => String::from_utf8(bytes).map_or(text.into(), Cow::Owned),
        Cow::Borrowed(_) => text.into(),
    }
}
