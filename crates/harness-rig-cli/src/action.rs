//! What an agent's tool call would do, read from the tool's name and arguments.
//!
//! It uses nothing else of this crate, so that a fuzz target can include it by its path.

use serde_json::Value;

/// Whose names for tools these are. A name that is not the agent's own says nothing about a tool.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Dialect {
    Claude,
    Codex,
    /// The usual names of many agents. Good for a replay, where nothing runs.
    Any,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Action {
    pub(crate) effect: Effect,
    /// Where the call says that it runs, if not in the agent's own folder.
    pub(crate) folder: Option<String>,
    /// Something more that it does, which no rule or classifier can approve.
    pub(crate) reservation: Option<&'static str>,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) enum Effect {
    Run(String),
    Read {
        path: String,
        glob: Option<String>,
    },
    Write(Vec<String>),
    /// Only the tool knows.
    Unknown,
}

#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
pub(crate) enum ActionError {
    #[error("the tool's input must have `{0}` as text")]
    Missing(&'static str),
    #[error("the patch names no file")]
    EmptyPatch,
}

const PATH: &[&str] = &["file_path", "path", "filePath"];

impl Action {
    pub(crate) fn of(dialect: Dialect, tool: &str, input: &Value) -> Result<Self, ActionError> {
        use Dialect::{Any, Claude, Codex};
        let read = |path, glob| Self::from(Effect::Read { path, glob });
        let write = |path| Self::from(Effect::Write(vec![path]));
        let searched = || Ok(optional(input, &["path"])?.unwrap_or_else(|| ".".to_owned()));
        let action = match (dialect, tool) {
            (_, "Bash")
            | (Any, "bash" | "shell" | "shell_command" | "exec_command" | "execute_bash")
            | (Any, "run_shell_command") => Self::shell(dialect, input)?,
            (Claude | Any, "Monitor") if input.get("command").is_some() => {
                Self::shell(dialect, input)?
            }
            (Claude | Any, "Read") | (Any, "read" | "read_file") => {
                read(required(input, PATH)?, None)
            }
            (Claude | Any, "Glob") | (Any, "glob") => {
                read(searched()?, Some(required(input, &["pattern"])?))
            }
            (Claude | Any, "Grep" | "LS") | (Any, "grep") => {
                read(searched()?, optional(input, &["glob", "include"])?)
            }
            (Claude | Any, "Write" | "Edit" | "MultiEdit")
            | (Any, "write" | "write_file" | "edit" | "edit_file") => write(required(input, PATH)?),
            (Claude | Any, "NotebookEdit") => write(required(input, &["notebook_path"])?),
            (Codex | Any, "apply_patch") => {
                Self::patch(&required(input, &["command", "input", "patch"])?)?
            }
            _ => Effect::Unknown.into(),
        };
        Ok(action.without_padding())
    }

    fn shell(dialect: Dialect, input: &Value) -> Result<Self, ActionError> {
        let command = match input.get("command").and_then(Value::as_array).map(Vec::as_slice) {
            Some([shell, flag, Value::String(script)])
                if shell == "bash" && (flag == "-c" || flag == "-lc") =>
            {
                script.clone()
            }
            Some(words) => {
                let words: Option<Vec<_>> = words.iter().map(Value::as_str).collect();
                let command = words.and_then(|words| shlex::try_join(words).ok());
                command.ok_or(ActionError::Missing("command"))?
            }
            None => required(input, &["command", "cmd"])?,
        };
        let description = input.get("description").and_then(Value::as_str).unwrap_or("");
        let leaves_sandbox = input.get("dangerouslyDisableSandbox").is_some_and(|it| it != false)
            || (dialect == Dialect::Codex && description.starts_with("network-access"));
        Ok(Self {
            effect: Effect::Run(command),
            // Claude Code's shell has no such argument, and would not go there.
            folder: optional(input, &["workdir"])?.filter(|_| dialect != Dialect::Claude),
            reservation: leaves_sandbox.then_some("Leave the agent's sandbox"),
        })
    }

    /// A line of context that looks like a header counts as one, which can only ask for more.
    fn patch(patch: &str) -> Result<Self, ActionError> {
        let (mut paths, mut reservation) = (Vec::new(), None);
        for header in patch.lines().filter_map(|line| line.trim_start().strip_prefix("*** ")) {
            match header.split_once(": ") {
                Some(("Add File" | "Update File", path)) => paths.push(path.to_owned()),
                Some(("Delete File" | "Move to", path)) => {
                    paths.push(path.to_owned());
                    reservation = Some("Delete or move a file");
                }
                None if matches!(header.trim(), "Begin Patch" | "End Patch" | "End of File") => {}
                _ => reservation = Some("Apply a patch with a header that is not known"),
            }
        }
        if paths.is_empty() {
            return Err(ActionError::EmptyPatch);
        }
        Ok(Self { reservation, ..Effect::Write(paths).into() })
    }

    /// A tool may or may not trim a path, and ` /etc/passwd` is relative until it does.
    fn without_padding(mut self) -> Self {
        let paths = match &mut self.effect {
            Effect::Read { path, .. } => std::slice::from_mut(path),
            Effect::Write(paths) => paths,
            Effect::Run(_) | Effect::Unknown => &mut [],
        };
        for path in paths {
            let trimmed = path.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            if trimmed.len() != path.len() {
                *path = trimmed.to_owned();
                self.reservation = Some("Use a path with white space around it");
            }
        }
        self
    }
}

impl From<Effect> for Action {
    fn from(effect: Effect) -> Self {
        Self { effect, folder: None, reservation: None }
    }
}

fn required(input: &Value, names: &[&'static str]) -> Result<String, ActionError> {
    optional(input, names)?.ok_or(ActionError::Missing(names.first().unwrap_or(&"")))
}

/// The argument with the first of these names that is there.
fn optional(input: &Value, names: &[&'static str]) -> Result<Option<String>, ActionError> {
    let given = |name: &&'static str| Some((*name, input.get(name).filter(|it| !it.is_null())?));
    let text = |(name, value): (_, &Value)| {
        value.as_str().map(str::to_owned).ok_or(ActionError::Missing(name))
    };
    names.iter().find_map(given).map(text).transpose()
}
