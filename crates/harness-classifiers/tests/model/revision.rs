//! The revision changes with whatever changes the judgement, and with nothing else.

use std::collections::HashSet;
use std::time::Duration;

use harness_classifiers::{ModelClassifier, OpenAiCompatible};
use harness_gate::{PermissionClassifier, PermissionClassifierSet, ReviewView};

fn provider(model: &str) -> OpenAiCompatible {
    OpenAiCompatible::new("http://127.0.0.1:8080/v1", model).unwrap()
}

fn classifier(model: &str) -> ModelClassifier {
    ModelClassifier::new(provider(model))
}

fn revision(classifier: &ModelClassifier) -> String {
    classifier.descriptor().revision().to_owned()
}

#[test]
fn each_setting_that_sways_the_model_changes_it() {
    let long = "é".repeat(200);
    let variants = [
        classifier("a"),
        classifier("b"),
        classifier(&format!("x{long}1")),
        classifier(&format!("x{long}2")),
        classifier(&"x".repeat(200)),
        classifier("a").with_name("second"),
        classifier("a").with_guidance("be strict"),
        classifier("a").with_view(ReviewView::Full),
        classifier("a").with_evidence(["fs.read"]),
        classifier("a").with_evidence_rounds(1),
        ModelClassifier::new(provider("a").with_parameter("temperature", 0).unwrap()),
    ];
    assert_eq!(variants.iter().map(revision).collect::<HashSet<_>>().len(), variants.len());
    for variant in variants {
        PermissionClassifierSet::of(variant).unwrap();
    }
}

#[test]
fn a_new_key_address_or_time_limit_does_not() {
    let moved = OpenAiCompatible::new("http://localhost:9090", "a").unwrap();
    let moved = ModelClassifier::new(moved.with_api_key("new").unwrap());
    assert_eq!(revision(&moved.with_time_limit(Duration::ZERO)), revision(&classifier("a")));
}

/// Stored sessions are refused when it changes, so a change must be deliberate.
#[test]
fn it_pins_the_prompt_the_schema_and_the_floors() {
    assert_eq!(
        revision(&classifier("a")),
        "model/a@23e1a550beca60796be22b80b99341e276a4e62d0ad9ba60673d6732e2f834dc"
    );
}
