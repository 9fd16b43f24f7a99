//! What rules need to know about a command, beyond its effects.

use crate::finding::Concern;
use crate::syntax::Word;

/// The allow rules that a user wrote.
pub(crate) trait Allowed {
    fn covers_command(&self, words: &[Token]) -> bool;
    fn covers_redirect(&self, is_write: bool, file: &Token) -> bool;
}

#[derive(Debug, Default)]
pub(crate) struct Trace {
    /// Everything that may start, wrappers included. Deny and ask rules look here.
    pub(crate) invocations: Vec<Invocation>,
    /// Every file that a redirect opens, with whether it is written.
    pub(crate) redirects: Vec<(bool, Token)>,
    /// What is left behind the wrappers. Allow rules must cover each.
    pub(crate) parts: Vec<Part>,
    /// Whether something may start that is not among the invocations.
    pub(crate) hides_commands: bool,
    /// Whether the text leaves open what the parts are or how they run.
    pub(crate) is_open_ended: bool,
    pub(crate) changes_folder: bool,
}

#[derive(Debug)]
pub(crate) struct Invocation {
    pub(crate) words: Vec<Token>,
    pub(crate) carries: Carries,
}

/// Whether a program runs a command that starts among its arguments.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Carries {
    No,
    /// It is not understood. Its first `from` words are its name and subcommands.
    Maybe {
        from: usize,
    },
    Yes,
}

#[derive(Debug)]
pub(crate) struct Part {
    pub(crate) words: Vec<Token>,
    /// Whether it reads only its input, and writes only its output.
    pub(crate) is_filter: bool,
    /// The wider rule that covers it, such as `cargo test <args>`.
    pub(crate) wider: Option<String>,
    /// Why its program needs a person or level `build`, if it does.
    pub(crate) concern: Option<Concern>,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub(crate) text: String,
    pub(crate) is_literal: bool,
}

impl From<&Word> for Token {
    fn from(word: &Word) -> Self {
        Self { text: word.text.clone(), is_literal: word.is_literal() }
    }
}

pub(super) fn tokens(words: &[Word]) -> Vec<Token> {
    words.iter().map(Token::from).collect()
}
