//! Reads the vectors, and turns their inputs into values through the public API.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use harness_gate::*;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// A value, or the crate's reason for refusing it.
pub(crate) type Built<T> = Result<T, BoxError>;

pub(crate) fn read(file: &str) -> Vec<Value> {
    let folder = std::env::var_os("HARNESS_VECTORS").map_or_else(
        || Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance/vectors"),
        PathBuf::from,
    );
    // Cargo runs tests in the crate's folder, but people type paths from the workspace's.
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder).join(file);
    let lines = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    let stream = serde_json::Deserializer::from_str(&lines).into_iter();
    let vectors: Vec<Value> = stream.collect::<Result<_, _>>().unwrap();
    assert!(!vectors.is_empty(), "{path:?} holds no vectors");
    vectors
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Go writes an empty list as null, or leaves it out.
pub(crate) fn list(value: &Value) -> &[Value] {
    if value.is_null() { &[] } else { value.as_array().unwrap() }
}

pub(crate) fn parse<T: DeserializeOwned>(value: &Value) -> Built<T> {
    Ok(T::deserialize(value)?)
}

fn uuid(value: &Value) -> Built<Uuid> {
    Ok(text(value).parse()?)
}

pub(crate) fn context(input: &Value, limits: &Value, repeat: usize) -> Built<ReviewContext> {
    let mut fitted = ContextLimits::new(text(&limits["revision"]))?;
    for &limit in ContextLimit::ALL {
        fitted = fitted.with(limit, parse(&limits[limit.as_str()])?)?;
    }
    let at = &input["coordinates"];
    let at = ReviewCoordinates {
        session_id: uuid(&at["session_id"])?,
        loop_id: uuid(&at["loop_id"])?,
        turn_id: uuid(&at["turn_id"])?,
        step_id: uuid(&at["step_id"])?,
    };
    let field = |name| text(&input[name]);
    let (ceiling, policy) = (field("security_ceiling"), field("gate_policy_revision"));
    let mut draft = ContextDraft::new(at, field("workspace_root"), ceiling, policy)
        .context_revision(field("context_revision"))
        .working_directory(field("working_directory"))
        .retry_reason(field("retry_reason"));
    for entry in std::iter::repeat_n(list(&input["entries"]), repeat).flatten() {
        let kind: EntryKind = parse(&entry["kind"])?;
        if entry["origin"] != kind.origin().as_str() {
            return Err("a draft has no way to give an entry another origin".into());
        }
        draft = draft.entry(kind, text(&entry["content"]));
    }
    Ok(draft.build(&fitted)?)
}

pub(crate) fn subject(
    basis: &Value,
    classifier: &Value,
    request: Request,
    context: ReviewContext,
) -> Built<PermissionReviewSubject> {
    let (gate, execution) = (uuid(&basis["gate_id"])?, uuid(&basis["tool_execution_id"])?);
    Ok(PermissionReviewSubject::new(gate, execution, text(classifier), request, context)?)
}

pub(crate) fn assessment(fields: &Value, basis: &ReviewBasis) -> Built<PermissionAssessment> {
    let mut fields = fields.clone();
    fields["basis"] = json!(basis);
    parse(&fields)
}

/// The subjects that decision vectors name.
pub(crate) struct Fixtures(HashMap<String, PermissionReviewSubject>);

impl Fixtures {
    pub(crate) fn read() -> Self {
        let decode = |(name, document): (&String, &Value)| {
            let subject = PermissionReviewSubject::from_wire(document.to_string().as_bytes());
            (name.clone(), subject.unwrap_or_else(|error| panic!("{name}: {error}")))
        };
        Self(read("fixtures.json")[0]["subjects"].as_object().unwrap().iter().map(decode).collect())
    }

    pub(crate) fn subject(&self, name: &Value) -> &PermissionReviewSubject {
        &self.0[text(name)]
    }

    pub(crate) fn assessment(&self, fields: &Value) -> Built<PermissionAssessment> {
        assessment(fields, self.subject(&fields["basis"]).basis())
    }

    pub(crate) fn outcome(&self, fields: &Value) -> Built<ReviewOutcome> {
        let subject = self.subject(&fields["subject"]).clone();
        let status = parse(&fields["status"])?;
        if status != ReviewStatus::Allowed {
            return Ok(ReviewOutcome::unassessed(subject, status));
        }
        let observations = list(&fields["observations"])
            .iter()
            .map(|each| Observation::new(text(&each["target"]), text(&each["token"])))
            .collect::<Result<_, _>>()?;
        Ok(ReviewOutcome::assessed(subject, self.assessment(&fields["assessment"])?, observations)?)
    }
}
