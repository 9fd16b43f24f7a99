//! The pattern of one shell rule. It is matched narrowly to allow, and widely to deny or ask.

use crate::shell::{Carries, Invocation, Token, is_separator};
use crate::syntax::{self, Command, Node, RedirectKind, Word};
use crate::wildcard::{self, fold};
use crate::{SettingError, paths};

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

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Hit {
    No,
    Maybe,
    Yes,
}

const INVALID: SettingError = SettingError::new(
    "shell rule",
    "must be one command such as `git push *` or one redirect such as `> logs/*`, \
     with no assignment, no expansion and no wildcard but `*`",
);

impl Pattern {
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
                let pieces = words.iter().skip(from).flat_map(|word| word.text.split(is_separator));
                let token = |text: &str| Token { text: text.to_owned(), is_literal: true };
                let pieces: Vec<_> = pieces.filter(|text| !text.is_empty()).map(token).collect();
                let inner = if pieces.len() > MAX_PIECES { Hit::Maybe } else { anywhere(&pieces) };
                hits(pattern, words).max(inner.min(Hit::Maybe))
            }
        }
    }
}

/// Keeps the search, which is quadratic at worst, short.
const MAX_PIECES: usize = 4096;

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

fn matches(pattern: &Token, text: &str) -> bool {
    if pattern.is_literal { pattern.text == text } else { fits(&pattern.text, text) }
}

fn fits(pattern: &str, text: &str) -> bool {
    wildcard::matches(pattern, text)
}

/// The program by any path and in any case, the flags in any order, and more arguments too.
fn hits(pattern: &[Token], words: &[Token]) -> Hit {
    let Some((expected, pattern)) = pattern.split_first() else { return Hit::Yes };
    let Some((program, arguments)) = words.split_first() else { return Hit::No };
    if !program.is_literal {
        return Hit::Maybe;
    }
    if !fits(&fold(paths::base_name(&expected.text)), &fold(paths::base_name(&program.text))) {
        return Hit::No;
    }
    let flags = pattern.iter().filter(|word| is_flag(word)).map(|flag| has_flag(flag, arguments));
    flags.fold(has_operands(pattern, arguments), Hit::min)
}

fn is_flag(word: &Token) -> bool {
    word.text.len() > 1 && word.text.starts_with('-')
}

fn has_flag(flag: &Token, arguments: &[Token]) -> Hit {
    let letters = |word: &'_ Token| is_flag(word) && !word.text.starts_with("--");
    let in_a_group =
        |letter| arguments.iter().any(|word| letters(word) && word.text.contains(letter));
    let name = |word: &Token| word.text.split('=').next().unwrap_or_default().to_owned();
    let abbreviates = |word: &Token| name(word).len() > 2 && flag.text.starts_with(&name(word));
    if arguments.iter().any(|word| matches(flag, &word.text) || matches(flag, &name(word)))
        || (letters(flag) && flag.text.chars().all(in_a_group))
    {
        Hit::Yes
    } else if arguments.iter().any(|word| !word.is_literal || abbreviates(word)) {
        Hit::Maybe
    } else {
        Hit::No
    }
}

/// Yes if the pattern's operands come first, flags and their values aside, and maybe if later.
fn has_operands(pattern: &[Token], arguments: &[Token]) -> Hit {
    let mut expected = pattern.iter().filter(|word| !is_flag(word)).peekable();
    let (mut hit, mut after_flag) = (Hit::Yes, false);
    for word in arguments {
        let Some(next) = expected.peek() else { break };
        let same_path = || paths::names(&word.text).eq(paths::names(&next.text));
        if matches(next, &word.text) || (!is_flag(word) && same_path()) {
            expected.next();
        } else if !word.is_literal && hit == Hit::Yes {
            return Hit::Maybe;
        } else if !is_flag(word) && !after_flag && !word.text.starts_with('+') {
            hit = Hit::Maybe;
        }
        after_flag = is_flag(word);
    }
    if expected.peek().is_none() { hit } else { Hit::No }
}
