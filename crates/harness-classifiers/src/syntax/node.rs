//! The tree of a command.

use std::ops::Range;

#[derive(Debug)]
pub(crate) enum Node {
    Command(Command),
    Sequence(Vec<Node>),
    Pipeline(Vec<Node>),
    And(Box<Node>, Box<Node>),
    Or(Box<Node>, Box<Node>),
    Not(Box<Node>),
    Subshell(Box<Node>),
    /// A compound command, with the redirects that apply to all of it.
    Redirected(Box<Node>, Vec<Redirect>),
    /// `for name in words; do body; done`.
    Loop {
        name: Word,
        words: Vec<Word>,
        body: Box<Node>,
    },
    /// A construct that is never approved, kept so that rules can look inside it.
    Unsupported {
        construct: &'static str,
        words: Vec<Word>,
        body: Vec<Node>,
    },
}

#[derive(Debug, Default)]
pub(crate) struct Command {
    pub(crate) assignments: Vec<Word>,
    pub(crate) words: Vec<Word>,
    pub(crate) redirects: Vec<Redirect>,
}

#[derive(Debug, Default)]
pub(crate) struct Word {
    /// The word without its quotes. Expansions stay as they were written.
    pub(crate) text: String,
    /// Where the first unquoted `*`, `?`, `[` or list in braces is.
    pub(crate) glob: Option<usize>,
    pub(crate) has_list: bool,
    /// Whether part of it is known only when the command runs.
    pub(crate) dynamic: bool,
    pub(crate) quoted: bool,
    /// Whether it starts with an unquoted `NAME=`.
    pub(crate) assigns: bool,
    pub(crate) substitutions: Vec<Node>,
    /// Empty unless these are all that makes it dynamic.
    pub(crate) expansions: Vec<Expansion>,
    /// Set once its expansions have been worked out, if some have no one value.
    pub(crate) unknown: Option<Unknown>,
    /// Whether it stays one word, though it has a glob or an unknown part.
    pub(crate) is_single: bool,
}

/// A part of a word that the shell replaces with a value, and with no other effect.
#[derive(Debug)]
pub(crate) struct Expansion {
    /// Where it is in the word's text.
    pub(crate) at: Range<usize>,
    pub(crate) source: Source,
    pub(crate) is_quoted: bool,
}

#[derive(Debug)]
pub(crate) enum Source {
    Variable(String),
    /// `$?`.
    Status,
    /// What the word's substitution with this index prints.
    Output(usize),
}

/// All that is known of a word's value.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Unknown {
    /// It is one of the names that the word's glob matches.
    Match,
    /// It fits the word's glob, but need not exist.
    LikeMatch,
    Digits,
    /// No wildcard in it is expanded.
    Text,
}

#[derive(Debug)]
pub(crate) struct Redirect {
    pub(crate) kind: RedirectKind,
    pub(crate) target: Word,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum RedirectKind {
    /// Standard input from a file.
    Read,
    /// Standard output or error to a file.
    Write,
    /// Standard input from a here-document or here-string.
    Text,
    /// Standard output to standard error, or the reverse.
    Merge,
    /// Any other use of a descriptor.
    Other,
}

impl Word {
    pub(crate) fn is_literal(&self) -> bool {
        !self.dynamic && self.glob.is_none()
    }

    /// Whether a glob can make several words of it.
    pub(crate) fn multiplies(&self) -> bool {
        self.glob.is_some() && !self.is_single
    }

    /// The word without the commands inside it, and so with no value to work out.
    pub(crate) fn outer(&self) -> Self {
        let Self { glob, has_list, dynamic, quoted, assigns, .. } = *self;
        Self {
            text: self.text.clone(),
            glob,
            has_list,
            dynamic,
            quoted,
            assigns,
            ..Self::default()
        }
    }
}
