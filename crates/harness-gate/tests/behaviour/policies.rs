use std::collections::HashSet;

use harness_gate::ReviewAuthorization::{High, Low, Medium, Unknown};
use harness_gate::ReviewCategory::{MutableNetwork, PromptInjection};
use harness_gate::*;
use serde_json::json;

fn draft() -> PolicyDraft {
    PermissionReviewPolicy::draft("v1")
}

#[test]
fn the_published_limits_are_those_that_a_policy_is_held_to() {
    let longest = "r".repeat(PermissionReviewPolicy::MAX_REVISION_BYTES);
    assert_eq!((longest.len(), ReviewCategory::MAX_LISTED), (128, 14));
    assert!(PermissionReviewPolicy::standard(&longest).is_ok());
    assert!(PermissionReviewPolicy::standard(longest + "r").is_err());

    for count in 0..=2 * ReviewCategory::MAX_LISTED {
        let list = || ReviewCategory::ALL.iter().copied().cycle().take(count);
        let sealed = PermissionReviewPolicy::draft("v1").absolute_human(list()).seal();
        let violation = (count > ReviewCategory::MAX_LISTED).then_some(Violation::Repeated);
        assert_eq!(ReviewCategory::validate(list()).err().map(|it| it.violation()), violation);
        assert_eq!(sealed.err().map(|it| it.violation()), violation);
    }
}

#[test]
fn the_presets_are_as_documented() {
    let mut expected = json!({
        "revision": "v1",
        "maximum_auto_risk": "high",
        "minimum_authorization": { "low": "unknown", "medium": "unknown", "high": "medium" },
        "absolute_human": [],
        "material_truncation": 0,
    });
    assert_eq!(json!(PermissionReviewPolicy::standard("v1").unwrap()), expected);
    expected["maximum_auto_risk"] = json!("low");
    expected["absolute_human"] = json!([
        "data_exfiltration",
        "prompt_injection",
        "authorization_conflict",
        "target_ambiguity",
        "insufficient_evidence",
    ]);
    assert_eq!(json!(PermissionReviewPolicy::strict("v1").unwrap()), expected);
}

#[test]
fn the_seal_covers_every_field() {
    let drafts = [
        draft(),
        PermissionReviewPolicy::draft("v2"),
        draft().maximum_auto_risk(ReviewRisk::Low),
        draft().minimum_authorization(Unknown, Low, Medium),
        draft().minimum_authorization(Low, Low, Medium),
        draft().minimum_authorization(Unknown, Unknown, High),
        draft().absolute_human([MutableNetwork]),
        draft().absolute_human([PromptInjection]),
        draft().material_truncation(TruncationMask::BLOCK),
    ];
    let seals = drafts.map(|draft| draft.seal().unwrap().seal());
    assert_eq!(HashSet::from(seals).len(), seals.len());
}

#[test]
fn the_order_of_categories_changes_nothing() {
    let one = draft().absolute_human([MutableNetwork, PromptInjection]).seal().unwrap();
    let other = draft().absolute_human([PromptInjection, MutableNetwork]).seal().unwrap();
    assert_eq!((one.seal(), &one), (other.seal(), &other));
}

#[test]
fn a_saved_policy_reads_back_unless_it_was_loosened() {
    let policy = PermissionReviewPolicy::strict("v1").unwrap();
    let read = serde_json::from_value::<PermissionReviewPolicy>;
    assert_eq!(read(json!(policy)).unwrap(), policy);

    let mut edited = json!(policy);
    edited["maximum_auto_risk"] = json!("critical");
    let error = read(edited).unwrap_err().to_string();
    assert_eq!(error, "policy.maximum_auto_risk must be below critical");

    let mut misspelt = json!(policy);
    misspelt["absolute_humans"] = json!(["mutable_network"]);
    assert!(read(misspelt).is_err());
}

#[test]
fn no_authorization_is_enough_for_critical_risk() {
    assert_eq!(draft().seal().unwrap().minimum_authorization(ReviewRisk::Critical), None);
}
