//! The workspace behind the evidence traits.

use std::sync::Arc;

use harness_gate::{
    BoxError, BoxFuture, ContainmentVerifier, Digest, EvidenceOutput, EvidenceScope, EvidenceSpec,
    EvidenceTool, Observation, ObservationVerifier, Requirement,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::look::Look;
use super::query::{Answer, Query, answers};
use super::root::Root;
use crate::paths;
use crate::settings::Settings;

pub(crate) const RESOLVE: &str = "workspace.resolve";

/// Each query is an observation, of which a review may have 256.
pub(crate) const MAX_QUERIES: usize = 1024;
/// An observation's limit. A review has only 256 of them, so each holds as many queries as fit.
const MAX_TARGET_BYTES: usize = 4096;

pub(super) struct LookTool(pub(super) Look, pub(super) Arc<Settings>);

pub(super) struct ResolveTool(pub(super) Arc<Settings>);

#[derive(Clone)]
pub(super) struct Verifier(pub(super) Arc<Settings>);

/// An observation's target.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Question {
    Look(Look, String),
    Resolve(Vec<Query>),
}

/// Its text is our own, since serde's would quote the input.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("the input must be an object with a `path`")]
    NoPath,
    #[error("the input must be an object with at most 1,024 `paths`, each an object with a `path`")]
    NoPaths,
    #[error("the kind is not one of the workspace's")]
    ForeignKind,
    #[error("the evidence and the classifier must be given the same protected files")]
    OtherSettings,
    #[error("the workspace has changed since the review")]
    Changed,
}

impl EvidenceTool for LookTool {
    fn spec(&self) -> EvidenceSpec {
        let path =
            json!({ "type": "string", "description": "Absolute, or from the working directory." });
        EvidenceSpec::new(self.0.kind(), self.0.description(), object_with("path", &path))
    }

    fn prepare(&self, scope: &EvidenceScope, input: &Value) -> Result<Vec<Requirement>, BoxError> {
        Ok(vec![requirement(self.0.kind(), &path_in(scope, input)?)])
    }

    fn run<'a>(
        &'a self,
        scope: &'a EvidenceScope,
        input: &'a Value,
    ) -> BoxFuture<'a, Result<EvidenceOutput, BoxError>> {
        Box::pin(async move {
            let path = path_in(scope, input)?;
            let answer = self.0.at(scope, &self.1, &path)?;
            let observation = Question::Look(self.0, path).observed(&answer)?;
            Ok(EvidenceOutput::new(answer, vec![observation]))
        })
    }
}

impl EvidenceTool for ResolveTool {
    fn spec(&self) -> EvidenceSpec {
        let item = object_with("path", &json!({ "type": "string" }));
        let list = json!({ "type": "array", "items": item, "maxItems": MAX_QUERIES });
        let description =
            "Says where paths lead after symbolic links, or that they leave the workspace.";
        EvidenceSpec::new(RESOLVE, description, object_with("paths", &list))
    }

    // It looks at nothing outside the workspace's roots: for a path that leaves, that is the answer.
    fn prepare(&self, scope: &EvidenceScope, input: &Value) -> Result<Vec<Requirement>, BoxError> {
        queries_in(scope, input)?;
        let expected = input.get("protection").filter(|digest| !digest.is_null());
        if expected.is_some_and(|digest| *digest != json!(self.0.protection())) {
            return Err(Failure::OtherSettings.into());
        }
        Ok(vec![requirement(RESOLVE, scope.read_root())])
    }

    fn run<'a>(
        &'a self,
        scope: &'a EvidenceScope,
        input: &'a Value,
    ) -> BoxFuture<'a, Result<EvidenceOutput, BoxError>> {
        Box::pin(async move {
            let queries = queries_in(scope, input)?;
            let answers = answers(scope.read_root(), &queries, &self.0);
            let observations = observe(&queries, &answers)?;
            Ok(EvidenceOutput::new(json!(answers), observations))
        })
    }
}

/// Every tool only reads inside the root, which is within any security ceiling.
impl ContainmentVerifier for Verifier {
    fn verify<'a>(
        &'a self,
        scope: &'a EvidenceScope,
        requirement: &'a Requirement,
    ) -> BoxFuture<'a, Result<(), BoxError>> {
        Box::pin(async move {
            let kind = requirement.kind();
            let look = Look::ALL.into_iter().find(|look| look.kind() == kind);
            let look =
                look.or((kind == RESOLVE).then_some(Look::Stat)).ok_or(Failure::ForeignKind)?;
            look.admit(&Root::open(scope.read_root()), &self.0, requirement.scope()).map(drop)
        })
    }
}

impl ObservationVerifier for Verifier {
    fn verify<'a>(
        &'a self,
        scope: &'a EvidenceScope,
        observations: &'a [Observation],
    ) -> BoxFuture<'a, Result<(), BoxError>> {
        Box::pin(async move {
            observations.iter().try_for_each(|observation| {
                let answer = match serde_json::from_str(observation.target()) {
                    Ok(Question::Look(look, path)) => look.at(scope, &self.0, &path)?,
                    Ok(Question::Resolve(queries)) => {
                        json!(answers(scope.read_root(), &queries, &self.0))
                    }
                    Err(_) => return Err(Failure::ForeignKind.into()),
                };
                if token(&answer) == observation.token() {
                    Ok(())
                } else {
                    Err(Failure::Changed.into())
                }
            })
        })
    }
}

impl Question {
    fn observed(&self, answer: &Value) -> Result<Observation, BoxError> {
        Ok(Observation::new(serde_json::to_string(self)?, token(answer))?)
    }
}

/// Halves the list until each part fits.
fn observe(queries: &[Query], answers: &[Answer]) -> Result<Vec<Observation>, BoxError> {
    let (question, half) = (Question::Resolve(queries.to_vec()), queries.len() / 2);
    if half == 0 || serde_json::to_string(&question)?.len() <= MAX_TARGET_BYTES {
        return Ok(vec![question.observed(&json!(answers))?]);
    }
    let (queries, answers) = (queries.split_at(half), answers.split_at(half.min(answers.len())));
    Ok([observe(queries.0, answers.0)?, observe(queries.1, answers.1)?].concat())
}

fn token(answer: &Value) -> String {
    Digest::of_fields([answer.to_string()]).to_string()
}

fn requirement(kind: &str, path: &str) -> Requirement {
    Requirement::new(kind, path, kind).with_scope(path)
}

fn path_in(scope: &EvidenceScope, input: &Value) -> Result<String, Failure> {
    let path = input.get("path").and_then(Value::as_str).ok_or(Failure::NoPath)?;
    Ok(paths::join(scope.working_directory(), path))
}

fn queries_in(scope: &EvidenceScope, input: &Value) -> Result<Vec<Query>, Failure> {
    let queries = input.get("paths").and_then(|list| Vec::<Query>::deserialize(list).ok());
    let mut queries = queries.filter(|list| list.len() <= MAX_QUERIES).ok_or(Failure::NoPaths)?;
    for query in &mut queries {
        query.path = paths::join(scope.working_directory(), &query.path);
    }
    Ok(queries)
}

fn object_with(key: &str, schema: &Value) -> Value {
    json!({
        "type": "object",
        "properties": { key: schema },
        "required": [key],
        "additionalProperties": false,
    })
}
