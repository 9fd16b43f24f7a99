//! Works out what the expansions in a word stand for.
//!
//! Invariant: a word that comes out is literal, says what is [known](Unknown) of it, or has been
//! objected to.

use super::output;
use super::state::{State, Value};
use super::variables;
use super::walk::Walker;
use crate::finding::Concern;
use crate::path_use::Purpose;
use crate::syntax::{Source, SyntaxError, Unknown, Word};
use crate::wildcard::is_one_word;

/// Words as they were parsed, or with their expansions worked out.
pub(super) enum Words<'w> {
    Plain(&'w [Word]),
    Expanded(Vec<Word>),
}

/// For all the values in one command. `A=$A$A` doubles its length each time.
const MAX_VALUE_BYTES: usize = 256 * 1024;

impl Walker<'_> {
    pub(super) fn expand_all<'w>(&mut self, words: &'w [Word], state: &State) -> Words<'w> {
        if words.iter().any(|word| word.dynamic) {
            Words::Expanded(words.iter().map(|word| self.expand(word, state, true)).collect())
        } else {
            Words::Plain(words)
        }
    }

    /// `splits` says that an unquoted value is split at white space, and its wildcards expanded.
    pub(super) fn expand(&mut self, word: &Word, state: &State, splits: bool) -> Word {
        if !word.dynamic {
            return word.outer();
        }
        for script in &word.substitutions {
            if word.expansions.is_empty() || !self.is_settled || output::literal(script).is_none() {
                self.node(script, state);
            }
        }
        let is_workable = self.is_settled && !word.expansions.is_empty();
        let Some(expanded) = is_workable.then(|| self.work_out(word, state, splits)).flatten()
        else {
            self.open_ended(Concern::Dynamic, &word.text);
            if self.effects.is_confined {
                self.secret_variables(word);
            }
            return word.outer();
        };
        self.note(|trace| trace.is_open_ended |= expanded.dynamic);
        expanded
    }

    /// An assignment that lasts for the rest of the line.
    pub(super) fn set(&mut self, assignment: &Word, state: &State) -> State {
        let word = self.expand(assignment, state, false);
        let (name, text) = word.text.split_once('=').unwrap_or_default();
        if !variables::is_ordinary(name) {
            self.open_ended(Concern::Variable, name);
            return state.clone();
        }
        self.assigned.push(name.to_owned());
        let value = match assignment.expansions.as_slice() {
            _ if !word.dynamic => Some(Value::Literal(text.to_owned())),
            _ if word.unknown.is_none() => None,
            [only] if only.at == (name.len() + 1..assignment.text.len()) => {
                value_of(&only.source, assignment, state)
            }
            _ => Some(Value::Any),
        };
        state.with(name, value)
    }

    fn work_out(&mut self, word: &Word, state: &State, splits: bool) -> Option<Word> {
        let own_glob = word.glob.filter(|_| splits);
        // Quoted, so that nothing in a value is taken for a list in braces or for syntax.
        let mut new = Word { quoted: true, is_single: own_glob.is_none(), ..Word::default() };
        let mut copied = 0;
        let copy = |new: &mut Word, from: usize, to: usize| {
            let glob = own_glob.filter(|at| (from..to).contains(at));
            new.glob = new.glob.or(glob.map(|at| new.text.len() + at - from));
            word.text.get(from..to).map(|text| new.text.push_str(text))
        };
        for expansion in &word.expansions {
            copy(&mut new, copied, expansion.at.start)?;
            copied = expansion.at.end;
            let splits = splits && !expansion.is_quoted;
            let is_alone = expansion.at.len() == word.text.len();
            let mut value = value_of(&expansion.source, word, state)?;
            // The shell may know its folder by another name, which only a whole path makes up for.
            let starts_path = (expansion.at.start == 0
                || word.text.get(..expansion.at.start)?.ends_with('='))
                && matches!(word.text.as_bytes().get(copied), None | Some(b'/'));
            if is_folder(&expansion.source, word) && !starts_path {
                value = Value::Any;
            }
            let is_text = new.unknown == Some(Unknown::Text);
            match value {
                // bash would split it, and zsh would not.
                Value::Literal(text) if splits && !is_one_word(&text) => return None,
                Value::Literal(text) => new.text.push_str(&text),
                Value::Match { text, glob, folders } => {
                    if splits {
                        // With no match, the glob itself is split.
                        is_one_word(&text.replace(['*', '?', '['], "a")).then_some(())?;
                        self.use_path(Purpose::Split, &folders, &text, Some(glob));
                    }
                    new.glob = new.glob.or(Some(new.text.len() + glob));
                    new.text.push_str(&text);
                    new.unknown = Some(match is_alone && folders == state.folders {
                        _ if is_text => Unknown::Text,
                        true => Unknown::Match,
                        false => Unknown::LikeMatch,
                    });
                }
                Value::Any if splits => return None,
                Value::Digits | Value::Plain | Value::Any => {
                    let is_digits = is_alone && value == Value::Digits;
                    new.text.push_str(if is_digits {
                        "0"
                    } else {
                        word.text.get(expansion.at.clone())?
                    });
                    new.unknown = Some(if is_digits { Unknown::Digits } else { Unknown::Text });
                    new.is_single &= !splits || matches!(expansion.source, Source::Status);
                }
            }
            if self.value_bytes + new.text.len() > MAX_VALUE_BYTES {
                self.unreadable(SyntaxError::TooManyParts);
                return None;
            }
        }
        copy(&mut new, copied, word.text.len())?;
        self.value_bytes += new.text.len();
        if new.unknown == Some(Unknown::Text) {
            new.glob = None;
            // The value would be part of a pattern.
            if own_glob.is_some() {
                return None;
            }
        }
        new.dynamic = new.unknown.is_some();
        Some(new)
    }
}

fn value_of(source: &Source, word: &Word, state: &State) -> Option<Value> {
    match source {
        _ if is_folder(source, word) => Some(match &*state.folders {
            [only] => Value::Literal(only.clone()),
            _ => Value::Any,
        }),
        Source::Variable(name) => state.value(name).cloned(),
        Source::Status => Some(Value::Digits),
        Source::Output(index) => word.substitutions.get(*index).map(output::value),
    }
}

fn is_folder(source: &Source, word: &Word) -> bool {
    match source {
        Source::Variable(name) => name == "PWD",
        Source::Status => false,
        Source::Output(index) => word.substitutions.get(*index).is_some_and(output::is_folder),
    }
}

impl std::ops::Deref for Words<'_> {
    type Target = [Word];

    fn deref(&self) -> &[Word] {
        match self {
            Self::Plain(words) => words,
            Self::Expanded(words) => words,
        }
    }
}
