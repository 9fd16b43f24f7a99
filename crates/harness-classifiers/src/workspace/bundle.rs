//! The workspace's evidence as one bundle, and the classifiers' way to ask it.

use std::sync::Arc;

use harness_gate::{AccessLevel, BoxError, Evidence, EvidenceBundle};
use serde_json::json;

use super::look::Look;
use super::query::{Answer, Query};
use super::tools::{LookTool, RESOLVE, ResolveTool, Verifier};
use crate::settings::Settings;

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
/// on the calling thread, and `workspace.resolve` may start `git` to ask what a git command reaches.
///
/// Give it the same settings as the classifiers. A search is not approved on the word of evidence
/// that protects other files than its classifier does.
pub fn workspace_evidence(settings: &Settings) -> EvidenceBundle {
    let settings = Arc::new(settings.clone());
    let verifier = Verifier(settings.clone());
    let empty = EvidenceBundle::new(AccessLevel::Allow, verifier.clone());
    let empty = empty.with_observation_verifier(verifier);
    let add = |bundle: EvidenceBundle, look| bundle.with_tool(LookTool(look, settings.clone()));
    let full = empty.clone().with_tool(ResolveTool(settings.clone()));
    // The kinds are distinct, so this cannot fail. A bundle without tools would refuse every call.
    full.and_then(|bundle| Look::ALL.into_iter().try_fold(bundle, add)).unwrap_or(empty)
}

pub(crate) async fn resolve(
    evidence: &Evidence,
    queries: &[Query],
    settings: &Settings,
) -> Result<Vec<Answer>, BoxError> {
    if queries.is_empty() {
        return Ok(Vec::new());
    }
    // Only a survey leaves it to the evidence to say what is protected.
    let is_surveyed = queries.iter().any(|query| query.survey.is_some());
    let input =
        json!({ "paths": queries, "protection": is_surveyed.then(|| settings.protection()) });
    Ok(serde_json::from_value(evidence.call(RESOLVE, &input).await?)?)
}
