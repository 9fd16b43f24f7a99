//! Reads a bash command into a small tree, within fixed bounds.
//!
//! The grammar is rable's. It is given an outline of the command, with a placeholder for each word
//! and redirect, because it leaves some substitutions unparsed, ends some here-documents earlier
//! than bash does, and recurses without a usable limit. [`outline`] makes that outline and
//! enforces the bounds, [`scanner`] reads the words, and [`tree`] puts them back.

mod braces;
mod outline;
mod scanner;
mod tree;

/// The longest command that is read at all.
pub(crate) const MAX_COMMAND_BYTES: usize = 64 * 1024;
/// How deep groups, substitutions and inner shells may nest.
pub(crate) const MAX_DEPTH: usize = 32;

pub(crate) fn parse(command: &str) -> Result<Node, SyntaxError> {
    parse_within(command, 0, &mut Budget::default())
}

/// Parses a script that an outer one holds, such as the argument of `bash -c`.
pub(crate) fn parse_within(
    command: &str,
    depth: usize,
    budget: &mut Budget,
) -> Result<Node, SyntaxError> {
    if command.len() > MAX_COMMAND_BYTES {
        return Err(SyntaxError::TooLong);
    }
    if command.contains('\0') {
        return Err(SyntaxError::Unreadable);
    }
    outline::script(&mut scanner::Scanner::new(command, depth, budget), outline::End::Input)
}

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
    /// Whether part of it is known only when the command runs.
    pub(crate) dynamic: bool,
    pub(crate) quoted: bool,
    /// Whether it starts with an unquoted `NAME=`.
    pub(crate) assigns: bool,
    pub(crate) substitutions: Vec<Node>,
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

#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
pub(crate) enum SyntaxError {
    #[error("is longer than 64 KiB")]
    TooLong,
    #[error("is nested deeper than 32")]
    TooDeep,
    #[error("has too many parts")]
    TooManyParts,
    #[error("is not valid bash, or uses syntax that is not understood")]
    Unreadable,
}

/// What one command may still spend, inner scripts included. It bounds both time and recursion.
#[derive(Debug)]
pub(crate) struct Budget {
    words: usize,
    operators: usize,
    compounds: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { words: 4096, operators: 512, compounds: 64 }
    }
}

fn spend(counter: &mut usize) -> Result<(), SyntaxError> {
    *counter = counter.checked_sub(1).ok_or(SyntaxError::TooManyParts)?;
    Ok(())
}

impl Word {
    pub(crate) fn is_literal(&self) -> bool {
        !self.dynamic && self.glob.is_none()
    }
}
