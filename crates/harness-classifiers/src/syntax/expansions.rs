//! Reads what follows a `$` or a backtick.

use super::bounds::{MAX_DEPTH, SyntaxError, spend};
use super::node::{Expansion, Source, Word};
use super::old_bash;
use super::scanner::{End, Quoting, Scanner};

type Result<T> = std::result::Result<T, SyntaxError>;

impl Scanner<'_> {
    /// Reads up to the `))` of an arithmetic expression whose `((` has been read.
    pub(super) fn arithmetic(&mut self, word: &mut Word) -> Result<()> {
        self.operation(word, '(', ')')?;
        if self.eat(")") { Ok(()) } else { Err(SyntaxError::Unreadable) }
    }

    pub(super) fn dollar(&mut self, word: &mut Word, quoting: Quoting) -> Result<()> {
        let start = word.text.len();
        word.text.push('$');
        let source = if self.eat("((") {
            return self.arithmetic(word);
        } else if self.eat("[") {
            return self.operation(word, '[', ']');
        } else if self.eat("(") {
            let before = self.rest;
            let source = self.substitution(word)?;
            let length = before.len() - self.rest.len();
            word.dynamic |= !old_bash::reads_alike(before, length, quoting == Quoting::Double);
            Some(source)
        } else if self.eat("{") {
            self.braced(word)?
        } else {
            self.parameter(word)
        };
        word.expansions.extend(source.map(|source| expansion(start, &word.text, source, quoting)));
        Ok(())
    }

    pub(super) fn substitution(&mut self, word: &mut Word) -> Result<Source> {
        let script = self.nested(|scanner| (scanner.script)(scanner, End::Parenthesis))?;
        word.text.push_str("(…)");
        word.substitutions.push(script);
        Ok(Source::Output(word.substitutions.len() - 1))
    }

    pub(super) fn backticks(&mut self, word: &mut Word, quoting: Quoting) -> Result<()> {
        let mut script = String::new();
        loop {
            match self.required()? {
                '`' => break,
                '\\' => {
                    let escaped = self.required()?;
                    let is_quote = quoting == Quoting::Double && escaped == '"';
                    if !matches!(escaped, '$' | '`' | '\\') && !is_quote {
                        script.push('\\');
                    }
                    script.push(escaped);
                }
                c => script.push(c),
            }
        }
        // Shells differ in which backslashes they take out.
        word.dynamic |= script.contains(['\\', '"']);
        let script = self.nested(|scanner| {
            (scanner.script)(
                &mut Scanner::new(&script, scanner.depth, scanner.budget, scanner.script),
                End::Input,
            )
        })?;
        let (start, source) = (word.text.len(), Source::Output(word.substitutions.len()));
        word.text.push_str("$(…)");
        word.substitutions.push(script);
        word.expansions.push(expansion(start, &word.text, source, quoting));
        Ok(())
    }

    /// What follows `${`.
    fn braced(&mut self, word: &mut Word) -> Result<Option<Source>> {
        // Since bash 5.3, `${ command; }` runs a command.
        if matches!(self.peek(), Some(' ' | '\t' | '\n' | '|')) {
            return Err(SyntaxError::Unreadable);
        }
        let before = self.rest;
        if let Some(name) = self.name().filter(|_| self.eat("}")) {
            word.text.extend(["{", &name, "}"]);
            return Ok(Some(Source::Variable(name)));
        }
        self.rest = before;
        self.operation(word, '\0', '}').map(|()| None)
    }

    /// What follows a bare `$`.
    fn parameter(&mut self, word: &mut Word) -> Option<Source> {
        let source = if self.eat("?") {
            word.text.push('?');
            Source::Status
        } else if let Some(name) = self.name() {
            word.text.push_str(&name);
            Source::Variable(name)
        } else {
            let names_parameter = |c: char| c.is_alphanumeric() || "@*#-$!=~^+".contains(c);
            word.dynamic |= self.peek().is_some_and(names_parameter);
            if self.eat("$") {
                word.text.push('$');
            }
            return None;
        };
        // To zsh, `$a[1]` is part of the value, `$a:r` drops its extension, and `$aé` is another name.
        let before = self.rest;
        let is_modifier =
            self.eat(":") && self.peek().is_some_and(|c| c.is_alphabetic() || c == '&');
        self.rest = before;
        word.dynamic |= is_modifier || self.peek().is_some_and(|c| c == '[' || c.is_alphanumeric());
        Some(source)
    }

    fn name(&mut self) -> Option<String> {
        self.peek().filter(|c| c.is_ascii_alphabetic() || *c == '_')?;
        let mut name = String::new();
        while self.peek().is_some_and(|c| c.is_ascii_alphanumeric() || c == '_') {
            name.extend(self.bump());
        }
        Some(name)
    }

    /// The inside of `${…}`, `$((…))` or `$[…]`, of which only the substitutions matter.
    fn operation(&mut self, word: &mut Word, open: char, close: char) -> Result<()> {
        word.dynamic = true;
        word.text.push('{');
        self.nested(|scanner| {
            let mut unclosed = 0_usize;
            loop {
                scanner.peek();
                match scanner.required()? {
                    c if c == close && unclosed == 0 => return Ok(()),
                    c if c == close => unclosed -= 1,
                    c if c == open => unclosed += 1,
                    // Here a single quote quotes in some positions and not in others, and a
                    // process substitution runs in some.
                    '\'' => return Err(SyntaxError::Unreadable),
                    '<' | '>' if close == '}' && scanner.peek() == Some('(') => {
                        return Err(SyntaxError::Unreadable);
                    }
                    '"' => scanner.double_quoted(word)?,
                    '$' => scanner.dollar(word, Quoting::None)?,
                    '`' => scanner.backticks(word, Quoting::None)?,
                    '\\' => word.text.push(scanner.required()?),
                    c => word.text.push(c),
                }
            }
        })?;
        word.text.push('}');
        Ok(())
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(SyntaxError::TooDeep);
        }
        spend(&mut self.budget.operators)?;
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}

fn expansion(start: usize, text: &str, source: Source, quoting: Quoting) -> Expansion {
    Expansion { at: start..text.len(), source, is_quoted: quoting != Quoting::None }
}
