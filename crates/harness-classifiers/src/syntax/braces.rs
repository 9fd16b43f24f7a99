//! Brace expansion. One plain list in a path or a flag's value counts as a glob, since it gives
//! several words of one kind. Any other leaves the word unknown.

use std::borrow::Cow;

use super::node::Word;
use crate::wildcard;

/// The unquoted braces of the word that is being read.
#[derive(Default)]
pub(super) struct Braces {
    first_open: Option<usize>,
    last_close: Option<usize>,
}

/// Each choice copies the rest of the word.
const MAX_LIST_WORD_BYTES: usize = 512;

impl Braces {
    pub(super) fn open(&mut self, word: &Word) {
        self.first_open = self.first_open.or(Some(word.text.len()));
    }

    pub(super) fn close(&mut self, word: &Word) {
        self.last_close = Some(word.text.len());
    }

    pub(super) fn finish(self, word: &mut Word) {
        let Some((open, close)) = self.first_open.zip(self.last_close) else { return };
        let inside = word.text.get(open + 1..close).unwrap_or_default();
        if !inside.contains(',') && !inside.contains("..") {
            return;
        }
        let (head, tail) = (word.text.split_at(open).0, word.text.split_at(close + 1).1);
        // What the word starts with then does not depend on the list.
        let is_anchored = head.contains('/') || (head.starts_with("--") && head.contains('='));
        let is_plain = |choice: &str| {
            !choice.is_empty()
                && choice.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_./*".contains(&b))
        };
        let is_one_list =
            inside.contains(',') && ![head, tail].iter().any(|s| s.contains(['{', '}']));
        // Quoted text could hide braces, and a colon could become part of a URL.
        let is_bare = !word.quoted && word.expansions.is_empty() && !word.text.contains(':');
        let is_short =
            word.text.len() <= MAX_LIST_WORD_BYTES && wildcard::alternatives(&word.text).is_some();
        if is_anchored && is_one_list && is_bare && is_short && inside.split(',').all(is_plain) {
            word.glob = Some(word.glob.map_or(open, |glob| glob.min(open)));
            word.has_list = true;
        } else {
            word.dynamic = true;
        }
    }
}

impl Word {
    /// Each text that the word can stand for, with where its first wildcard is. The first is the
    /// word itself, since `sh` expands no braces.
    pub(crate) fn spellings(&self) -> impl Iterator<Item = (Cow<'_, str>, Option<usize>)> {
        let choices = (self.has_list && !self.dynamic).then(|| wildcard::alternatives(&self.text));
        let expanded = choices.flatten().into_iter().flatten().map(|text| {
            let glob = text.find(['*', '?', '[']);
            (text.into(), glob)
        });
        [(self.text.as_str().into(), self.glob)].into_iter().chain(expanded)
    }
}
