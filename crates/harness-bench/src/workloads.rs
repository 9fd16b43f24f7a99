//! The review workloads, which are among harness-gate's conformance vectors.

use std::path::Path;

use harness_gate::{
    BoxError, ContextDraft, ContextLimit, ContextLimits, Digest, EntryKind, PermissionReviewPolicy,
    Request, ReviewAuthorization, ReviewCategory, ReviewCoordinates, ReviewRecommendation,
    ReviewRisk, Uuid,
};
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Clone, Deserialize)]
pub(crate) struct Workloads {
    pub(crate) policy: PermissionReviewPolicy,
    pub(crate) classifiers: Vec<String>,
    pub(crate) request: Request,
    pub(crate) assessment: Opinion,
    pub(crate) workloads: Vec<Workload>,
    basis: Map<String, Value>,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Opinion {
    pub(crate) recommendation: ReviewRecommendation,
    pub(crate) risk: ReviewRisk,
    pub(crate) authorization: ReviewAuthorization,
    pub(crate) categories: Vec<ReviewCategory>,
    pub(crate) rationale: String,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Workload {
    pub(crate) name: String,
    pub(crate) expect: Expected,
    repeat: usize,
    input: Input,
    limits: Map<String, Value>,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Expected {
    pub(crate) digest: Digest,
}

#[derive(Clone, Deserialize)]
struct Input {
    coordinates: Map<String, Value>,
    context_revision: String,
    workspace_root: String,
    working_directory: String,
    retry_reason: String,
    security_ceiling: String,
    gate_policy_revision: String,
    entries: Vec<Entry>,
}

#[derive(Clone, Deserialize)]
struct Entry {
    kind: EntryKind,
    content: String,
}

pub(crate) fn read() -> Result<Workloads, BoxError> {
    let folder = std::env::var_os("HARNESS_VECTORS")
        .unwrap_or_else(|| "crates/harness-gate/tests/conformance/vectors".into());
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let path = root.join(folder).join("workloads.json");
    let text = std::fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(serde_json::from_slice(&text)?)
}

impl Workloads {
    /// The ids of the gate and of the execution.
    pub(crate) fn ids(&self) -> Result<(Uuid, Uuid), BoxError> {
        Ok((uuid(&self.basis, "gate_id")?, uuid(&self.basis, "tool_execution_id")?))
    }
}

impl Workload {
    pub(crate) fn draft(&self) -> Result<ContextDraft, BoxError> {
        let Input { coordinates, workspace_root, security_ceiling, gate_policy_revision, .. } =
            &self.input;
        let at = ReviewCoordinates {
            session_id: uuid(coordinates, "session_id")?,
            loop_id: uuid(coordinates, "loop_id")?,
            turn_id: uuid(coordinates, "turn_id")?,
            step_id: uuid(coordinates, "step_id")?,
        };
        let draft = ContextDraft::new(at, workspace_root, security_ceiling, gate_policy_revision)
            .context_revision(&self.input.context_revision)
            .working_directory(&self.input.working_directory)
            .retry_reason(&self.input.retry_reason);
        let entries = std::iter::repeat_n(&self.input.entries, self.repeat).flatten();
        Ok(entries.fold(draft, |draft, entry| draft.entry(entry.kind, &entry.content)))
    }

    pub(crate) fn limits(&self) -> Result<ContextLimits, BoxError> {
        ContextLimit::ALL.iter().try_fold(ContextLimits::default(), |limits, &limit| {
            let value = self.limits.get(limit.as_str()).ok_or(limit.as_str())?;
            Ok(limits.with(limit, usize::deserialize(value)?)?)
        })
    }
}

fn uuid(object: &Map<String, Value>, key: &str) -> Result<Uuid, BoxError> {
    Ok(object.get(key).and_then(Value::as_str).ok_or(key)?.parse()?)
}
