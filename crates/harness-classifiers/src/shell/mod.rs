//! The shell classifier.
//!
//! Invariant: a command is allowed only if every word of it was given a role by a known program,
//! and every path among them passed its checks from every folder that the shell could be in.

mod arguments;
mod call;
mod confined;
#[cfg(test)]
#[cfg(unix)]
mod differential;
mod git;
mod opaque;
mod request;
mod searches;
mod site;
mod standing;
mod trace;
mod variables;
mod walk;

use std::sync::Arc;

use harness_gate::{
    BoxError, BoxFuture, ClassifierDescriptor, Evidence, PermissionAssessment,
    PermissionClassifier, PermissionReviewSubject, Requirement,
};

use crate::finding::Concern;
use crate::judgement::Judgement;
use crate::placement::Placement;
use crate::settings::Settings;
use crate::workspace;
pub(crate) use opaque::is_separator;
pub use request::shell_request;
pub(crate) use trace::{Carries, Invocation, Part, Token, Trace};
use walk::confined_effects;
pub(crate) use walk::{effects, trace};

/// Approves the bash commands that it fully understands and that stay within a [`Level`].
///
/// It is deterministic and offline. In a review it needs
/// [`workspace_evidence`](crate::workspace_evidence).
///
/// ```
/// use harness_classifiers::{Settings, ShellClassifier};
///
/// let shell = ShellClassifier::new(&Settings::default());
/// assert!(shell.judge("git diff | head -40", "/ws", "/ws").is_allowed());
///
/// let judgement = shell.judge("ls && cat .env", "/ws", "/ws");
/// assert_eq!(judgement.rationale(), "`.env` reaches a protected file.");
/// ```
///
/// [`Level`]: crate::Level
#[derive(Clone, Debug)]
pub struct ShellClassifier(Arc<Settings>);

impl ShellClassifier {
    /// A classifier with these settings.
    pub fn new(settings: &Settings) -> Self {
        Self(Arc::new(settings.clone()))
    }

    /// Judges a command outside any review, looking at the workspace directly.
    ///
    /// Both folders are absolute. Nothing notices a link that is swapped afterwards.
    pub fn judge(&self, command: &str, workspace_root: &str, working_directory: &str) -> Judgement {
        let effects = effects(&self.0, command, workspace_root, working_directory);
        effects.in_workspace(&self.0, workspace_root).on_disk()
    }

    /// Judges a command as [`judge`](Self::judge) does, if it is to be [confined](Placement::Confined).
    pub fn judge_confined(
        &self,
        command: &str,
        workspace_root: &str,
        working_directory: &str,
    ) -> Judgement {
        let effects = confined_effects(&self.0, command, workspace_root, working_directory);
        effects.in_workspace(&self.0, workspace_root).on_disk()
    }

    /// Judges only the text, without I/O, for fuzzing and benchmarks.
    ///
    /// It sees no symbolic link and expands no glob, so never run a command on its word.
    pub fn judge_text(
        &self,
        command: &str,
        workspace_root: &str,
        working_directory: &str,
    ) -> Judgement {
        let effects = effects(&self.0, command, workspace_root, working_directory);
        effects.screen(&self.0, workspace_root).without_files()
    }

    pub(crate) async fn review(
        &self,
        subject: &PermissionReviewSubject,
        evidence: &Evidence,
    ) -> Result<Judgement, BoxError> {
        let (request, context) = (subject.request(), subject.context());
        let root = context.workspace_root();
        let placement = Placement::of(request).filter(|_| self.0.sandboxed.is_some());
        let read = if placement.is_some() { confined_effects } else { effects };
        let mut effects = read(&self.0, request.command(), root, request.working_directory());
        if !self.applies(subject) {
            effects.object(Concern::UnknownRequirement, request.tool_name());
        }
        if placement == Some(Placement::Unconfined) {
            effects.object(Concern::Unconfined, "");
        }
        let is_known =
            |it: &Requirement| is_command(it) || placement.map(Placement::kind) == Some(it.kind());
        for other in request.requirements().iter().filter(|each| !is_known(each)) {
            effects.object(Concern::UnknownRequirement, other.kind());
        }
        effects.in_workspace(&self.0, root).with_evidence(evidence).await
    }
}

pub(crate) fn is_command(requirement: &Requirement) -> bool {
    requirement.kind() == Requirement::COMMAND_EXECUTE
}

impl PermissionClassifier for ShellClassifier {
    fn descriptor(&self) -> ClassifierDescriptor {
        ClassifierDescriptor::new("shell", format!("shell/{}", self.0.revision()))
            .with_evidence([workspace::RESOLVE])
    }

    fn applies(&self, subject: &PermissionReviewSubject) -> bool {
        subject.request().requirements().iter().any(is_command)
    }

    fn classify<'a>(
        &'a self,
        subject: &'a PermissionReviewSubject,
        evidence: &'a Evidence,
    ) -> BoxFuture<'a, Result<PermissionAssessment, BoxError>> {
        Box::pin(async move { Ok(self.review(subject, evidence).await?.assess(subject.basis())?) })
    }
}
