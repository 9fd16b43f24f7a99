use std::sync::atomic::{AtomicUsize, Ordering};

use harness_gate::*;

use crate::fixtures::refusal;
use crate::support::Named;

fn named(name: &str, revision: &str) -> Named {
    Named(ClassifierDescriptor::new(name, revision))
}

#[test]
fn a_set_keeps_its_order() {
    let set = PermissionClassifierSet::of(named("b", "2")).unwrap().and(named("a", "1")).unwrap();
    assert_eq!(set.iter().map(|(each, _)| each.name()).collect::<Vec<_>>(), ["b", "a"]);
}

#[test]
fn a_set_is_not_empty_and_its_labels_are_sound_and_distinct() {
    assert_eq!(refusal(PermissionClassifierSet::new([])), ("classifiers", Violation::Empty));
    let (most, long) = ("é".repeat(64), "é".repeat(64) + "x");
    let set = PermissionClassifierSet::of(named(&most, &most)).unwrap();
    for (name, revision, field, violation) in [
        (" ", "1", "classifier.name", Violation::Empty),
        ("a ", "1", "classifier.name", Violation::NotNormal),
        ("a\0", "1", "classifier.name", Violation::NotNormal),
        (&long, "1", "classifier.name", Violation::TooLong(128)),
        (&most, "1", "classifier.name", Violation::Repeated),
        ("a", "\u{2003}", "classifier.revision", Violation::Empty),
        ("a", &long, "classifier.revision", Violation::TooLong(128)),
        ("a", &most, "classifier.revision", Violation::Repeated),
    ] {
        assert_eq!(refusal(set.clone().and(named(name, revision))), (field, violation));
    }
    let blank_kind = Named(ClassifierDescriptor::new("a", "1").with_evidence([""]));
    assert_eq!(refusal(set.and(blank_kind)), ("evidence kind", Violation::Empty));
}

#[test]
fn a_classifier_cannot_change_its_identity_after_it_joins() {
    struct Shifty(AtomicUsize);

    impl PermissionClassifier for Shifty {
        fn descriptor(&self) -> ClassifierDescriptor {
            ClassifierDescriptor::new("a", self.0.fetch_add(1, Ordering::Relaxed).to_string())
        }

        fn classify<'a>(
            &'a self,
            _: &'a PermissionReviewSubject,
            _: &'a Evidence,
        ) -> BoxFuture<'a, Result<PermissionAssessment, BoxError>> {
            panic!("never asked")
        }
    }

    let set = PermissionClassifierSet::of(Shifty(0.into())).unwrap().and(named("b", "b")).unwrap();
    let (registered, classifier) = set.iter().next().unwrap();
    assert_eq!((registered.revision(), classifier.descriptor().revision()), ("0", "1"));
}

#[test]
fn a_classifier_reads_only_the_action_unless_it_declares_more() {
    let plain = ClassifierDescriptor::new("a", "1");
    assert_eq!((plain.view(), plain.evidence_kinds().len()), (ReviewView::Action, 0));
    let wide = plain.with_view(ReviewView::Full).with_evidence(["x", "y"]).with_evidence(["x"]);
    assert_eq!(wide.view(), ReviewView::Full);
    assert_eq!(wide.evidence_kinds(), ["x", "y"]);
}
