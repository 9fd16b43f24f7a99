//! Reads JSON that an agent or its host wrote.

use std::borrow::Cow;
use std::collections::BTreeMap;

use harness_gate::Arguments;
use serde::de::IgnoredAny;
use serde_json::{Value, value::RawValue};

use crate::error::{Error, Result};

/// More than a model can write in one reply. In a tree, each takes up to 400 bytes.
const MAX_VALUES: usize = 50_000;
const MAX_SHORT_BYTES: usize = 64 << 10;

/// A tool's arguments, from their JSON. The size is checked before any memory is spent on them.
///
/// # Errors
/// As [`Arguments::parse`], or if it has over 50,000 values or an integer that 64 bits cannot hold.
pub fn parse_arguments(json: &str) -> Result<Arguments> {
    check_limits(json)?;
    let mended = well_formed(json.as_bytes());
    let parsed = Arguments::parse(&String::from_utf8_lossy(&mended));
    parsed.map_err(|error| match serde_json::from_slice::<IgnoredAny>(&mended) {
        Ok(_) => Error::new(format_args!("it {}", error.violation())),
        Err(place) => Error::new(format_args!("it is not JSON: {place}")),
    })
}

/// The short, plain fields of arguments that were refused, which can still say what ran.
pub(crate) fn short_fields(json: &str) -> Option<Arguments> {
    check_limits(json).ok()?;
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
    let short = fields
        .into_iter()
        .filter(|(_, it)| it.get().len() <= MAX_SHORT_BYTES && !it.get().starts_with(['{', '[']));
    Arguments::new(Value::from_iter(
        short.filter_map(|(name, it)| Some((name, it.get().parse::<Value>().ok()?))),
    ))
    .ok()
}

/// A larger integer would be rounded, and so what is judged and shown would not be what was asked for.
pub(crate) fn check_limits(json: &str) -> Result<()> {
    let (mut in_text, mut is_escaped, mut values, mut start) = (false, false, 0, 0);
    for (at, byte) in json.bytes().chain([b' ']).enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_text = !in_text,
            _ if in_text => {}
            b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E' => continue,
            _ if json.get(start..at).is_some_and(is_too_large) => {
                return Err(Error::new(
                    "it has an integer over the limit of 64 bits: send that as text",
                ));
            }
            b',' | b'[' | b'{' => values += 1,
            _ => {}
        }
        start = at + 1;
    }
    let too_many = || Error::new(format_args!("it is over the limit of {MAX_VALUES} JSON values"));
    (values <= MAX_VALUES).then_some(()).ok_or_else(too_many)
}

fn is_too_large(number: &str) -> bool {
    let digits = number.trim_start_matches('-');
    let is_integer = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_integer && number.parse::<i64>().is_err() && number.parse::<u64>().is_err()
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
        assert_eq!(**parsed.value(), "\u{fffd}😀 \u{fffd} \\ud83d \u{fffd}");
    }

    #[test]
    fn an_integer_is_taken_exactly_or_not_at_all() {
        let huge = "18446744073709551616";
        for number in ["18446744073709551615", "-9223372036854775808", "1e30", "-0"] {
            parse_arguments(&format!(
                r#"{{"a": [{number}], "b": "{huge} ", "c": 0.{huge}, "d": true}}"#
            ))
            .unwrap();
        }
        for number in [huge, "-9223372036854775809"] {
            for json in
                [number.to_owned(), format!("[1,{number}]"), format!(r#"{{"a":{number} }}"#)]
            {
                assert!(parse_arguments(&json).unwrap_err().to_string().contains("64 bits"));
            }
        }
    }

    #[test]
    fn values_are_counted_and_what_is_in_a_text_is_not() {
        let list = |items| format!("[{}]", vec![r#""\",[{\\""#; items].join(","));
        assert!(parse_arguments(&list(50_000)).is_ok() && parse_arguments(&list(50_001)).is_err());
    }
}
