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
use std::sync::{LazyLock, OnceLock};

use harness_gate::Digest;

use crate::extra::Extra;
use crate::survey;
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
        let builtin = TABLE.names.get(name).into_iter().flat_map(|known| &known.entries);
        custom.map(Program::form).chain(builtin.filter_map(|&index| TABLE.form(index)))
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
        TABLE.names.get(name).is_some_and(|known| known.extras.iter().copied().any(applies))
            || self.custom.iter().any(is_own)
    }

    pub(crate) fn has_subcommands(&self, name: &str) -> bool {
        let under = |program: &Program| {
            program.name().strip_prefix(name).is_some_and(|rest| rest.starts_with(' '))
        };
        TABLE.names.get(name).is_some_and(|known| known.has_subcommands)
            || self.custom.iter().any(under)
    }

    /// Everything that decides a judgement, for a revision.
    pub(crate) fn describe(&self) -> Vec<String> {
        static BUILTIN: LazyLock<Digest> =
            LazyLock::new(|| digest(builtin::GROUPS.into_iter().flatten().copied()));
        self.custom.iter().map(Program::describe).chain([BUILTIN.to_string()]).collect()
    }
}

fn digest(entries: impl Iterator<Item = builtin::Entry>) -> Digest {
    let lists = role::lists().chain(survey::launcher_lists());
    Digest::of_fields(entries.map(|entry| entry.describe()).chain(lists.map(str::to_owned)))
}

/// Each built-in entry under each of its names, in a fixed order.
#[cfg(test)]
#[cfg(target_os = "linux")]
pub(crate) fn builtin_forms() -> impl Iterator<Item = (&'static str, &'static Form)> {
    let names: std::collections::BTreeMap<_, _> = TABLE.names.iter().collect();
    names.into_iter().flat_map(|(name, known)| {
        known.entries.iter().filter_map(|&index| Some((name.as_str(), TABLE.form(index)?)))
    })
}

static TABLE: LazyLock<Table> = LazyLock::new(Table::new);

/// An entry is parsed when it is first needed, since most processes look at a few.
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
    fn new() -> Self {
        let mut table = Self { entries: Vec::new(), names: HashMap::with_capacity(1024) };
        for (index, entry) in builtin::GROUPS.into_iter().flatten().enumerate() {
            table.entries.push((entry, OnceLock::new()));
            table.index("", entry.names, index, entry.extra);
        }
        table
    }

    fn index(&mut self, parent: &str, names: &str, index: usize, extra: Option<Extra>) {
        let (alternatives, rest) = names.split_once(' ').unwrap_or((names, ""));
        for word in alternatives.split('|') {
            let name = [parent, word].concat();
            if !rest.is_empty() {
                self.index(&format!("{name} "), rest, index, extra);
            }
            let known = self.names.entry(name).or_default();
            known.entries.extend(rest.is_empty().then_some(index));
            known.has_subcommands |= !rest.is_empty();
            known.extras.extend((!known.extras.contains(&extra)).then_some(extra));
        }
    }

    fn form(&self, index: usize) -> Option<&Form> {
        let (entry, form) = self.entries.get(index)?;
        form.get_or_init(|| entry.form().ok()).as_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::{Programs, builtin, digest};

    #[test]
    fn the_revision_changes_with_the_table() {
        let table = || builtin::GROUPS.into_iter().flatten().copied();
        assert_eq!(Programs::default().describe(), [digest(table()).to_string()]);
        assert_ne!(digest(table().skip(1)), digest(table()));
    }
}
