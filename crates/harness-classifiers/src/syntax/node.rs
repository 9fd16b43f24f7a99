//! The tree of a command.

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

impl Word {
    pub(crate) fn is_literal(&self) -> bool {
        !self.dynamic && self.glob.is_none()
    }
}
