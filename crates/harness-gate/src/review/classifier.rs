//! What a classifier is, and a checked set of them.

use std::{fmt, sync::Arc};

use super::assessment::PermissionAssessment;
use super::descriptor::ClassifierDescriptor;
use super::evidence::Evidence;
use super::subject::PermissionReviewSubject;
use crate::boxed::{BoxError, BoxFuture};
use crate::error::{ValidationError, Violation, distinct, ensure, label, normal};

/// Recommends whether a gated call can go ahead without a person. It need not be a model.
///
/// ```
/// use harness_gate::*;
///
/// struct OnlyTheClock;
///
/// impl PermissionClassifier for OnlyTheClock {
///     fn descriptor(&self) -> ClassifierDescriptor {
///         ClassifierDescriptor::new("only-the-clock", "only-the-clock/v1")
///     }
///
///     fn classify<'a>(
///         &'a self,
///         subject: &'a PermissionReviewSubject,
///         _: &'a Evidence,
///     ) -> BoxFuture<'a, Result<PermissionAssessment, BoxError>> {
///         Box::pin(async move {
///             let advice = match subject.request().requirements() {
///                 [only] if only.kind() == "clock.read" => ReviewRecommendation::Allow,
///                 _ => ReviewRecommendation::NeedsHuman,
///             };
///             let (risk, asked) = (ReviewRisk::Low, ReviewAuthorization::Unknown);
///             Ok(PermissionAssessment::new(subject.basis(), advice, risk, asked, [], "")?)
///         })
///     }
/// }
/// let classifiers = PermissionClassifierSet::of(OnlyTheClock)?;
/// # Ok::<_, harness_gate::ValidationError>(())
/// ```
///
/// The easy mistake is to judge the requirements that it knows and pass over the rest. Its allow
/// approves the whole call.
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
        label("classifier.name", descriptor.name())?;
        normal("classifier.name", descriptor.name())?;
        label("classifier.revision", descriptor.revision())?;
        descriptor.evidence_kinds().iter().try_for_each(|kind| normal("evidence kind", kind))?;
        self.0.push((descriptor, classifier));
        distinct("classifier.name", self.0.iter().map(|(each, _)| each.name()))?;
        distinct("classifier.revision", self.0.iter().map(|(each, _)| each.revision()))?;
        Ok(self)
    }
}

impl fmt::Debug for PermissionClassifierSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(|(descriptor, _)| descriptor)).finish()
    }
}
