//! Reads JSON that an agent or its host wrote.

use std::borrow::Cow;

use serde_json::Value;

use crate::error::{Context, Error, Result};

/// More than a model can write in one reply. Parsed, each takes up to 400 bytes.
const MAX_VALUES: usize = 50_000;

/// A tool's arguments, from their JSON. The size is checked before any memory is spent on them.
///
/// # Errors
/// If it is not JSON, or has over 50,000 values.
pub fn parse_arguments(json: &str) -> Result<Value> {
    check_size(json)?;
    serde_json::from_slice(&well_formed(json.as_bytes())).context("they are not JSON")
}

pub(crate) fn check_size(json: &str) -> Result<()> {
    let (mut in_text, mut is_escaped, mut values) = (false, false, 0);
    for byte in json.bytes() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_text = !in_text,
            b',' | b'[' | b'{' if !in_text => values += 1,
            _ => {}
        }
    }
    let too_many = || Error::new(format_args!("it is over the limit of {MAX_VALUES} JSON values"));
    (values <= MAX_VALUES).then_some(()).ok_or_else(too_many)
}

/// With U+FFFD for each half of a surrogate pair that stands alone. JavaScript writes those when it cuts
/// text, and gives a file or a program U+FFFD for them too.
pub(crate) fn well_formed(json: &[u8]) -> Cow<'_, [u8]> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (Cow::Borrowed(json), 0);
    while let Some(ahead) = json.get(at..).and_then(|rest| rest.iter().position(|it| *it == b'\\'))
    {
        at += ahead;
        at += match (unit(at), unit(at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
            (Some(0xd800..0xe000), _) => {
                mended.to_mut().splice(at..at + 6, *b"\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::parse_arguments;

    #[test]
    fn only_a_lone_half_of_a_pair_is_replaced() {
        let parsed = parse_arguments(r#""\ud83d\ud83d\ude00 \ude00 \\ud83d \uD83D""#).unwrap();
        assert_eq!(parsed, "\u{fffd}😀 \u{fffd} \\ud83d \u{fffd}");
    }

    #[test]
    fn values_are_counted_and_what_is_in_a_text_is_not() {
        let list = |items| format!("[{}]", vec![r#""\",[{\\""#; items].join(","));
        assert!(parse_arguments(&list(50_000)).is_ok() && parse_arguments(&list(50_001)).is_err());
    }
}
