//! Shows an agent's text to a person without letting it move the cursor or hide itself.

use std::fmt::{self, Write};

/// Displays text with each control, bidirectional or invisible character as `<U+001B>`.
///
/// Nothing is shortened.
///
/// ```
/// use harness_gate::Escaped;
///
/// assert_eq!(Escaped::line("ls\r\u{202e}x").to_string(), "ls<U+000D><U+202E>x");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Escaped<'a> {
    text: &'a str,
    keeps_layout: bool,
}

impl<'a> Escaped<'a> {
    /// For one line: line feeds and tabs are escaped too.
    pub fn line(text: &'a str) -> Self {
        Self { text, keeps_layout: false }
    }

    /// For a block such as a diff: line feeds and tabs stay.
    pub fn block(text: &'a str) -> Self {
        Self { text, keeps_layout: true }
    }
}

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.chars().try_for_each(|c| {
            if is_visible(c) || (self.keeps_layout && matches!(c, '\n' | '\t')) {
                f.write_char(c)
            } else {
                write!(f, "<U+{:04X}>", u32::from(c))
            }
        })
    }
}

fn is_visible(c: char) -> bool {
    // Unicode's default-ignorable code points, which include the bidirectional controls.
    let ignorable = matches!(u32::from(c),
        0xAD | 0x34F | 0x61C | 0x115F..=0x1160 | 0x17B4..=0x17B5 | 0x180B..=0x180F
        | 0x200B..=0x200F | 0x202A..=0x202E | 0x2060..=0x206F | 0x3164 | 0xFE00..=0xFE0F
        | 0xFEFF | 0xFFA0 | 0xFFF0..=0xFFFB | 0x1BCA0..=0x1BCA3 | 0x1D173..=0x1D17A
        | 0xE0000..=0xE0FFF);
    let blank_braille = c == '\u{2800}';
    c == ' ' || !(c.is_control() || c.is_whitespace() || ignorable || blank_braille)
}
