//! Rules that a person saved by answering a prompt.

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::request::Request;
use crate::requirement::Requirement;

/// An allow rule that a person saved. It matches what was displayed and no more.
///
/// Its text is literal, it holds only for the same kind of grant, and a rule for a command holds
/// only in the working directory where it was approved.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct SavedRule {
    id: Digest,
    kind: String,
    #[serde(rename = "match")]
    match_text: String,
    description: String,
    working_directory: Option<String>,
}

impl SavedRule {
    pub(super) fn offered_by(
        request: &Request,
        requirement: &Requirement,
    ) -> impl Iterator<Item = Self> {
        requirement.candidates().iter().map(|candidate| Self {
            id: id(request, requirement, candidate.match_text()),
            kind: requirement.kind().to_owned(),
            match_text: candidate.match_text().to_owned(),
            description: candidate.description().to_owned(),
            working_directory: directory(request, requirement).map(str::to_owned),
        })
    }

    /// The same rule, but for a tool only with these arguments.
    pub(super) fn exactly(&self, arguments: Digest) -> Self {
        if self.kind != Requirement::TOOL_INVOKE {
            return self.clone();
        }
        let description = format!("Use {} with these exact arguments", self.match_text);
        Self { id: exact_id(self.id, arguments), description, ..self.clone() }
    }

    /// Stands for all that the rule matches. Saving the same rule twice gives the same id.
    pub fn id(&self) -> Digest {
        self.id
    }

    /// The kind of requirement that it meets.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The literal text that it matches.
    pub fn match_text(&self) -> &str {
        &self.match_text
    }

    /// What the person saw.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// For a command, the only directory in which the rule holds.
    pub fn working_directory(&self) -> Option<&str> {
        self.working_directory.as_deref()
    }
}

/// Ids are stored, so this input can never change.
pub(super) fn id(request: &Request, requirement: &Requirement, match_text: &str) -> Digest {
    let (class, target) = requirement.grant_pair();
    // A target that repeats the requirement's own text widens with the rule. Any other is pinned.
    let pinned_target = if target == requirement.match_text() { "" } else { target };
    let directory = directory(request, requirement).unwrap_or("");
    let kind = requirement.kind();
    Digest::of_fields(["saved_rule.v1", kind, match_text, class, pinned_target, directory])
}

/// Nor can this one.
pub(super) fn exact_id(any_arguments: Digest, arguments: Digest) -> Digest {
    Digest::of_fields([&b"exact_rule.v1"[..], any_arguments.as_bytes(), arguments.as_bytes()])
}

/// `rm -r build` means something else in another directory.
fn directory<'a>(request: &'a Request, requirement: &Requirement) -> Option<&'a str> {
    requirement.is_command().then(|| request.working_directory())
}
