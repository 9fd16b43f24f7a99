//! An agent's host, as small as can be: a rig, a session, and a tool that counts its runs.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use harness_gate::{
    Access, BoxError, BoxFuture, ClassifierDescriptor, Evidence, GlobRules, PermissionAssessment,
    PermissionClassifier, PermissionClassifierSet, PermissionReviewPolicy, PermissionReviewSubject,
    Requirement, ReviewAuthorization, ReviewRecommendation, ReviewRisk, ReviewView, RuleEffect,
};
use harness_rig::store::Store;
use harness_rig::{
    Answer, Approval, Approved, AuditQuery, Define, Gate, Record, Refusal, Rig, Scope, Session,
    SessionDraft, SessionError, Submitted, Timeouts, ToolCall, Turn,
};
use serde_json::json;

pub(crate) const SCOPE: &str = "tenant";
pub(crate) const RATIONALE: &str = "CANARY rationale";

/// A rule allows the tool `free`, denies `forbidden` and asks about `risky`. Others are gated.
pub(crate) fn define(store: impl Store + 'static) -> Define {
    let rules =
        [(RuleEffect::Allow, "free"), (RuleEffect::Deny, "forbidden"), (RuleEffect::Ask, "risky")];
    let rules = rules.map(|(effect, tool)| (effect, Requirement::TOOL_INVOKE, tool));
    let access = Access::draft("rules/1").rules(GlobRules::new(rules).unwrap());
    Rig::define().access(access.build().unwrap()).store(store)
}

/// Answers from other processes are seen at once, and `submit` outwaits review.
pub(crate) fn prompt_timeouts() -> Timeouts {
    Timeouts::new().poll(Duration::from_millis(2)).review_grace(Duration::from_mins(1))
}

pub(crate) fn minute(minute: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_800_000_000) + Duration::from_mins(minute)
}

pub(crate) fn session(define: Define, id: &str) -> SessionDraft {
    define.build().unwrap().session_without_workspace().scope(SCOPE).id(id)
}

/// The same call each time.
pub(crate) fn call(tool: &str, number: u64) -> ToolCall {
    ToolCall::new(tool, json!({ "number": number })).key(format!("{tool} {number}"))
}

/// The scope's whole record.
pub(crate) async fn records(scope: &Scope) -> Vec<Record> {
    let mut records = Vec::new();
    loop {
        let query = AuditQuery::new().after(records.last().map_or(0, Record::position));
        match scope.audit(&query).await.unwrap() {
            page if page.is_empty() => return records,
            page => records.extend(page),
        }
    }
}

/// A classifier that recommends a call if the function says so.
pub(crate) struct Judge<F>(pub(crate) ReviewView, pub(crate) F);

impl<F, V> Judge<F>
where
    F: Fn(&PermissionReviewSubject) -> V + Send + Sync + 'static,
    V: Future<Output = bool> + Send + 'static,
{
    pub(crate) fn on(self, define: Define) -> Define {
        self.under(PermissionReviewPolicy::standard("policy/1").unwrap(), define)
    }

    pub(crate) fn under(self, policy: PermissionReviewPolicy, define: Define) -> Define {
        define
            .permission_classifiers(PermissionClassifierSet::of(self).unwrap())
            .permission_review_policy(policy)
            .permission_review_security_ceiling("workspace-write")
    }
}

impl<F, V> PermissionClassifier for Judge<F>
where
    F: Fn(&PermissionReviewSubject) -> V + Send + Sync,
    V: Future<Output = bool> + Send + 'static,
{
    fn descriptor(&self) -> ClassifierDescriptor {
        ClassifierDescriptor::new("judge", "judge/1").with_view(self.0)
    }

    fn classify<'a>(
        &'a self,
        subject: &'a PermissionReviewSubject,
        _: &'a Evidence,
    ) -> BoxFuture<'a, Result<PermissionAssessment, BoxError>> {
        use ReviewRecommendation::{Allow, NeedsHuman};
        Box::pin(async move {
            let advice = if self.1(subject).await { Allow } else { NeedsHuman };
            let (risk, unknown) = (ReviewRisk::Low, ReviewAuthorization::Unknown);
            Ok(PermissionAssessment::new(subject.basis(), advice, risk, unknown, [], RATIONALE)?)
        })
    }
}

#[derive(Clone)]
pub(crate) struct Host {
    pub(crate) session: Session,
    pub(crate) turn: Turn,
    pub(crate) runs: Arc<AtomicUsize>,
}

impl Host {
    /// Opens or restores the session, and its one turn.
    pub(crate) async fn try_open(draft: SessionDraft) -> Result<Self, SessionError> {
        Self::within(draft.open().await?).await
    }

    pub(crate) async fn within(session: Session) -> Result<Self, SessionError> {
        let turn = session.turn("do the work").id("turn").await?;
        Ok(Self { session, turn, runs: Arc::default() })
    }

    pub(crate) async fn open(draft: SessionDraft) -> Self {
        Self::try_open(draft).await.unwrap()
    }

    pub(crate) async fn run(&self, call: ToolCall) -> Result<Approval, Refusal> {
        let tool = async |approved: Approved| {
            self.runs.fetch_add(1, SeqCst);
            Ok::<_, Infallible>(approved.approval().clone())
        };
        self.turn.call(call, tool).await.map(Result::unwrap)
    }

    pub(crate) async fn pending(&self, call: ToolCall) -> Gate {
        match self.turn.submit(call).await {
            Ok(Submitted::Pending(gate)) => gate,
            other => panic!("expected a pending gate, got {other:?}"),
        }
    }

    /// Opens the call's gate, and answers it.
    pub(crate) async fn answer(&self, call: ToolCall, answer: impl Into<Answer>) {
        self.session.respond(self.pending(call).await.id(), answer).await.unwrap();
    }

    pub(crate) fn runs(&self) -> usize {
        self.runs.load(SeqCst)
    }

    pub(crate) fn scope(&self) -> &Scope {
        self.session.scope()
    }
}
