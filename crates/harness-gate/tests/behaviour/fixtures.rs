//! Small valid values, for a test to vary.

use harness_gate::*;
use proptest::test_runner::{Config, RngSeed};

pub(crate) const ID: Uuid = Uuid::from_u128(1);
pub(crate) const POLICY: &str = "policy/v1";
pub(crate) const MARKER: &str = "\n…[review context truncated]…\n";

/// The same cases on every run. `PROPTEST_CASES` sets how many.
pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn empty_draft() -> ContextDraft {
    let at = ReviewCoordinates { session_id: ID, loop_id: ID, turn_id: ID, step_id: ID };
    ContextDraft::new(at, "/ws", "ceiling", POLICY)
}

pub(crate) fn draft() -> ContextDraft {
    empty_draft().entry(EntryKind::UserMessage, "tidy").entry(EntryKind::AssistantToolRequest, "rm")
}

pub(crate) fn context() -> ReviewContext {
    draft().build(&ContextLimits::default()).unwrap()
}

pub(crate) fn subject(classifier: &str, context: ReviewContext) -> PermissionReviewSubject {
    let request = request([Requirement::path("fs.write", "/ws/build")]);
    PermissionReviewSubject::new(ID, ID, classifier, request, context).unwrap()
}

pub(crate) fn request(requirements: impl IntoIterator<Item = Requirement>) -> Request {
    request_in("/ws", requirements)
}

pub(crate) fn request_in(
    directory: &str,
    requirements: impl IntoIterator<Item = Requirement>,
) -> Request {
    let draft = RequestDraft::new("tool").execution_id(ID).command("tool");
    let require = |draft: RequestDraft, requirement: Requirement| match requirement.kind() {
        Requirement::COMMAND_EXECUTE => {
            draft.command(requirement.match_text()).require(requirement)
        }
        _ => draft.require(requirement),
    };
    requirements.into_iter().fold(draft, require).or_defaults(directory, 1).build().unwrap()
}

/// The field and rule of a refusal.
#[track_caller]
pub(crate) fn refusal<T>(result: Result<T, ValidationError>) -> (&'static str, Violation) {
    let error = result.err().expect("it was accepted");
    (error.field(), error.violation())
}

/// A decision in a word: `allow`, `deny`, `ask` (a person only) or `gate`.
pub(crate) fn word(decision: &AccessDecision) -> &'static str {
    match decision {
        AccessDecision::Allow(_) => "allow",
        AccessDecision::Deny(_) => "deny",
        AccessDecision::Gate(unmet) if unmet.ask_rule().is_some() => "ask",
        AccessDecision::Gate(_) => "gate",
    }
}

#[track_caller]
pub(crate) fn unmet(decision: AccessDecision) -> Unmet {
    match decision {
        AccessDecision::Gate(unmet) => unmet,
        other => panic!("not gated: {other:?}"),
    }
}
