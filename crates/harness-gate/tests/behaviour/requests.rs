use harness_gate::*;

use crate::fixtures::refusal;

fn needing(
    requirements: impl IntoIterator<Item = Requirement>,
) -> Result<Request, ValidationError> {
    requirements.into_iter().fold(RequestDraft::new("tool"), RequestDraft::require).build()
}

#[test]
fn a_request_is_accepted_up_to_each_bound_and_no_further() {
    let numbered = |n: usize| Requirement::new("kind", n.to_string(), "text");
    assert!(needing((0..4096).map(numbered)).is_ok());
    assert_eq!(refusal(needing((0..4097).map(numbered))).1, Violation::TooMany(4096));

    let offering =
        |count| (0..count).fold(numbered(count), |r, n| r.with_candidate(n.to_string(), "x"));
    assert!(needing([offering(4095), offering(1)]).is_ok());
    assert_eq!(refusal(needing([offering(4095), offering(2)])).1, Violation::TooMany(4096));

    // Beside the summary: "tool", then kind, scope, match and description, then the candidate.
    let room = (1 << 20) - (4 + (4 + 1 + 1 + 4) + (4 + 1 + 1));
    let sized = |bytes| {
        RequestDraft::new("tool").summary("s".repeat(bytes)).require(offering(1).with_scope("s"))
    };
    assert!(sized(room).build().is_ok());
    assert_eq!(refusal(sized(room + 1).build()), ("request text", Violation::TooLong(1 << 20)));
}

#[test]
fn a_path_requirement_holds_the_cleaned_path() {
    for (given, clean) in
        [("/ws//a/./b/", "/ws/a/b"), ("/ws/../../etc", "/etc"), ("/..", "/"), ("/a/...", "/a/...")]
    {
        let requirement = Requirement::path(Requirement::FS_READ, given);
        assert_eq!((requirement.scope(), requirement.match_text()), (clean, clean));
        assert_eq!(requirement.description(), format!("Read {clean}"));
    }
    assert_eq!(Requirement::path(Requirement::FS_WRITE, "a/../b").description(), "Write a/../b");
}

#[test]
fn defaults_fill_only_what_was_left_unset() {
    let bare = RequestDraft::from("deploy").or_defaults("/ws", 7).build().unwrap();
    assert_eq!((bare.working_directory(), bare.expires_at_unix_milli()), ("/ws", 7));
    assert_eq!(bare.requirements(), [Requirement::tool("deploy")]);

    let draft = RequestDraft::new("read").working_directory("/a").expires_at_unix_milli(1);
    let draft = draft.require(Requirement::path("fs.read", "/a/b"));
    assert_eq!(draft.clone().or_defaults("/ws", 7), draft);
}
