//! Automatic review: classifiers recommend, and the sealed policy decides.

mod assessment;
mod bundle;
mod classifier;
mod combine;
mod decision;
mod evidence;
mod policy;
mod subject;

pub use assessment::PermissionAssessment;
pub use bundle::{
    ContainmentVerifier, EvidenceBundle, EvidenceOutput, EvidenceScope, EvidenceSpec, EvidenceTool,
    Observation, ObservationVerifier,
};
pub use classifier::{ClassifierDescriptor, PermissionClassifier, PermissionClassifierSet};
pub use combine::ReviewOutcome;
pub use decision::ReviewDecision;
pub use evidence::{Evidence, EvidenceError, EvidenceLimits};
pub use policy::{PermissionReviewPolicy, PolicyDraft};
pub(crate) use subject::BasisFields;
pub use subject::{PermissionReviewSubject, ReviewBasis};
