#![doc = include_str!("../README.md")]

mod access;
mod context;
mod digest;
mod error;
mod escape;
mod path;
mod request;
mod requirement;
mod review;
mod vocabulary;
mod wire;

use std::{future::Future, pin::Pin};

pub use access::{
    Access, AccessDecision, AccessDraft, AccessLevel, AccessSource, DecidedBy, FolderAccess,
    GlobRules, RuleEffect, RuleMatch, RuleQuery, RuleSet, SavedRule, Unmet,
};
pub use context::{
    ContextDraft, ContextLimit, ContextLimits, ReviewContext, ReviewCoordinates, ReviewEntry,
    ReviewTruncation, TruncationMask,
};
pub use digest::Digest;
pub use error::{ValidationError, Violation};
pub use escape::Escaped;
pub use request::{Request, RequestDraft};
pub use requirement::{Candidate, Grant, Requirement};
pub use review::{
    ClassifierDescriptor, ContainmentVerifier, Evidence, EvidenceBundle, EvidenceError,
    EvidenceLimits, EvidenceOutput, EvidenceScope, EvidenceSpec, EvidenceTool, Observation,
    ObservationVerifier, PermissionAssessment, PermissionClassifier, PermissionClassifierSet,
    PermissionReviewPolicy, PermissionReviewSubject, PolicyDraft, ReviewBasis, ReviewDecision,
    ReviewOutcome,
};
pub use uuid::Uuid;
pub use vocabulary::{
    EntryKind, EntryOrigin, ReviewAuthorization, ReviewCategory, ReviewReason,
    ReviewRecommendation, ReviewRisk, ReviewStatus, ReviewView,
};

/// What the object-safe traits return. Make one with `Box::pin(async move { … })`.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// The failure of something that the host supplied. Its text is never logged or stored.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
