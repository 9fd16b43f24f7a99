//! A tool call, as an agent makes it.

use std::fmt;
use std::sync::Arc;

use harness_classifiers::Placement;
use harness_gate::{Arguments, Digest, RequestDraft};
use harness_rig::ToolCall;
use serde_json::{Value, json};

use crate::action::{Action, Effect};
use crate::error::{Error, Result};
use crate::host::interface::Host;

/// Arguments that are past a limit are kept for the rig, which refuses them.
type Checked = Result<Arguments, Arc<Value>>;

/// A tool call that the model has asked for. `Debug` does not show its arguments.
///
/// Its arguments and what they need come from one text, so what is judged is what is approved.
///
/// ```
/// use harness_engine::{Call, ClaudeCode};
/// use serde_json::json;
///
/// let test = Call::shell("cargo test").in_folder("/srv/app/api");
/// let edit = Call::new(&ClaudeCode, "Write", json!({ "file_path": "a.txt", "content": "hi" }))?;
/// let refund = Call::tool("refund", json!({ "order": 31 }));
/// # Ok::<(), harness_engine::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Call {
    pub(crate) tool: String,
    pub(crate) arguments: Checked,
    pub(crate) action: Action,
    /// Where the agent is, if not in the workspace's root.
    pub(crate) folder: Option<String>,
    /// The JSON Schema of the arguments, or null.
    pub(crate) schema: Value,
    /// Whether a server that the user trusts says that the tool only reads.
    pub(crate) is_read_only: bool,
    /// Where a command will run, if whoever runs it has a sandbox.
    pub(crate) placement: Option<Placement>,
    pub(crate) accepts_changes: bool,
}

impl Call {
    /// Running a bash command. The tool is `Bash`, and its argument `command`.
    pub fn shell(command: &str) -> Self {
        let action = Effect::Run(command.to_owned()).into();
        Self { action, ..Self::tool("Bash", json!({ "command": command })) }
    }

    /// Using a tool that is neither a shell nor a file tool.
    pub fn tool(name: &str, arguments: impl Into<Arc<Value>>) -> Self {
        Self::of(name, checked(arguments.into()), Effect::Unknown.into())
    }

    /// The same with arguments that have been [read as text](crate::parse_arguments), which takes less memory.
    pub fn tool_with(name: &str, arguments: Arguments) -> Self {
        Self::of(name, Ok(arguments), Effect::Unknown.into())
    }

    /// Using one of this host's tools.
    ///
    /// # Errors
    /// If the arguments are not those of that tool, or are past a limit.
    pub fn new(host: &dyn Host, tool: &str, arguments: Value) -> Result<Self> {
        Self::new_with(host, tool, Arguments::new(arguments).map_err(Error::new)?)
    }

    /// The same with arguments that have been [read as text](crate::parse_arguments).
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn new_with(host: &dyn Host, tool: &str, arguments: Arguments) -> Result<Self> {
        let action = host.action(tool, &arguments)?;
        Ok(Self::of(tool, Ok(arguments), action))
    }

    /// Says where the agent is. That is the workspace's root by default, from which a relative path starts.
    pub fn in_folder(self, folder: impl Into<String>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Lets a person answer with other arguments, if this is neither a shell nor a file tool. Run the
    /// tool with the [approved](crate::Approved::arguments) ones, and add the
    /// [note](crate::Approved::note_for_model) to its result.
    pub fn accept_changes(self) -> Self {
        Self { accepts_changes: self.action.effect == Effect::Unknown, ..self }
    }

    pub(crate) fn with_arguments(&self, arguments: Checked) -> Self {
        Self { arguments, ..self.clone() }
    }

    /// `None` if they are past a limit.
    pub(crate) fn arguments(&self) -> Option<&Arguments> {
        self.arguments.as_ref().ok()
    }

    pub(crate) fn for_rig(&self, request: RequestDraft) -> ToolCall {
        match self.arguments.clone() {
            Ok(arguments) => ToolCall::with_arguments(request, arguments),
            Err(past_limit) => ToolCall::new(request, past_limit),
        }
    }

    pub(crate) fn of(tool: &str, arguments: Checked, action: Action) -> Self {
        let (tool, folder, schema, placement) = (tool.to_owned(), None, Value::Null, None);
        Self {
            tool,
            arguments,
            action,
            folder,
            schema,
            is_read_only: false,
            placement,
            accepts_changes: false,
        }
    }

    pub(crate) fn placed(&self, placement: Placement) -> Self {
        Self { placement: Some(placement), ..self.clone() }
    }

    pub(crate) fn is_confined(&self) -> bool {
        self.placement == Some(Placement::Confined)
    }

    /// The same for each of an agent's events about one call. It is stored, so its input never changes.
    pub(crate) fn fingerprint(&self) -> String {
        let arguments = self.arguments().filter(|_| self.action.effect == Effect::Unknown);
        let arguments = arguments.map_or_else(|| "null".to_owned(), without_description);
        let fields = ["call_fingerprint.v1", &self.tool, &arguments];
        format!("@{:.16}", Digest::of_fields(fields.into_iter().chain(self.action.effect.fields())))
    }

    /// What it does, for a person, unescaped.
    pub(crate) fn describe(&self) -> String {
        match &self.action.effect {
            Effect::Run(text) | Effect::RunUnreadable(text) | Effect::Read(text) => text.clone(),
            Effect::List { path, glob } | Effect::Search { path, glob, .. } => {
                glob.as_ref().map_or_else(|| path.clone(), |glob| format!("{glob} in {path}"))
            }
            Effect::Write(paths) => paths.join("\n"),
            Effect::Unknown => {
                self.arguments().and_then(|it| serde_json::to_string(it).ok()).unwrap_or_default()
            }
        }
    }
}

pub(crate) fn checked(arguments: Arc<Value>) -> Checked {
    Arguments::new(arguments.clone()).or(Err(arguments))
}

/// Codex can add one to a PermissionRequest.
fn without_description(arguments: &Arguments) -> String {
    if !arguments.json().starts_with('{') {
        return arguments.json().to_owned();
    }
    let mut json = "{".to_owned();
    for (name, value) in arguments.text().fields().filter(|(name, _)| name != "description") {
        let comma = if json.len() > 1 { "," } else { "" };
        json.extend([comma, &Value::from(name).to_string(), ":", value.as_str()]);
    }
    json + "}"
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("tool", &self.tool).finish_non_exhaustive()
    }
}
