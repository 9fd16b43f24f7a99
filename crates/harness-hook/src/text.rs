//! The rules shared by policy revisions and denials.

use std::fmt;

/// The rule that a piece of text broke.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum TextRule {
    /// It is empty, or all white space.
    Blank,
    /// It is too long.
    #[non_exhaustive]
    TooLong {
        /// The most UTF-8 bytes allowed.
        limit: usize,
    },
    /// It holds a control character, such as a line break.
    ControlCharacter,
    /// It does not have the form `[a-z][a-z0-9_.-]*`.
    NotACode,
}

impl fmt::Display for TextRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Blank => f.write_str("is blank"),
            Self::TooLong { limit } => write!(f, "is longer than {limit} bytes"),
            Self::ControlCharacter => f.write_str("contains a control character"),
            Self::NotACode => f.write_str("does not match [a-z][a-z0-9_.-]*"),
        }
    }
}

/// Accepts one bounded line of text.
pub(crate) fn check_line(text: &str, limit: usize) -> Result<(), TextRule> {
    if text.len() > limit {
        Err(TextRule::TooLong { limit })
    } else if text.trim().is_empty() {
        Err(TextRule::Blank)
    } else if text.contains(char::is_control) {
        Err(TextRule::ControlCharacter)
    } else {
        Ok(())
    }
}

/// Accepts one bounded machine-readable code.
pub(crate) fn check_code(text: &str, limit: usize) -> Result<(), TextRule> {
    check_line(text, limit)?;
    let well_formed = text.starts_with(|first: char| first.is_ascii_lowercase())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'.' | b'-'));
    if well_formed { Ok(()) } else { Err(TextRule::NotACode) }
}
