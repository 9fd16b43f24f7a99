//! The deterministic classifiers and a fallback, as one classifier.
//!
//! Invariant: the fallback is asked only when unknown programs are the sole objection, and its
//! answer is never milder than what the rest of the command risks.

use std::{fmt, sync::Arc};

use harness_gate::{
    BoxError, BoxFuture, ClassifierDescriptor, Digest, Evidence, PermissionAssessment,
    PermissionClassifier, PermissionReviewSubject, ReviewCategory,
};

use crate::commands::ShellClassifier;
use crate::files::FileClassifier;
use crate::judgement::Judgement;
use crate::rules::ShellRules;
use crate::settings::Settings;

/// The shell and file classifiers, and optionally a fallback for programs that they do not know.
///
/// In a set, every classifier that applies must agree, so a model beside the shell classifier could
/// only take approvals away. Here it adds some, and is not asked about the rest. It needs
/// [`workspace_evidence`](crate::workspace_evidence).
///
/// ```
/// use harness_classifiers::{Cascade, Settings};
/// use harness_gate::PermissionClassifierSet;
///
/// let classifiers = PermissionClassifierSet::of(Cascade::new(&Settings::default()))?;
/// # Ok::<(), harness_gate::ValidationError>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Cascade {
    shell: ShellClassifier,
    files: FileClassifier,
    fallback: Option<Arc<dyn PermissionClassifier>>,
}

impl Cascade {
    /// A classifier named `cascade` for commands and file requests, with no fallback.
    pub fn new(settings: &Settings) -> Self {
        let (shell, files) = (ShellClassifier::new(settings), FileClassifier::new(settings));
        Self { shell, files, fallback: None }
    }

    /// As [`ShellClassifier::with_rules`].
    pub fn with_rules(self, rules: &ShellRules) -> Self {
        Self { shell: self.shell.with_rules(rules), ..self }
    }

    /// Sets the classifier, usually a model, that decides a command with an unknown program in it.
    ///
    /// It is not asked if anything else is wrong with the command: an expansion, a program that is
    /// known to need a person, a part above the level, or an argument that could be a protected
    /// file, a configuration file or a path outside the workspace. The cascade declares the
    /// fallback's view and evidence as its own.
    pub fn with_fallback(self, fallback: impl PermissionClassifier + 'static) -> Self {
        Self { fallback: Some(Arc::new(fallback)), ..self }
    }
}

impl PermissionClassifier for Cascade {
    fn descriptor(&self) -> ClassifierDescriptor {
        let mut stages = vec![self.shell.descriptor(), self.files.descriptor()];
        stages.extend(self.fallback.iter().map(|fallback| fallback.descriptor()));
        let digest = Digest::of_fields(stages.iter().flat_map(|s| [s.name(), s.revision()]));
        let own = ClassifierDescriptor::new("cascade", format!("cascade/{digest}"));
        stages.iter().fold(own, |own, stage| {
            let view = own.view().max(stage.view());
            own.with_view(view).with_evidence(stage.evidence_kinds())
        })
    }

    fn applies(&self, subject: &PermissionReviewSubject) -> bool {
        self.shell.applies(subject) || self.files.applies(subject)
    }

    fn classify<'a>(
        &'a self,
        subject: &'a PermissionReviewSubject,
        evidence: &'a Evidence,
    ) -> BoxFuture<'a, Result<PermissionAssessment, BoxError>> {
        if !self.shell.applies(subject) {
            return self.files.classify(subject, evidence);
        }
        Box::pin(async move {
            let judgement = self.shell.review(subject, evidence).await?;
            match (&self.fallback, judgement.without_unknown_programs()) {
                (Some(fallback), Some(rest)) if fallback.applies(subject) => {
                    no_milder_than(&rest, &fallback.classify(subject, evidence).await?)
                }
                _ => Ok(judgement.assess(subject.basis())?),
            }
        })
    }
}

/// Otherwise `cargo test; frob` could pass a policy that `cargo test` does not.
fn no_milder_than(
    rest: &Judgement,
    opinion: &PermissionAssessment,
) -> Result<PermissionAssessment, BoxError> {
    let seen = |category: &ReviewCategory| {
        opinion.categories().chain(rest.categories()).any(|each| each == *category)
    };
    let is_explained = !opinion.rationale().trim().is_empty();
    Ok(PermissionAssessment::new(
        opinion.basis(),
        opinion.recommendation(),
        opinion.risk().max(rest.risk()),
        opinion.authorization(),
        ReviewCategory::ALL.iter().copied().filter(seen),
        if is_explained { opinion.rationale() } else { "It has a program that is not known." },
    )?)
}

impl fmt::Debug for Cascade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cascade")
            .field("shell", &self.shell)
            .field("fallback", &self.fallback.as_ref().map(|fallback| fallback.descriptor()))
            .finish_non_exhaustive()
    }
}
