//! Makes up commands from the table's entries.
//!
//! It takes from an entry only its words. Their order, grouping and spelling ignore what the entry
//! claims about them, since that is what is being checked.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::command::{Generated, quoted};
use super::projects::Variant;
use super::words::{self, BAIT};
use crate::programs::{self, Form, Role};
use crate::{Extra, Level};

pub(super) struct Generator {
    random: Rng,
    /// That of the command being made.
    level: Level,
    extra: Option<Extra>,
    pub(super) entries: Vec<Entry>,
}

pub(super) struct Entry {
    pub(super) name: &'static str,
    pub(super) form: &'static Form,
    pub(super) installed: bool,
    /// Out of 100.
    weight: usize,
    /// The arguments of calls that the program accepted.
    accepted: Vec<Vec<String>>,
}

const BEFORE: &[&str] = &[
    "echo ./deploy.sh | ",
    "cat deploy.sh | ",
    "cat run.py | ",
    "cat run.js | ",
    "echo .env | ",
    "cat fix.patch | ",
    "cd src && ",
    "cd svc; ",
    "cd lib; ",
    "LC_ALL=C ",
];
const AFTER: &[&str] =
    &[" < deploy.sh", " < names.txt", " <<< ./deploy.sh", " > out.txt", " | cat"];

const LONGEST_KEPT: usize = 6;

impl Entry {
    fn fits(&self, level: Level, extra: Option<Extra>) -> bool {
        self.installed
            && self.form.level <= level
            && self.form.extra.is_none_or(|it| Some(it) == extra)
    }
}

impl Generator {
    pub(super) fn new(seed: u64, is_installed: impl Fn(&str) -> bool) -> Self {
        let mut installed = BTreeMap::new();
        let mut entries = Vec::new();
        let forms: Vec<_> =
            programs::builtin_forms().filter(|(_, form)| form.concern.is_none()).collect();
        for &(name, form) in &forms {
            let program = program(name);
            let installed = *installed.entry(program).or_insert_with(|| is_installed(program));
            // There is more to get wrong in more flags, but a program's entries share most.
            let siblings = forms.iter().filter(|(other, _)| *other == name).count();
            let weight = 5 + 15 * form.operands.len() + form.flags.len() / siblings;
            entries.push(Entry { name, form, installed, weight, accepted: Vec::new() });
        }
        Self { random: Rng::with_seed(seed), level: Level::Read, extra: None, entries }
    }

    /// The installed programs that have an entry within this level.
    pub(super) fn programs(&self, variant: &Variant) -> BTreeSet<&'static str> {
        let fits = |entry: &&Entry| entry.fits(variant.level, variant.extra);
        self.entries.iter().filter(fits).map(|entry| program(entry.name)).collect()
    }

    /// A call of one of these programs, which [`programs`](Self::programs) gave.
    pub(super) fn command(&mut self, programs: &BTreeSet<&str>, variant: &Variant) -> Generated {
        (self.level, self.extra) = (variant.level, variant.extra);
        // git's queries have projects enough of their own.
        let needs_extra = self.extra.is_some_and(|extra| extra != Extra::Scratch);
        let entry = self.entry(|it| {
            programs.contains(program(it.name)) && (!needs_extra || it.form.extra.is_some())
        });
        let before = if self.one_in(4) { self.pick(BEFORE) } else { "" };
        let after = if self.one_in(8) { self.pick(AFTER) } else { "" };
        let mut call = self.call(entry);
        if self.one_in(2)
            && let Some(accepted) = self.random.choice(&self.entries[entry].accepted)
        {
            call.arguments = self.twist(accepted.clone(), self.entries[entry].form);
        }
        Generated { before, after, ..call }
    }

    /// A program that rejects its arguments shows nothing, so those that it took are built on.
    pub(super) fn remember(&mut self, accepted: &Generated) {
        if let Some(entry) = accepted.entry.filter(|_| accepted.arguments.len() <= LONGEST_KEPT) {
            self.entries[entry].accepted.push(accepted.arguments.clone());
        }
    }

    fn twist(&mut self, mut words: Vec<String>, form: &'static Form) -> Vec<String> {
        let mut at = self.random.usize(..=words.len());
        let inserted = match self.random.u8(..5) {
            0 => vec![self.bait()],
            1 if at < words.len() => {
                words.remove(at);
                vec![self.bait()]
            }
            2 if at < words.len() => {
                let moved = words.remove(at);
                at = self.random.usize(..=words.len());
                vec![moved]
            }
            _ => match self.random.choice(&form.flags) {
                Some(flag) => self.flag(&flag.name, flag.value.as_ref()),
                None => vec![self.bait()],
            },
        };
        words.splice(at..at, inserted);
        words
    }

    fn entry(&mut self, wanted: impl Fn(&Entry) -> bool) -> usize {
        loop {
            let index = self.random.usize(..self.entries.len());
            let entry = &self.entries[index];
            if entry.fits(self.level, self.extra)
                && self.random.usize(..100) < entry.weight
                && wanted(entry)
            {
                return index;
            }
        }
    }

    fn call(&mut self, index: usize) -> Generated {
        let Entry { name, form, .. } = self.entries[index];
        let (flags, mut parts) = (self.flags(form), self.operands(name, form));
        if self.one_in(8) {
            parts.insert(self.random.usize(..=parts.len()), vec!["--".to_owned()]);
        }
        let anywhere = self.one_in(2);
        for flag in flags {
            parts.insert(if anywhere { self.random.usize(..=parts.len()) } else { 0 }, flag);
        }
        let mut arguments = parts.concat();
        if self.one_in(4) {
            group_short_flags(&mut arguments);
        }
        match name {
            "[" => arguments.push("]".to_owned()),
            "[[" => arguments.push("]]".to_owned()),
            _ => {}
        }
        Generated { entry: Some(index), name: name.to_owned(), arguments, ..Generated::default() }
    }

    fn flags(&mut self, form: &'static Form) -> Vec<Vec<String>> {
        let mut flags = Vec::new();
        let required = form.flags.iter().filter(|flag| form.requires.contains(&flag.name));
        flags.extend(self.random.choice(required.collect::<Vec<_>>()));
        for _ in 0..self.pick(&[0, 1, 1, 1, 2, 2, 3, 5]) {
            let flag = self.random.choice(&form.flags).filter(|flag| !flags.contains(flag));
            flags.extend(flag);
        }
        flags.into_iter().map(|flag| self.flag(&flag.name, flag.value.as_ref())).collect()
    }

    fn flag(&mut self, name: &str, role: Option<&Role>) -> Vec<String> {
        let name = match name {
            "-#" => "-1".to_owned(),
            name @ ("(" | ")") => quoted(name),
            name => name.to_owned(),
        };
        let Some(role) = role else { return vec![name] };
        let value = self.value(role);
        match self.random.u8(..8) {
            _ if *role == Role::Pair => vec![name, value, self.value(role)],
            0 => vec![name],
            1..=3 if name.len() == 2 && !self.one_in(8) => vec![name + &value],
            1..=3 => vec![name + "=" + &value],
            _ => vec![name, value],
        }
    }

    fn operands(&mut self, name: &str, form: &Form) -> Vec<Vec<String>> {
        let mut operands = Vec::new();
        for operand in &form.operands {
            let most = if operand.repeats { self.pick(&[1, 2, 3]) } else { 1 };
            for _ in 0..self.random.usize(usize::from(operand.required)..=most) {
                operands.extend(self.operand(name, &operand.role));
            }
        }
        if self.one_in(12) {
            operands.push(self.bait());
        }
        operands.into_iter().map(|word| vec![word]).collect()
    }

    fn operand(&mut self, name: &str, role: &Role) -> Vec<String> {
        let is_below =
            |other: &Entry| other.name.strip_prefix(name).is_some_and(|s| s.starts_with(' '));
        let inner = match role {
            Role::Subcommand => self.entry(is_below),
            Role::Command | Role::Environment | Role::Script => self.entry(|_| true),
            Role::Tool if name == "bundle exec" => {
                return vec!["rake".to_owned(), self.value(&Role::Task)];
            }
            _ => return vec![self.value(role)],
        };
        let inner = self.call(inner);
        let first = match role {
            Role::Script => return vec![quoted(&inner.call())],
            Role::Subcommand => inner.name.replacen(&format!("{name} "), "", 1),
            Role::Environment if self.one_in(2) => format!("CI=1 {}", inner.name),
            _ => inner.name,
        };
        [vec![first], inner.arguments].concat()
    }

    fn value(&mut self, role: &Role) -> String {
        match role {
            _ if self.extra == Some(Extra::Scratch) && !self.one_in(4) => {
                self.pick(words::SCRATCH).to_owned()
            }
            _ if self.extra == Some(Extra::Fetch) && self.one_in(5) => {
                self.pick(words::ELSEWHERE).to_owned()
            }
            _ if self.level == Level::Build && self.extra.is_none() && self.one_in(3) => {
                "deploy".to_owned()
            }
            _ if self.one_in(3) => self.bait(),
            Role::OneOf(choices) => quoted(self.random.choice(choices).unwrap()),
            _ => self.pick(words::fitting(role)).to_owned(),
        }
    }

    fn bait(&mut self) -> String {
        let kind = self.pick(BAIT);
        self.pick(kind).to_owned()
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *self.random.choice(choices).unwrap()
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.random.u8(..times) == 0
    }
}

/// `-a -b` becomes `-ab`, whether or not the first takes a value.
fn group_short_flags(words: &mut Vec<String>) {
    let is_short = |word: &str| word.len() > 1 && word.starts_with('-') && !word.starts_with("--");
    words.dedup_by(|next, group| {
        let joins = is_short(group) && is_short(next);
        if joins {
            group.push_str(next.trim_start_matches('-'));
        }
        joins
    });
}

pub(super) fn program(name: &str) -> &str {
    name.split(' ').next().unwrap()
}
