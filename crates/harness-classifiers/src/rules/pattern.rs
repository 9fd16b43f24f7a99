//! The pattern of one shell rule. It is matched narrowly to allow, and widely to deny or ask.

use super::hit::{Hit, hits, matches};
use super::pasted;
use crate::error::SettingError;
use crate::paths;
use crate::shell::{Carries, Invocation, Token, is_separator};
use crate::syntax::{self, Command, Node, RedirectKind, Word};
use crate::wildcard::{fold, matches as fits};

#[derive(Clone, Debug)]
pub(super) enum Pattern {
    /// A program and its arguments. If `open`, any more may follow.
    Command {
        words: Vec<Token>,
        open: bool,
    },
    Redirect {
        writes: bool,
        target: Token,
    },
}

const INVALID: SettingError = SettingError::new(
    "shell rule",
    "must be one command such as `git push *` or one redirect such as `> logs/*`, \
     with no assignment, no expansion and no wildcard but `*`",
);

impl Pattern {
    /// Whether it surely parses, and has no other reading.
    pub(super) fn is_plain(text: &str) -> bool {
        syntax::is_plain_command(text) && !text.ends_with(":*")
    }

    /// Each pattern that the author of a deny or ask rule could have meant.
    pub(super) fn readings(text: &str) -> Result<Vec<Self>, SettingError> {
        let plain = pasted::plain(text);
        let meant = pasted::unwrapped(&plain, &["Bash"]).trim_start_matches("$ ");
        // To Claude Code a last `:*` is any arguments, but `npm run e2e:*` means what it says too.
        let open = meant.strip_suffix(":*").map(|command| format!("{command} *"));
        let mut texts = vec![meant];
        texts.extend(open.as_deref().into_iter().chain((text.trim() != meant).then_some(text)));
        let mut patterns = texts.into_iter().map(Self::parse);
        let first = patterns.next().unwrap_or(Err(INVALID))?;
        Ok([first].into_iter().chain(patterns.flatten()).collect())
    }

    pub(super) fn parse(text: &str) -> Result<Self, SettingError> {
        let tree = syntax::parse(text.trim()).map_err(|_| INVALID)?;
        let Command { assignments, words, redirects } = only_command(&tree).ok_or(INVALID)?;
        let token = |word: &Word| {
            let other_wildcard = word.glob.is_some() && word.text.contains(['?', '[', '{']);
            if word.dynamic || other_wildcard { Err(INVALID) } else { Ok(Token::from(word)) }
        };
        match (assignments.as_slice(), words.as_slice(), redirects.as_slice()) {
            ([], [], [redirect])
                if matches!(redirect.kind, RedirectKind::Read | RedirectKind::Write) =>
            {
                let writes = redirect.kind == RedirectKind::Write;
                Ok(Self::Redirect { writes, target: token(&redirect.target)? })
            }
            ([], [_, ..], []) => {
                let mut words = words.iter().map(token).collect::<Result<Vec<_>, _>>()?;
                let open = words.pop_if(|last| last.text == "*" && !last.is_literal).is_some();
                Ok(Self::Command { words, open })
            }
            _ => Err(INVALID),
        }
    }

    pub(super) fn covers_command(&self, given: &[Token]) -> bool {
        let Self::Command { words, open } = self else { return false };
        (given.len() == words.len() || (*open && given.len() > words.len()))
            && words.iter().zip(given).all(|(pattern, word)| covers(pattern, word))
    }

    pub(super) fn covers_redirect(&self, is_write: bool, file: &Token) -> bool {
        matches!(self, Self::Redirect { writes, target } if *writes == is_write && covers(target, file))
    }

    pub(super) fn hits_redirect(&self, is_write: bool, file: &Token) -> Hit {
        let Self::Redirect { writes, target } = self else { return Hit::No };
        let same_name =
            || fits(&fold(paths::base_name(&target.text)), &fold(paths::base_name(&file.text)));
        match () {
            () if *writes != is_write => Hit::No,
            () if matches(target, file.text.trim_start_matches("./")) => Hit::Yes,
            // The same file has many paths.
            () if !file.is_literal || (same_name() && !target.text.ends_with("/*")) => Hit::Maybe,
            () if fits(
                &["*/", target.text.trim_start_matches('/')].concat(),
                &paths::clean(&file.text),
            ) =>
            {
                Hit::Maybe
            }
            () => Hit::No,
        }
    }

    pub(super) fn hits_command(&self, invocation: &Invocation) -> Hit {
        let Self::Command { words: pattern, .. } = self else { return Hit::No };
        let words = invocation.words.as_slice();
        let anywhere = |words: &[Token]| {
            let starts = (0..words.len()).map(|at| hits(pattern, words.split_at(at).1));
            starts.max().unwrap_or(Hit::No)
        };
        match invocation.carries {
            Carries::No => hits(pattern, words),
            Carries::Yes => anywhere(words),
            Carries::Maybe { from } => {
                let pieces = pieces(words, from);
                let inner = if pieces.len() > MAX_PIECES { Hit::Maybe } else { anywhere(&pieces) };
                hits(pattern, words).max(inner.min(Hit::Maybe))
            }
        }
    }
}

/// Keeps the search, which is quadratic at worst, short.
pub(super) const MAX_PIECES: usize = 4096;

/// The words that a shell could make of the arguments from this one on.
pub(super) fn pieces(words: &[Token], from: usize) -> Vec<Token> {
    let pieces = words.iter().skip(from).flat_map(|word| word.text.split(is_separator));
    let token = |text: &str| Token { text: text.to_owned(), is_literal: true };
    pieces.filter(|text| !text.is_empty()).map(token).collect()
}

fn only_command(node: &Node) -> Option<&Command> {
    match node {
        Node::Command(command) => Some(command),
        Node::Sequence(nodes) | Node::Pipeline(nodes) if nodes.len() == 1 => {
            only_command(nodes.first()?)
        }
        _ => None,
    }
}

/// A wildcard never stands for a way out of the folder, or for the dash of a flag.
fn covers(pattern: &Token, word: &Token) -> bool {
    let escapes = paths::climbs(&word.text)
        || (pattern.text.starts_with('*') && word.text.starts_with(['/', '-']));
    word.is_literal && matches(pattern, &word.text) && (pattern.is_literal || !escapes)
}
