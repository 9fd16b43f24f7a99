//! A saved rule matches what was displayed and no more.

use harness_gate::*;

use crate::fixtures::{request, request_in, unmet, word};

fn offered(access: &Access, request: &Request) -> Vec<SavedRule> {
    unmet(access.authorize(request)).savable().to_vec()
}

/// Whether answering "always" to `approved` allows `later`.
fn carries_over(access: &Access, approved: &Request, later: &Request) -> bool {
    let saved = offered(access, approved);
    assert!(!saved.is_empty(), "nothing was offered");
    let is_saved = |id: &Digest| saved.iter().any(|rule| rule.id() == *id);
    assert_eq!(word(&access.authorize_with_saved(approved, &is_saved)), "allow");
    word(&access.authorize_with_saved(later, &is_saved)) == "allow"
}

fn covers(approved: Requirement, later: Requirement) -> bool {
    carries_over(&Access::default(), &request([approved]), &request([later]))
}

fn offering_itself(requirement: Requirement) -> Requirement {
    let text = requirement.match_text().to_owned();
    requirement.with_candidate(text, "Always")
}

fn read(path: &str) -> Requirement {
    Requirement::path("fs.read", path)
}

#[test]
fn wildcards_in_a_saved_rule_stay_literal() {
    assert!(!covers(offering_itself(Requirement::command("rm *")), Requirement::command("rm a")));
    assert!(!covers(offering_itself(read("/ws/*")), read("/ws/a")));
    assert!(!covers(offering_itself(read("/ws/?")), read("/ws/a")));
}

#[test]
fn a_saved_folder_covers_clean_paths_below_it_for_its_own_kind() {
    let folder = || read("/ws/src/a.rs").with_candidate("/ws/src/", "Read in src");
    assert!(covers(folder(), read("/ws/src/deep/b.rs")));
    assert!(!covers(folder(), read("/ws/src-old/b.rs")));
    assert!(!covers(folder(), read("/ws")));
    assert!(!covers(folder(), Requirement::path("fs.write", "/ws/src/a.rs")));
    assert!(!covers(folder(), Requirement::new("fs.read", "/ws/src/../.env", "Read")));
    assert!(!covers(offering_itself(read("/ws/src")), read("/ws/src/a.rs")));

    let fetch = |url| Requirement::new("net.fetch", url, "Fetch");
    assert!(!covers(offering_itself(fetch("/api/")), fetch("/api/admin")));
}

#[test]
fn a_saved_command_holds_only_in_its_directory() {
    let elsewhere = |requirement: Requirement| {
        let [here, there] = ["/ws", "/"].map(|at| request_in(at, [requirement.clone()]));
        carries_over(&Access::default(), &here, &there)
    };
    assert!(!elsewhere(offering_itself(Requirement::command("rm -r build"))));
    assert!(elsewhere(offering_itself(read("/ws/a"))));
}

#[test]
fn a_saved_rule_does_not_stretch_to_another_grant() {
    let granted = |class, target| offering_itself(read("/ws/a")).with_grant(class, target);
    assert!(!covers(granted("read", "/ws"), granted("read", "/")));
    assert!(!covers(granted("read", "/ws"), granted("write", "/ws")));
    assert!(!covers(granted("read", "/ws/a"), granted("read", "/")));
    assert!(!covers(offering_itself(read("/ws/a")), granted("read", "/ws/a")));

    let of_itself = |path| read(path).with_grant("read", path).with_candidate("/ws/", "Read in ws");
    assert!(covers(of_itself("/ws/a"), of_itself("/ws/b")));
}

#[test]
fn always_is_offered_only_when_it_would_cover_everything_unmet() {
    let offers = |requirements: &[Requirement]| {
        offered(&Access::default(), &request(requirements.to_vec())).len()
    };
    let in_ws = |path| read(path).with_candidate("/ws/", "Read in ws");
    assert_eq!(offers(&[in_ws("/ws/a"), in_ws("/ws/b")]), 1);
    assert_eq!(offers(&[in_ws("/ws/a"), read("/ws/b")]), 1);
    assert_eq!(offers(&[in_ws("/ws/a"), offering_itself(read("/etc/b"))]), 2);
    assert_eq!(offers(&[in_ws("/ws/a"), read("/etc/b")]), 0);
    assert_eq!(offers(&[in_ws("/etc/b")]), 0);
}

/// Allows `a+b` once both `a` and `b` are saved, but only for the tool named `tool`.
struct Parts;

impl RuleSet for Parts {
    fn find(&self, effect: RuleEffect, query: &RuleQuery<'_>) -> RuleMatch {
        let saved = query.requirement().match_text().split('+').all(|part| query.is_saved(part));
        match effect {
            RuleEffect::Allow if saved && query.request().tool_name() == "tool" => {
                RuleMatch::Yes("parts".into())
            }
            _ => RuleMatch::No,
        }
    }
}

#[test]
fn a_rule_set_can_recognise_its_own_candidates_beside_those_saved_earlier() {
    let access = Access::draft("v1").rules(Parts).build().unwrap();
    let needing =
        |text, part| request([Requirement::new("k", text, "x").with_candidate(part, "x")]);
    assert!(carries_over(&access, &needing("a+a", "a"), &needing("a+a+a", "a")));
    assert_eq!(offered(&access, &needing("a+b", "b")), []);

    let a = offered(&access, &needing("a", "a"))[0].id();
    let unmet = unmet(access.authorize_with_saved(&needing("a+b", "b"), &|id| *id == a));
    assert_eq!(unmet.savable()[0].match_text(), "b");
}

#[test]
fn a_saved_rule_lists_what_was_displayed_under_an_id_that_never_changes() {
    let request = request([Requirement::command("make").with_candidate("make", "Run make here")]);
    let rule = offered(&Access::default(), &request).remove(0);
    let shown = (rule.kind(), rule.match_text(), rule.description(), rule.working_directory());
    assert_eq!(shown, ("command.execute", "make", "Run make here", Some("/ws")));
    assert_eq!(
        rule.id().to_string(),
        "8b36622204bbdb35567e53f130e64910271cfaf02f72cf9fd816c0aa653ef556"
    );
    assert_eq!(serde_json::from_value::<SavedRule>(serde_json::json!(rule)).unwrap(), rule);
}
