//! `evaluate` against a model of its own, and what no change of policy or classifiers can do.

use harness_gate::*;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::fixtures::{POLICY, context, empty_draft, seeded, subject};
use crate::support::classifiers;

/// A policy in plain numbers, each a place in its closed set.
#[derive(Clone, Debug)]
struct Ceiling {
    maximum: usize,
    minimums: [usize; 3],
    human: Vec<ReviewCategory>,
    mask: u8,
}

#[derive(Clone, Debug)]
struct Opinion {
    allows: bool,
    risk: usize,
    authorization: usize,
    categories: Vec<ReviewCategory>,
}

impl Ceiling {
    fn is_valid(&self) -> bool {
        self.maximum < 3 && self.minimums.is_sorted() && self.minimums[2] >= 2
    }

    fn seal(&self) -> Result<PermissionReviewPolicy, ValidationError> {
        let [low, medium, high] = self.minimums.map(|rank| ReviewAuthorization::ALL[rank]);
        PermissionReviewPolicy::draft(POLICY)
            .maximum_auto_risk(ReviewRisk::ALL[self.maximum])
            .minimum_authorization(low, medium, high)
            .absolute_human(self.human.clone())
            .material_truncation(TruncationMask::from_bits(self.mask))
            .seal()
    }

    fn reason(&self, opinion: &Opinion, (applied, material): (u8, u8)) -> &'static str {
        let failures = [
            ("recommendation", !opinion.allows),
            ("material_truncation", material != 0 || applied & self.mask != 0),
            ("risk_ceiling", opinion.risk == 3 || opinion.risk > self.maximum),
            ("absolute_human", opinion.categories.iter().any(|each| self.human.contains(each))),
            ("authorization", opinion.authorization < self.minimums[opinion.risk.min(2)]),
        ];
        failures.iter().find(|(_, failed)| *failed).map_or("eligible", |(reason, _)| reason)
    }
}

impl Opinion {
    fn of(&self, subject: &PermissionReviewSubject) -> PermissionAssessment {
        PermissionAssessment::new(
            subject.basis(),
            ReviewRecommendation::ALL[usize::from(!self.allows)],
            ReviewRisk::ALL[self.risk],
            ReviewAuthorization::ALL[self.authorization],
            self.categories.clone(),
            "because",
        )
        .unwrap()
    }
}

/// Subjects with no loss, a harmless cut, a material cut and an omission, each with its two masks.
fn subjects() -> [(PermissionReviewSubject, (u8, u8)); 4] {
    let losing = |kind, limit, value| {
        let draft = (empty_draft().entry(kind, "x".repeat(99)).entry(kind, "y"))
            .entry(EntryKind::UserMessage, "tidy")
            .entry(EntryKind::AssistantToolRequest, "rm");
        subject("a", draft.build(&ContextLimits::default().with(limit, value).unwrap()).unwrap())
    };
    [
        (subject("a", context()), (0, 0)),
        (losing(EntryKind::AssistantMessage, ContextLimit::AgentEntryBytes, 50), (2, 0)),
        (losing(EntryKind::ToolResult, ContextLimit::ToolEntryBytes, 50), (4, 4)),
        (losing(EntryKind::ToolResult, ContextLimit::Entries, 3), (16, 16)),
    ]
}

/// Every list of digits below these bounds.
fn grid<const N: usize>(bounds: [usize; N]) -> impl Iterator<Item = [usize; N]> {
    (0..bounds.iter().product()).map(move |mut rest: usize| {
        bounds.map(|bound| {
            let digit = rest % bound;
            rest /= bound;
            digit
        })
    })
}

#[test]
fn every_policy_decides_every_assessment_as_the_model_does() {
    use ReviewCategory::{MutableNetwork, PromptInjection};
    let lists = [vec![], vec![PromptInjection], vec![MutableNetwork, PromptInjection]];
    let (subjects, mut checked) = (subjects(), 0);
    for [maximum, low, medium, high, human, mask] in grid([4, 4, 4, 4, 2, 3]) {
        let (human, mask) = ([MutableNetwork][..human].to_vec(), [0, 2, !2][mask]);
        let ceiling = Ceiling { maximum, minimums: [low, medium, high], human, mask };
        assert_eq!(ceiling.seal().is_ok(), ceiling.is_valid(), "{ceiling:?}");
        let Ok(policy) = ceiling.seal() else { continue };
        for [allows, risk, authorization, categories, loss] in grid([2, 4, 4, 3, 4]) {
            let categories = lists[categories].clone();
            let opinion = Opinion { allows: allows == 1, risk, authorization, categories };
            let (subject, lost) = &subjects[loss];
            let decision = policy.evaluate(subject, &opinion.of(subject));
            let expected = ceiling.reason(&opinion, *lost);
            assert_eq!(decision.reason().as_str(), expected, "{ceiling:?} {opinion:?} {lost:?}");
            assert_eq!(decision.is_eligible(), expected == "eligible");
            checked += 1;
        }
    }
    // 3 maximums and 16 lists of minimums are valid.
    assert_eq!(checked, (3 * 16 * 2 * 3) * (2 * 4 * 4 * 3 * 4));
}

#[test]
fn an_absolute_human_category_stops_itself_and_no_other() {
    let subject = subject("a", context());
    for [listed, seen] in grid([ReviewCategory::ALL.len(); 2]) {
        let [human, categories] = [listed, seen].map(|index| vec![ReviewCategory::ALL[index]]);
        let policy = Ceiling { maximum: 2, minimums: [0, 0, 2], human, mask: 0 }.seal().unwrap();
        let assessment = Opinion { categories, ..harmless() }.of(&subject);
        assert_eq!(policy.evaluate(&subject, &assessment).is_eligible(), listed != seen);
    }
}

#[test]
fn allowed_without_an_assessment_counts_as_failed() {
    let outcome = ReviewOutcome::unassessed(subject("a", context()), ReviewStatus::Allowed);
    assert_eq!(outcome.status(), ReviewStatus::Failed);
    let policy = PermissionReviewPolicy::standard(POLICY).unwrap();
    let decision = policy.combine(&classifiers(["a"]).unwrap(), &[outcome]);
    assert_eq!(decision.reason(), ReviewReason::ClassifierStatus);
}

#[test]
fn an_outcome_keeps_what_must_be_checked_again() {
    let subject = subject("a", context());
    let (assessment, seen) = (harmless().of(&subject), vec![Observation::new("a", "1").unwrap()]);
    let outcome = ReviewOutcome::assessed(subject, assessment.clone(), seen.clone()).unwrap();
    assert_eq!((outcome.assessment(), outcome.observations()), (Some(&assessment), &*seen));
}

fn harmless() -> Opinion {
    Opinion { allows: true, risk: 0, authorization: 0, categories: Vec::new() }
}

fn categories() -> impl Strategy<Value = Vec<ReviewCategory>> {
    subsequence(ReviewCategory::ALL, 0..3)
}

fn ceiling() -> impl Strategy<Value = Ceiling> {
    let minimums = (0..4usize, 0..4usize, 2..4usize).prop_map(|(low, medium, high)| {
        let mut minimums = [low, medium, high];
        minimums.sort_unstable();
        minimums
    });
    (0..3usize, minimums, categories(), any::<u8>())
        .prop_map(|(maximum, minimums, human, mask)| Ceiling { maximum, minimums, human, mask })
}

/// Mostly the kind that can be approved, or the properties would hold for want of approvals.
fn opinion() -> impl Strategy<Value = Opinion> {
    let (risk, authorization) = (select(&[0, 0, 0, 1, 2, 3]), select(&[0, 1, 2, 3, 3, 3]));
    (prop::bool::weighted(0.9), risk, authorization, categories()).prop_map(
        |(allows, risk, authorization, categories)| Opinion {
            allows,
            risk,
            authorization,
            categories,
        },
    )
}

fn ending() -> impl Strategy<Value = Result<Opinion, ReviewStatus>> {
    prop_oneof![
        4 => opinion().prop_map(Ok),
        2 => Just(Err(ReviewStatus::NotApplicable)),
        1 => select(ReviewStatus::ALL).prop_map(Err),
    ]
}

fn approves(policy: &PermissionReviewPolicy, endings: &[Result<Opinion, ReviewStatus>]) -> bool {
    let revisions = (0..endings.len()).map(|index| index.to_string());
    let outcome = |(revision, ending): (String, &Result<Opinion, _>)| {
        let subject = subject(&revision, context());
        match ending {
            Ok(opinion) => {
                ReviewOutcome::assessed(subject.clone(), opinion.of(&subject), vec![]).unwrap()
            }
            Err(status) => ReviewOutcome::unassessed(subject, *status),
        }
    };
    let outcomes: Vec<_> = revisions.clone().zip(endings).map(outcome).collect();
    policy.combine(&classifiers(revisions).unwrap(), &outcomes).is_eligible()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_stricter_policy_never_approves_more(a in ceiling(), b in ceiling(), opinion in opinion()) {
        let in_either = |each: &ReviewCategory| a.human.contains(each) || b.human.contains(each);
        let stricter = Ceiling {
            maximum: a.maximum.min(b.maximum),
            minimums: [0, 1, 2].map(|risk| a.minimums[risk].max(b.minimums[risk])),
            human: ReviewCategory::ALL.iter().copied().filter(in_either).collect(),
            mask: a.mask | b.mask,
        };
        for (subject, _) in subjects() {
            let approved_by = |ceiling: &Ceiling| {
                ceiling.seal().unwrap().evaluate(&subject, &opinion.of(&subject)).is_eligible()
            };
            prop_assert_eq!(approved_by(&stricter), approved_by(&a) && approved_by(&b));
        }
    }

    #[test]
    fn once_a_classifier_applies_another_never_approves_more(
        ceiling in ceiling(),
        mut endings in prop::collection::vec(ending(), 1..4),
        added in ending(),
        place in any::<prop::sample::Index>(),
    ) {
        let policy = ceiling.seal().unwrap();
        let applies = |ending: &Result<_, _>| !matches!(ending, Err(ReviewStatus::NotApplicable));
        let (any_applied, before) = (endings.iter().any(applies), approves(&policy, &endings));
        let alone = approves(&policy, std::slice::from_ref(&added));
        let expected = if any_applied { before && (alone || !applies(&added)) } else { alone };
        endings.insert(place.index(endings.len() + 1), added);
        prop_assert_eq!(approves(&policy, &endings), expected);
    }
}
