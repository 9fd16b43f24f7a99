#![doc = include_str!("../README.md")]

mod access;
mod approvers;
mod boxed;
mod calls;
mod context;
mod digest;
mod error;
mod escape;
mod json;
mod path;
mod request;
mod requirement;
mod review;
mod vocabulary;
mod wire;

pub use access::{
    Access, AccessDecision, AccessDraft, AccessLevel, AccessSource, DecidedBy, FolderAccess,
    GlobRules, RuleEffect, RuleMatch, RuleQuery, RuleSet, SavedRule, Unmet,
};
pub use approvers::Approvers;
pub use boxed::{BoxError, BoxFuture};
pub use calls::{
    Arguments, Budget, CallRule, CallRules, CallRulesDraft, CallTerms, Charge, Condition, JsonText,
    Need, ShadowMatch, ShownArguments, Tools,
};
pub use context::{
    ContextDraft, ContextLimit, ContextLimits, ReviewContext, ReviewCoordinates, ReviewEntry,
    ReviewTruncation, TruncationMask,
};
pub use digest::Digest;
pub use error::{ValidationError, Violation};
pub use escape::Escaped;
pub use path::clean_path;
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
