use harness_gate::EntryKind::*;
use harness_gate::*;
use proptest::prelude::*;
use proptest::{collection::vec, sample::select};

use crate::context_model::{self, broken, own_limit};
use crate::fixtures::{MARKER, draft, empty_draft, refusal, seeded, subject};
use crate::support::context_json;

type Input = Vec<(EntryKind, String)>;

fn limits(changes: &[(ContextLimit, usize)]) -> ContextLimits {
    let change = |limits: ContextLimits, &(limit, value)| limits.with(limit, value).unwrap();
    changes.iter().fold(ContextLimits::default(), change)
}

/// Builds a context, and holds it against the model, its limits and the decoder.
fn check(input: &Input, limits: &ContextLimits) -> Option<ReviewContext> {
    let draft = input.iter().fold(empty_draft(), |draft, (kind, text)| draft.entry(*kind, text));
    let built = draft.build(limits).ok();
    assert_eq!(built.as_ref().map(context_json), context_model::build(input, limits), "{limits:?}");

    let context = built?;
    assert_eq!(broken(&context_json(&context), limits), 0);
    for entry in context.entries() {
        let own = own_limit(entry.kind()).map_or(usize::MAX, |(limit, _)| limits.get(limit));
        assert!(entry.content().len() <= own.min(limits.get(ContextLimit::BlockBytes)));
    }
    let subject = subject("a", context.clone());
    assert_eq!(PermissionReviewSubject::from_wire(&subject.to_wire()), Ok(subject));
    Some(context)
}

fn content() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        600 => select(&["a", "word ", "\n", "\"", "<", "\u{1}", "é", "…", "\u{2028}", "🦀"]),
        // The marker, and the halves of it that overlap a real one.
        1 => select(vec![MARKER, MARKER.trim_start(), MARKER.trim_end()]),
    ];
    vec(piece, 0..50).prop_map(|pieces| pieces.concat())
}

fn input() -> impl Strategy<Value = Input> {
    let entries = || vec((select(&EntryKind::ALL[..6]), content()), 0..7);
    let early = (entries(), content()).prop_flat_map(|(mut entries, message)| {
        entries.push((UserMessage, message));
        Just(entries).prop_shuffle()
    });
    (early, entries()).prop_map(|(early, mut late)| {
        // A short action, so that few inputs are refused for that alone.
        let last_request = late.iter().rposition(|(kind, _)| *kind == AssistantToolRequest);
        late.insert(last_request.map_or(0, |at| at + 1), (AssistantToolRequest, "act".into()));
        [early, late].concat()
    })
}

fn any_limits() -> impl Strategy<Value = ContextLimits> {
    let sometimes = |limit, range| prop::option::of((Just(limit), range));
    let each = [
        sometimes(ContextLimit::Bytes, 700..2500usize),
        sometimes(ContextLimit::EstimatedTokens, 15..200),
        sometimes(ContextLimit::Entries, 2..14),
        sometimes(ContextLimit::UserEntryBytes, 34..90),
        sometimes(ContextLimit::AgentEntryBytes, 34..90),
        sometimes(ContextLimit::ToolEntryBytes, 34..90),
        sometimes(ContextLimit::BlockBytes, 30..90),
        sometimes(ContextLimit::ActiveActionBytes, 2..40),
    ];
    each.prop_map(|changes| limits(&changes.into_iter().flatten().collect::<Vec<_>>()))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_context_is_the_models_and_fits_and_decodes(input in input(), limits in any_limits()) {
        check(&input, &limits);
    }
}

/// Random limits seldom land on the one byte at which a mask or a count gains a digit.
#[test]
fn every_byte_budget_gives_the_models_context() {
    let mut input: Input = vec![(ToolResult, "t".repeat(70)), (UserMessage, "tidy".into())];
    input.extend((0..9).map(|size| (RuntimeContext, "r".repeat(size * 3))));
    input.extend([(AssistantMessage, "a".repeat(70)), (AssistantToolRequest, "rm".into())]);
    let mut masks = std::collections::BTreeSet::new();
    for (tokens, entries) in [(999, 99), (30, 99), (38, 5), (999, 6)] {
        for bytes in 740..1250 {
            let limits = limits(&[
                (ContextLimit::Bytes, bytes),
                (ContextLimit::EstimatedTokens, tokens),
                (ContextLimit::Entries, entries),
                (ContextLimit::AgentEntryBytes, 40),
                (ContextLimit::ToolEntryBytes, 40),
            ]);
            masks.extend(check(&input, &limits).map(|built| built.truncation().applied().bits()));
        }
    }
    assert!(masks.first() < Some(&100) && masks.last() >= Some(&100), "{masks:?}");
}

#[test]
fn every_entry_limit_gives_the_models_cut() {
    let ends = ["a", "é", "…", "🦀"];
    for (first, middle, last) in (0..64).map(|n| (ends[n % 4], ends[n / 4 % 4], ends[n / 16])) {
        let text = format!("{first}{}{last}", middle.repeat(60));
        let input = vec![(UserMessage, text), (AssistantToolRequest, "rm".into())];
        for limit in MARKER.len() - 1..MARKER.len() + 14 {
            let built = check(&input, &limits(&[(ContextLimit::UserEntryBytes, limit)]));
            assert_eq!(built.is_some(), limit >= MARKER.len() + first.len() + last.len());
        }
    }
}

#[test]
fn a_cut_that_would_complete_a_second_marker_is_refused() {
    let unfinished = MARKER.strip_suffix('\n').unwrap();
    let text = format!("a{unfinished}{}", "z".repeat(200));
    let input = vec![(UserMessage, text), (AssistantToolRequest, "rm".into())];
    let cut_to = |limit| check(&input, &limits(&[(ContextLimit::UserEntryBytes, limit)]));
    assert!(cut_to(3 * MARKER.len()).is_none());
    assert!(cut_to(3 * MARKER.len() + 2).is_some());
}

#[test]
fn a_cut_is_forgotten_with_the_entry_that_is_omitted() {
    let mut input = vec![(ToolResult, "t".repeat(99)), (ToolResult, String::new())];
    input.extend([(UserMessage, "tidy".into()), (AssistantToolRequest, "rm".into())]);
    let limits = limits(&[(ContextLimit::ToolEntryBytes, 50), (ContextLimit::Entries, 3)]);
    let built = check(&input, &limits).unwrap();
    assert_eq!(built.truncation().applied(), TruncationMask::ENTRY_COUNT);
    assert_eq!(built.entries()[0].content(), "omitted_entries=2 omitted_bytes=50");
}

#[test]
fn input_is_accepted_up_to_each_bound_and_no_further() {
    let build = |draft: ContextDraft| draft.build(&ContextLimits::default());
    let filled = |sizes: &[usize]| {
        build(sizes.iter().fold(draft(), |draft, &size| draft.entry(ToolResult, "x".repeat(size))))
    };
    assert!(filled(&[0; 4094]).is_ok());
    assert_eq!(refusal(filled(&[0; 4095])), ("context.entries", Violation::TooMany(4096)));
    assert_eq!(refusal(filled(&[(2 << 20) + 1])), ("entry.content", Violation::TooLong(2 << 20)));
    let rest = (2 << 20) - "1 /ws /ws ceiling policy/v1 tidy rm".replace(' ', "").len();
    assert!(filled(&[2 << 20, rest]).is_ok());
    assert_eq!(refusal(filled(&[2 << 20, rest + 1])).1, Violation::TooLong(4 << 20));
    for set in [ContextDraft::retry_reason, ContextDraft::context_revision] {
        assert!(build(set(draft(), "x".repeat(65_536))).is_ok());
        assert_eq!(refusal(build(set(draft(), "x".repeat(65_537)))).1, Violation::TooLong(65_536));
    }
}

#[test]
fn the_default_limits_are_as_documented() {
    let defaults = ContextLimit::ALL.iter().map(|&limit| ContextLimits::default().get(limit));
    assert!(defaults.eq([524_288, 131_072, 512, 65_536, 65_536, 65_536, 65_536, 65_536]));
}
