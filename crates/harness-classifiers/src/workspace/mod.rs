//! Read-only evidence about the workspace.
//!
//! Invariant: every output comes with an observation of the question that was asked, whose token is
//! the digest of the answer. Verifying it asks the question again.

mod look;
mod query;
mod root;
mod tools;

use std::sync::Arc;

use harness_gate::{AccessLevel, BoxError, Evidence, EvidenceBundle};
use serde_json::json;

use crate::Settings;
use look::Look;
pub(crate) use query::{Answer, Query, Reach};
pub(crate) use root::{Kind, Root, Target};
use tools::{LookTool, ResolveTool, Verifier};

pub(crate) const STAT: &str = "workspace.stat";
pub(crate) const LIST: &str = "workspace.list";
pub(crate) const READ: &str = "workspace.read";
pub(crate) const RESOLVE: &str = "workspace.resolve";

/// Each query is an observation, of which a review may have 256.
pub(crate) const MAX_QUERIES: usize = 200;

/// The evidence that this crate's classifiers need, with both verifiers.
///
/// | Kind | Input | Gives |
/// | --- | --- | --- |
/// | `workspace.stat` | `{"path": …}` | its kind and size |
/// | `workspace.list` | `{"path": …}` | the first 256 names in a folder |
/// | `workspace.read` | `{"path": …}` | the first 32 KiB of a file |
/// | `workspace.resolve` | `{"paths": [{"path": …}]}` | where each leads, or `"outside"` |
///
/// The root is each review's own, so one bundle serves every session. A stat, list or read that
/// leaves the root is refused, and so is a read of a protected file. The tools do their file I/O
/// on the calling thread.
pub fn workspace_evidence(settings: &Settings) -> EvidenceBundle {
    let protected = Arc::new(settings.protected.clone());
    let verifier = Verifier(protected.clone());
    let empty = EvidenceBundle::new(AccessLevel::Allow, verifier.clone());
    let empty = empty.with_observation_verifier(verifier);
    let add = |bundle: EvidenceBundle, look| bundle.with_tool(LookTool(look, protected.clone()));
    let full = empty.clone().with_tool(ResolveTool);
    // The kinds are distinct, so this cannot fail. A bundle without tools would refuse every call.
    full.and_then(|bundle| Look::ALL.into_iter().try_fold(bundle, add)).unwrap_or(empty)
}

pub(crate) async fn resolve(
    evidence: &Evidence,
    queries: &[Query],
) -> Result<Vec<Answer>, BoxError> {
    if queries.is_empty() {
        return Ok(Vec::new());
    }
    Ok(serde_json::from_value(evidence.call(RESOLVE, &json!({ "paths": queries })).await?)?)
}
