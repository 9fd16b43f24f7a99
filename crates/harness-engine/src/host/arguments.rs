//! Reads the arguments that many agents' tools have in common.

use harness_gate::Arguments;
use serde_json::Value;

use crate::action::{Action, Effect};
use crate::error::{Error, Result};

pub(super) const PATH: &[&str] = &["file_path", "path", "filePath"];
pub(super) const LEAVE_SANDBOX: &str = "Leave the agent's sandbox";

/// A tool's name and input.
#[derive(Clone, Copy)]
pub(super) struct Input<'a>(pub(super) &'a str, pub(super) &'a Arguments);

impl Input<'_> {
    pub(super) fn required(self, names: &[&str]) -> Result<String> {
        self.optional(names)?.ok_or_else(|| self.missing(names.first().unwrap_or(&"")))
    }

    /// The argument with the first of these names that is there.
    pub(super) fn optional(self, names: &[&str]) -> Result<Option<String>> {
        let given = names.iter().map(|name| (name, self.1.get(name))).find(|(_, it)| !it.is_null());
        let text = |(name, value): (&&str, Value)| match value {
            Value::String(text) => Ok(text),
            _ => Err(self.missing(name)),
        };
        given.map(text).transpose()
    }

    /// A command as text, or as the words to start a program with.
    pub(super) fn command(self) -> Result<String> {
        let command = match self.1.get("command") {
            Value::String(text) => return Ok(text),
            other => other,
        };
        match command.as_array().map(Vec::as_slice) {
            Some([shell, flag, Value::String(script)])
                if shell == "bash" && (flag == "-c" || flag == "-lc") =>
            {
                Ok(script.clone())
            }
            Some(words) => {
                let words: Option<Vec<_>> = words.iter().map(Value::as_str).collect();
                let command = words.and_then(|words| shlex::try_join(words).ok());
                command.ok_or_else(|| self.missing("command"))
            }
            None => self.required(&["command", "cmd"]),
        }
    }

    pub(super) fn list(self, glob: Option<String>) -> Result<Action> {
        Ok(Effect::List { path: self.searched()?, glob }.into())
    }

    /// Whatever the output mode: which files match, or how often, gives their text away bit by bit.
    pub(super) fn search(self) -> Result<Action> {
        let (glob, file_type) = (self.optional(&["glob", "include"])?, self.optional(&["type"])?);
        Ok(Effect::Search { path: self.searched()?, glob, file_type }.into())
    }

    pub(super) fn write(self, names: &[&str]) -> Result<Action> {
        Ok(Effect::Write(vec![self.required(names)?]).into())
    }

    fn searched(self) -> Result<String> {
        let path = self.optional(&["path", "dir_path"])?.filter(|path| !path.is_empty());
        Ok(path.unwrap_or_else(|| ".".to_owned()))
    }

    fn missing(self, name: &str) -> Error {
        Error::new(format_args!("{}: the tool's input must have `{name}` as text", self.0))
    }
}
