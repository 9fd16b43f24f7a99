use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::Value;

use super::*;

/// Evidence about a world that is one number. Its kind is `look`, and its input names a target.
#[derive(Clone, Default)]
pub(crate) struct World {
    state: Arc<AtomicUsize>,
    looks: Arc<AtomicUsize>,
}

impl World {
    pub(crate) fn change(&self) {
        self.state.fetch_add(1, SeqCst);
    }

    pub(crate) fn looks(&self) -> usize {
        self.looks.load(SeqCst)
    }

    /// The target `outside` is not contained, and access gates `secret`.
    pub(crate) fn unverified(&self) -> EvidenceBundle {
        let access = |requirement: &Requirement| {
            Ok(if requirement.match_text() == "secret" {
                AccessLevel::Gated
            } else {
                AccessLevel::Allow
            })
        };
        EvidenceBundle::new(access, self.clone()).with_tool(self.clone()).unwrap()
    }

    pub(crate) fn bundle(&self) -> EvidenceBundle {
        self.unverified().with_observation_verifier(self.clone())
    }

    fn token(&self) -> String {
        self.state.load(SeqCst).to_string()
    }
}

fn verdict(holds: bool) -> BoxFuture<'static, Result<(), BoxError>> {
    Box::pin(async move { if holds { Ok(()) } else { Err("no".into()) } })
}

impl EvidenceTool for World {
    fn spec(&self) -> EvidenceSpec {
        EvidenceSpec::new("look", "Looks at a target.", json!({ "type": "string" }))
    }

    fn prepare(&self, _: &EvidenceScope, input: &Value) -> Result<Vec<Requirement>, BoxError> {
        Ok(vec![Requirement::new("look", input.as_str().unwrap(), "Look")])
    }

    fn run<'a>(
        &'a self,
        _: &'a EvidenceScope,
        input: &'a Value,
    ) -> BoxFuture<'a, Result<EvidenceOutput, BoxError>> {
        self.looks.fetch_add(1, SeqCst);
        let seen = Observation::new(input.as_str().unwrap(), self.token()).unwrap();
        Box::pin(async { Ok(EvidenceOutput::new(json!("CANARY evidence"), vec![seen])) })
    }
}

impl ContainmentVerifier for World {
    fn verify<'a>(
        &'a self,
        scope: &'a EvidenceScope,
        requirement: &'a Requirement,
    ) -> BoxFuture<'a, Result<(), BoxError>> {
        let is_ours = (scope.read_root(), scope.security_ceiling()) == (ROOT, "workspace-write");
        verdict(is_ours && requirement.match_text() != "outside")
    }
}

impl ObservationVerifier for World {
    fn verify<'a>(
        &'a self,
        _: &'a EvidenceScope,
        seen: &'a [Observation],
    ) -> BoxFuture<'a, Result<(), BoxError>> {
        match seen[0].target() {
            "panics" => panic!("scripted panic"),
            "hangs" => Box::pin(std::future::pending()),
            _ => verdict(seen.iter().all(|observation| observation.token() == self.token())),
        }
    }
}
