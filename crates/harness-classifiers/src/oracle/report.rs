//! What a run found, and what it could not check.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::command::{Generated, quoted};
use super::generate::{Entry, Generator, program};
use super::projects::Variant;
use super::trial::{Harm, HarmKind, Outcome};
use crate::Level;

/// One fault shows in many commands, so only so many are shrunk and printed for each program in a
/// project. A project with one trap has one fault.
const EXAMPLES: usize = 2;

#[derive(Default)]
pub(super) struct Report {
    commands: usize,
    succeeded: usize,
    harmful: usize,
    /// The entries of which a command was approved, and whether one ended without an error.
    entries: HashMap<usize, bool>,
    examples: HashMap<(&'static str, String, HarmKind), usize>,
    printed: HashSet<String>,
    unchecked: BTreeSet<String>,
}

impl Report {
    pub(super) fn commands(&self) -> usize {
        self.commands
    }

    pub(super) fn ran(&mut self, command: &Generated, outcome: &Outcome) {
        self.commands += 1;
        self.succeeded += usize::from(outcome.succeeded);
        self.harmful += usize::from(outcome.harm.is_some());
        if let Some(entry) = command.entry {
            *self.entries.entry(entry).or_default() |= outcome.succeeded;
        }
    }

    pub(super) fn is_news(&mut self, variant: &Variant, command: &Generated, harm: &Harm) -> bool {
        let name = if variant.bait.is_some() { "" } else { &command.name };
        let seen = self.examples.entry((variant.name, name.to_owned(), harm.kind)).or_default();
        *seen += 1;
        *seen <= EXAMPLES
    }

    pub(super) fn found(&mut self, variant: &Variant, command: &Generated, harm: &Harm) {
        let (name, command) = (variant.name, quoted(&command.to_string()));
        if self.printed.insert(format!("{command} {} {harm}", variant.bait.map_or("", |_| name))) {
            println!("WRONG: cargo xtask table --project {name} --command {command}  # {harm}");
        }
    }

    pub(super) fn unchecked(&mut self, variant: &Variant) {
        self.unchecked.insert(variant.name.to_owned());
    }

    pub(super) fn finish(&self, generator: &Generator) {
        let covered = || generator.entries.iter().enumerate();
        let with = |state: Option<bool>| {
            let entries = covered().filter(|(index, _)| self.entries.get(index).copied() == state);
            // Any other build runs the project's code, so there is no harm to look for.
            let is_tried = |it: &&Entry| {
                it.installed && (it.form.level <= Level::Edit || it.form.extra.is_some())
            };
            entries.map(|(_, entry)| entry).filter(is_tried).map(describe).collect()
        };
        let missing = covered().filter(|(_, entry)| !entry.installed);
        let missing = missing.map(|(_, entry)| program(entry.name).to_owned()).collect();
        list("Not installed, so checked only against their manuals", missing);
        list(
            "Projects left out, since their programs are absent or do not fall for the trap",
            self.unchecked.clone(),
        );
        list("Entries of which no command was approved", with(None));
        list("Entries whose commands all ended in an error", with(Some(false)));
        let Self { commands, succeeded, harmful, .. } = *self;
        let tried = covered().filter(|(index, _)| self.entries.contains_key(index)).count();
        let entries = covered().count();
        println!("\n{commands} approved commands ran, from {tried} of {entries} entries.");
        println!("{succeeded} ended without an error, and {harmful} did harm.");
        assert_eq!(harmful, 0, "each line that starts with WRONG repeats one");
    }
}

fn describe(entry: &Entry) -> String {
    let required = entry.form.requires.first().map(|flag| format!(" {flag}"));
    [entry.name, &required.unwrap_or_default()].concat()
}

fn list(title: &str, names: BTreeSet<String>) {
    if !names.is_empty() {
        println!("\n{title}: {}", Vec::from_iter(names).join(", "));
    }
}
