//! Finds the few shell rules that could bear on a command, so that their number hardly matters.
//!
//! Invariant: the first rule that hits or covers a command, and the first that may, are both among its
//! candidates.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::hit::{is_flag_text, program_key, word_key};
use super::pattern::{MAX_PIECES, Pattern, pieces};
use crate::shell::{Carries, Invocation, Token};

/// Positions in a list of patterns.
#[derive(Debug, Default)]
pub(super) struct Index {
    /// In order. Two texts with one hash only make more candidates.
    filed: Vec<(Place, usize)>,
    /// Those whose program has a wildcard in it.
    any_program: Vec<usize>,
    first_command: Option<usize>,
    pub(super) redirects: Vec<usize>,
}

/// The hash of a program above that of an operand, which is zero for none.
type Place = u64;

/// Where a pattern is filed.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Key {
    Redirect,
    AnyProgram,
    /// By its program, and its last operand that has no wildcard.
    At(Place),
}

/// A value can start after any letter of a group of flags. In a longer word, it is not looked for.
const MAX_GROUP_BYTES: usize = 32;

impl Key {
    pub(super) fn of(pattern: &Pattern) -> Self {
        let Pattern::Command { words, .. } = pattern else { return Self::Redirect };
        Self::of_words(words.iter().map(|word| (&*word.text, word.is_literal)))
    }

    /// The same for a [plain](Pattern::is_plain) one, which need not be parsed for it.
    pub(super) fn of_plain(text: &str) -> Self {
        Self::of_words(text.split_ascii_whitespace().map(|word| (word, !word.contains(['*']))))
    }

    /// Each with whether it is literal.
    fn of_words<'a>(mut words: impl DoubleEndedIterator<Item = (&'a str, bool)>) -> Self {
        let Some((program, _)) = words.next().filter(|(text, _)| !text.contains(['*'])) else {
            return Self::AnyProgram;
        };
        let operand = words.rfind(|&(text, is_literal)| is_literal && !is_flag_text(text));
        Self::At(of_program(program) | operand.map_or(0, |(text, _)| of_operand(text)))
    }
}

impl Index {
    pub(super) fn new(keys: impl Iterator<Item = Key>) -> Self {
        let mut index = Self::default();
        for (position, key) in keys.enumerate() {
            match key {
                Key::Redirect => index.redirects.push(position),
                Key::AnyProgram => index.any_program.push(position),
                Key::At(place) => index.filed.push((place, position)),
            }
            index.first_command =
                index.first_command.or((key != Key::Redirect).then_some(position));
        }
        index.filed.sort_unstable_by_key(|(place, _)| *place);
        index
    }

    /// For one command, which starts no other.
    pub(super) fn of_words(&self, words: &[Token]) -> Vec<usize> {
        let mut found = self.any_program.clone();
        self.gather(words, 1, &mut found);
        in_order(found)
    }

    pub(super) fn of_invocations(&self, invocations: &[Invocation]) -> Vec<usize> {
        let mut found = self.any_program.clone();
        for Invocation { words, carries } in invocations {
            self.gather(words, if *carries == Carries::Yes { words.len() } else { 1 }, &mut found);
            if let Carries::Maybe { from } = carries {
                let pieces = pieces(words, *from);
                found.extend(self.first_command.filter(|_| pieces.len() > MAX_PIECES));
                self.gather(&pieces, pieces.len(), &mut found);
            }
        }
        in_order(found)
    }

    /// The program is one of the first `starts` words.
    fn gather(&self, words: &[Token], starts: usize, found: &mut Vec<usize>) {
        let mut seen = Vec::new();
        for start in words.iter().take(starts) {
            // Every rule may hit it, and the first is the one that is named.
            found.extend(self.first_command.filter(|_| !start.is_literal));
            let program = of_program(&start.text);
            let all = self.between(program, program | Place::from(u32::MAX));
            if all.len() == 0 || seen.contains(&program) {
                continue;
            }
            seen.push(program);
            let is_open = |word: &Token| {
                !word.is_literal || (is_group(&word.text) && word.text.len() > MAX_GROUP_BYTES)
            };
            if words.iter().any(is_open) {
                found.extend(all);
                continue;
            }
            for operand in words.iter().flat_map(|it| operands(&it.text)).map(of_operand).chain([0])
            {
                found.extend(self.between(program | operand, program | operand));
            }
        }
    }

    fn between(&self, first: Place, last: Place) -> impl ExactSizeIterator<Item = usize> {
        let rest = self.filed.split_at(self.filed.partition_point(|it| it.0 < first)).1;
        rest.split_at(rest.partition_point(|it| it.0 <= last)).0.iter().map(|it| it.1)
    }
}

fn of_program(word: &str) -> Place {
    hash(&program_key(word)) << 32
}

fn of_operand(word: &str) -> Place {
    hash(&word_key(word)) >> 32
}

fn hash(text: &str) -> u64 {
    FixedState::default().hash_one(text)
}

/// A word, and each end of it that could be a flag's value.
fn operands(word: &str) -> impl Iterator<Item = &str> {
    let after_letters = (2..word.len()).filter(|_| is_group(word)).filter_map(|at| word.get(at..));
    [word].into_iter().chain(word.split_once('=').map(|(_, value)| value)).chain(after_letters)
}

fn is_group(word: &str) -> bool {
    word.starts_with('-') && !word.starts_with("--")
}

fn in_order(mut positions: Vec<usize>) -> Vec<usize> {
    positions.sort_unstable();
    positions.dedup();
    positions
}
