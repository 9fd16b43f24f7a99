//! A rig whose guard, observer, classifier and verifier fail, hang and panic.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use harness_gate::*;
use harness_hook::{Observation as Observed, Operation, Set, deny};
use harness_rig::{GateCaps, Rig, Timeouts};
use serde_json::{Value, json};

use crate::history::{Favoured, Witness, add};
use crate::plan::{Action, Plan, fate};
use crate::store::UnreliableStore;
use crate::trouble::{blow_up, meet, pause};

/// Below the number of calls that are made at once.
pub(crate) const MAX_OPEN: usize = 3;
pub(crate) const PATIENCE: Duration = Duration::from_millis(400);

static ACCESS: LazyLock<Access> = LazyLock::new(|| {
    let rules =
        [(RuleEffect::Allow, "allowed"), (RuleEffect::Deny, "denied"), (RuleEffect::Ask, "asked")];
    let rules = GlobRules::new(rules.map(|(effect, need)| (effect, "use", need))).unwrap();
    Access::draft("soak").rules(rules).build().unwrap()
});

pub(crate) fn define(store: UnreliableStore) -> Result<Rig, BoxError> {
    let hooks = Set::new()
        .policy_revision("soak")
        .guard_async(Operation::ToolCall, |call| async move {
            match meet(Plan::named(call.tool().map_or("", |tool| tool.key())).guard()).await {
                Ok(true) => Ok(()),
                Ok(false) => deny("no", "No."),
                Err(error) => Err(std::io::Error::other(error).into()),
            }
        })
        .around(Operation::GateWait, |call| {
            match call.tool().is_some_and(|it| it.key().ends_with('0')) {
                true => Observed::new().on_finish(|_| blow_up()),
                false => Observed::new(),
            }
        });
    let evidence = EvidenceBundle::new(AccessLevel::Allow, World).with_tool(World)?;
    let timeouts = Timeouts::new().guard(PATIENCE).classifier(PATIENCE).store(PATIENCE);
    let (grace, poll) = (Duration::from_millis(4), Duration::from_millis(80));
    Ok(Rig::define()
        .hooks(hooks)
        .access(ACCESS.clone())
        .permission_classifiers(PermissionClassifierSet::of(Moody(store.witness.clone()))?)
        .permission_review_policy(PermissionReviewPolicy::strict("soak")?)
        .permission_review_security_ceiling("soak")
        .permission_review_evidence(evidence.with_observation_verifier(World))
        .gate_caps(GateCaps::new().max_open(MAX_OPEN))
        .timeouts(timeouts.gate(2 * PATIENCE).review_grace(grace).poll(poll))
        .store(store)
        .build()?)
}

/// Judges identical calls differently, and at different speeds. Its rationale is the place of its
/// recommendation in the history.
struct Moody(Arc<Witness>);

impl PermissionClassifier for Moody {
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
            let (began, name) = (self.0.tick(), subject.request().summary());
            evidence.call("look", &json!(name)).await?;
            pause(self.0.roll(3) * self.0.roll(10)).await;
            let (advice, rationale) = if meet(fate(self.0.roll(u64::MAX), 120)).await? {
                let review =
                    Favoured { action: Action(name.parse()?), began, ended: self.0.tick() };
                (Allow, add(&mut self.0.history().reviews, review).to_string())
            } else {
                (NeedsHuman, String::new())
            };
            let (risk, asked) = (ReviewRisk::Low, ReviewAuthorization::Unknown);
            Ok(PermissionAssessment::new(subject.basis(), advice, risk, asked, [], rationale)?)
        })
    }
}

#[derive(Clone, Copy)]
struct World;

impl EvidenceTool for World {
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

impl ContainmentVerifier for World {
    fn verify<'a>(
        &'a self,
        _: &'a EvidenceScope,
        _: &'a Requirement,
    ) -> BoxFuture<'a, Result<(), BoxError>> {
        Box::pin(async { Ok(()) })
    }
}

impl ObservationVerifier for World {
    fn verify<'a>(
        &'a self,
        _: &'a EvidenceScope,
        seen: &'a [Observation],
    ) -> BoxFuture<'a, Result<(), BoxError>> {
        Box::pin(async move {
            let action = Action(seen.first().map_or("", Observation::target).parse()?);
            pause(0).await;
            meet(action.verifier()).await?.then_some(()).ok_or("it changed".into())
        })
    }
}
