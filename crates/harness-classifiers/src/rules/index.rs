//! Finds the few shell rules that could bear on a command, so that their number hardly matters.
//!
//! Invariant: the first rule that hits or covers a command, and the first that may, are both among its
//! candidates.

use std::collections::HashMap;

use super::hit::{is_flag, program_key, word_key};
use super::pattern::{MAX_PIECES, Pattern, pieces};
use crate::shell::{Carries, Invocation, Token};

/// Positions in a list of patterns, each list in order.
#[derive(Debug, Default)]
pub(super) struct Index {
    programs: HashMap<String, Program>,
    /// Those whose program has a wildcard in it.
    any_program: Vec<usize>,
    first_command: Option<usize>,
    pub(super) redirects: Vec<usize>,
}

#[derive(Debug, Default)]
struct Program {
    all: Vec<usize>,
    /// By the last operand that has no wildcard.
    by_operand: HashMap<String, Vec<usize>>,
    without_operand: Vec<usize>,
}

/// A value can start after any letter of a group of flags. In a longer word, it is not looked for.
const MAX_GROUP_BYTES: usize = 32;

impl Index {
    pub(super) fn add(&mut self, position: usize, pattern: &Pattern) {
        let Pattern::Command { words, .. } = pattern else { return self.redirects.push(position) };
        self.first_command.get_or_insert(position);
        let Some((program, rest)) = words.split_first().filter(|(it, _)| !it.text.contains('*'))
        else {
            return self.any_program.push(position);
        };
        let program = self.programs.entry(program_key(&program.text).into_owned()).or_default();
        program.all.push(position);
        match rest.iter().rfind(|word| word.is_literal && !is_flag(word)) {
            Some(operand) => program.by_operand.entry(word_key(&operand.text)).or_default(),
            None => &mut program.without_operand,
        }
        .push(position);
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
            let Some(program) = self.programs.get(&*program_key(&start.text)) else { continue };
            if seen.contains(&program.all.first()) {
                continue;
            }
            seen.push(program.all.first());
            let is_open = |word: &Token| {
                !word.is_literal || (is_group(&word.text) && word.text.len() > MAX_GROUP_BYTES)
            };
            if words.iter().any(is_open) {
                found.extend(&program.all);
                continue;
            }
            found.extend(&program.without_operand);
            for operand in words.iter().flat_map(|word| operands(&word.text)) {
                found.extend(program.by_operand.get(&word_key(operand)).into_iter().flatten());
            }
        }
    }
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
