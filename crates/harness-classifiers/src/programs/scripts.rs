//! Checks that the small programs given to sed, awk, jq and printf only compute and print.

/// Whether a sed script has only commands that neither open a file nor start a program.
pub(crate) fn sed_only_prints(script: &str) -> bool {
    Sed { rest: script, may_write: script.contains('w') }.commands().is_some()
}

/// Whether an awk program stays away from commands, other files and the environment.
pub(crate) fn awk_only_prints(program: &str) -> bool {
    const REACHES_OUT: [&str; 9] =
        ["system", "getline", "ENVIRON", "ARGV", "ARGC", "SYMTAB", "extension", "@", "\\\n"];
    let redirects = |code: &str| {
        let after_print = code.split_once("print").map_or("", |(_, rest)| rest);
        after_print.replace("||", "").replace(">=", "").contains(['>', '|'])
    };
    !REACHES_OUT.iter().any(|name| program.contains(name))
        && match awk_code_from_first_print(program) {
            Some(code) => !code.split([';', '}']).any(redirects),
            None => !redirects(program),
        }
}

/// With its strings emptied, if no comment or regular expression can hide where they are. Telling a
/// regular expression from a division takes a full parser.
fn awk_code_from_first_print(program: &str) -> Option<String> {
    let (before, rest) = program.split_at(program.find("print")?);
    if before.contains('"') || rest.contains('/') || program.contains('#') {
        return None;
    }
    let (mut code, mut in_string, mut chars) = (String::new(), false, rest.chars());
    while let Some(c) = chars.next() {
        match c {
            '\\' if in_string => drop(chars.next()?),
            '\\' => return None,
            '"' => {
                in_string = !in_string;
                code.push(c);
            }
            _ if in_string => {}
            _ => code.push(c),
        }
    }
    (!in_string).then_some(code)
}

/// Whether a jq filter stays away from modules and the environment.
pub(crate) fn jq_only_prints(filter: &str) -> bool {
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    ["env", "ENV", "import", "include", "modulemeta"].iter().all(|name| {
        filter.match_indices(name).all(|(at, _)| {
            let (before, after) = (filter.get(..at), filter.get(at + name.len()..));
            before.is_some_and(|text| text.ends_with(|c| c == '.' || in_name(c)))
                || after.is_some_and(|text| text.starts_with(in_name))
        })
    })
}

/// Whether a printf format converts only strings. With `%n` bash assigns to a variable such as
/// `PATH`, and for a number zsh evaluates the argument.
pub(crate) fn format_only_prints(format: &str) -> bool {
    let modifier = |c: char| c.is_ascii_digit() || "-.".contains(c);
    let converts_string =
        |rest: &str| rest.trim_start_matches(modifier).starts_with(['s', 'b', 'q']);
    format.replace("%%", "").split('%').skip(1).all(converts_string)
}

struct Sed<'a> {
    rest: &'a str,
    may_write: bool,
}

impl Sed<'_> {
    fn commands(&mut self) -> Option<()> {
        loop {
            self.skip(|c| matches!(c, ' ' | '\t' | '\n' | ';'));
            if self.rest.is_empty() {
                return Some(());
            }
            self.address()?;
            if self.eat(',') {
                self.address()?;
            }
            self.skip(|c| matches!(c, ' ' | '!'));
            match self.next()? {
                '{' => continue,
                'a' | 'i' | 'c' => {
                    self.text()?;
                    continue;
                }
                '}' | '=' | 'd' | 'D' | 'g' | 'G' | 'h' | 'H' | 'n' | 'N' | 'p' | 'P' | 'x' => {}
                'l' | 'q' | 'Q' => self.skip(|c| c == ' ' || c.is_ascii_digit()),
                ':' | 'b' | 't' | 'T' => {
                    self.skip(|c| c == ' ');
                    self.skip(|c| c.is_ascii_alphanumeric());
                    // Some seds take the rest of the line as the label, and then read on from
                    // what would otherwise be the middle of a command.
                    (!self.rest.contains("\\\n")).then_some(())?;
                }
                command @ ('s' | 'y') => {
                    let delimiter = self.next().filter(|c| "/|#,:@!%_~+=".contains(*c))?;
                    self.delimited(delimiter, command == 's')?;
                    self.delimited(delimiter, false)?;
                    self.skip(|c| c.is_ascii_digit() || "gpiImM".contains(c));
                }
                _ => return None,
            }
            self.skip(|c| c == ' ');
            (self.rest.is_empty() || self.rest.starts_with([';', '\n', '}'])).then_some(())?;
        }
    }

    fn address(&mut self) -> Option<()> {
        self.skip(|c| c == ' ');
        if self.eat('/') {
            self.delimited('/', true)?;
            self.skip(|c| matches!(c, 'I' | 'M'));
        } else {
            self.skip(|c| c.is_ascii_digit() || matches!(c, '$' | '~' | '+'));
        }
        self.skip(|c| c == ' ');
        Some(())
    }

    fn delimited(&mut self, delimiter: char, is_regex: bool) -> Option<()> {
        loop {
            match self.next()? {
                '\n' => return None,
                '\\' => drop(self.next()?),
                '[' if is_regex => self.class(delimiter)?,
                c if c == delimiter => return Some(()),
                _ => {}
            }
        }
    }

    /// Some seds end the expression at a delimiter in brackets. They then refuse it, but not
    /// before they have created the file of a `w` flag.
    fn class(&mut self, delimiter: char) -> Option<()> {
        let start = self.rest;
        self.eat('^');
        self.eat(']');
        loop {
            match self.next()? {
                ']' => break,
                '\n' => return None,
                '[' if self.eat(':') => {
                    self.skip(|c| c.is_ascii_lowercase());
                    self.rest = self.rest.strip_prefix(":]")?;
                }
                '[' if self.rest.starts_with(['.', '=']) => return None,
                _ => {}
            }
        }
        let class = start.strip_suffix(self.rest)?;
        (!(self.may_write && class.contains(delimiter))).then_some(())
    }

    /// The text of `a`, `i` or `c`, which runs to the first line that is not continued.
    fn text(&mut self) -> Option<()> {
        self.skip(|c| c == ' ');
        // Seds disagree on which of two leading backslashes is part of the command.
        (!self.rest.starts_with("\\\\")).then_some(())?;
        loop {
            match self.next() {
                None | Some('\n') => return Some(()),
                Some('\\') => drop(self.next()?),
                Some(_) => {}
            }
        }
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn eat(&mut self, expected: char) -> bool {
        self.rest.starts_with(expected) && self.next().is_some()
    }

    fn skip(&mut self, skipped: impl Fn(char) -> bool) {
        self.rest = self.rest.trim_start_matches(skipped);
    }
}
