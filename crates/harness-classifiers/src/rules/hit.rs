//! Whether a deny or ask rule's words hit one command, however that is spelt.

use std::borrow::Cow;

use crate::paths;
use crate::programs::Spellings;
use crate::shell::Token;
use crate::wildcard::{self, fold};

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Hit {
    No,
    Maybe,
    Yes,
}

pub(super) fn matches(pattern: &Token, text: &str) -> bool {
    if pattern.is_literal { pattern.text == text } else { wildcard::matches(&pattern.text, text) }
}

/// The program by any path and in any case, the flags in any order and spelling, and more arguments too.
pub(super) fn hits(pattern: &[Token], words: &[Token]) -> Hit {
    let Some((expected, pattern)) = pattern.split_first() else { return Hit::Yes };
    let Some((program, arguments)) = words.split_first() else { return Hit::No };
    if !program.is_literal {
        return Hit::Maybe;
    }
    let program = program_key(&program.text);
    if !wildcard::matches(&program_key(&expected.text), &program) {
        return Hit::No;
    }
    let as_written = has_words(pattern, arguments, has_flag);
    let subcommand = pattern.split_at(pattern.len().min(1)).0;
    if as_written == Hit::Yes
        || !pattern.iter().any(is_flag)
        || has_operands(subcommand, arguments) == Hit::No
    {
        return as_written;
    }
    let texts: Vec<_> = arguments.iter().map(|word| word.text.as_str()).collect();
    let spellings = Spellings::of(&program, &texts);
    let (pattern, mut arguments) = (usual(&spellings, pattern), usual(&spellings, arguments));
    let implied: Vec<_> = arguments.iter().flat_map(|word| spellings.implied(&word.text)).collect();
    arguments.extend(implied.into_iter().map(|text| Token { text, is_literal: true }));
    as_written.max(has_words(&pattern, &arguments, has_usual_flag))
}

/// One spelling for the words that name the same program.
pub(super) fn program_key(word: &str) -> Cow<'_, str> {
    fold(paths::base_name(word))
}

/// One spelling for the operands that could be the same path.
pub(super) fn word_key(word: &str) -> Cow<'_, str> {
    if word != "." && !word.contains(['/']) {
        return fold(word);
    }
    fold(&paths::names(word).collect::<Vec<_>>().join("/")).into_owned().into()
}

fn usual(spellings: &Spellings, words: &[Token]) -> Vec<Token> {
    let respelled = |word: &Token| {
        let texts =
            if word.is_literal { spellings.usual(&word.text) } else { vec![word.text.clone()] };
        let is_literal = word.is_literal;
        texts.into_iter().map(move |text| Token { text, is_literal })
    };
    words.iter().flat_map(respelled).collect()
}

fn has_words(pattern: &[Token], arguments: &[Token], has_flag: fn(&Token, &[Token]) -> Hit) -> Hit {
    let flags = pattern.iter().filter(|word| is_flag(word)).map(|flag| has_flag(flag, arguments));
    flags.fold(has_operands(pattern, arguments), Hit::min)
}

/// Among flags in their usual spellings. One that is still short has no long name on record, so it
/// may stand for any with its letter.
fn has_usual_flag(flag: &Token, arguments: &[Token]) -> Hit {
    let stands_for = |short: &Token, long: &Token| {
        let initial = long.text.strip_prefix("--").and_then(|name| name.get(..1));
        initial
            .zip(short.text.get(1..))
            .is_some_and(|(initial, letter)| initial.eq_ignore_ascii_case(letter))
    };
    let may_be_same = |word: &Token| {
        is_flag(word)
            && (stands_for(word, flag)
                || stands_for(flag, word)
                || (word.text.len() > 2 && word.text != "--" && flag.text.starts_with(&word.text)))
    };
    if arguments.iter().any(|word| matches(flag, &word.text)) {
        Hit::Yes
    } else if arguments.iter().any(may_be_same) {
        Hit::Maybe
    } else {
        Hit::No
    }
}

fn is_flag(word: &Token) -> bool {
    is_flag_text(&word.text)
}

pub(super) fn is_flag_text(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

fn has_flag(flag: &Token, arguments: &[Token]) -> Hit {
    let letters = |word: &'_ Token| is_flag(word) && !word.text.starts_with("--");
    let in_a_group =
        |letter| arguments.iter().any(|word| letters(word) && word.text.contains(letter));
    let name = |word: &Token| word.text.split('=').next().unwrap_or_default().to_owned();
    let abbreviates = |word: &Token| name(word).len() > 2 && flag.text.starts_with(&name(word));
    // Go's programs take one dash or two, and a word processor makes one of two.
    let bare = |text: &str| Some(text.trim_start_matches('-').to_owned()).filter(|it| it.len() > 1);
    let is_same = |word: &Token| {
        is_flag(word) && bare(&flag.text).is_some_and(|it| Some(it) == bare(&name(word)))
    };
    if arguments
        .iter()
        .any(|word| matches(flag, &word.text) || matches(flag, &name(word)) || is_same(word))
        || (letters(flag) && flag.text.chars().all(in_a_group))
    {
        Hit::Yes
    } else if arguments.iter().any(|word| !word.is_literal || abbreviates(word)) {
        Hit::Maybe
    } else {
        Hit::No
    }
}

/// Yes if the pattern's operands come first, flags and their values aside, and maybe if later.
fn has_operands(pattern: &[Token], arguments: &[Token]) -> Hit {
    let mut expected = pattern.iter().filter(|word| !is_flag(word)).peekable();
    let (mut hit, mut after_flag) = (Hit::Yes, false);
    for word in arguments {
        let Some(next) = expected.peek() else { break };
        let same_path = || {
            let [expected, given] = [next, word].map(|it| word_key(&it.text));
            expected == given || (!next.is_literal && wildcard::matches(&expected, &given))
        };
        if matches(next, &word.text) || (!is_flag(word) && same_path()) {
            expected.next();
        } else if !word.is_literal && hit == Hit::Yes {
            return Hit::Maybe;
        } else if !is_flag(word) && !after_flag && !word.text.starts_with('+') {
            hit = Hit::Maybe;
        }
        after_flag = is_flag(word);
    }
    if expected.peek().is_none() { hit } else { Hit::No }
}
