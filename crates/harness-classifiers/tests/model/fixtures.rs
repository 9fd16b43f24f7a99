//! Subjects, verdicts, a scripted provider, and a review run as a session runs it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use harness_classifiers::{ModelError, ModelProvider, ModelReply, ModelRequest};
use harness_gate::*;
use serde_json::{Value, json};
use tokio::time::Instant;

pub(crate) fn context(root: &str) -> ContextDraft {
    let id = Uuid::from_u128(1);
    let at = ReviewCoordinates { session_id: id, loop_id: id, turn_id: id, step_id: id };
    ContextDraft::new(at, root, "workspace-write", "review/v1")
}

pub(crate) fn subject_of(request: RequestDraft, context: ContextDraft) -> PermissionReviewSubject {
    let id = Uuid::from_u128(2);
    let request = request.execution_id(id.to_string()).or_defaults("/ws", 1).build().unwrap();
    let context = context.build(&ContextLimits::default()).unwrap();
    PermissionReviewSubject::new(id, id, "classifier/v1", request, context).unwrap()
}

/// `command`, asked for after these entries.
pub(crate) fn subject_after(
    entries: &[(EntryKind, &str)],
    command: &str,
) -> PermissionReviewSubject {
    let context =
        entries.iter().fold(context("/ws"), |draft, (kind, text)| draft.entry(*kind, *text));
    let request = RequestDraft::new("bash").command(command).require(Requirement::command(command));
    subject_of(request, context.entry(EntryKind::AssistantToolRequest, command))
}

pub(crate) fn subject() -> PermissionReviewSubject {
    subject_after(&[(EntryKind::UserMessage, "count the lines of code")], "tokei src")
}

pub(crate) fn verdict(recommendation: &str, risk: &str, categories: &[&str]) -> Value {
    json!({
        "authorization": "high",
        "categories": categories,
        "rationale": "It counts lines.",
        "recommendation": recommendation,
        "risk": risk,
    })
}

pub(crate) fn allow() -> Value {
    verdict("allow", "low", &[])
}

pub(crate) async fn review(
    classifier: &impl PermissionClassifier,
    subject: &PermissionReviewSubject,
) -> Result<PermissionAssessment, ModelError> {
    review_with(classifier, subject, &Evidence::none()).await
}

pub(crate) async fn review_with(
    classifier: &impl PermissionClassifier,
    subject: &PermissionReviewSubject,
    evidence: &Evidence,
) -> Result<PermissionAssessment, ModelError> {
    classifier.classify(subject, evidence).await.map_err(|error| *error.downcast().unwrap())
}

/// The decision of the standard policy.
pub(crate) fn decide(
    subject: &PermissionReviewSubject,
    assessment: &PermissionAssessment,
) -> ReviewReason {
    PermissionReviewPolicy::standard("review/v1").unwrap().evaluate(subject, assessment).reason()
}

/// Gives its replies in order, and keeps what it was asked.
#[derive(Clone, Default)]
pub(crate) struct Scripted {
    replies: Arc<Mutex<VecDeque<Result<ModelReply, ModelError>>>>,
    asked: Arc<Mutex<Vec<Asked>>>,
}

#[derive(Clone)]
pub(crate) struct Asked {
    pub(crate) at: Instant,
    pub(crate) instructions: String,
    pub(crate) input: String,
    pub(crate) tools: Vec<String>,
}

impl Scripted {
    pub(crate) fn new(replies: impl IntoIterator<Item = Result<ModelReply, ModelError>>) -> Self {
        Self { replies: Arc::new(Mutex::new(replies.into_iter().collect())), ..Self::default() }
    }

    pub(crate) fn saying(reply: impl ToString) -> Self {
        Self::new([text(reply)])
    }

    pub(crate) fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}

impl Asked {
    pub(crate) fn case(&self) -> Value {
        serde_json::from_str(&self.input).unwrap()
    }
}

impl ModelProvider for Scripted {
    fn model(&self) -> &str {
        "scripted"
    }

    fn complete<'a>(
        &'a self,
        request: ModelRequest<'a>,
    ) -> BoxFuture<'a, Result<ModelReply, ModelError>> {
        assert_eq!(request.schema().is_some(), request.tools().is_empty());
        self.asked.lock().unwrap().push(Asked {
            at: Instant::now(),
            instructions: request.instructions().to_owned(),
            input: request.input().to_owned(),
            tools: request.tools().iter().map(|tool| tool.kind().to_owned()).collect(),
        });
        let reply = self.replies.lock().unwrap().pop_front().expect("one request too many");
        Box::pin(async { reply })
    }
}

pub(crate) fn text(text: impl ToString) -> Result<ModelReply, ModelError> {
    Ok(ModelReply::Text(text.to_string()))
}

/// Evidence of these kinds. Each says which it is and what it was asked, keeps inside `/ws`, and
/// fails without a path.
pub(crate) fn evidence(kinds: &[&str]) -> Evidence {
    let bundle = EvidenceBundle::new(AccessLevel::Allow, Inside);
    let bundle =
        kinds.iter().fold(bundle, |all, kind| all.with_tool(Echo(kind.to_string())).unwrap());
    let declared = ClassifierDescriptor::new("any", "1").with_evidence(kinds.iter().copied());
    let scope = EvidenceScope::of(subject().context());
    Evidence::new(&bundle, &declared, scope, EvidenceLimits::default())
}

struct Echo(String);

impl EvidenceTool for Echo {
    fn spec(&self) -> EvidenceSpec {
        let path = json!({ "path": { "type": "string", "enum": ["/ws/run.sh"] } });
        let schema = json!({ "type": "object", "properties": path, "required": ["path"] });
        EvidenceSpec::new(&self.0, "Reads a file.", schema)
    }

    fn prepare(&self, _: &EvidenceScope, input: &Value) -> Result<Vec<Requirement>, BoxError> {
        let path = input["path"].as_str().ok_or("the host's own words")?;
        Ok(vec![Requirement::new(&self.0, path, "reads a file")])
    }

    fn run<'a>(
        &'a self,
        _: &'a EvidenceScope,
        input: &'a Value,
    ) -> BoxFuture<'a, Result<EvidenceOutput, BoxError>> {
        let path = input["path"].as_str().unwrap();
        let seen = vec![Observation::new(path, "1").unwrap()];
        let output = EvidenceOutput::new(format!("{} of {path}", self.0).into(), seen);
        Box::pin(async { Ok(output) })
    }
}

struct Inside;

impl ContainmentVerifier for Inside {
    fn verify<'a>(
        &'a self,
        _: &'a EvidenceScope,
        requirement: &'a Requirement,
    ) -> BoxFuture<'a, Result<(), BoxError>> {
        let inside = requirement.match_text().starts_with("/ws/");
        Box::pin(async move { inside.then_some(()).ok_or("outside".into()) })
    }
}
