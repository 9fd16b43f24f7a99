//! Reads words as bash does: quotes, escapes and here-document bodies.

use super::bounds::{Budget, SyntaxError, spend};
use super::braces::Braces;
use super::node::{Node, Word};

type Result<T> = std::result::Result<T, SyntaxError>;

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum End {
    Input,
    /// The `)` of a substitution.
    Parenthesis,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Quoting {
    None,
    Double,
    HereDocument,
}

/// Reads the script of a substitution, which has words in turn.
type ReadScript = fn(&mut Scanner<'_>, End) -> Result<Node>;

pub(super) struct Scanner<'a> {
    pub(super) script: ReadScript,
    pub(super) rest: &'a str,
    pub(super) depth: usize,
    pub(super) budget: &'a mut Budget,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(
        text: &'a str,
        depth: usize,
        budget: &'a mut Budget,
        script: ReadScript,
    ) -> Self {
        Self { script, rest: text, depth, budget }
    }

    /// The next character, after any line continuations.
    pub(super) fn peek(&mut self) -> Option<char> {
        while let Some(rest) = self.rest.strip_prefix("\\\n") {
            self.rest = rest;
        }
        self.rest.chars().next()
    }

    /// Consumes `token` if it comes next. Line continuations may split it.
    pub(super) fn eat(&mut self, token: &str) -> bool {
        let start = self.rest;
        let found = token.chars().all(|c| self.peek() == Some(c) && self.bump().is_some());
        if !found {
            self.rest = start;
        }
        found
    }

    pub(super) fn at_process_substitution(&mut self) -> bool {
        let start = self.rest;
        let found = self.eat("<(") || self.eat(">(");
        self.rest = start;
        found
    }

    pub(super) fn skip_blanks(&mut self) {
        while matches!(self.peek(), Some(' ' | '\t')) {
            self.bump();
        }
    }

    /// A backslash does not continue a comment.
    pub(super) fn skip_comment(&mut self) {
        self.rest = self.rest.trim_start_matches(|c| c != '\n');
    }

    pub(super) fn word(&mut self) -> Result<Word> {
        spend(&mut self.budget.words)?;
        let (mut word, mut braces) = (Word::default(), Braces::default());
        while let Some(c) = self.peek() {
            if self.plain_run(&mut word) {
                continue;
            }
            match c {
                '<' | '>' if self.eat("<(") || self.eat(">(") => {
                    self.substitution(&mut word)?;
                    word.dynamic = true;
                }
                ' ' | '\t' | '\n' | '|' | '&' | ';' | '(' | ')' | '<' | '>' => break,
                _ => {
                    self.bump();
                    self.unquoted(c, &mut word, &mut braces)?;
                }
            }
        }
        if word.text.is_empty() && !word.quoted {
            return Err(SyntaxError::Unreadable);
        }
        braces.finish(&mut word);
        finish(&mut word);
        if matches!(word.text.as_str(), "[" | "[[") {
            word.glob = None;
        }
        Ok(word)
    }

    /// Reads the lines up to `delimiter`, and the substitutions that bash would run in them.
    pub(super) fn here_document(&mut self, delimiter: &Word, strip_tabs: bool) -> Result<Word> {
        let mut text = String::new();
        loop {
            if self.rest.is_empty() {
                return Err(SyntaxError::Unreadable);
            }
            let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
            self.rest = rest;
            let line = if strip_tabs { line.trim_start_matches('\t') } else { line };
            let tail = line.strip_prefix(delimiter.text.as_str());
            if tail == Some("") {
                break;
            }
            // Whether these two end the body depends on the version of bash.
            let closes_substitution = self.depth > 0 && tail.is_some_and(|t| t.contains(')'));
            if closes_substitution || (!delimiter.quoted && line.ends_with('\\')) {
                return Err(SyntaxError::Unreadable);
            }
            text.extend([line, "\n"]);
        }
        if delimiter.quoted {
            return Ok(Word { text, ..Word::default() });
        }
        let mut body = Word::default();
        Scanner::new(&text, self.depth, self.budget, self.script)
            .expanding_text(&mut body, None)?;
        finish(&mut body);
        Ok(body)
    }

    pub(super) fn bump(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    pub(super) fn required(&mut self) -> Result<char> {
        self.bump().ok_or(SyntaxError::Unreadable)
    }

    /// Copies the characters that mean nothing to the shell, and says whether there were any.
    fn plain_run(&mut self, word: &mut Word) -> bool {
        let plain = |b: &u8| b.is_ascii_alphanumeric() || matches!(b, b'-' | b'_' | b'.' | b'/');
        let length = self.rest.bytes().take_while(plain).count();
        let (run, rest) = self.rest.split_at(length);
        word.text.push_str(run);
        self.rest = rest;
        length > 0
    }

    fn unquoted(&mut self, c: char, word: &mut Word, braces: &mut Braces) -> Result<()> {
        match c {
            '\'' => {
                let (text, rest) = self.rest.split_once('\'').ok_or(SyntaxError::Unreadable)?;
                word.text.push_str(text);
                word.quoted = true;
                self.rest = rest;
                return Ok(());
            }
            '"' => return self.double_quoted(word),
            '\\' => {
                word.text.push(self.required()?);
                word.quoted = true;
                return Ok(());
            }
            '$' if self.eat("'") => return self.ansi_quoted(word),
            '$' if self.peek() == Some('"') => word.dynamic = true,
            '$' => return self.dollar(word, Quoting::None),
            '`' => return self.backticks(word, Quoting::None),
            '*' | '?' | '[' => word.glob = word.glob.or(Some(word.text.len())),
            '~' => {
                let in_value = word.assigns && word.text.ends_with(['=', ':']);
                word.dynamic |= word.text.is_empty() || in_value;
            }
            // To zsh, `=ls` is the path of `ls`.
            '=' if word.text.is_empty() => {
                word.dynamic |= self.peek().is_some_and(char::is_alphabetic);
            }
            '=' if !word.assigns && !word.quoted => {
                word.assigns = is_name(word.text.strip_suffix('+').unwrap_or(&word.text));
            }
            '{' => braces.open(word),
            '}' => braces.close(word),
            _ => {}
        }
        word.text.push(c);
        Ok(())
    }

    pub(super) fn double_quoted(&mut self, word: &mut Word) -> Result<()> {
        word.quoted = true;
        self.expanding_text(word, Some('"'))
    }

    /// Text in which only `$`, backticks and backslashes are special.
    fn expanding_text(&mut self, word: &mut Word, end: Option<char>) -> Result<()> {
        let quoting = if end.is_some() { Quoting::Double } else { Quoting::HereDocument };
        loop {
            self.peek();
            match self.bump() {
                next if next == end => return Ok(()),
                None => return Err(SyntaxError::Unreadable),
                Some('$') => self.dollar(word, quoting)?,
                Some('`') => self.backticks(word, quoting)?,
                Some('\\') => {
                    let escaped = self.required()?;
                    if !matches!(escaped, '$' | '`' | '\\') && Some(escaped) != end {
                        word.text.push('\\');
                    }
                    word.text.push(escaped);
                }
                Some(c) => word.text.push(c),
            }
        }
    }

    /// `$'…'`. Only the everyday escapes are decoded; any other leaves the value unknown.
    fn ansi_quoted(&mut self, word: &mut Word) -> Result<()> {
        word.quoted = true;
        loop {
            let c = match self.required()? {
                '\'' => return Ok(()),
                '\\' => match self.required()? {
                    't' => '\t',
                    'n' => '\n',
                    'r' => '\r',
                    other => {
                        word.dynamic = true;
                        other
                    }
                },
                c => c,
            };
            word.text.push(c);
        }
    }
}

/// Until here, only what can never be worked out has made the word dynamic.
fn finish(word: &mut Word) {
    if word.dynamic {
        word.expansions.clear();
    }
    word.dynamic |= !word.expansions.is_empty();
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}
