//! Refusals, contexts, wire bytes, digests and decisions are those of the Go reference.
#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;
mod vectors;

use harness_gate::*;
use serde_json::{Value, json};
use support::{classifiers, context_json, rehashed};
use vectors::{Built, Fixtures, list, parse, read, text};

#[test]
fn policies() {
    for vector in read("policy.jsonl") {
        let policy = parse::<PermissionReviewPolicy>(&vector["policy"]);
        assert_eq!(vector["expect"]["valid"], policy.is_ok(), "{}: {policy:?}", vector["name"]);
    }
}

#[test]
fn requests() {
    for vector in read("request.jsonl") {
        let (name, request) = (&vector["name"], parse::<Request>(&vector["request"]));
        assert_eq!(vector["expect"]["valid"], request.is_ok(), "{name}: {request:?}");
        if let Ok(request) = request {
            assert_eq!(json!(request), vector["request"], "{name}");
        }
    }
}

#[test]
fn contexts() {
    for vector in read("context.jsonl") {
        let built = vectors::context(&vector["input"], &vector["limits"], 1);
        let (name, expected) = (&vector["name"], vector["expect"].get("context"));
        assert_eq!(built.as_ref().ok().map(context_json).as_ref(), expected, "{name}: {built:?}");
        if let Some(expected) = expected {
            assert_eq!(parse::<ReviewContext>(expected).ok(), built.ok(), "{name}");
        }
    }
}

#[test]
fn subjects() {
    for vector in read("subject.jsonl") {
        let (name, basis, expect) = (&vector["name"], &vector["basis"], &vector["expect"]);
        let decoded = PermissionReviewSubject::from_wire(&rehashed(json!({
            "version": "permission_review_subject.v1",
            "gate_kind": "harness.permission",
            "basis": basis,
            "request": vector["request"],
            "context": vector["context"],
        })));
        assert_eq!(decoded.is_ok(), expect.get("error").is_none(), "{name}: {decoded:?}");
        if let Ok(subject) = &decoded {
            assert_eq!(expect["digest"], subject.basis().subject_digest().to_string(), "{name}");
            assert_eq!(expect["wire"], str::from_utf8(&subject.to_wire()).unwrap(), "{name}");
        }

        // The constructor takes these from the context, so only the wire can make them disagree.
        let shared = ["context_revision", "gate_policy_revision", "security_ceiling"];
        if shared.iter().all(|field| basis[field] == vector["context"][field]) {
            let build = || {
                let (request, context) = (parse(&vector["request"])?, parse(&vector["context"])?);
                vectors::subject(basis, &basis["classifier_revision"], request, context)
            };
            assert_eq!(build().ok(), decoded.ok(), "{name}");
        }
    }
}

#[test]
fn wire_documents() {
    for vector in read("wire.jsonl") {
        let (name, expect) = (&vector["name"], &vector["expect"]);
        let decoded = PermissionReviewSubject::from_wire(text(&vector["document"]).as_bytes());
        assert_eq!(expect["accepted"], decoded.is_ok(), "{name}: {decoded:?}");
        if let Ok(subject) = decoded {
            assert_eq!(expect["digest"], subject.basis().subject_digest().to_string(), "{name}");
        }
    }
}

#[test]
fn evaluations() {
    check_decisions("evaluate.jsonl", |policy, vector, fixtures| {
        let assessment = fixtures.assessment(&vector["assessment"])?;
        Ok(policy.evaluate(fixtures.subject(&vector["subject"]), &assessment))
    });
}

#[test]
fn combinations() {
    check_decisions("combine.jsonl", |policy, vector, fixtures| {
        let set = classifiers(list(&vector["classifiers"]).iter().map(text))?;
        let outcomes = list(&vector["outcomes"]).iter().map(|outcome| fixtures.outcome(outcome));
        Ok(policy.combine(&set, &outcomes.collect::<Built<Vec<_>>>()?))
    });
}

#[test]
fn workloads() {
    let shared = &read("workloads.json")[0];
    let policy: PermissionReviewPolicy = parse(&shared["policy"]).unwrap();
    let request: Request = parse(&shared["request"]).unwrap();
    let revisions = list(&shared["classifiers"]);
    let set = classifiers(revisions.iter().map(text)).unwrap();
    assert!(!list(&shared["workloads"]).is_empty());
    for workload in list(&shared["workloads"]) {
        let (name, repeat) = (&workload["name"], parse(&workload["repeat"]).unwrap());
        let context = vectors::context(&workload["input"], &workload["limits"], repeat).unwrap();
        let review = |revision| {
            let subject =
                vectors::subject(&shared["basis"], revision, request.clone(), context.clone())?;
            let assessment = vectors::assessment(&shared["assessment"], subject.basis())?;
            Ok(ReviewOutcome::assessed(subject, assessment, Vec::new())?)
        };
        let outcomes = revisions.iter().map(review).collect::<Built<Vec<_>>>().unwrap();

        let first = outcomes[0].subject();
        let measured = json!({
            "entries": context.entries().len(),
            "content_bytes": context.entries().iter().map(|e| e.content().len()).sum::<usize>(),
            "wire_bytes": first.to_wire().len(),
            "digest": first.basis().subject_digest(),
        });
        assert_eq!(measured, workload["expect"], "{name}");
        assert!(policy.combine(&set, &outcomes).is_eligible(), "{name}");
    }
}

/// An input that is invalid in itself is refused when it is built, and so never gets a decision.
fn check_decisions(
    file: &str,
    decide: impl Fn(&PermissionReviewPolicy, &Value, &Fixtures) -> Built<ReviewDecision>,
) {
    let fixtures = Fixtures::read();
    for vector in read(file) {
        let (name, expect) = (&vector["name"], &vector["expect"]);
        let Ok(policy) = parse(&vector["policy"]) else {
            assert_eq!(expect["reason"], "invalid_policy", "{name}");
            continue;
        };
        match decide(&policy, &vector, &fixtures) {
            Ok(decision) => {
                assert_eq!(expect["reason"], decision.reason().as_str(), "{name}");
                assert_eq!(expect["eligible"], decision.is_eligible(), "{name}");
            }
            Err(error) => {
                assert_eq!(vector["malformed"], true, "{name}: {error}");
                assert_eq!(expect["eligible"], false, "{name}: {error}");
            }
        }
    }
}
