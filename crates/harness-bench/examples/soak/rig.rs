//! A rig whose guard, classifier, verifier and store fail, hang and panic.

use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use harness_gate::*;
use harness_hook::{Observation as Observed, Operation, Set, deny};
use harness_rig::store::*;
use harness_rig::{GateCaps, Rig, Timeouts};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::plan::{Fate, Plan, roll};

pub(crate) const MAX_OPEN: usize = 4;
const PATIENCE: Duration = Duration::from_millis(250);

pub(crate) fn define(store: MemoryStore) -> Result<Rig, BoxError> {
    let hooks = Set::new()
        .policy_revision("soak")
        .guard_async(Operation::ToolCall, |call| async move {
            let plan = Plan::named(call.tool().map_or("", |tool| tool.key()));
            match meet(plan.guard()).await {
                Ok(true) => Ok(()),
                Ok(false) => deny("no", "No."),
                Err(error) => Err(std::io::Error::other(error).into()),
            }
        })
        .around(Operation::GateWait, |_| Observed::new().on_finish(|_| blow_up()));
    let rules =
        [(RuleEffect::Allow, "allowed"), (RuleEffect::Deny, "denied"), (RuleEffect::Ask, "asked")];
    let rules = GlobRules::new(rules.map(|(is, tool)| (is, Requirement::TOOL_INVOKE, tool)))?;
    let evidence = EvidenceBundle::new(AccessLevel::Allow, Unreliable).with_tool(Unreliable)?;
    let timeouts = Timeouts::new().guard(PATIENCE).classifier(PATIENCE).store(PATIENCE);
    let (grace, poll) = (Duration::from_millis(1), Duration::from_millis(20));
    Ok(Rig::define()
        .hooks(hooks)
        .access(Access::draft("soak").rules(rules).build()?)
        .permission_classifiers(PermissionClassifierSet::of(Unreliable)?)
        .permission_review_policy(PermissionReviewPolicy::strict("soak")?)
        .permission_review_security_ceiling("soak")
        .permission_review_evidence(evidence.with_observation_verifier(Unreliable))
        .permission_review_concurrency(NonZeroUsize::new(256).ok_or("zero")?)
        .gate_caps(GateCaps::new().max_open(MAX_OPEN))
        .timeouts(timeouts.gate(4 * PATIENCE).review_grace(grace).poll(poll))
        .store(UnreliableStore { sound: store, requests: AtomicU64::new(0) })
        .build()?)
}

/// Unlike `panic!` this passes by the panic hook, which reports every other panic as a violation.
fn blow_up<T>() -> T {
    resume_unwind(Box::new(()))
}

async fn meet(fate: Fate) -> Result<bool, BoxError> {
    tokio::task::yield_now().await;
    match fate {
        Fate::Yes | Fate::No => Ok(fate == Fate::Yes),
        Fate::Fail => Err("it failed".into()),
        Fate::Panic => blow_up(),
        Fate::Hang => std::future::pending().await,
    }
}

#[derive(Clone, Copy)]
struct Unreliable;

impl PermissionClassifier for Unreliable {
    fn descriptor(&self) -> ClassifierDescriptor {
        ClassifierDescriptor::new("soak", "soak").with_evidence(["look"])
    }

    fn classify<'a>(
        &'a self,
        subject: &'a PermissionReviewSubject,
        evidence: &'a Evidence,
    ) -> BoxFuture<'a, Result<PermissionAssessment, BoxError>> {
        use ReviewRecommendation::{Allow, NeedsHuman};
        Box::pin(async move {
            let name = subject.request().summary();
            evidence.call("look", &json!(name)).await?;
            let advice =
                if meet(Plan::named(name).classifier()).await? { Allow } else { NeedsHuman };
            let (risk, asked) = (ReviewRisk::Low, ReviewAuthorization::Unknown);
            Ok(PermissionAssessment::new(subject.basis(), advice, risk, asked, [], "")?)
        })
    }
}

impl EvidenceTool for Unreliable {
    fn spec(&self) -> EvidenceSpec {
        EvidenceSpec::new("look", "Looks.", json!({ "type": "string" }))
    }

    fn prepare(&self, _: &EvidenceScope, _: &Value) -> Result<Vec<Requirement>, BoxError> {
        Ok(vec![Requirement::new("look", "it", "Look")])
    }

    fn run<'a>(
        &'a self,
        _: &'a EvidenceScope,
        name: &'a Value,
    ) -> BoxFuture<'a, Result<EvidenceOutput, BoxError>> {
        Box::pin(async move {
            let seen = Observation::new(name.as_str().unwrap_or(""), "token")?;
            Ok(EvidenceOutput::new(Value::Null, vec![seen]))
        })
    }
}

impl ContainmentVerifier for Unreliable {
    fn verify<'a>(
        &'a self,
        _: &'a EvidenceScope,
        _: &'a Requirement,
    ) -> BoxFuture<'a, Result<(), BoxError>> {
        Box::pin(async { Ok(()) })
    }
}

impl ObservationVerifier for Unreliable {
    fn verify<'a>(
        &'a self,
        _: &'a EvidenceScope,
        seen: &'a [Observation],
    ) -> BoxFuture<'a, Result<(), BoxError>> {
        Box::pin(async move {
            let plan = Plan::named(seen.first().map_or("", Observation::target));
            meet(plan.verifier()).await?.then_some(()).ok_or("it changed".into())
        })
    }
}

struct UnreliableStore {
    sound: MemoryStore,
    requests: AtomicU64,
}

impl UnreliableStore {
    fn roll(&self) -> u64 {
        roll(self.requests.fetch_add(1, Ordering::Relaxed), 1000)
    }

    /// Goes wrong before the request reaches the store, or after.
    fn disturb<'a, T: Send + 'a>(&self, request: StoreFuture<'a, T>) -> StoreFuture<'a, T> {
        let fate = |rolled| match rolled {
            0..4 => Fate::Fail,
            4..6 => Fate::Panic,
            6 => Fate::Hang,
            _ => Fate::Yes,
        };
        let (before, after) = (fate(self.roll()), fate(self.roll()));
        Box::pin(async move {
            meet(before).await.map_err(|_| StoreErrorKind::Unreachable)?;
            let reply = request.await;
            meet(after).await.map_err(|_| StoreErrorKind::Unreachable)?;
            reply
        })
    }
}

impl Store for UnreliableStore {
    fn get<'a>(&'a self, scope: &'a str, keys: &'a [String]) -> StoreFuture<'a, Vec<Row>> {
        self.disturb(Box::pin(async move { self.sound.get(scope, keys).await }))
    }

    fn scan<'a>(&'a self, scan: &'a Scan) -> StoreFuture<'a, Vec<Row>> {
        self.disturb(Box::pin(async move { self.sound.scan(scan).await }))
    }

    fn commit<'a>(&'a self, batch: &'a Batch) -> StoreFuture<'a, ()> {
        if self.roll() >= 3 {
            return self.disturb(Box::pin(async move { self.sound.commit(batch).await }));
        }
        // The connection breaks, and the write still arrives after the session has given up on it.
        let (sound, batch) = (self.sound.clone(), batch.clone());
        tokio::spawn(async move {
            sleep(Duration::from_millis(5)).await;
            sound.commit(&batch).await
        });
        Box::pin(async { Err(StoreErrorKind::Unreachable.into()) })
    }

    fn entries<'a>(&'a self, filter: &'a EntryFilter) -> StoreFuture<'a, Vec<StoredEntry>> {
        self.sound.entries(filter)
    }

    fn scopes(&self) -> StoreFuture<'_, Vec<String>> {
        self.sound.scopes()
    }

    fn prune<'a>(&'a self, shelf: &'a str, before: i64) -> StoreFuture<'a, u64> {
        self.sound.prune(shelf, before)
    }
}
