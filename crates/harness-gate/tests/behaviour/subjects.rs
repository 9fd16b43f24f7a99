use harness_gate::*;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::fixtures::{ID, context, draft, empty_draft, refusal, request, seeded, subject};
use crate::support::{canonical, rehashed};

/// A subject with something in every field.
fn full_subject() -> PermissionReviewSubject {
    let long = "x".repeat(99);
    let limits = ContextLimits::default().with(ContextLimit::BlockBytes, 50).unwrap();
    let context =
        (empty_draft().entry(EntryKind::ToolResult, "1").entry(EntryKind::ToolResult, "2"))
            .entry(EntryKind::UserMessage, long)
            .entry(EntryKind::AssistantToolRequest, "rm")
            .retry_reason("again")
            .build(&limits.with(ContextLimit::Entries, 3).unwrap());
    let request = request([
        Requirement::command("make").with_candidate("make", "Run make"),
        Requirement::path("fs.read", "/ws/a").with_grant("read", "/ws"),
    ]);
    PermissionReviewSubject::new(ID, ID, "a", request, context.unwrap()).unwrap()
}

fn document(subject: &PermissionReviewSubject) -> Value {
    serde_json::from_slice(&subject.to_wire()).unwrap()
}

/// The JSON pointer of everything below `value`.
fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, each)| (key.clone(), each)).collect(),
        Value::Array(items) => (0..).map(|index: u8| index.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    let below = |(key, child): (String, &Value)| {
        let inner = [String::new()].into_iter().chain(pointers(child));
        inner.map(move |rest| format!("/{key}{rest}"))
    };
    children.into_iter().flat_map(below).collect()
}

/// The changed document is refused under the old digest. If it is valid under its own, that differs.
fn check_change(original: &PermissionReviewSubject, changed: Value) -> bool {
    assert!(PermissionReviewSubject::from_wire(changed.to_string().as_bytes()).is_err());
    let wire = rehashed(changed);
    let Ok(other) = PermissionReviewSubject::from_wire(&wire) else { return false };
    assert_eq!(other.to_wire(), wire);
    assert_ne!(other.basis().subject_digest(), original.basis().subject_digest());
    true
}

#[test]
fn a_change_to_any_field_changes_the_digest() {
    let original = full_subject();
    let (document, mut valid) = (document(&original), 0);
    for pointer in pointers(&document).iter().filter(|at| *at != "/basis/subject_digest") {
        let mut changed = document.clone();
        let field = changed.pointer_mut(pointer).unwrap();
        match field {
            Value::String(text) => {
                text.pop();
                text.push('f');
            }
            Value::Number(number) => *field = json!(number.as_u64().unwrap() + 1),
            Value::Bool(flag) => *flag = !*flag,
            Value::Array(items) if items.len() > 1 => items.reverse(),
            _ => continue,
        }
        valid += usize::from(check_change(&original, changed));
    }
    assert!(valid >= 15, "only {valid} changes gave a subject");
}

#[test]
fn no_field_may_be_missing_null_or_unknown() {
    let document = document(&full_subject());
    let accepts = |edit: &dyn Fn(&mut Value), at: &str| {
        let mut edited = document.clone();
        edit(edited.pointer_mut(at).unwrap());
        PermissionReviewSubject::from_wire(edited.to_string().as_bytes()).is_ok()
    };
    assert!(accepts(&|_| (), ""));
    for at in pointers(&document) {
        assert!(!accepts(&|field| *field = Value::Null, &at), "null {at}");
        let (parent, key) = at.rsplit_once('/').unwrap();
        if document.pointer(parent).unwrap().is_object() {
            let remove = |object: &mut Value| drop(object.as_object_mut().unwrap().remove(key));
            assert!(!accepts(&remove, parent), "missing {at}");
            assert!(!accepts(&|object| object["extra"] = json!(""), parent), "extra in {parent}");
        }
    }
}

#[test]
fn a_subject_is_at_most_one_mebibyte_on_the_wire() {
    let with_summary = |bytes| {
        let request = RequestDraft::new("tool").summary("s".repeat(bytes)).build().unwrap();
        PermissionReviewSubject::new(ID, ID, "a", request, context())
    };
    let room = (1 << 20) - with_summary(0).unwrap().to_wire().len();
    let too_long = ("subject", Violation::TooLong(1 << 20));
    assert_eq!(refusal(with_summary(room + 1)), too_long);

    let mut wire = with_summary(room).unwrap().to_wire();
    assert!(PermissionReviewSubject::from_wire(&wire).is_ok());
    wire.push(b' ');
    assert_eq!(refusal(PermissionReviewSubject::from_wire(&wire)), too_long);
}

#[test]
fn a_digest_has_one_spelling_and_keeps_fields_apart() {
    let digest = Digest::of_fields(["ab", "c"]);
    assert_ne!(digest, Digest::of_fields(["a", "bc"]));
    let text = digest.to_string();
    assert_eq!(text.parse(), Ok(digest));
    for other in
        [&text.to_uppercase(), text.split_at(63).0, &format!("{text}0"), &"é".repeat(32), ""]
    {
        assert_eq!(refusal(other.parse::<Digest>()).0, "digest");
    }
}

/// Long enough for an escape to fall at any place in the writer's blocks.
fn text() -> impl Strategy<Value = String> {
    let awkward = select(&['"', '\\', '<', '>', '&', '\n', '\u{2027}', '\u{2028}', '\u{2029}']);
    let character =
        prop_oneof![12 => Just('a'), 1 => awkward, 1 => (0..128u8).prop_map(char::from)];
    prop::collection::vec(prop_oneof![14 => character, 1 => any::<char>()], 0..150)
        .prop_map(String::from_iter)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_is_written_canonically_and_reads_back(text in text()) {
        let context = draft().entry(EntryKind::ToolResult, &text).build(&ContextLimits::default());
        let subject = subject("a", context.unwrap());
        let document = document(&subject);
        prop_assert_eq!(&document["context"]["entries"][2]["content"], &text);
        prop_assert_eq!(canonical(&document).into_bytes(), subject.to_wire());
        prop_assert_eq!(PermissionReviewSubject::from_wire(&rehashed(document)), Ok(subject));
    }

    #[test]
    fn any_change_of_text_changes_the_digest(field in any::<Index>(), added in "(?s).{1,9}") {
        let original = full_subject();
        let mut document = document(&original);
        let mut fields = pointers(&document);
        fields.retain(|at| document.pointer(at).unwrap().is_string() && !at.ends_with("digest"));
        let field = document.pointer_mut(field.get::<String>(&fields)).unwrap();
        *field = json!(field.as_str().unwrap().to_owned() + &added);
        check_change(&original, document);
    }

    #[test]
    fn a_damaged_document_is_refused_or_means_the_same(at in any::<Index>(), byte in any::<u8>()) {
        let original = full_subject();
        let mut wire = original.to_wire();
        *at.get_mut(&mut wire) = byte;
        if let Ok(decoded) = PermissionReviewSubject::from_wire(&wire) {
            prop_assert_eq!(decoded, original);
        }
    }
}

#[test]
fn the_digest_of_a_long_command_is_that_of_its_whole_wire_form() {
    let request = request([Requirement::command(&"echo <a>\n#".repeat(5000))]);
    let subject = PermissionReviewSubject::new(ID, ID, "a", request, context()).unwrap();
    assert!(rehashed(document(&subject)) == subject.to_wire());
}
