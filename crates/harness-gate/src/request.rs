//! A tool call, prepared for judgement. It holds none of the tool's arguments.

use std::sync::Arc;

use crate::error::{
    Checked, ValidationError, distinct, max_bytes, max_items, must, normal, normal_or_empty,
};
use crate::requirement::Requirement;

const MAX_ITEMS: usize = 4096;
const MAX_TEXT_BYTES: usize = 1 << 20;

/// What a tool call needs, checked. It is cheap to clone.
///
/// It has at most 4,096 requirements, 4,096 candidates and 1 MiB of text.
///
/// ```
/// use harness_gate::{RequestDraft, Requirement};
///
/// let request = RequestDraft::new("copy")
///     .require(Requirement::path(Requirement::FS_READ, "/ws/a.txt"))
///     .require(Requirement::path(Requirement::FS_WRITE, "/ws/b.txt"))
///     .build()?;
/// assert_eq!(request.requirements().len(), 2);
/// # Ok::<_, harness_gate::ValidationError>(())
/// ```
///
/// The easy mistake is to describe less than the tool does. Rules for paths and commands judge
/// the request and never the arguments, so a path that is left out is a path that no rule protects.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Request(Arc<RequestDraft>);

/// A [`Request`] that has not been checked yet. A tool's name converts into one.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[must_use]
pub struct RequestDraft {
    tool_name: String,
    summary: String,
    execution_id: String,
    command: Arc<str>,
    working_directory: String,
    expires_at_unix_milli: i64,
    requirements: Vec<Requirement>,
}

impl Request {
    /// The tool that the model asked for.
    pub fn tool_name(&self) -> &str {
        &self.0.tool_name
    }

    /// One line for people, or empty.
    pub fn summary(&self) -> &str {
        &self.0.summary
    }

    /// Identifies the one execution that a grant is for, or empty.
    pub fn execution_id(&self) -> &str {
        &self.0.execution_id
    }

    /// The shell command, or empty.
    pub fn command(&self) -> &str {
        &self.0.command
    }

    /// Where the tool runs, or empty.
    pub fn working_directory(&self) -> &str {
        &self.0.working_directory
    }

    /// When the request lapses, or 0.
    pub fn expires_at_unix_milli(&self) -> i64 {
        self.0.expires_at_unix_milli
    }

    /// All that needs permission.
    pub fn requirements(&self) -> &[Requirement] {
        &self.0.requirements
    }
}

impl RequestDraft {
    /// A request for this tool that needs nothing yet.
    pub fn new(tool_name: impl Into<String>) -> Self {
        Self { tool_name: tool_name.into(), ..Self::default() }
    }

    /// Sets the line that people see first.
    pub fn summary(self, summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..self }
    }

    /// Sets the execution that grants are for. A session does this itself.
    pub fn execution_id(self, id: impl Into<String>) -> Self {
        Self { execution_id: id.into(), ..self }
    }

    /// Sets the shell command. A `command.execute` requirement must name the same one.
    pub fn command(self, command: impl Into<String>) -> Self {
        Self { command: command.into().into(), ..self }
    }

    /// Sets where the tool runs.
    pub fn working_directory(self, path: impl Into<String>) -> Self {
        Self { working_directory: path.into(), ..self }
    }

    /// Sets when the request lapses.
    pub fn expires_at_unix_milli(self, time: i64) -> Self {
        Self { expires_at_unix_milli: time, ..self }
    }

    /// Adds a requirement.
    pub fn require(mut self, requirement: Requirement) -> Self {
        // Most requests have one, and an open gate holds its request for as long as a person takes.
        self.requirements.reserve_exact(usize::from(self.requirements.is_empty()));
        self.command = requirement.sharing(self.command);
        self.requirements.push(requirement);
        self
    }

    /// Fills in what was left unset: the working directory, the expiry, and for a request that
    /// needs nothing, [`Requirement::tool`], so that a tool which nobody described is still judged.
    pub fn or_defaults(mut self, working_directory: &str, expires_at_unix_milli: i64) -> Self {
        if self.working_directory.is_empty() {
            working_directory.clone_into(&mut self.working_directory);
        }
        if self.expires_at_unix_milli == 0 {
            self.expires_at_unix_milli = expires_at_unix_milli;
        }
        if self.requirements.is_empty() && self.tool_name.len() <= MAX_TEXT_BYTES {
            self.requirements.push(Requirement::tool(&self.tool_name));
        }
        self
    }

    /// Checks the request.
    ///
    /// # Errors
    ///
    /// If it is over a limit, has text that is empty, padded or holds a NUL, repeats a requirement,
    /// or has a grant without an execution id, command, working directory and expiry.
    pub fn build(self) -> Result<Request, ValidationError> {
        // First, so that the checks which read all the text have a bound.
        self.check_size()?;
        normal_or_empty("request.tool_name", &self.tool_name)?;
        normal_or_empty("request.summary", &self.summary)?;
        let requirements = self.requirements.iter();
        requirements.clone().try_for_each(|requirement| requirement.check(&self.command))?;
        distinct(
            "request.requirements",
            requirements.clone().map(|r| (r.kind(), r.scope(), r.match_text(), r.grant())),
        )?;
        if requirements.clone().any(|requirement| requirement.grant().is_some()) {
            normal("request.execution_id", &self.execution_id)?;
            normal("request.command", &self.command)?;
            normal("request.working_directory", &self.working_directory)?;
            must(self.expires_at_unix_milli > 0, "request.expires_at_unix_milli", "be positive")?;
        }
        Ok(Request(Arc::new(self)))
    }

    fn check_size(&self) -> Checked {
        max_items("request.requirements", self.requirements.len(), MAX_ITEMS)?;
        let candidates = self.requirements.iter().map(|r| r.candidates().len()).sum();
        max_items("request candidates", candidates, MAX_ITEMS)?;
        let Self { tool_name, summary, execution_id, command, working_directory, .. } = self;
        let own = [&**tool_name, summary, execution_id, command, working_directory].map(str::len);
        let requirements = self.requirements.iter().map(Requirement::text_bytes);
        let text = own.into_iter().chain(requirements).fold(0, usize::saturating_add);
        max_bytes("request text", text, MAX_TEXT_BYTES)
    }
}

impl From<&str> for RequestDraft {
    fn from(tool_name: &str) -> Self {
        Self::new(tool_name)
    }
}

impl From<Request> for RequestDraft {
    fn from(request: Request) -> Self {
        Arc::unwrap_or_clone(request.0)
    }
}
