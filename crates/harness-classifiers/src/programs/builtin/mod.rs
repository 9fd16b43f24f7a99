//! The programs that are known without configuration, one entry for each way to call one.
//!
//! In a name, `|` separates alternatives: `npm|pnpm run`. The first entry that fits a call decides
//! it. A flag or operand that no entry lists sends the call to a person, so an entry is wrong only
//! if it lists something harmful, gives an argument too weak a role, or reads a flag where its program
//! does not. `cargo xtask table` holds the entries against the real programs.

mod files;
mod git;
mod go;
mod hazards;
mod javascript;
mod python;
mod rust;
mod search;
mod shell;
mod tasks;
mod text;

use super::form::{Flag, Form, Operand, Order};
use crate::finding::{Concern, Finding};
use crate::{Level, SettingError};

pub(super) const GROUPS: [&[Entry]; 11] = [
    shell::ENTRIES,
    text::ENTRIES,
    search::ENTRIES,
    files::ENTRIES,
    git::ENTRIES,
    rust::ENTRIES,
    go::ENTRIES,
    python::ENTRIES,
    javascript::ENTRIES,
    tasks::ENTRIES,
    // Last, so that they explain what the entries above do not accept.
    hazards::ENTRIES,
];

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub(super) names: &'static str,
    level: Level,
    concern: Option<Concern>,
    operands: &'static str,
    flags: &'static [&'static str],
    passes: &'static [&'static str],
    requires: &'static str,
    grouped: bool,
    order: Order,
    filter: bool,
}

const fn reads(names: &'static str, operands: &'static str) -> Entry {
    Entry {
        names,
        level: Level::Read,
        concern: None,
        operands,
        flags: &[],
        passes: &[],
        requires: "",
        grouped: true,
        order: Order::Stops,
        filter: false,
    }
}

/// Reads only its input, unless it is given a file.
const fn filters(names: &'static str, operands: &'static str) -> Entry {
    Entry { filter: true, ..reads(names, operands) }
}

const fn edits(names: &'static str, operands: &'static str) -> Entry {
    Entry { level: Level::Edit, ..reads(names, operands) }
}

const fn builds(names: &'static str, operands: &'static str) -> Entry {
    Entry { level: Level::Build, ..reads(names, operands) }
}

/// Goes to a person whatever its arguments are.
const fn asks(concern: Concern, names: &'static str) -> Entry {
    reads(names, "anything*").but(concern)
}

impl Entry {
    /// The program reads these flags before and after its operands.
    const fn flags_anywhere(self, flags: &'static [&'static str]) -> Self {
        Self { flags, order: Order::Permutes, ..self }
    }

    /// The program stops reading flags at its first operand. So does one that lists none.
    const fn flags_first(self, flags: &'static [&'static str]) -> Self {
        Self { flags, order: Order::Stops, ..self }
    }

    /// Flags that the program hands to its task. It does not know which of them take a value, so
    /// before the task, the value could be what it runs.
    const fn passes(self, passes: &'static [&'static str]) -> Self {
        Self { passes, ..self }
    }

    /// Applies only if one of these flags is present. They need not be listed again.
    const fn requires(self, requires: &'static str) -> Self {
        Self { requires, ..self }
    }

    /// Every flag is a word of its own, as in `find -name`.
    const fn ungrouped(self) -> Self {
        Self { grouped: false, ..self }
    }

    /// Goes to a person, who can save a rule for calls that fit this entry.
    const fn but(self, concern: Concern) -> Self {
        Self { concern: Some(concern), ..self }
    }

    /// All that it says, for the revision.
    pub(super) fn describe(&self) -> String {
        let Self {
            names,
            level,
            concern,
            operands,
            flags,
            passes,
            requires,
            grouped,
            order,
            filter,
        } = self;
        let asks = concern.map(|concern| Finding::new(concern, "").sentence()).unwrap_or_default();
        let (flags, passes) = (flags.join(" "), passes.join(" "));
        let stops = *order == Order::Stops;
        let words = format!("{operands}\n{flags}\n{passes}\n{requires}");
        format!("{names}\n{level}\n{asks}\n{words}\n{grouped}{stops}{filter}")
    }

    pub(super) fn form(&self) -> Result<Form, SettingError> {
        let required = self.requires.split_whitespace();
        let specs = |lists: &'static [&str]| lists.iter().flat_map(|list| list.split_whitespace());
        let own = required.clone().chain(specs(self.flags)).map(Flag::parse);
        let passed_on = specs(self.passes).map(|spec| Flag::parse(spec).map(Flag::passed_on));
        let name = |spec: &str| spec.split('=').next().unwrap_or_default().to_owned();
        Ok(Form {
            level: self.level,
            concern: self.concern,
            filter: self.filter,
            grouped: self.grouped,
            order: self.order,
            requires: required.map(name).collect(),
            flags: own.chain(passed_on).collect::<Result<_, _>>()?,
            operands: self
                .operands
                .split_whitespace()
                .map(Operand::parse)
                .collect::<Result<_, _>>()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{GROUPS, Order};
    use crate::programs::role::Role;

    // An entry that does not parse would silently never match.
    #[test]
    fn every_entry_parses() {
        for entry in GROUPS.into_iter().flatten() {
            assert_eq!(entry.form().err(), None, "{}", entry.names);
        }
    }

    // The words after a script, a format or a wrapped command are never the program's own flags.
    #[test]
    fn no_entry_permutes_past_text_that_it_hands_on() {
        for entry in GROUPS.into_iter().flatten() {
            let form = entry.form().unwrap();
            let hands_on = form.has_operand(Role::is_followed_by_text);
            assert!(!hands_on || form.order == Order::Stops, "{}", entry.names);
        }
    }
}
