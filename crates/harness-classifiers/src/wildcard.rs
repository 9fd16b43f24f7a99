//! Patterns in which only `*` is special. They need no compiling, so a first call stays cheap.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization as _;

pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    // Most names differ from most patterns at one end.
    let agree = |expected: Option<u8>, found| expected == Some(b'*') || expected == found;
    agree(pattern.bytes().next(), text.bytes().next())
        && agree(pattern.bytes().next_back(), text.bytes().next_back())
        && matches_with(pattern, text, None)
}

fn matches_with(pattern: &str, text: &str, any_byte: Option<u8>) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    let (mut p, mut t) = (0, 0);
    let mut last_star = None;
    while let Some(byte) = text.get(t) {
        match (pattern.get(p), last_star) {
            (Some(b'*'), _) => {
                p += 1;
                last_star = Some((p, t));
            }
            (Some(expected), _) if expected == byte || Some(*expected) == any_byte => {
                (p, t) = (p + 1, t + 1)
            }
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
    let class =
        glob.split_once('[').and_then(|(head, rest)| Some((head, rest.rsplit_once(']')?.1)));
    class.map_or_else(|| glob.to_owned(), |(head, tail)| format!("{head}*{tail}")).replace('?', "*")
}

/// One spelling for the names that macOS takes as the same: in any case and normal form.
pub(crate) fn fold(name: &str) -> Cow<'_, str> {
    if !name.is_ascii() {
        let ignored = |c: &char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
        let kept = name.chars().filter(|c| !ignored(c)).nfd();
        kept.flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
    } else if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        name.to_ascii_lowercase().into()
    } else {
        name.into()
    }
}

/// Whether a glob could match `name`, taking each `[…]` as any one character.
pub(crate) fn glob_matches(glob: &str, name: &str) -> bool {
    let mut pattern = String::new();
    let mut rest = glob;
    while let Some((head, (_, tail))) =
        rest.split_once('[').and_then(|(head, class)| Some((head, class.split_once(']')?)))
    {
        pattern.extend([head, "?"]);
        rest = tail;
    }
    matches_with(&(pattern + rest), name, Some(b'?'))
}

/// The alternatives of a glob with `{a,b}` in it, or `None` if there are too many.
pub(crate) fn alternatives(glob: &str) -> Option<Vec<String>> {
    const MAX_STEPS: usize = 64;
    let (mut done, mut pending) = (Vec::new(), vec![glob.to_owned()]);
    for _ in 0..MAX_STEPS {
        let Some(next) = pending.pop() else { return Some(done) };
        let innermost =
            next.rsplit_once('{').and_then(|(h, rest)| Some((h, rest.split_once('}')?)));
        match innermost {
            Some((head, (choices, tail))) => {
                let choices = choices.split(',').take(MAX_STEPS);
                pending.extend(choices.map(|choice| [head, choice, tail].concat()));
            }
            None => done.push(next),
        }
    }
    None
}
