//! Sets and denials are accepted and refused exactly as the Go reference does.
#![cfg(test)]

use std::path::{Path, PathBuf};

use harness_hook::{Denial, Observation, Operation, Runner, Set, SetError, validate_set};
use serde_json::Value;

#[test]
fn sets_are_judged_as_the_reference_judges_them() {
    for vector in vectors("hooks.jsonl") {
        let mut set = Set::new().policy_revision(text(&vector["policy_revision"]));
        for operation in operations(&vector["guards"]) {
            set = set.guard(operation, |_| Ok(()));
        }
        for operation in operations(&vector["around"]) {
            set = set.around(operation, |_| Observation::new());
        }

        let (name, expect) = (&vector["name"], &vector["expect"]);
        let result = validate_set(&set);
        assert_eq!(expect["valid"], result.is_ok(), "{name}");
        assert_eq!(Runner::new(set).err(), result.err(), "{name}");
        if let (Err(SetError::NotGuardable { index, .. }), Some(_)) = (result, expect.get("index"))
        {
            assert_eq!(expect["index"], index, "{name}");
        }
    }
}

#[test]
fn denials_are_judged_as_the_reference_judges_them() {
    for vector in vectors("denial.jsonl") {
        let (code, reason) = (text(&vector["code"]), text(&vector["reason"]));
        let denial = Denial::new(code, reason);
        assert_eq!(vector["expect"]["valid"], denial.is_ok(), "{}", vector["name"]);
        if let Ok(denial) = denial {
            assert_eq!((denial.code(), denial.reason()), (code, reason));
        }
    }
}

fn vectors(file: &str) -> Vec<Value> {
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

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn operations(names: &Value) -> impl Iterator<Item = Operation> {
    let named = |name| *Operation::ALL.iter().find(|each| each.as_str() == text(name)).unwrap();
    names.as_array().unwrap().iter().map(named)
}
