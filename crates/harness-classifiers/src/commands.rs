//! The shell classifier.

use std::sync::Arc;

use harness_gate::{
    BoxError, BoxFuture, ClassifierDescriptor, Digest, Evidence, PermissionAssessment,
    PermissionClassifier, PermissionReviewSubject, Requirement,
};

use crate::effects::Effects;
use crate::finding::Concern;
use crate::judgement::{Judgement, Leave};
use crate::placement::Placement;
use crate::rules::ShellRules;
use crate::settings::Settings;
use crate::shell::{confined_effects, effects, is_command, ruled_effects};
use crate::workspace;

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
pub struct ShellClassifier {
    settings: Arc<Settings>,
    rules: Option<ShellRules>,
}

impl ShellClassifier {
    /// A classifier with these settings.
    pub fn new(settings: &Settings) -> Self {
        Self { settings: Arc::new(settings.clone()), rules: None }
    }

    /// Lets the allow rules among these cover some parts of a line, while it judges the others.
    ///
    /// Add the same rules to your access: their deny and ask rules hold only there.
    ///
    /// ```
    /// use harness_classifiers::{Settings, ShellClassifier, ShellRules};
    /// use harness_gate::RuleEffect::Allow;
    ///
    /// let settings = Settings::default();
    /// let rules = ShellRules::new(&settings, [(Allow, "gh pr view *")])?;
    /// let shell = ShellClassifier::new(&settings).with_rules(&rules);
    /// assert!(shell.judge("git status && gh pr view 41", "/ws", "/ws").is_allowed());
    /// assert!(!shell.judge("gh pr view 41 > notes.md", "/ws", "/ws").is_allowed());
    /// # Ok::<(), harness_classifiers::SettingError>(())
    /// ```
    #[must_use]
    pub fn with_rules(self, rules: &ShellRules) -> Self {
        Self { rules: rules.allows_any().then(|| rules.clone()), ..self }
    }

    /// Judges a command outside any review, looking at the workspace directly.
    ///
    /// Both folders are absolute. Nothing notices a link that is swapped afterwards.
    pub fn judge(&self, command: &str, workspace_root: &str, working_directory: &str) -> Judgement {
        let effects = self.effects(command, workspace_root, working_directory);
        effects.in_workspace(&self.settings, workspace_root).on_disk()
    }

    /// Judges a command as [`judge`](Self::judge) does, if it is to be [confined](Placement::Confined).
    pub fn judge_confined(
        &self,
        command: &str,
        workspace_root: &str,
        working_directory: &str,
    ) -> Judgement {
        let effects = confined_effects(&self.settings, command, workspace_root, working_directory);
        effects.in_workspace(&self.settings, workspace_root).on_disk()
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
        let effects = self.effects(command, workspace_root, working_directory);
        effects.screen(&self.settings, workspace_root).without_files()
    }

    pub(crate) async fn review(
        &self,
        subject: &PermissionReviewSubject,
        evidence: &Evidence,
    ) -> Result<Judgement, BoxError> {
        let (request, context) = (subject.request(), subject.context());
        let root = context.workspace_root();
        let placement = Placement::of(request).filter(|_| self.settings.sandboxed.is_some());
        let (command, folder) = (request.command(), request.working_directory());
        let mut effects = match placement {
            Some(Placement::Confined) => confined_effects(&self.settings, command, root, folder),
            _ => self.effects(command, root, folder),
        };
        if placement == Some(Placement::Unconfined) && effects.leave < Some(Leave::Rules) {
            // What a sandbox would answer is no reason to give.
            effects = confined_effects(&self.settings, command, root, folder);
            effects.object(Concern::Unconfined, "");
        }
        if !self.applies(subject) {
            effects.object(Concern::UnknownRequirement, request.tool_name());
        }
        let is_known =
            |it: &Requirement| is_command(it) || placement.map(Placement::kind) == Some(it.kind());
        for other in request.requirements().iter().filter(|each| !is_known(each)) {
            effects.object(Concern::UnknownRequirement, other.kind());
        }
        effects.in_workspace(&self.settings, root).with_evidence(evidence).await
    }

    fn effects(&self, command: &str, root: &str, folder: &str) -> Effects {
        let with_rules = |rules| ruled_effects(&self.settings, command, root, folder, rules);
        let ruled = self.rules.as_ref().and_then(|rules| with_rules(rules));
        let (ruled, own) = match ruled {
            Some(ruled) if ruled.findings.is_empty() => return ruled,
            ruled => (ruled, effects(&self.settings, command, root, folder)),
        };
        // An extra may cover what the rules do not. If not, name only the parts that nothing covers.
        ruled.filter(|_| !own.findings.is_empty()).unwrap_or(own)
    }
}

impl PermissionClassifier for ShellClassifier {
    fn descriptor(&self) -> ClassifierDescriptor {
        let own = self.settings.revision();
        let with = |rules: &ShellRules| {
            Digest::of_fields([own, rules.revision()].map(|it| it.to_string()))
        };
        ClassifierDescriptor::new(
            "shell",
            format!("shell/{}", self.rules.as_ref().map_or(own, with)),
        )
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
