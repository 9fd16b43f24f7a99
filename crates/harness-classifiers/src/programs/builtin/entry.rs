//! The notation in which the table is written.

use crate::error::SettingError;
use crate::extra::Extra;
use crate::finding::Concern;
use crate::level::Level;
use crate::programs::form::{Flag, Form, Operand, Order};

#[derive(Clone, Copy, Debug)]
pub(in crate::programs) struct Entry {
    pub(in crate::programs) names: &'static str,
    level: Level,
    concern: Option<Concern>,
    pub(in crate::programs) extra: Option<Extra>,
    operands: &'static str,
    flags: &'static [&'static str],
    passes: &'static [&'static str],
    requires: &'static str,
    grouped: bool,
    order: Order,
    filter: bool,
}

pub(super) const fn reads(names: &'static str, operands: &'static str) -> Entry {
    Entry {
        names,
        level: Level::Read,
        concern: None,
        extra: None,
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
pub(super) const fn filters(names: &'static str, operands: &'static str) -> Entry {
    Entry { filter: true, ..reads(names, operands) }
}

pub(super) const fn edits(names: &'static str, operands: &'static str) -> Entry {
    Entry { level: Level::Edit, ..reads(names, operands) }
}

pub(super) const fn builds(names: &'static str, operands: &'static str) -> Entry {
    Entry { level: Level::Build, ..reads(names, operands) }
}

/// Goes to a person whatever its arguments are.
pub(super) const fn asks(concern: Concern, names: &'static str) -> Entry {
    reads(names, "anything*").but(concern)
}

impl Entry {
    /// The program reads these flags before and after its operands.
    pub(super) const fn flags_anywhere(self, flags: &'static [&'static str]) -> Self {
        Self { flags, order: Order::Permutes, ..self }
    }

    /// The program stops reading flags at its first operand. So does one that lists none.
    pub(super) const fn flags_first(self, flags: &'static [&'static str]) -> Self {
        Self { flags, order: Order::Stops, ..self }
    }

    /// Flags that the program hands to its task. It does not know which of them take a value, so
    /// before the task, the value could be what it runs.
    pub(super) const fn passes(self, passes: &'static [&'static str]) -> Self {
        Self { passes, ..self }
    }

    /// Applies only if one of these flags is present. They need not be listed again.
    pub(super) const fn requires(self, requires: &'static str) -> Self {
        Self { requires, ..self }
    }

    /// Every flag is a word of its own, as in `find -name`.
    pub(super) const fn ungrouped(self) -> Self {
        Self { grouped: false, ..self }
    }

    /// Goes to a person, who can save a rule for calls that fit this entry.
    pub(super) const fn but(self, concern: Concern) -> Self {
        Self { concern: Some(concern), ..self }
    }

    /// Applies only with this extra.
    pub(super) const fn with(self, extra: Extra) -> Self {
        Self { extra: Some(extra), ..self }
    }

    /// All that it says, for the revision.
    #[cfg(test)]
    pub(in crate::programs) fn describe(&self) -> String {
        let Self {
            names,
            level,
            concern,
            extra,
            operands,
            flags,
            passes,
            requires,
            grouped,
            order,
            filter,
        } = self;
        let asks =
            concern.map(|it| crate::finding::Finding::new(it, "").sentence()).unwrap_or_default();
        let (flags, passes) = (flags.join(" "), passes.join(" "));
        let extra = extra.map(|extra| extra.to_string()).unwrap_or_default();
        let stops = *order == Order::Stops;
        let words = format!("{operands}\n{flags}\n{passes}\n{requires}");
        format!("{names}\n{level}{extra}\n{asks}\n{words}\n{grouped}{stops}{filter}")
    }

    pub(in crate::programs) fn form(&self) -> Result<Form, SettingError> {
        let required = self.requires.split_whitespace();
        let specs = |lists: &'static [&str]| lists.iter().flat_map(|list| list.split_whitespace());
        let own = required.clone().chain(specs(self.flags)).map(Flag::parse);
        let passed_on = specs(self.passes).map(|spec| Flag::parse(spec).map(Flag::passed_on));
        let name = |spec: &str| spec.split('=').next().unwrap_or_default().to_owned();
        Ok(Form {
            level: self.level,
            concern: self.concern,
            extra: self.extra,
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
