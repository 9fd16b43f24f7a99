//! Programs and wrappers that a user describes.

use std::str::FromStr;

use serde::Deserialize;

use super::form::{Flag, Form, Operand, Order};
use super::role::{Role, UNKNOWN_ROLE};
use crate::error::SettingError;
use crate::level::Level;

/// One way to call a program of your own. A call that does not fit goes to a person.
///
/// Some programs stop reading flags at their first operand, so a flag that follows one is judged
/// both as a flag and as an operand.
///
/// ```
/// use harness_classifiers::{Level, Program};
///
/// let show = Program::new("tickets show", Level::Read)?
///     .flags(["--json", "--limit=text", "--template=read"])?
///     .operands(["text*"])?;
/// # Ok::<(), harness_classifiers::SettingError>(())
/// ```
///
/// It deserializes from a table with the keys `name`, `level`, `flags`, `operands` and
/// `grouped_flags`, of which the first two are required.
///
/// | Role | The argument is |
/// | --- | --- |
/// | `text` | not a path |
/// | `{a,b}` | one of these words |
/// | `list` | a path of which only names and metadata are read |
/// | `read` | a path that is read |
/// | `tree` | a path that is searched, following the symlinks under it |
/// | `write` | a path that is written, which needs level `edit` |
/// | `directory` | the folder from which the other paths start |
#[derive(Clone, Debug, Deserialize, Eq, PartialEq)]
#[serde(try_from = "ProgramTable")]
pub struct Program {
    name: String,
    form: Form,
    /// The flags and operands as given, from which the revision is made.
    specs: Vec<String>,
}

/// A program that runs the rest of its command line unchanged, such as `rtk` or `mise exec --`.
///
/// The command after it is judged as if it stood alone. It deserializes from a string.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq)]
#[serde(try_from = "String")]
pub struct Wrapper(Program);

impl Program {
    /// A program, with any subcommands, that takes no argument yet and needs `level`.
    ///
    /// # Errors
    /// If `name` is not plain words, or starts with a path.
    pub fn new(name: &str, level: Level) -> Result<Self, SettingError> {
        let plain = |c: char| c.is_alphanumeric() || "-_.:+@/ ".contains(c);
        let words: Vec<_> = name.split_whitespace().collect();
        if words.first().is_none_or(|first| first.contains('/')) || !name.chars().all(plain) {
            let rule = "must be a program on PATH and any subcommands, such as `tickets show`";
            return Err(SettingError::new("program name", rule));
        }
        let form = Form {
            level,
            concern: None,
            extra: None,
            filter: false,
            grouped: false,
            order: Order::Unknown,
            requires: Vec::new(),
            flags: Vec::new(),
            operands: Vec::new(),
        };
        Ok(Self { name: words.join(" "), form, specs: Vec::new() })
    }

    /// Adds flags: `--json` takes no value, `--limit=ROLE` takes one after `=` or as the next
    /// word, and `--color=?ROLE` may take one after `=`.
    ///
    /// # Errors
    /// If a flag does not have one of those shapes, or its role is unknown.
    pub fn flags(
        mut self,
        flags: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, SettingError> {
        for spec in flags {
            let spec = spec.as_ref();
            if !spec.starts_with('-') || spec.ends_with('=') || spec.contains(char::is_whitespace) {
                let rule = "must look like `--json`, `--limit=text` or `--color=?text`";
                return Err(SettingError::new("flag", rule));
            }
            let flag = Flag::parse(spec)?;
            flag.value.as_ref().is_none_or(Role::is_public).then_some(()).ok_or(UNKNOWN_ROLE)?;
            self.form.flags.push(flag);
            self.specs.push(spec.to_owned());
        }
        Ok(self)
    }

    /// Adds operands, in order: `ROLE` is exactly one, `ROLE?` at most one, `ROLE*` any number
    /// and `ROLE+` at least one.
    ///
    /// # Errors
    /// If a role is unknown, or an operand follows a repeated one.
    pub fn operands(
        mut self,
        operands: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, SettingError> {
        for spec in operands {
            let operand = Operand::parse(spec.as_ref())?;
            operand.role.is_public().then_some(()).ok_or(UNKNOWN_ROLE)?;
            if self.form.operands.iter().any(|operand| operand.repeats) {
                return Err(SettingError::new(
                    "operand",
                    "must not follow one that ends in `*` or `+`",
                ));
            }
            self.form.operands.push(operand);
            self.specs.push(spec.as_ref().to_owned());
        }
        Ok(self)
    }

    /// Says that the program reads its flags as `getopt` does: `-ab` is `-a -b`, `-n5` is `-n 5`,
    /// and `--` ends them. Otherwise each flag must be a word of its own.
    #[must_use]
    pub fn grouped_flags(mut self) -> Self {
        self.form.grouped = true;
        self
    }

    /// The program and its subcommands.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn form(&self) -> &Form {
        &self.form
    }

    pub(super) fn describe(&self) -> String {
        let Self { name, form, specs } = self;
        format!("{name}\n{}\n{}\n{}", form.level, form.grouped, specs.join("\n"))
    }
}

impl Wrapper {
    /// The wrapper's name and the fixed words that come before the command.
    ///
    /// # Errors
    /// If `prefix` is not plain words, or starts with a path.
    pub fn new(prefix: &str) -> Result<Self, SettingError> {
        let rule = "must be a program on PATH and any fixed words, such as `mise exec --`";
        let mut program =
            Program::new(prefix, Level::Read).map_err(|_| SettingError::new("wrapper", rule))?;
        program.form.operands.push(Operand::parse("command")?);
        program.specs.push("command".to_owned());
        Ok(Self(program))
    }

    pub(crate) fn into_program(self) -> Program {
        self.0
    }
}

impl FromStr for Wrapper {
    type Err = SettingError;

    fn from_str(prefix: &str) -> Result<Self, Self::Err> {
        Self::new(prefix)
    }
}

impl TryFrom<String> for Wrapper {
    type Error = SettingError;

    fn try_from(prefix: String) -> Result<Self, Self::Error> {
        Self::new(&prefix)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `name` and `level`")]
struct ProgramTable {
    name: String,
    level: Level,
    #[serde(default)]
    flags: Vec<String>,
    #[serde(default)]
    operands: Vec<String>,
    #[serde(default)]
    grouped_flags: bool,
}

impl TryFrom<ProgramTable> for Program {
    type Error = SettingError;

    fn try_from(table: ProgramTable) -> Result<Self, Self::Error> {
        let program = Self::new(&table.name, table.level)?;
        let program = program.flags(table.flags)?.operands(table.operands)?;
        Ok(if table.grouped_flags { program.grouped_flags() } else { program })
    }
}
