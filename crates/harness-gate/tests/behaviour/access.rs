//! The order of access, deny rules, ask rules and allow rules.

use harness_gate::*;
use proptest::prelude::*;
use proptest::{collection::vec, sample::select};

use crate::fixtures::{refusal, request, seeded, unmet, word};

/// How a rule set answers for deny, ask and allow: `y`es, `n`o, or `?` for cannot tell.
type Answers = [char; 3];

/// What every part says about one requirement.
#[derive(Clone, Debug)]
struct Row {
    /// None is a source that fails.
    level: Option<AccessLevel>,
    sets: [Answers; 2],
    is_saved: bool,
}

/// Answers from the row that the requirement's match text numbers.
struct Scripted(Vec<Answers>);

impl RuleSet for Scripted {
    fn find(&self, effect: RuleEffect, query: &RuleQuery<'_>) -> RuleMatch {
        let row: usize = query.requirement().match_text().parse().unwrap();
        let name = format!("{effect} {row}").into();
        match self.0[row][effect as usize] {
            'y' => RuleMatch::Yes(name),
            '?' => RuleMatch::CannotTell(name),
            _ => RuleMatch::No,
        }
    }
}

fn numbered(row: usize) -> Requirement {
    Requirement::new(format!("kind{row}"), row.to_string(), "x")
        .with_candidate(row.to_string(), "x")
}

fn saved_id(row: usize) -> Digest {
    unmet(Access::default().authorize(&request([numbered(row)]))).savable()[0].id()
}

/// Decides the rows, and holds the whole decision against a model.
fn check(rows: &[Row]) {
    let mut draft = Access::draft("v1");
    for (index, &Row { level, .. }) in rows.iter().enumerate() {
        let source = move |_: &Requirement| level.ok_or(BoxError::from("down"));
        draft = draft.source(&format!("kind{index}"), source);
    }
    for set in 0..2 {
        draft = draft.rules(Scripted(rows.iter().map(|row| row.sets[set]).collect()));
    }
    let saved: Vec<_> = (0..rows.len()).filter(|&at| rows[at].is_saved).map(saved_id).collect();
    let request = request((0..rows.len()).map(numbered));
    let decision = draft.build().unwrap().authorize_with_saved(&request, &|id| saved.contains(id));

    let says = |at: usize, effect: usize, c| rows[at].sets.iter().any(|set| set[effect] == c);
    let asks = |at| says(at, 0, '?') || says(at, 1, 'y') || says(at, 1, '?');
    let kind = |at| format!("kind{at}").into();
    let met_by = |at: usize| match rows[at].level {
        Some(AccessLevel::Allow) => Some(DecidedBy::Access(kind(at))),
        _ if says(at, 2, 'y') => Some(DecidedBy::Rule(format!("allow {at}").into())),
        _ => rows[at].is_saved.then(|| DecidedBy::SavedRule(saved_id(at))),
    };
    let all = || 0..rows.len();
    let by_access = all().find_map(|at| match rows[at].level {
        None => Some(DecidedBy::AccessFailure(kind(at))),
        Some(level) => (level == AccessLevel::Deny).then(|| DecidedBy::Access(kind(at))),
    });
    let by_rule = all().find(|&at| says(at, 0, 'y')).map(|at| format!("deny {at}").into());
    let open: Vec<_> = all().filter(|&at| asks(at) || met_by(at).is_none()).collect();

    if let Some(by) = by_access.or(by_rule.map(DecidedBy::Rule)) {
        assert_eq!(decision, AccessDecision::Deny(by), "{rows:?}");
    } else if open.is_empty() {
        let AccessDecision::Allow(grounds) = decision else { panic!("{decision:?}: {rows:?}") };
        assert_eq!(grounds.len(), rows.len());
        assert!(all().all(|at| grounds.contains(&met_by(at).unwrap())), "{grounds:?}: {rows:?}");
    } else {
        let unmet = unmet(decision);
        assert_eq!(unmet.requirements(), open, "{rows:?}");
        let name = |at| format!("{} {at}", if says(at, 0, '?') { "deny" } else { "ask" });
        let ask_rule = all().find(|&at| asks(at)).map(name);
        assert_eq!(unmet.ask_rule(), ask_rule.as_deref(), "{rows:?}");
        let savable = open.into_iter().filter(|_| ask_rule.is_none()).map(saved_id);
        assert!(unmet.savable().iter().map(SavedRule::id).eq(savable), "{rows:?}");
    }
}

#[test]
fn one_requirement_is_decided_in_order_whatever_each_part_says() {
    let answers = |n: usize| [n % 3, n / 3 % 3, n / 9].map(|digit| ['y', 'n', '?'][digit]);
    for level in AccessLevel::ALL.iter().copied().map(Some).chain([None]) {
        for n in 0..27 * 27 * 2 {
            let sets = [answers(n % 27), answers(n / 27 % 27)];
            check(&[Row { level, sets, is_saved: n >= 27 * 27 }]);
        }
    }
}

fn row() -> impl Strategy<Value = Row> {
    let level = prop_oneof![
        1 => select(&[None, Some(AccessLevel::Deny)]),
        9 => select(&[Some(AccessLevel::Gated), Some(AccessLevel::Allow)]),
    ];
    let answer = |no| prop_oneof![no => Just('n'), 1 => Just('y'), 1 => Just('?')];
    let set = || [answer(30), answer(30), answer(3)];
    (level, [set(), set()], prop::bool::weighted(0.2)).prop_map(|(level, sets, is_saved)| Row {
        level,
        sets,
        is_saved,
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn several_requirements_are_decided_together(rows in vec(row(), 1..5)) {
        check(&rows);
    }
}

#[test]
fn a_kind_without_a_source_gets_the_default_level() {
    let request = request([Requirement::tool("ls")]);
    let decide = |draft: AccessDraft| {
        draft.source("other", AccessLevel::Allow).build().unwrap().authorize(&request)
    };
    assert_eq!(word(&decide(Access::draft("v1"))), "gate");
    let at = |level| decide(Access::draft("v1").default_level(level));
    assert_eq!(at(AccessLevel::Deny), AccessDecision::Deny(DecidedBy::DefaultAccess));
    assert_eq!(at(AccessLevel::Allow), AccessDecision::Allow(vec![DecidedBy::DefaultAccess]));
}

#[test]
fn a_request_that_needs_nothing_is_never_allowed() {
    let access = Access::draft("v1").default_level(AccessLevel::Allow).build().unwrap();
    let unmet = unmet(access.authorize(&RequestDraft::new("tool").build().unwrap()));
    assert_eq!(unmet.savable(), []);
}

#[test]
fn a_configuration_has_a_revision_and_one_source_for_a_kind() {
    assert_eq!(Access::draft("v1").build().unwrap().revision(), "v1");
    assert_eq!(refusal(Access::draft(" ").build()), ("access.revision", Violation::Empty));
    let twice = Access::draft("v1").source("a", AccessLevel::Deny).source("a", AccessLevel::Allow);
    assert_eq!(refusal(twice.build()).1, Violation::Repeated);
}

#[test]
fn the_innermost_folder_decides_and_an_unclean_path_is_an_error() {
    use AccessLevel::{Allow, Deny, Gated};
    let mut folders = [("/ws/", Allow), ("/ws/.git", Deny), ("/ws/.git/info", Gated)];
    for _ in 0..folders.len() {
        folders.rotate_left(1);
        let add = |access: FolderAccess, &(path, level)| access.folder(path, level).unwrap();
        let access = folders.iter().fold(FolderAccess::new(Gated), add);
        for (scope, expected) in [
            ("/ws", Some(Allow)),
            ("/ws/.gitignore", Some(Allow)),
            ("/ws/.git", Some(Deny)),
            ("/ws/.git/config", Some(Deny)),
            ("/ws/.git/info/exclude", Some(Gated)),
            ("/ws-other", Some(Gated)),
            ("/", Some(Gated)),
            ("/ws/../etc", None),
            ("/ws//.git", None),
            ("ws/a", None),
            ("", None),
        ] {
            let requirement = Requirement::new("fs.read", "x", "x").with_scope(scope);
            assert_eq!(access.level(&requirement).ok(), expected, "{scope}");
        }
        assert_eq!(refusal(access.clone().folder("/ws/.", Deny)).1, Violation::Repeated);
        assert_eq!(refusal(access.folder("src", Allow)).0, "folder");
    }
    let everywhere = FolderAccess::new(Deny).folder("/", Allow).unwrap();
    assert_eq!(everywhere.level(&Requirement::path("fs.read", "/etc")).unwrap(), Allow);
}

#[test]
fn a_decision_says_who_made_it_in_text_that_is_safe_to_show() {
    let id: Digest = "ab".repeat(32).parse().unwrap();
    for (by, text) in [
        (DecidedBy::Access("fs.read".into()), "access to fs.read"),
        (DecidedBy::AccessFailure("a\rb".into()), "a failed check of a<U+000D>b"),
        (DecidedBy::DefaultAccess, "the default access"),
        (DecidedBy::Rule("\u{1b}[2J".into()), "rule `<U+001B>[2J`"),
        (DecidedBy::SavedRule(id), "saved rule abababababab"),
    ] {
        assert_eq!(by.to_string(), text);
        assert_eq!(serde_json::from_value::<DecidedBy>(serde_json::json!(by)).unwrap(), by);
    }
}
