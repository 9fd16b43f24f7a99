//! The spellings of a flag that a program takes as the same, so that a deny rule for one covers all.
//!
//! A line of `spellings.txt` is a program, any subcommands, a colon and a list of these:
//!
//! | Form | Says |
//! | --- | --- |
//! | `-r,-R,--recursive` | these are the same |
//! | `-m,--message=` | and they take a value |
//! | `-D:--delete,--force` | the first is short for the others together |
//! | `--archive>--recursive` | the first does what the others do, and more |
//! | `+*>--force` | so does an operand that starts with `+` |

use crate::wildcard;

const LINES: &str = include_str!("spellings.txt");

/// What is known about the flags of one call.
pub(crate) struct Spellings(Vec<&'static str>);

impl Spellings {
    pub(crate) fn of(program: &str, arguments: &[&str]) -> Self {
        let applies = |line: &'static str| {
            let (names, flags) = line.split_once(": ")?;
            let mut names = names.split(' ').map(|names| names.split('|'));
            let is_program = names.next()?.any(|name| name == program);
            (is_program && names.all(|mut it| it.any(|name| arguments.contains(&name))))
                .then_some(flags)
        };
        Self(LINES.lines().filter_map(applies).flat_map(str::split_whitespace).collect())
    }

    /// The word as words of one flag each, by its usual name, with any value as a word of its own.
    pub(crate) fn usual(&self, word: &str) -> Vec<String> {
        let mut words = Vec::new();
        let Some(letters) = word.strip_prefix('-').filter(|rest| !matches!(*rest, "" | "-")) else {
            return vec![word.to_owned()];
        };
        let (name, value) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
        // A word processor makes one dash of two.
        let doubled = format!("-{name}");
        let whole =
            [name, &doubled].into_iter().find(|name| name.len() > 2 && self.group(name).is_some());
        if let Some(name) = whole.or(letters.starts_with('-').then(|| self.unabbreviated(name))) {
            self.push(name, &mut words);
            words.extend(value.map(str::to_owned));
            return words;
        }
        for (at, letter) in letters.char_indices() {
            let flag = format!("-{letter}");
            // A program that has no such flag may take the whole word as one, as `find` does.
            if !self.0.iter().any(|it| it.split([',', ':', '>', '=']).any(|name| name == flag))
                && letters.len() > MAX_GROUP
            {
                return vec![word.to_owned()];
            }
            self.push(&flag, &mut words);
            if self.group(&flag).is_some_and(|group| group.ends_with('=')) {
                let value = letters.split_at(at + letter.len_utf8()).1;
                words.extend((!value.is_empty()).then(|| value.to_owned()));
                break;
            }
        }
        words
    }

    /// The flags whose work a word in its usual spelling does too.
    pub(crate) fn implied(&self, word: &str) -> Vec<String> {
        let implications = self.0.iter().filter_map(|it| it.split_once('>'));
        let applies = |(cause, _): &(&str, _)| wildcard::matches(self.usual_name(cause), word);
        let flags = implications.filter(applies).flat_map(|(_, flags)| flags.split(','));
        flags.map(|flag| self.usual_name(flag).to_owned()).collect()
    }

    fn push(&self, flag: &str, words: &mut Vec<String>) {
        let parts = self.0.iter().find_map(|it| it.strip_prefix(flag)?.strip_prefix(':'));
        words.extend(parts.unwrap_or(flag).split(',').map(|flag| self.usual_name(flag).to_owned()));
    }

    fn groups(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().copied().filter(|it| !it.contains([':', '>']))
    }

    fn group(&self, flag: &str) -> Option<&'static str> {
        self.groups().find(|group| names(group).any(|name| name == flag))
    }

    /// The first long name, if there is one.
    fn usual_name<'a>(&self, flag: &'a str) -> &'a str {
        let usual =
            |group| names(group).find(|name| name.starts_with("--")).or(names(group).next());
        self.group(flag).and_then(usual).unwrap_or(flag)
    }

    /// The one listed flag that starts like this.
    fn unabbreviated<'a>(&self, start: &'a str) -> &'a str {
        let mut full =
            self.groups().filter_map(|group| names(group).find(|it| it.starts_with(start)));
        full.next().filter(|_| full.next().is_none()).unwrap_or(start)
    }
}

/// The most letters that are taken as a group, if one of them is not listed.
const MAX_GROUP: usize = 4;

fn names(group: &str) -> impl Iterator<Item = &str> {
    group.trim_end_matches('=').split(',')
}

#[cfg(test)]
mod tests {
    use super::LINES;
    use crate::programs::Programs;

    #[test]
    fn every_line_lists_flags_of_a_known_program() {
        for line in LINES.lines() {
            let (names, flags) = line.split_once(": ").unwrap();
            let mut programs = names.split(' ').next().unwrap().split('|');
            assert!(programs.all(|program| Programs::default().knows(program)), "{names}");
            for flag in flags.split(' ').flat_map(|it| it.split([',', '>']).skip(1)) {
                assert!(flag.starts_with('-'), "{names}: {flag}");
            }
        }
    }
}
