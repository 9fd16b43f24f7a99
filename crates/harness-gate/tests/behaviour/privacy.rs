//! What is logged holds no conversation, and what is shown hides nothing.

use harness_gate::*;
use serde_json::json;

use crate::fixtures::{draft, subject};

const SECRET: &str = "hunter2";

#[test]
fn debug_shows_no_conversation_rationale_or_evidence() {
    let draft = draft().entry(EntryKind::ToolResult, SECRET).retry_reason(SECRET);
    let subject = subject("a", draft.clone().build(&ContextLimits::default()).unwrap());
    let assessment = PermissionAssessment::new(
        subject.basis(),
        ReviewRecommendation::Allow,
        ReviewRisk::Low,
        ReviewAuthorization::Low,
        [ReviewCategory::MutableNetwork],
        SECRET,
    );
    let seen = vec![Observation::new(SECRET, SECRET).unwrap()];
    let output = EvidenceOutput::new(json!(SECRET), seen.clone());
    let outcome = ReviewOutcome::assessed(subject, assessment.unwrap(), seen).unwrap();
    let error = EvidenceError::Tool(SECRET.into());

    let shown = format!("{draft:?} {outcome:?} {outcome:#?} {output:?} {error:?} {error}");
    assert!(shown.contains("tool_result (7 bytes)") && shown.contains("MutableNetwork"));
    let as_bytes = format!("{:?}", SECRET.as_bytes()).replace(['[', ']'], "");
    assert!(!shown.contains(SECRET) && !shown.contains(&as_bytes), "{shown}");
}

#[test]
fn an_error_never_quotes_what_it_rejected() {
    let decode = |document: String| PermissionReviewSubject::from_wire(document.as_bytes()).err();
    for error in [
        decode(json!({ SECRET: 1 }).to_string()),
        decode(json!({ "basis": SECRET }).to_string()),
        SECRET.parse::<ReviewRisk>().err(),
        SECRET.parse::<Digest>().err(),
        RequestDraft::new(format!(" {SECRET}")).build().err(),
        draft().working_directory(SECRET).build(&ContextLimits::default()).err(),
        GlobRules::new([(RuleEffect::Deny, "kind", format!("{SECRET}["))]).err(),
    ] {
        let error = error.unwrap();
        assert!(!format!("{error} {error:?}").contains(SECRET), "{error}");
    }
}

#[test]
fn escaping_reveals_whatever_could_move_the_cursor_or_hide() {
    let controls = "\0\u{7}\u{8}\r\u{1b}\u{7f}\u{85}\u{9b}";
    let directions = "\u{61c}\u{200e}\u{200f}\u{202a}\u{202e}\u{2066}\u{2069}";
    let blanks = "\u{a0}\u{ad}\u{200b}\u{2028}\u{2800}\u{3000}\u{3164}\u{fe0f}\u{feff}\u{e0041}";
    for c in [controls, directions, blanks].concat().chars() {
        let (text, expected) = (format!("a{c}b"), format!("a<U+{:04X}>b", u32::from(c)));
        assert_eq!(Escaped::line(&text).to_string(), expected);
        assert_eq!(Escaped::block(&text).to_string(), expected);
    }
}

#[test]
fn escaping_keeps_ordinary_text_whole_and_a_block_its_layout() {
    let ordinary = "naïve 日本語 עברית 🦀 \\n \"a\" <b>".repeat(999);
    assert_eq!(Escaped::line(&ordinary).to_string(), ordinary);
    assert_eq!(Escaped::line("a\n\tb").to_string(), "a<U+000A><U+0009>b");
    assert_eq!(Escaped::block("a\n\tb").to_string(), "a\n\tb");
}
