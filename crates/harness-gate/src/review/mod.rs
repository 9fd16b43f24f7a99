//! Automatic review: classifiers recommend, and the sealed policy decides.

mod assessment;
mod basis;
mod bundle;
mod categories;
mod classifier;
mod combine;
mod decision;
mod descriptor;
mod encode;
mod evidence;
mod policy;
mod subject;

pub use assessment::PermissionAssessment;
pub use basis::ReviewBasis;
pub use bundle::{
    ContainmentVerifier, EvidenceBundle, EvidenceOutput, EvidenceScope, EvidenceSpec, EvidenceTool,
    Observation, ObservationVerifier,
};
pub use classifier::{PermissionClassifier, PermissionClassifierSet};
pub use combine::ReviewOutcome;
pub use decision::ReviewDecision;
pub use descriptor::ClassifierDescriptor;
pub(crate) use encode::{GATE_KIND, VERSION};
pub use evidence::{Evidence, EvidenceError, EvidenceLimits};
pub use policy::{PermissionReviewPolicy, PolicyDraft};
pub(crate) use subject::MAX_WIRE_BYTES;
pub use subject::PermissionReviewSubject;
