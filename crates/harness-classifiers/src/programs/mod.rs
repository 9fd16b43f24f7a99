//! What is known about programs, as data: the built-in table, and the user's additions.

mod builtin;
mod custom;
mod forge;
mod form;
mod role;
mod scripts;
mod spellings;
mod tasks;

use std::collections::HashMap;
use std::sync::OnceLock;

use crate::extra::Extra;
pub use custom::{Program, Wrapper};
pub(crate) use forge::endpoint_path;
pub(crate) use form::{Argument, Call, Form, GivenFlag, Place};
pub(crate) use role::Role;
pub(crate) use spellings::Spellings;

/// The built-in programs, and the user's, which are tried first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Programs {
    custom: Vec<Program>,
}

impl Programs {
    pub(crate) fn add(&mut self, program: Program) {
        self.custom.push(program);
    }

    /// The ways to call `name`, which is a program and any subcommands, such as `git log`.
    pub(crate) fn forms<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Form> {
        let custom = self.custom.iter().filter(move |program| program.name() == name);
        custom.map(Program::form).chain(Table::of(name).forms(name))
    }

    /// Whether `name` has an entry, or begins the name of one.
    pub(crate) fn knows(&self, name: &str) -> bool {
        self.knows_with(name, |extra| extra.is_none())
    }

    /// The same, among the entries whose extra, or lack of one, applies.
    pub(crate) fn knows_with(&self, name: &str, applies: impl Fn(Option<Extra>) -> bool) -> bool {
        let is_own = |program: &Program| {
            let rest = program.name().strip_prefix(name);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
        };
        let known = Table::of(name).names.get(name);
        known.is_some_and(|known| known.extras.iter().copied().any(applies))
            || self.custom.iter().any(is_own)
    }

    pub(crate) fn has_subcommands(&self, name: &str) -> bool {
        let under = |program: &Program| {
            program.name().strip_prefix(name).is_some_and(|rest| rest.starts_with(' '))
        };
        Table::of(name).names.get(name).is_some_and(|known| known.has_subcommands)
            || self.custom.iter().any(under)
    }

    /// Everything that decides a judgement, for a revision.
    pub(crate) fn describe(&self) -> Vec<String> {
        self.custom.iter().map(Program::describe).chain([BUILTIN_DIGEST.to_owned()]).collect()
    }
}

/// Stands for the built-in tables, which take longer to hash than a command takes to judge. A test gives its value.
const BUILTIN_DIGEST: &str = "c1616ad5a38d2dc1bfdb666c60ee797e8fb216d5f31054ab1a38c2fb87c3c3ed";

/// Each built-in entry under each of its names, in a fixed order.
#[cfg(test)]
#[cfg(target_os = "linux")]
pub(crate) fn builtin_forms() -> impl Iterator<Item = (&'static str, &'static Form)> {
    let mut names: Vec<_> = (0..PARTS).flat_map(|part| Table::part(part).names.keys()).collect();
    names.sort_unstable();
    names.into_iter().flat_map(|name| Table::of(name).forms(name).map(|form| (name.as_str(), form)))
}

const PARTS: usize = 32;

/// The programs with one initial. Most processes look at a few, so a part is indexed, and an entry
/// parsed, when it is first needed.
#[derive(Default)]
struct Table {
    entries: Vec<(&'static builtin::Entry, OnceLock<Option<Form>>)>,
    names: HashMap<String, Known>,
}

#[derive(Default)]
struct Known {
    entries: Vec<usize>,
    has_subcommands: bool,
    /// Those of its entries, and of the entries below it.
    extras: Vec<Option<Extra>>,
}

impl Table {
    fn of(name: &str) -> &'static Self {
        Self::part(part_of(name))
    }

    fn part(part: usize) -> &'static Self {
        static ALL: [OnceLock<Table>; PARTS] = [const { OnceLock::new() }; PARTS];
        let [first, ..] = &ALL;
        ALL.get(part).unwrap_or(first).get_or_init(|| Self::new(part))
    }

    fn new(part: usize) -> Self {
        let mut table = Self::default();
        for entry in builtin::GROUPS.into_iter().flatten() {
            let (programs, rest) = entry.names.split_once([' ']).unwrap_or((entry.names, ""));
            let (index, mut is_here) = (table.entries.len(), false);
            for program in programs.split(['|']).filter(|it| part_of(it) == part) {
                table.index(program.to_owned(), rest, index, entry.extra);
                is_here = true;
            }
            table.entries.extend(is_here.then(|| (entry, OnceLock::new())));
        }
        table
    }

    /// `below` is what the entry has after `name`.
    fn index(&mut self, name: String, below: &str, index: usize, extra: Option<Extra>) {
        let (alternatives, rest) = below.split_once(' ').unwrap_or((below, ""));
        for word in alternatives.split('|').filter(|_| !below.is_empty()) {
            self.index(format!("{name} {word}"), rest, index, extra);
        }
        let known = self.names.entry(name).or_default();
        known.entries.extend(below.is_empty().then_some(index));
        known.has_subcommands |= !below.is_empty();
        known.extras.extend((!known.extras.contains(&extra)).then_some(extra));
    }

    fn forms(&self, name: &str) -> impl Iterator<Item = &Form> + use<'_> {
        let indexes = self.names.get(name).into_iter().flat_map(|known| &known.entries);
        let entries = indexes.filter_map(|&index| self.entries.get(index));
        entries.filter_map(|(entry, form)| form.get_or_init(|| entry.form().ok()).as_ref())
    }
}

fn part_of(name: &str) -> usize {
    name.bytes().next().map_or(0, usize::from) % PARTS
}

#[cfg(test)]
mod tests {
    use harness_gate::Digest;

    use super::{Programs, builtin, role};

    // An approval that rests on an older table would otherwise pass for one that rests on this.
    #[test]
    fn the_revision_changes_with_the_table() {
        let digest_without = |skipped| {
            let entries =
                builtin::GROUPS.into_iter().flatten().skip(skipped).map(builtin::Entry::describe);
            let lists = role::lists().chain(crate::survey::launcher_lists()).map(str::to_owned);
            Digest::of_fields(entries.chain(lists)).to_string()
        };
        let advice = "a table has changed: put its digest in BUILTIN_DIGEST";
        assert_eq!(Programs::default().describe(), [digest_without(0)], "{advice}");
        assert_ne!(digest_without(1), digest_without(0));
    }
}
