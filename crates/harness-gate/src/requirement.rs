//! One thing that a call needs permission for.

use std::sync::Arc;

use crate::error::{Checked, distinct, must, normal, normal_or_empty};
use crate::path;

/// One thing that a call needs permission for. It is checked when its request is built.
///
/// ```
/// use harness_gate::Requirement;
///
/// let write = Requirement::path(Requirement::FS_WRITE, "/ws/src/../notes/a.md")
///     .with_candidate("/ws/notes/", "Write anything in /ws/notes");
/// assert_eq!(write.match_text(), "/ws/notes/a.md");
/// ```
///
/// The easy mistake is a [candidate](Self::with_candidate) that is wider than its description. The
/// person reads the description, and the rule that is saved holds the text.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Requirement {
    kind: String,
    scope: String,
    /// A command can be long, so this shares its text with the grant and the request.
    match_text: Arc<str>,
    description: Arc<str>,
    grant: Option<Grant>,
    candidates: Vec<Candidate>,
}

/// What the host's sandbox should enforce once a requirement is approved.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Grant {
    class: String,
    target: Arc<str>,
}

/// A rule that "approve always" would save. It has its requirement's kind and grant.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Candidate {
    match_text: String,
    description: String,
}

const COMMAND_GRANT: &str = "command.start.v1";

impl Requirement {
    /// The kind for running a shell command.
    pub const COMMAND_EXECUTE: &str = "command.execute";
    /// The kind for reading a file or folder.
    pub const FS_READ: &str = "fs.read";
    /// The kind for creating or changing a file.
    pub const FS_WRITE: &str = "fs.write";
    /// The kind for using a tool, whatever its arguments.
    pub const TOOL_INVOKE: &str = "tool.invoke";

    /// A requirement of any kind. Rules see `match_text`, and people see `description`.
    pub fn new(
        kind: impl Into<String>,
        match_text: impl Into<String>,
        description: impl Into<String>,
    ) -> Self {
        Self {
            kind: kind.into(),
            scope: String::new(),
            match_text: match_text.into().into(),
            description: description.into().into(),
            grant: None,
            candidates: Vec::new(),
        }
    }

    /// Running this shell command.
    pub fn command(command: &str) -> Self {
        Self::new(Self::COMMAND_EXECUTE, command, ["Run ", command].concat())
            .with_grant(COMMAND_GRANT, command)
    }

    /// Reaching an absolute path, with a kind that starts with `fs.`.
    ///
    /// The path is cleaned as text, which ignores symbolic links. Have the tool open the cleaned
    /// path, [`match_text`](Self::match_text), and not the one it was given.
    pub fn path(kind: &str, path: &str) -> Self {
        let path = path::clean_path(path);
        let verb = match kind {
            Self::FS_READ => "Read",
            Self::FS_WRITE => "Write",
            other => other,
        };
        Self::new(kind, &path, format!("{verb} {path}")).with_scope(path)
    }

    /// Using the tool of this name. "Approve always" then covers any arguments, unless it is
    /// given for [the exact ones](crate::Unmet::savable_exactly).
    pub fn tool(name: &str) -> Self {
        Self::new(Self::TOOL_INVOKE, name, format!("Use {name}"))
            .with_scope(name)
            .with_candidate(name, format!("Use {name} with any arguments"))
    }

    /// Sets what the kind's access source sees.
    #[must_use]
    pub fn with_scope(self, scope: impl Into<String>) -> Self {
        Self { scope: scope.into(), ..self }
    }

    /// Sets what a sandbox should enforce.
    #[must_use]
    pub fn with_grant(self, class: impl Into<String>, target: impl Into<String>) -> Self {
        Self {
            grant: Some(Grant { class: class.into(), target: self.sharing(target.into().into()) }),
            ..self
        }
    }

    /// Adds a rule for "approve always" to save.
    ///
    /// The text is literal. For an `fs.` kind, a path that ends in `/` covers all that is below it.
    #[must_use]
    pub fn with_candidate(
        mut self,
        match_text: impl Into<String>,
        description: impl Into<String>,
    ) -> Self {
        self.candidates
            .push(Candidate { match_text: match_text.into(), description: description.into() });
        self
    }

    /// The kind, which selects the access source and the rules.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// What the access source sees. It may be empty.
    pub fn scope(&self) -> &str {
        &self.scope
    }

    /// What rules see.
    pub fn match_text(&self) -> &str {
        &self.match_text
    }

    /// What people see. Show it through [`Escaped`](crate::Escaped).
    pub fn description(&self) -> &str {
        &self.description
    }

    /// What a sandbox should enforce.
    pub fn grant(&self) -> Option<&Grant> {
        self.grant.as_ref()
    }

    /// The rules that "approve always" would save.
    pub fn candidates(&self) -> &[Candidate] {
        &self.candidates
    }

    /// Its own copy of that text, if it has one.
    pub(crate) fn sharing(&self, text: Arc<str>) -> Arc<str> {
        if text == self.match_text { self.match_text.clone() } else { text }
    }

    pub(crate) fn is_command(&self) -> bool {
        self.kind == Self::COMMAND_EXECUTE
    }

    pub(crate) fn is_tool(&self) -> bool {
        self.kind == Self::TOOL_INVOKE
    }

    pub(crate) fn is_path(&self) -> bool {
        is_path_kind(&self.kind)
    }

    /// Class and target as the wire has them: empty when there is no grant.
    pub(crate) fn grant_pair(&self) -> (&str, &str) {
        self.grant.as_ref().map_or(("", ""), |grant| (&grant.class, &grant.target))
    }

    /// The text that it puts on the wire, where each candidate repeats the kind and grant.
    pub(crate) fn text_bytes(&self) -> usize {
        let (class, target) = self.grant_pair();
        let shared = self.kind.len() + class.len() + target.len();
        let own = shared + self.scope.len() + self.match_text.len() + self.description.len();
        self.candidates.iter().fold(own, |sum, candidate| {
            sum.saturating_add(shared + candidate.match_text.len() + candidate.description.len())
        })
    }

    pub(crate) fn check(&self, command: &str) -> Checked {
        normal("requirement.kind", &self.kind)?;
        normal_or_empty("requirement.scope", &self.scope)?;
        normal("requirement.match", &self.match_text)?;
        normal("requirement.description", &self.description)?;
        if let Some(grant) = &self.grant {
            normal("requirement.grant_class", &grant.class)?;
            normal("requirement.grant_target", &grant.target)?;
        }
        for candidate in &self.candidates {
            normal("candidate.match", &candidate.match_text)?;
            normal("candidate.description", &candidate.description)?;
        }
        distinct("requirement.candidates", self.candidates.iter().map(Candidate::match_text))?;
        let names_the_command = self.scope.is_empty()
            && *self.match_text == *command
            && self.grant_pair() == (COMMAND_GRANT, command);
        must(
            !self.is_command() || names_the_command,
            "requirement of kind command.execute",
            "have no scope, and match and grant exactly the request's command",
        )
    }
}

pub(crate) fn is_path_kind(kind: &str) -> bool {
    kind.starts_with("fs.")
}

impl Grant {
    /// The kind of enforcement, such as `command.start.v1`.
    pub fn class(&self) -> &str {
        &self.class
    }

    /// What it is limited to.
    pub fn target(&self) -> &str {
        &self.target
    }
}

impl Candidate {
    /// The literal text that the saved rule would hold.
    pub fn match_text(&self) -> &str {
        &self.match_text
    }

    /// What people see.
    pub fn description(&self) -> &str {
        &self.description
    }
}
