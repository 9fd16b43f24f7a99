//! Splits text roughly as a shell would. The text may be prose around a command, or a cut one, so
//! nothing here can fail.

use std::ops::Range;

pub(super) const MASK: &str = "[masked]";

/// The commands that `|` joins, with their here-documents.
#[derive(Default)]
pub(super) struct Pipeline<'a> {
    /// Operators are words too.
    pub(super) words: Vec<Word<'a>>,
    pub(super) documents: Vec<Range<usize>>,
}

#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    /// Without the quotes around it.
    pub(super) text: &'a str,
    pub(super) start: usize,
}

impl Word<'_> {
    pub(super) fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

/// The text from `start` for as long as its bytes pass. `test` treats all non-ASCII bytes alike.
pub(super) fn run(text: &str, start: usize, test: impl Fn(u8) -> bool) -> &str {
    let rest = text.get(start..).unwrap_or_default();
    rest.get(..rest.bytes().position(|byte| !test(byte)).unwrap_or(rest.len())).unwrap_or_default()
}

/// Whether a value only says where the secret is, or stands in for it.
pub(super) fn is_reference(value: &str) -> bool {
    let names_variable = |name: &str| {
        name.starts_with(['{', '('])
            || name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    is_in_brackets(value)
        || value.trim_matches(['*', '.', '…']).is_empty()
        || value.trim_start_matches('\\').strip_prefix('$').is_some_and(names_variable)
        || ["`", "{{", "%s", "op://", "env:"].iter().any(|start| value.starts_with(start))
        || (!value.is_empty() && MASK.starts_with(value))
        || value.starts_with(MASK)
}

/// As `{token}` and `<your key>` are. A whole document can start so too, and so can a password.
fn is_in_brackets(value: &str) -> bool {
    let Some(inside) = value.strip_prefix(['{', '<']) else { return false };
    let has_fields =
        inside.contains(": ") || (inside.contains(':') && inside.contains(['"', '\'']));
    let is_document = has_fields || inside.contains('\n') || inside.contains("</");
    // Outside quotes, we get it only up to its first space or quote.
    let is_first_word = inside.chars().all(|c| c.is_ascii_alphabetic() || "_-.[(".contains(c));
    is_first_word || (inside.ends_with(['}', '>']) && !is_document)
}

/// Gives `take` each in turn. One is held back only for a here-document on its line.
pub(super) fn pipelines<'a>(text: &'a str, mut take: impl FnMut(Pipeline<'a>)) {
    let (mut done, mut current) = (Vec::<Pipeline<'_>>::new(), Pipeline::default());
    // Each delimiter, with the index of its pipeline.
    let mut open_documents = Vec::new();
    let mut at = 0;
    while let Some(rest) = text.get(at..).filter(|rest| !rest.is_empty()) {
        let starts = |options: &[&str]| {
            options.iter().find(|option| rest.starts_with(**option)).map(|option| option.len())
        };
        if let Some(length) = starts(&[" ", "\t", "\r", "\\\n"]) {
            at += length;
        } else if let Some(length) = starts(&["&>>", "&>", "<<<", "<<-", "<<", ">>", ">|", ">&"])
            .or(starts(&["<", ">", "|", "(", ")"]).filter(|_| !rest.starts_with("||")))
        {
            current.words.push(Word { text: rest.split_at(length).0, start: at });
            at += length;
        } else if let Some(length) = starts(&["\n", ";", "&&", "||", "&"]) {
            done.push(std::mem::take(&mut current));
            at += length;
            if rest.starts_with('\n') {
                for (delimiter, owner) in std::mem::take(&mut open_documents) {
                    let (body, next) = document(text, at, delimiter);
                    done.get_mut::<usize>(owner).into_iter().for_each(|owner| {
                        owner.documents.push(body.clone());
                    });
                    at = next;
                }
            }
            if open_documents.is_empty() {
                done.drain(..).for_each(&mut take);
            }
        } else {
            let (word, length) = word(rest, at);
            if current.words.last().is_some_and(|last| matches!(last.text, "<<" | "<<-")) {
                open_documents.push((word.text.trim_start_matches('\\'), done.len()));
            }
            current.words.push(word);
            at += length;
        }
    }
    done.into_iter().chain([current]).for_each(take);
}

/// The word that `rest` starts with, and its length with its quotes.
fn word(rest: &str, start: usize) -> (Word<'_>, usize) {
    let (mut quote, mut is_escaped) = (None, false);
    let ends = |&(at, c): &(usize, char)| {
        match (std::mem::take(&mut is_escaped), quote, c) {
            (true, ..) => {}
            (_, None | Some('"'), '\\') => is_escaped = true,
            (_, Some(open), _) if open == c => quote = None,
            // The apostrophe of prose opens nothing.
            (_, None, '\'') if is_apostrophe(rest, at) => {}
            (_, None, '\'' | '"') => quote = Some(c),
            (_, None, _) => return at > 0 && " \t\r\n;&|<>()".contains(c),
            _ => {}
        }
        false
    };
    let length = rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at);
    let whole = rest.split_at(length).0;
    let unquoted = ['\'', '"'].iter().find_map(|&q| whole.strip_prefix(q)?.strip_suffix(q));
    let word = unquoted.map_or(Word { text: whole, start }, |text| Word { text, start: start + 1 });
    (word, length)
}

fn is_apostrophe(word: &str, at: usize) -> bool {
    let (before, after) = word.split_at(at);
    !before.is_empty()
        && before.bytes().all(|byte| byte.is_ascii_alphabetic())
        && ["'s ", "'t ", "'re ", "'ll ", "'ve ", "'d ", "'m "].iter().any(|s| after.starts_with(s))
}

/// A here-document's body, and where the text goes on after it.
fn document(text: &str, start: usize, delimiter: &str) -> (Range<usize>, usize) {
    let mut at = start;
    for line in text.get(start..).unwrap_or_default().split_inclusive('\n') {
        if line.trim() == delimiter {
            return (start..at.saturating_sub(1).max(start), at + line.len());
        }
        at += line.len();
    }
    (start..at, at)
}
