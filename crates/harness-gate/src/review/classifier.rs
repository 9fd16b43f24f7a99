//! What a classifier is, and a checked set of them.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::error::{Violation, distinct, ensure, label, normal};
use crate::{
    BoxError, BoxFuture, Evidence, PermissionAssessment, PermissionReviewSubject, ReviewView,
    ValidationError,
};

/// Recommends whether a gated call can go ahead without a person. It need not be a model.
pub trait PermissionClassifier: Send + Sync {
    /// Who it is and what it reads. This is asked once, when it joins a set.
    fn descriptor(&self) -> ClassifierDescriptor;

    /// Whether it judges this kind of call. One that does not has no say either way.
    fn applies(&self, _subject: &PermissionReviewSubject) -> bool {
        true
    }

    /// Assesses the subject, reaching the world only through `evidence`.
    ///
    /// Recommend allow only after judging **every** requirement of the request. The future is
    /// dropped if the gate ends first, and an error leaves the call to a person.
    fn classify<'a>(
        &'a self,
        subject: &'a PermissionReviewSubject,
        evidence: &'a Evidence,
    ) -> BoxFuture<'a, Result<PermissionAssessment, BoxError>>;
}

/// A classifier's identity, and what it declares that it reads.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct ClassifierDescriptor {
    name: String,
    revision: String,
    view: ReviewView,
    evidence_kinds: Vec<String>,
}

impl ClassifierDescriptor {
    /// A classifier that reads only the action. Change `revision` whenever its judgement changes.
    pub fn new(name: impl Into<String>, revision: impl Into<String>) -> Self {
        let (name, revision) = (name.into(), revision.into());
        Self { name, revision, view: ReviewView::Action, evidence_kinds: Vec::new() }
    }

    /// Declares how much of the conversation it reads.
    #[must_use]
    pub fn with_view(self, view: ReviewView) -> Self {
        Self { view, ..self }
    }

    /// Declares more kinds of evidence that it calls for.
    #[must_use]
    pub fn with_evidence(mut self, kinds: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for kind in kinds.into_iter().map(Into::into) {
            if !self.evidence_kinds.contains(&kind) {
                self.evidence_kinds.push(kind);
            }
        }
        self
    }

    /// The name that records and prompts show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The revision that its subjects are bound to.
    pub fn revision(&self) -> &str {
        &self.revision
    }

    /// How much of the conversation it reads.
    pub fn view(&self) -> ReviewView {
        self.view
    }

    /// The only evidence that it may call for.
    pub fn evidence_kinds(&self) -> &[String] {
        &self.evidence_kinds
    }
}

/// One or more classifiers in a fixed order, with distinct names and revisions.
#[derive(Clone)]
pub struct PermissionClassifierSet(Vec<(ClassifierDescriptor, Arc<dyn PermissionClassifier>)>);

impl PermissionClassifierSet {
    /// A set of one. Add more with [`and`](Self::and).
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new).
    pub fn of(classifier: impl PermissionClassifier + 'static) -> Result<Self, ValidationError> {
        Self(Vec::new()).and(classifier)
    }

    /// Adds a classifier at the end.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new).
    pub fn and(
        self,
        classifier: impl PermissionClassifier + 'static,
    ) -> Result<Self, ValidationError> {
        self.register(Arc::new(classifier))
    }

    /// A set of these, in this order.
    ///
    /// # Errors
    ///
    /// If there is none, or a name or revision is blank, over 128 bytes or repeated, or a name or
    /// evidence kind has outer white space or a NUL.
    pub fn new(
        classifiers: impl IntoIterator<Item = Arc<dyn PermissionClassifier>>,
    ) -> Result<Self, ValidationError> {
        let set = classifiers.into_iter().try_fold(Self(Vec::new()), Self::register)?;
        ensure(!set.0.is_empty(), "classifiers", Violation::Empty)?;
        Ok(set)
    }

    /// Each classifier, with its descriptor as it was at registration.
    pub fn iter(
        &self,
    ) -> impl ExactSizeIterator<Item = (&ClassifierDescriptor, &dyn PermissionClassifier)> {
        self.0.iter().map(|(descriptor, classifier)| (descriptor, &**classifier))
    }

    fn register(
        mut self,
        classifier: Arc<dyn PermissionClassifier>,
    ) -> Result<Self, ValidationError> {
        let descriptor = classifier.descriptor();
        label("classifier.name", &descriptor.name)?;
        normal("classifier.name", &descriptor.name)?;
        label("classifier.revision", &descriptor.revision)?;
        descriptor.evidence_kinds.iter().try_for_each(|kind| normal("evidence kind", kind))?;
        self.0.push((descriptor, classifier));
        distinct("classifier.name", self.0.iter().map(|(each, _)| &each.name))?;
        distinct("classifier.revision", self.0.iter().map(|(each, _)| &each.revision))?;
        Ok(self)
    }
}

impl fmt::Debug for PermissionClassifierSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(|(descriptor, _)| descriptor)).finish()
    }
}
