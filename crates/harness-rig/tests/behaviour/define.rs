use std::collections::HashSet;
use std::error::Error;
use std::num::NonZeroUsize;
use std::time::SystemTime;

use DefinitionErrorKind::{Duplicate, Incomplete, Invalid, InvalidHooks, Missing, Unused};

use crate::support::*;

type Option = (&'static str, fn(Define) -> Define);

const REVIEW: [Option; 3] = [
    ("permission_classifiers", |it| it.permission_classifiers(set_of(&[&plain()]))),
    ("permission_review_policy", |it| it.permission_review_policy(policy())),
    ("permission_review_security_ceiling", |it| it.permission_review_security_ceiling("c")),
];
const NEED_CLASSIFIERS: [Option; 3] = [
    ("permission_review_limits", |it| it.permission_review_limits(Default::default())),
    ("permission_review_context_limits", |it| {
        it.permission_review_context_limits(Default::default())
    }),
    ("permission_review_concurrency", |it| it.permission_review_concurrency(NonZeroUsize::MAX)),
];
const NEED_EVIDENCE: [Option; 3] = [
    ("permission_review_evidence", |it| {
        it.permission_review_evidence(World::default().unverified())
    }),
    ("permission_review_observations", |it| it.permission_review_observations(World::default())),
    ("permission_review_evidence_limits", |it| {
        it.permission_review_evidence_limits(Default::default())
    }),
];
const FREE: [Option; 6] = [
    ("hooks", |it| it.hooks(hook::Set::new())),
    ("access", |it| it.access(allow_all())),
    ("gate_caps", |it| it.gate_caps(GateCaps::new().max_open(1))),
    ("timeouts", |it| it.timeouts(Timeouts::new().gate(secs(1)))),
    ("store", |it| it.store(harness_rig::store::MemoryStore::new())),
    ("clock", |it| it.clock(SystemTime::now)),
];

fn plain() -> Scripted {
    Scripted::new(Reply::Allow)
}

fn policy() -> PermissionReviewPolicy {
    PermissionReviewPolicy::standard("policy/1").unwrap()
}

fn with(options: &[Option]) -> Define {
    options.iter().fold(Rig::define(), |define, (_, add)| add(define))
}

#[track_caller]
fn check(define: Define, kind: DefinitionErrorKind, option: &str) -> String {
    let error = define.build().unwrap_err();
    assert_eq!((error.kind(), error.option()), (kind, option));
    assert!(error.to_string().contains(option), "{error}");
    error.to_string()
}

#[test]
fn no_option_is_required_and_all_fit_together() {
    Rig::define().build().unwrap();
    let all = with(&[&FREE[..], &REVIEW[1..], &NEED_CLASSIFIERS, &NEED_EVIDENCE].concat());
    all.permission_classifiers(set_of(&[&plain().declaring("look")])).build().unwrap();
}

#[test]
fn any_option_twice_is_a_duplicate() {
    for option in [&FREE[..], &REVIEW, &NEED_CLASSIFIERS, &NEED_EVIDENCE].concat() {
        assert!(check(with(&[option, option]), Duplicate, option.0).contains("remove one"));
    }
}

#[tokio::test]
async fn a_verifier_in_the_bundle_and_as_an_option_is_a_duplicate() {
    let define = reviewed(&[&plain().declaring("look")])
        .permission_review_evidence(World::default().bundle())
        .permission_review_observations(World::default());
    check(define, Duplicate, "permission_review_observations");
}

#[test]
fn invalid_hooks_keep_their_cause() {
    let unnamed = || Rig::define().hooks(hook::Set::new().guard(Operation::ToolCall, |_| Ok(())));
    assert!(check(unnamed(), InvalidHooks, "hooks").contains("add `policy_revision`"));
    let error = unnamed().build().unwrap_err();
    assert_eq!(
        error.source().unwrap().downcast_ref(),
        Some(&hook::SetError::MissingPolicyRevision)
    );
}

#[test]
fn classifiers_and_policy_come_as_a_pair() {
    let [classifiers, policy, ceiling] = REVIEW;
    assert!(check(with(&[classifiers, ceiling]), Incomplete, policy.0).contains("add it"));
    check(with(&[policy, ceiling]), Incomplete, classifiers.0);
}

#[test]
fn classifiers_need_a_ceiling_that_is_not_blank() {
    let ceiling = REVIEW[2];
    check(with(&REVIEW[..2]), Missing, ceiling.0);
    check(with(&[ceiling]), Unused, ceiling.0);
    check(with(&REVIEW[..2]).permission_review_security_ceiling(" \u{a0}"), Invalid, ceiling.0);
}

#[test]
fn review_options_without_classifiers_are_unused() {
    for option in [NEED_CLASSIFIERS, NEED_EVIDENCE].concat() {
        assert!(check(with(&[option]), Unused, option.0).contains("remove it, or add"));
    }
}

#[test]
fn evidence_options_that_no_classifier_declares_are_unused() {
    for (name, add) in NEED_EVIDENCE {
        check(add(with(&REVIEW)), Unused, name);
    }
}

#[tokio::test]
async fn declared_evidence_must_be_on_the_allowlist() {
    const EVIDENCE: &str = "permission_review_evidence";
    let declaring =
        |kind| reviewed(&[&plain(), &Scripted::named("b", Reply::Allow).declaring(kind)]);
    check(declaring("look"), Missing, EVIDENCE);
    let no_kinds = EvidenceBundle::new(AccessLevel::Allow, World::default());
    check(declaring("look").permission_review_evidence(no_kinds), Invalid, EVIDENCE);
    let other_kind = declaring("listen").permission_review_evidence(World::default().bundle());
    assert!(check(other_kind, Invalid, EVIDENCE).contains("`listen`"));
}

fn fingerprint(define: Define) -> Digest {
    define.build().unwrap().manifest().fingerprint()
}

#[tokio::test]
async fn the_fingerprint_covers_all_that_changes_decisions() {
    let (a, b) = (plain(), Scripted::named("b", Reply::Allow));
    let guarded =
        |revision| hook::Set::new().policy_revision(revision).guard(Operation::Turn, |_| Ok(()));
    let definitions = [
        define(),
        define().hooks(guarded("g1")),
        define().hooks(guarded("g2")),
        define().access(allow_all()),
        reviewed(&[&a]),
        reviewed(&[&b]),
        reviewed(&[&a, &b]),
        reviewed(&[&b, &a]),
        reviewed(&[&plain().viewing(ReviewView::Full)]),
        reviewed(&[&plain().declaring("look")])
            .permission_review_evidence(World::default().bundle()),
        reviewed_under(PermissionReviewPolicy::standard("policy/2").unwrap(), &[&a]),
        reviewed_under(PermissionReviewPolicy::strict("policy/1").unwrap(), &[&a]),
        with(&REVIEW),
    ];
    let count = definitions.len();
    assert_eq!(HashSet::from(definitions.map(fingerprint)).len(), count);
}

#[test]
fn the_fingerprint_leaves_out_observers_limits_and_caps() {
    let observed = hook::Set::new().around_all(hook::tracing_observer);
    let tuned = with(&[&REVIEW[..], &NEED_CLASSIFIERS, &FREE[2..]].concat()).hooks(observed);
    assert_eq!(fingerprint(tuned), fingerprint(with(&REVIEW)));
}
