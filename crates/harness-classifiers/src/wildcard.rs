//! Patterns in which only `*` is special. They need no compiling, so a first call stays cheap.

use std::borrow::Cow;

pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    let (mut p, mut t) = (0, 0);
    let mut last_star = None;
    while let Some(byte) = text.get(t) {
        match (pattern.get(p), last_star) {
            (Some(b'*'), _) => {
                p += 1;
                last_star = Some((p, t));
            }
            (Some(expected), _) if expected == byte => (p, t) = (p + 1, t + 1),
            (_, Some((after_star, from))) => {
                (p, t) = (after_star, from + 1);
                last_star = Some((p, t));
            }
            (_, None) => return false,
        }
    }
    pattern.iter().skip(p).all(|byte| *byte == b'*')
}

pub(crate) fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// A pattern that matches every name that one component of a shell glob can, in any locale.
pub(crate) fn widen(glob: &str) -> String {
    let class = glob.split_once('[').and_then(|(head, rest)| Some((head, rest.rsplit_once(']')?.1)));
    class.map_or_else(|| glob.to_owned(), |(head, tail)| format!("{head}*{tail}")).replace('?', "*")
}

/// One spelling for the names that a case-insensitive file system takes as the same.
pub(crate) fn fold(name: &str) -> Cow<'_, str> {
    if !name.is_ascii() {
        let ignored = |c: &char| {
            matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}')
        };
        let kept = name.chars().filter(|c| !ignored(c));
        kept.flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
    } else if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        name.to_ascii_lowercase().into()
    } else {
        name.into()
    }
}
