//! Writes for people and for programs. Colour is dropped unless it goes to a terminal.
//!
//! Text from an agent reaches [`line`] only through [`Escaped`].

use std::fmt::{Display, Write as _};
use std::io::{self, Write};
use std::time::SystemTime;

use anstyle::{AnsiColor, Style};
use harness_gate::Escaped;
use serde::Serialize;

use crate::error::{Error, Result};

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();

pub(crate) fn line(text: impl Display) -> Result<()> {
    writeln!(anstream::stdout(), "{text}").map_err(Error::Output)
}

/// One line of JSON, in which characters that a terminal would act on or hide are `\u` escapes.
pub(crate) fn json_line(value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string(value).map_err(|error| Error::Output(error.into()))?;
    let mut shown = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        if c.is_ascii_graphic() || c == ' ' || is_visible(c) {
            shown.push(c);
        } else {
            c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(shown, "\\u{unit:04x}"));
        }
    }
    shown.push('\n');
    io::stdout().write_all(shown.as_bytes()).map_err(Error::Output)
}

/// A line on standard error, where a failure has nowhere left to be reported.
pub(crate) fn complain(text: impl Display) {
    _ = writeln!(io::stderr(), "harness-rig: {text}");
}

pub(crate) fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// `allow`, `ask` or `deny` in its colour, padded to a width.
pub(crate) fn decision(word: &str, width: usize) -> String {
    let colour = match word {
        "allow" => AnsiColor::Green,
        "deny" => AnsiColor::Red,
        _ => AnsiColor::Yellow,
    };
    styled(colour.on_default().bold(), format_args!("{word:width$}"))
}

/// Text of any number of lines. A bar marks each later one, so that none can pass for ours.
pub(crate) fn indented(text: &str, indent: usize) -> String {
    let lines: Vec<_> = text.split('\n').map(|line| Escaped::block(line).to_string()).collect();
    lines.join(&format!("\n{:indent$}| ", ""))
}

pub(crate) fn time(time: SystemTime) -> String {
    // Formatting panics outside the years 1970 to 9999.
    let latest = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(253_402_300_799);
    humantime::format_rfc3339_seconds(time.clamp(SystemTime::UNIX_EPOCH, latest)).to_string()
}

fn is_visible(c: char) -> bool {
    Escaped::line(c.encode_utf8(&mut [0; 4])).to_string().starts_with(c)
}
