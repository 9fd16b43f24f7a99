//! Patterns for one name or word, in which only `*` is special.
//!
//! Rules for whole paths use globset. It compiles each pattern, which for the several hundred built-in
//! names would take longer than a whole hook does. A shell's glob is also [widened](widen) on purpose:
//! what its classes match depends on the locale.

use std::borrow::Cow;

use ::wildcard::WildcardBuilder;
use unicode_normalization::UnicodeNormalization as _;

pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    // Most names differ from most patterns at one end.
    let agree = |expected: Option<u8>, found| expected == Some(b'*') || expected == found;
    agree(pattern.bytes().next(), text.bytes().next())
        && agree(pattern.bytes().next_back(), text.bytes().next_back())
        && fits(WildcardBuilder::new(pattern.as_bytes()).without_one_metasymbol(), text)
}

fn fits(pattern: WildcardBuilder<'_, u8>, text: &str) -> bool {
    // With no escape, every pattern is valid.
    pattern.without_escape().build().is_ok_and(|pattern| pattern.is_match(text.as_bytes()))
}

pub(crate) fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// Whether the shell leaves a value as it is, where that is not quoted. `(` can start an extended glob.
pub(crate) fn is_one_word(value: &str) -> bool {
    !value.is_empty() && !value.contains(|c: char| c.is_whitespace() || "*?[(\\".contains(c))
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
    fits(WildcardBuilder::new((pattern + rest).as_bytes()), name)
}

/// The alternatives of a word or glob with `{a,b}` in it, or `None` if there are too many.
pub(crate) fn alternatives(glob: &str) -> Option<Vec<String>> {
    const MAX_STEPS: usize = 64;
    let (mut done, mut pending) = (Vec::new(), vec![glob.to_owned()]);
    for _ in 0..MAX_STEPS {
        let Some(next) = pending.pop() else { return Some(done) };
        let innermost =
            next.rsplit_once('{').and_then(|(h, rest)| Some((h, rest.split_once('}')?)));
        match innermost {
            Some((head, (choices, tail))) => {
                let choices = choices.rsplit(',').take(MAX_STEPS);
                pending.extend(choices.map(|choice| [head, choice, tail].concat()));
            }
            None => done.push(next),
        }
    }
    None
}
