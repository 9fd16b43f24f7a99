mod classifier;
mod shop;
mod store;
mod world;

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
pub(crate) use std::time::Duration;
use std::time::{SystemTime, UNIX_EPOCH};

pub(crate) use classifier::{Reply, Scripted};
pub(crate) use harness_gate::*;
pub(crate) use harness_hook::{self as hook, Operation, Outcome};
pub(crate) use harness_rig::*;
pub(crate) use serde_json::json;
pub(crate) use shop::*;
pub(crate) use store::{Fault, Flaky};
use tokio::task::JoinHandle;
pub(crate) use tokio::time::{Instant, sleep};
pub(crate) use world::World;

pub(crate) const ROOT: &str = "/ws";

pub(crate) fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// Lets every task get as far as it can, which takes one millisecond of the paused clock.
pub(crate) async fn settle() {
    sleep(Duration::from_millis(1)).await;
}

/// A definition whose wall clock follows tokio's. All those of one test agree on the time.
pub(crate) fn define() -> Define {
    thread_local!(static START: Instant = Instant::now());
    let start = START.with(|start| *start);
    let epoch: SystemTime = UNIX_EPOCH + secs(1_800_000_000);
    Rig::define().clock(move || epoch + start.elapsed())
}

pub(crate) fn reviewed(classifiers: &[&Scripted]) -> Define {
    reviewed_under(PermissionReviewPolicy::standard("policy/1").unwrap(), classifiers)
}

pub(crate) fn reviewed_under(policy: PermissionReviewPolicy, classifiers: &[&Scripted]) -> Define {
    define()
        .permission_classifiers(set_of(classifiers))
        .permission_review_policy(policy)
        .permission_review_security_ceiling("workspace-write")
}

pub(crate) fn set_of(classifiers: &[&Scripted]) -> PermissionClassifierSet {
    PermissionClassifierSet::new(classifiers.iter().map(|&each| Arc::new(each.clone()) as _))
        .unwrap()
}

pub(crate) fn rules(rules: &[(RuleEffect, &str)]) -> Access {
    let rules = rules.iter().map(|(effect, tool)| (*effect, Requirement::TOOL_INVOKE, tool));
    Access::draft("rules/1").rules(GlobRules::new(rules).unwrap()).build().unwrap()
}

pub(crate) fn allow_all() -> Access {
    Access::draft("open/1").default_level(AccessLevel::Allow).build().unwrap()
}

pub(crate) fn call(tool: &str) -> ToolCall {
    ToolCall::new(tool, json!({}))
}

pub(crate) fn keyed(tool: &str) -> ToolCall {
    call(tool).key(format!("{tool}-1"))
}

pub(crate) async fn flaky(define: Define) -> (Agent, Flaky) {
    let store = Flaky::default();
    (Agent::of(define.store(store.clone())).await, store)
}

pub(crate) type Ran = Result<Approval, Refusal>;

/// A session, a turn in it, and a tool that counts its runs.
#[derive(Clone)]
pub(crate) struct Agent {
    pub(crate) session: Session,
    pub(crate) turn: Turn,
    runs: Arc<AtomicUsize>,
}

impl Agent {
    pub(crate) async fn of(define: Define) -> Self {
        Self::opening(define.build().unwrap().session(ROOT)).await
    }

    pub(crate) async fn headless(define: Define) -> Self {
        Self::opening(define.build().unwrap().session(ROOT).headless()).await
    }

    pub(crate) async fn opening(draft: SessionDraft) -> Self {
        Self::within(draft.open().await.unwrap()).await
    }

    pub(crate) async fn joining(draft: SessionDraft) -> Self {
        Self::within(draft.join().await.unwrap()).await
    }

    async fn within(session: Session) -> Self {
        let turn = session.turn("do the work").id("turn-1").await.unwrap();
        Self { session, turn, runs: Arc::default() }
    }

    pub(crate) fn on(&self, turn: Turn) -> Self {
        Self { turn, ..self.clone() }
    }

    pub(crate) async fn next_turn(&self) -> Self {
        self.on(self.session.turn("go on").await.unwrap())
    }

    pub(crate) async fn run(&self, call: ToolCall) -> Ran {
        let tool = async |approved: Approved| {
            self.runs.fetch_add(1, SeqCst);
            Ok::<_, Infallible>(approved.approval().clone())
        };
        self.turn.call(call, tool).await.map(Result::unwrap)
    }

    /// Runs the call in a task of its own, and lets it get as far as it can.
    pub(crate) async fn spawn(&self, call: ToolCall) -> JoinHandle<Ran> {
        let agent = self.clone();
        let task = tokio::spawn(async move { agent.run(call).await });
        settle().await;
        task
    }

    pub(crate) async fn pending(&self, call: ToolCall) -> Gate {
        match self.turn.submit(call).await {
            Ok(Submitted::Pending(gate)) => gate,
            other => panic!("expected a pending gate, got {other:?}"),
        }
    }

    pub(crate) async fn permit(&self, call: ToolCall) -> Permit {
        match self.turn.submit(call).await {
            Ok(Submitted::Permitted(permit)) => permit,
            other => panic!("expected a permit, got {other:?}"),
        }
    }

    pub(crate) async fn refusal(&self, call: ToolCall) -> Refusal {
        self.turn.submit(call).await.unwrap_err()
    }

    /// Why review left the call to a person.
    pub(crate) async fn review_of(&self, call: ToolCall) -> ReviewResult {
        self.pending(call).await.review().unwrap().result().clone()
    }

    pub(crate) async fn answer(&self, gate: &Gate, answer: impl Into<Answer>) {
        self.session.respond(gate.id(), answer).await.unwrap();
    }

    pub(crate) fn gates(&self) -> Vec<Gate> {
        self.session.gates().list()
    }

    pub(crate) fn only_gate(&self) -> Gate {
        let [gate] = self.gates().try_into().unwrap();
        gate
    }

    pub(crate) fn runs(&self) -> usize {
        self.runs.load(SeqCst)
    }

    pub(crate) async fn records(&self) -> Vec<Record> {
        self.session.scope().audit(&AuditQuery::new()).await.unwrap()
    }

    /// The type of each record, in order.
    pub(crate) async fn journal(&self) -> Vec<String> {
        let name = |record: &Record| json!(record.event())["type"].as_str().unwrap().to_owned();
        self.records().await.iter().map(name).collect()
    }

    pub(crate) async fn endings(&self) -> Vec<Ending> {
        let ending = |record: &Record| match record.event() {
            Event::GateEnded { ending, .. } => Some(ending.clone()),
            _ => None,
        };
        self.records().await.iter().filter_map(ending).collect()
    }

    pub(crate) async fn rulings(&self) -> Vec<Ruling> {
        let ruling = |record: &Record| match record.event() {
            Event::CallDecided { ruling, .. } => Some(ruling.clone()),
            _ => None,
        };
        self.records().await.iter().filter_map(ruling).collect()
    }

    pub(crate) async fn reviews(&self) -> Vec<Review> {
        let review = |record: &Record| match record.event() {
            Event::ReviewCompleted { review, .. } => Some(review.clone()),
            _ => None,
        };
        self.records().await.iter().filter_map(review).collect()
    }
}

macro_rules! assert_is {
    ($value:expr, $($pattern:tt)+) => {
        match $value {
            $($pattern)+ => {}
            other => panic!("expected {}, got {other:?}", stringify!($($pattern)+)),
        }
    };
}
pub(crate) use assert_is;
