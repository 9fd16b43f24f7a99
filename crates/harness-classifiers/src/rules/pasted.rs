//! Rules as people paste them: from a document, or from another program's settings.

/// The text with ASCII in place of typographic dashes, quotes and spaces, and nothing invisible.
pub(super) fn plain(text: &str) -> String {
    let plain = |c| match c {
        '\u{2010}'..='\u{2015}' | '\u{2212}' | '\u{fe63}' | '\u{ff0d}' => Some('-'),
        '\u{2018}' | '\u{2019}' => Some('\''),
        '\u{201c}' | '\u{201d}' => Some('"'),
        '\u{2217}' | '\u{ff0a}' => Some('*'),
        '\u{ad}'
        | '\u{200b}'..='\u{200f}'
        | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{2069}'
        | '\u{feff}' => None,
        _ if c.is_whitespace() && !c.is_ascii() => Some(' '),
        _ => Some(c),
    };
    text.chars().filter_map(plain).collect()
}

/// What is inside Claude Code's `Tool(…)` for one of these tools, or inside quotes.
pub(super) fn unwrapped<'a>(text: &'a str, tools: &[&str]) -> &'a str {
    let text = text.trim();
    let in_call = |tool: &&str| text.strip_prefix(*tool)?.strip_prefix('(')?.strip_suffix(')');
    let in_quotes = |quote: char| {
        text.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.contains(quote))
    };
    let inside =
        tools.iter().find_map(in_call).or(['`', '"', '\''].into_iter().find_map(in_quotes));
    inside.unwrap_or(text).trim()
}
