//! Splits a script into an outline for rable, and the words and redirects that it stands for.
//!
//! `cat a 2>&1 | wc` has the outline `w0 w1 >r0 | w2`. The outline holds no quote, so the nesting
//! that is counted here is the nesting that rable meets.

use std::fmt::Write as _;

use super::bounds::{Budget, MAX_COMMAND_BYTES, MAX_DEPTH, SyntaxError, spend};
use super::node::{Node, Redirect, RedirectKind, Word};
use super::scanner::{End, Scanner};
use super::tree::{self, Parts};

type Result<T> = std::result::Result<T, SyntaxError>;

pub(crate) fn parse(command: &str) -> Result<Node> {
    parse_within(command, 0, &mut Budget::default())
}

/// Parses a script that an outer one holds, such as the argument of `bash -c`.
pub(crate) fn parse_within(command: &str, depth: usize, budget: &mut Budget) -> Result<Node> {
    if command.len() > MAX_COMMAND_BYTES {
        return Err(SyntaxError::TooLong);
    }
    if command.contains('\0') {
        return Err(SyntaxError::Unreadable);
    }
    script(&mut Scanner::new(command, depth, budget, script), End::Input)
}

fn script(scanner: &mut Scanner<'_>, end: End) -> Result<Node> {
    if scanner.depth > MAX_DEPTH {
        return Err(SyntaxError::TooDeep);
    }
    let mut outline = Outline {
        scanner,
        text: String::with_capacity(64),
        parts: Parts::default(),
        position: Position::Command,
        closers: Vec::new(),
        here_documents: Vec::new(),
    };
    outline.read(end)?;
    let nodes = rable::parse(&outline.text, false).map_err(|_| SyntaxError::Unreadable)?;
    tree::build(&nodes, outline.parts)
}

/// Longest first, where one begins another.
const OPERATORS: [&str; 9] = ["&&", "||", "|&", ";;&", ";;", ";&", "&", "|", ";"];
const REDIRECTS: [&str; 12] =
    ["&>>", "&>", "<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">"];

#[derive(Clone, Copy, Eq, PartialEq)]
enum Position {
    /// Where a reserved word is one.
    Command,
    Argument,
    /// After `for` or `case`.
    Subject,
    /// Where `in` or `do` may follow a subject.
    AfterSubject,
    /// After `&>file`, where `sh` would start a new command and bash would not.
    AfterBothStreams,
}

struct Outline<'s, 'a> {
    scanner: &'s mut Scanner<'a>,
    text: String,
    parts: Parts,
    position: Position,
    closers: Vec<&'static str>,
    /// Redirects whose body starts on the next line, and whether tabs are stripped from it.
    here_documents: Vec<(usize, bool)>,
}

impl Outline<'_, '_> {
    fn read(&mut self, end: End) -> Result<()> {
        let found = loop {
            self.scanner.skip_blanks();
            let Some(c) = self.scanner.peek() else { break End::Input };
            match c {
                '#' => self.scanner.skip_comment(),
                '\n' if self.scanner.eat("\n") => self.newline()?,
                '(' if self.scanner.eat("((") => self.arithmetic()?,
                '(' if self.scanner.eat("(") => self.open("(", ")")?,
                ')' if self.scanner.eat(")") => {
                    if self.closers.is_empty() {
                        break End::Parenthesis;
                    }
                    self.close(")");
                }
                '<' | '>' if self.scanner.at_process_substitution() => self.word()?,
                '<' | '>' | '&' | '|' | ';' => self.operator()?,
                _ => self.word()?,
            }
        };
        let complete = found == end && self.closers.is_empty() && self.here_documents.is_empty();
        if complete { Ok(()) } else { Err(SyntaxError::Unreadable) }
    }

    fn newline(&mut self) -> Result<()> {
        for (index, strip_tabs) in std::mem::take(&mut self.here_documents) {
            if let Some(Some(redirect)) = self.parts.redirects.get_mut(index) {
                redirect.target = self.scanner.here_document(&redirect.target, strip_tabs)?;
            }
        }
        if !self.text.ends_with("\n ") {
            spend(&mut self.scanner.budget.operators)?;
            self.token("\n");
        }
        Ok(())
    }

    fn operator(&mut self) -> Result<()> {
        if let Some(operator) = self.redirect_operator() {
            return self.redirect(None, operator);
        }
        let operator = OPERATORS.into_iter().find(|operator| self.scanner.eat(operator));
        spend(&mut self.scanner.budget.operators)?;
        // `|&` differs from `|` only in what flows through it.
        self.token(match operator.ok_or(SyntaxError::Unreadable)? {
            "|&" => "|",
            other => other,
        });
        Ok(())
    }

    fn redirect_operator(&mut self) -> Option<&'static str> {
        let next = self.scanner.peek()?;
        REDIRECTS.into_iter().find(|op| op.starts_with(next) && self.scanner.eat(op))
    }

    fn word(&mut self) -> Result<()> {
        let word = self.scanner.word()?;
        if !word.quoted && !word.dynamic {
            if matches!(self.scanner.peek(), Some('<' | '>'))
                && is_descriptor(&word.text)
                && let Some(operator) = self.redirect_operator()
            {
                return self.redirect(Some(&word.text), operator);
            }
            if self.reserved_word(&word.text)? {
                return Ok(());
            }
        }
        self.placeholder(word)
    }

    fn placeholder(&mut self, word: Word) -> Result<()> {
        self.position = match self.position {
            Position::AfterBothStreams => return Err(SyntaxError::Unreadable),
            Position::Subject => Position::AfterSubject,
            _ => Position::Argument,
        };
        let _ = write!(self.text, "w{} ", self.parts.words.len());
        self.parts.words.push(Some(word));
        Ok(())
    }

    /// `((…))` becomes one word whose value is unknown.
    fn arithmetic(&mut self) -> Result<()> {
        let mut word = Word::default();
        self.scanner.arithmetic(&mut word)?;
        word.expansions.clear();
        if self.position == Position::Subject {
            self.placeholder(Word::default())?;
            self.token("in");
        }
        self.placeholder(word)
    }

    fn reserved_word(&mut self, text: &str) -> Result<bool> {
        match (self.position, text) {
            (Position::AfterSubject, "in") => {
                self.token(text);
                self.position = Position::Argument;
            }
            (Position::AfterSubject | Position::Command, "do")
            | (Position::Command, "then" | "else") => self.token(text),
            (Position::Command, "elif" | "!") => {
                spend(&mut self.scanner.budget.compounds)?;
                self.token(text);
            }
            (Position::Command, "if") => self.open(text, "fi")?,
            (Position::Command, "while" | "until") => self.open(text, "done")?,
            (Position::Command, "{") => self.open(text, "}")?,
            (Position::Command, "for" | "case") => {
                self.open(text, if text == "for" { "done" } else { "esac" })?;
                self.position = Position::Subject;
            }
            (Position::Command, "fi" | "done" | "esac" | "}") => self.close(text),
            (Position::Command, "function" | "coproc" | "select" | "in") => {
                return Err(SyntaxError::Unreadable);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn open(&mut self, opener: &str, closer: &'static str) -> Result<()> {
        if self.scanner.depth >= MAX_DEPTH {
            return Err(SyntaxError::TooDeep);
        }
        spend(&mut self.scanner.budget.compounds)?;
        self.scanner.depth += 1;
        self.closers.push(closer);
        self.token(opener);
        Ok(())
    }

    /// A closer that matches nothing, such as the `)` of a `case` pattern, is left to rable.
    fn close(&mut self, closer: &str) {
        if self.closers.pop_if(|expected| *expected == closer).is_some() {
            self.scanner.depth -= 1;
        }
        self.token(closer);
    }

    fn token(&mut self, text: &str) {
        self.text.push_str(text);
        self.text.push(' ');
        self.position = Position::Command;
    }

    fn redirect(&mut self, descriptor: Option<&str>, operator: &str) -> Result<()> {
        self.scanner.skip_blanks();
        // `>&-x` closes the descriptor and starts a word.
        let closes = operator.ends_with('&') && self.scanner.eat("-");
        if closes || self.scanner.peek() == Some('#') {
            return Err(SyntaxError::Unreadable);
        }
        let mut target = self.scanner.word()?;
        // To zsh, `>!` is an operator.
        if operator.contains('>') && target.text.starts_with('!') {
            target.dynamic = true;
            target.expansions.clear();
        }
        let index = self.parts.redirects.len();
        if matches!(operator, "<<" | "<<-") {
            if target.dynamic || target.text.contains(['\n', '\t', '\\']) {
                return Err(SyntaxError::Unreadable);
            }
            self.here_documents.push((index, operator == "<<-"));
        }
        let kind = redirect_kind(descriptor, operator, &target.text);
        self.parts.redirects.push(Some(Redirect { kind, target }));
        let _ = write!(self.text, ">r{index} ");
        if operator.starts_with('&') {
            self.position = Position::AfterBothStreams;
        } else if self.position != Position::AfterBothStreams {
            self.position = Position::Argument;
        }
        Ok(())
    }
}

/// A number or `{name}`, which belongs to the redirect that it touches.
fn is_descriptor(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_digit()) || (text.starts_with('{') && text.ends_with('}'))
}

fn redirect_kind(descriptor: Option<&str>, operator: &str, target: &str) -> RedirectKind {
    match (descriptor, operator) {
        (None | Some("0"), "<") => RedirectKind::Read,
        (None | Some("0"), "<<" | "<<-" | "<<<") => RedirectKind::Text,
        (None | Some("1" | "2"), ">&") if matches!(target, "1" | "2") => RedirectKind::Merge,
        (None | Some("1" | "2"), ">" | ">>" | ">|" | "&>" | "&>>") => RedirectKind::Write,
        // Among these is `>&file`, whose target bash expands twice.
        _ => RedirectKind::Other,
    }
}
