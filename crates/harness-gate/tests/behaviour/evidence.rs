//! A tool runs only after every check of that call, and a refusal fails the review.

use std::sync::{Arc, Mutex};

use harness_gate::*;
use pollster::block_on;
use serde_json::{Value, json};

use crate::fixtures::{context, refusal};

type Runs = Arc<Mutex<usize>>;

/// Does as its input says: needs `paths`, of `kind`, and observes `sees` targets.
struct Puppet(&'static str, Runs);

impl EvidenceTool for Puppet {
    fn spec(&self) -> EvidenceSpec {
        EvidenceSpec::new(self.0, "Looks.", json!({}))
    }

    fn prepare(&self, _: &EvidenceScope, input: &Value) -> Result<Vec<Requirement>, BoxError> {
        let requirement = |path: &Value| {
            let kind = input["kind"].as_str().unwrap_or(self.0);
            let plain = Requirement::path(kind, path.as_str().unwrap());
            match input["with"].as_str() {
                Some("grant") => plain.with_grant("class", "target"),
                Some("candidate") => plain.with_candidate("/", "Everything"),
                _ => plain,
            }
        };
        Ok(input["paths"].as_array().ok_or("no paths")?.iter().map(requirement).collect())
    }

    fn run<'a>(
        &'a self,
        _: &'a EvidenceScope,
        input: &'a Value,
    ) -> BoxFuture<'a, Result<EvidenceOutput, BoxError>> {
        *self.1.lock().unwrap() += 1;
        Box::pin(async move {
            let count = input.get("sees").map_or(Some(0), Value::as_u64).ok_or("broken")?;
            let observe = |n: u64| Observation::new(n.to_string(), input["token"].to_string());
            Ok(EvidenceOutput::new(
                json!("out"),
                (0..count).map(observe).collect::<Result<_, _>>()?,
            ))
        })
    }
}

struct InsideRoot;

impl ContainmentVerifier for InsideRoot {
    fn verify<'a>(
        &'a self,
        scope: &'a EvidenceScope,
        requirement: &'a Requirement,
    ) -> BoxFuture<'a, Result<(), BoxError>> {
        assert_eq!((scope.working_directory(), scope.security_ceiling()), ("/ws", "ceiling"));
        let inside = requirement.scope().starts_with(scope.read_root());
        Box::pin(async move { if inside { Ok(()) } else { Err("outside".into()) } })
    }
}

fn bundle(runs: &Runs) -> EvidenceBundle {
    let access = |requirement: &Requirement| match requirement.scope() {
        "/ws/denied" => Ok(AccessLevel::Deny),
        "/ws/gated" => Ok(AccessLevel::Gated),
        "/ws/failing" => Err(BoxError::from("down")),
        _ => Ok(AccessLevel::Allow),
    };
    let bundle = EvidenceBundle::new(access, InsideRoot).with_tool(Puppet("stat", runs.clone()));
    bundle.unwrap().with_tool(Puppet("undeclared", runs.clone())).unwrap()
}

fn handle(limits: EvidenceLimits) -> (Evidence, Runs) {
    let runs = Runs::default();
    let classifier = ClassifierDescriptor::new("a", "1").with_evidence(["stat", "unlisted"]);
    (Evidence::new(&bundle(&runs), &classifier, EvidenceScope::of(&context()), limits), runs)
}

fn stat(evidence: &Evidence, sees: u64, token: u8) -> Result<Value, EvidenceError> {
    block_on(evidence.call("stat", &json!({ "paths": ["/ws/a"], "sees": sees, "token": token })))
}

fn is_refused<T>(result: Result<T, EvidenceError>) -> bool {
    matches!(result, Err(EvidenceError::Refused(_)))
}

#[test]
fn a_classifier_sees_only_the_tools_that_it_declared() {
    let (evidence, _) = handle(EvidenceLimits::default());
    assert_eq!(evidence.tools().map(EvidenceSpec::kind).collect::<Vec<_>>(), ["stat"]);
    let none = Evidence::none();
    assert_eq!(none.tools().count(), 0);
    assert!(is_refused(stat(&none, 0, 0)) && is_refused(none.finish()));
}

#[test]
fn a_refused_call_does_not_run_and_fails_the_review_even_if_ignored() {
    for (kind, input) in [
        ("undeclared", json!({ "paths": ["/ws/a"] })),
        ("unlisted", json!({ "paths": ["/ws/a"] })),
        ("stat", json!({ "paths": [] })),
        ("stat", json!({ "paths": ["/ws/a"], "kind": "fs.write" })),
        ("stat", json!({ "paths": ["/ws/a"], "with": "grant" })),
        ("stat", json!({ "paths": ["/ws/a"], "with": "candidate" })),
        ("stat", json!({ "paths": ["/ws/a", "/ws/../etc"] })),
        ("stat", json!({ "paths": ["/ws/a", "/ws/denied"] })),
        ("stat", json!({ "paths": ["/ws/gated"] })),
        ("stat", json!({ "paths": ["/ws/failing"] })),
    ] {
        let (evidence, runs) = handle(EvidenceLimits::default());
        assert!(is_refused(block_on(evidence.call(kind, &input))), "{kind} {input}");
        assert!(is_refused(stat(&evidence, 0, 0)) && is_refused(evidence.finish()));
        assert_eq!(*runs.lock().unwrap(), 0, "{kind} {input}");
    }
}

#[test]
fn a_tools_own_failure_lets_the_review_go_on() {
    let (evidence, _) = handle(EvidenceLimits::default());
    for input in [json!({}), json!({ "paths": ["/ws/a"], "sees": "no number" })] {
        assert!(matches!(block_on(evidence.call("stat", &input)), Err(EvidenceError::Tool(_))));
    }
    assert_eq!(stat(&evidence, 0, 0).unwrap(), "out");
    assert_eq!(evidence.finish().unwrap(), []);
}

#[test]
fn a_target_that_changed_between_calls_is_kept_in_both_states() {
    let (evidence, _) = handle(EvidenceLimits::default());
    for token in [1, 1, 2] {
        stat(&evidence, 1, token).unwrap();
    }
    let seen = evidence.finish().unwrap();
    let seen: Vec<_> = seen.iter().map(|each| (each.target(), each.token())).collect();
    assert_eq!(seen, [("0", "1"), ("0", "2")]);
}

#[test]
fn calls_bytes_and_observations_are_bounded() {
    let default = EvidenceLimits::default();
    let two_outputs = 2 * r#""out""#.len();
    for (limits, sees, allowed) in [
        (default, 0, 32),
        (default.max_calls(2), 0, 2),
        (default.max_bytes(two_outputs), 0, 2),
        (default.max_bytes(two_outputs - 1), 0, 1),
        (default, 128, 2),
        (default, 257, 0),
    ] {
        let (evidence, _) = handle(limits);
        let passed = (0..99).take_while(|&token| stat(&evidence, sees, token).is_ok()).count();
        assert_eq!(passed, allowed, "{limits:?} {sees}");
        assert!(is_refused(evidence.finish()));
    }
}

#[test]
fn a_bundle_has_one_tool_for_a_kind() {
    let runs = Runs::default();
    assert_eq!(bundle(&runs).kinds().collect::<Vec<_>>(), ["stat", "undeclared"]);
    for (kind, violation) in [("stat", Violation::Repeated), ("", Violation::Empty)] {
        assert_eq!(refusal(bundle(&runs).with_tool(Puppet(kind, runs.clone()))).1, violation);
    }
}
