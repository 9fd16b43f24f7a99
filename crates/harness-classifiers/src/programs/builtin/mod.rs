//! The programs that are known without configuration, one entry for each way to call one.
//!
//! In a name, `|` separates alternatives: `npm|pnpm run`. The first entry that fits a call decides
//! it. A flag or operand that no entry lists sends the call to a person, so an entry is wrong only
//! if it lists something harmful, gives an argument too weak a role, or reads a flag where its program
//! does not. `cargo xtask table` holds the entries against the real programs.

mod entry;
mod extras;
mod files;
mod git;
mod go;
mod hazards;
mod javascript;
mod jvm;
mod native;
mod python;
mod rust;
mod scripting;
mod search;
mod shell;
mod tasks;
mod text;

pub(super) use entry::Entry;

pub(super) const GROUPS: [&[Entry]; 15] = [
    // First, since without its extra the same call fits an entry that asks.
    extras::ENTRIES,
    shell::ENTRIES,
    text::ENTRIES,
    search::ENTRIES,
    files::ENTRIES,
    git::ENTRIES,
    rust::ENTRIES,
    go::ENTRIES,
    python::ENTRIES,
    javascript::ENTRIES,
    jvm::ENTRIES,
    native::ENTRIES,
    scripting::ENTRIES,
    tasks::ENTRIES,
    // Last, so that they explain what the entries above do not accept.
    hazards::ENTRIES,
];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::GROUPS;
    use super::entry::{Entry, edits, filters, reads};
    use crate::finding::Concern;
    use crate::programs::form::Order;
    use crate::programs::role::Role;

    // An entry that does not parse would silently never match.
    #[test]
    fn every_entry_parses() {
        for entry in GROUPS.into_iter().flatten() {
            assert_eq!(entry.form().err(), None, "{}", entry.names);
        }
    }

    #[test]
    fn every_part_of_an_entry_goes_into_the_revision() {
        let plain = reads("a", "");
        let entries = [
            plain,
            reads("b", ""),
            reads("a", "read"),
            edits("a", ""),
            filters("a", ""),
            plain.flags_anywhere(&["-v"]),
            plain.flags_first(&["-v"]),
            plain.passes(&["-v"]),
            plain.requires("-v"),
            plain.ungrouped(),
            plain.but(Concern::Network),
            plain.with(crate::Extra::Fetch),
        ];
        let descriptions = BTreeSet::from_iter(entries.iter().map(Entry::describe));
        assert_eq!(descriptions.len(), entries.len());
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
