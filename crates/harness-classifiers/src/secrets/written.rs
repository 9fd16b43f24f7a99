//! Text on its way into a protected file, which is secret whatever it looks like.

use std::ops::Range;

use super::words::{Pipeline, Word};
use crate::lists::is_listed;
use crate::protected::ProtectedFiles;

const REDIRECTS: [&str; 5] = [">", ">>", ">|", "&>", "&>>"];
/// Words that say how the text is written, and are not part of it.
const SYNTAX: &str = "( ) { } < > >> >| >& &> &>> << <<- <<< | 1 2 Run exactly cat do done echo \
    else fi for if perl printf sed sudo tee then /dev/null";

/// Follows the pipelines of one script.
#[derive(Default)]
pub(super) struct ByCommands {
    /// The text of those since the last that wrote such a file.
    unwritten: Vec<Range<usize>>,
}

impl ByCommands {
    pub(super) fn next(
        &mut self,
        pipeline: &Pipeline<'_>,
        protected: &ProtectedFiles,
        found: &mut Vec<Range<usize>>,
    ) {
        let is_protected = |word: &Word<'_>| is_protected_path(word.text, protected);
        let (words, earlier) = (&pipeline.words, self.unwritten.len());
        self.unwritten.extend(pipeline.documents.iter().cloned());
        self.unwritten
            .extend(text_of(pipeline).filter(|word| !is_protected(word)).map(Word::range));
        let after = |test: &dyn Fn(&str) -> bool| {
            words.iter().skip_while(|word| !test(word.text)).skip(1).any(is_protected)
        };
        let is_redirect = |pair: &[Word<'_>]| matches!(pair, [operator, file] if REDIRECTS.contains(&operator.text) && is_protected(file));
        let edits = words.iter().any(|word| matches!(word.text, "sed" | "perl"))
            && after(&|word| ["-i", "-pi", "--in-place"].iter().any(|it| word.starts_with(it)));
        if edits || after(&|word| word == "tee") || words.windows(2).any(is_redirect) {
            // The redirect of a group takes the output of all that came before.
            let ends_group =
                words.iter().any(|word| matches!(word.text, "}" | ")" | "done" | "fi"));
            found.extend(self.unwritten.drain(..).skip(if ends_group { 0 } else { earlier }));
        }
    }
}

/// The arguments of the commands that make text from them.
fn text_of<'p, 'a>(pipeline: &'p Pipeline<'a>) -> impl Iterator<Item = &'p Word<'a>> {
    let is_syntax = |word: &Word<'_>| {
        let is_flag = word.text.starts_with('-') && word.text.len() <= 3;
        is_flag || is_listed(SYNTAX, word.text)
    };
    pipeline.words.split(|word| word.text == "|").flat_map(move |command| {
        let makes_text =
            |word: &Word<'_>| matches!(word.text, "echo" | "printf" | "sed" | "perl" | "<<<");
        command
            .iter()
            .skip_while(move |word| !makes_text(word))
            .filter(move |word| !is_syntax(word))
    })
}

/// The lines that a patch, in Codex's form or git's, gives for a protected file.
pub(super) fn by_patches(text: &str, protected: &ProtectedFiles, found: &mut Vec<Range<usize>>) {
    let (mut at, mut is_inside) = (0, false);
    for line in text.split_inclusive('\n') {
        let headers = ["*** Add File: ", "*** Update File: ", "+++ "];
        if let Some(path) = headers.iter().find_map(|header| line.strip_prefix(header)) {
            is_inside = is_protected_path(path.trim(), protected);
        } else if is_inside && line.starts_with(['+', '-', ' ']) {
            found.push(at + 1..at + line.trim_end().len().max(1));
        }
        at += line.len();
    }
}

/// Whether a script in any language quotes a protected file's name and writes something.
pub(super) fn by_script(script: &str, protected: &ProtectedFiles) -> bool {
    [".write(", ".write_text(", "writeFile", "appendFile"].iter().any(|call| script.contains(call))
        && script.split(['\'', '"']).skip(1).step_by(2).any(|it| is_protected_path(it, protected))
}

pub(super) fn is_protected_path(text: &str, protected: &ProtectedFiles) -> bool {
    let name = text.rsplit('/').next().unwrap_or_default();
    text.len() <= 4096
        && !name.contains([' ', '='])
        && !text.contains('\n')
        && protected.contains(text)
}
