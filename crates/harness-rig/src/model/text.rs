//! Bounds on the text that a host supplies.

use harness_gate::{ValidationError, Violation};

pub(crate) type Checked<T = ()> = Result<T, ValidationError>;

const MAX_NAME_BYTES: usize = 256;

pub(crate) fn check_size(field: &'static str, text: &str, limit: usize) -> Checked {
    let too_long = || ValidationError::new(field, Violation::TooLong(limit));
    (text.len() <= limit).then_some(()).ok_or_else(too_long)
}

/// Text that can be an index key in any store, and a word in any log.
pub(crate) fn check_line(field: &'static str, text: &str, limit: usize) -> Checked {
    check_size(field, text, limit)?;
    let violation = match text {
        _ if text.trim().is_empty() => Violation::Empty,
        _ if text.contains(char::is_control) => Violation::Must("hold no control character"),
        _ => return Ok(()),
    };
    Err(ValidationError::new(field, violation))
}

pub(crate) fn check_name(field: &'static str, text: &str) -> Checked {
    check_line(field, text, MAX_NAME_BYTES)
}

pub(crate) fn is_name(text: &str) -> bool {
    check_name("", text).is_ok()
}
