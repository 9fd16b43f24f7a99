//! Arguments that are read as text mean just what their tree does.

use harness_gate::*;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::fixtures::seeded;

const KEYS: &[&str] = &["a", "b", "B", "", r"\u0063", r#"\""#, r"\n", "#", "é", r"\\", ",:]}"];
const PLAIN: &[&str] = &[
    "null",
    "true",
    "-0",
    "1.50",
    "1E3",
    "18446744073709551615",
    r#""""#,
    r#""\u00e9\/\\""#,
    r#"" ,:[{\"}]""#,
    // Enough to make it, and most of what holds it, a long value.
    r#""[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[\"}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}é\\""#,
];

fn any_json() -> impl Strategy<Value = String> {
    select(PLAIN).prop_map(str::to_owned).prop_recursive(4, 24, 4, |inner| {
        let space = || select(&["", " ", "\r\n\t"][..]);
        let list =
            (prop::collection::vec(inner.clone(), 0..4), space()).prop_map(|(items, gap)| {
                format!("[{gap}{}{gap}]", items.join(&format!("{gap},{gap}")))
            });
        let fields =
            prop::collection::btree_map(select(KEYS), inner, 0..4).prop_map(Vec::from_iter);
        let object = (fields.prop_shuffle(), space()).prop_map(|(fields, gap)| {
            let fields =
                fields.iter().map(|(key, it)| format!("{gap}\"{key}\"{gap}:{gap}{it}{gap}"));
            format!("{{{}}}", Vec::from_iter(fields).join(","))
        });
        prop_oneof![list, object]
    })
}

fn tree_of(text: JsonText<'_>) -> Value {
    match text.as_str().as_bytes()[0] {
        b'[' => text.items().map(tree_of).collect(),
        b'{' => text.fields().map(|(key, field)| (key, tree_of(field))).collect(),
        b'"' => text.string().unwrap().into(),
        _ => text.as_str().parse().unwrap(),
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_form_of_a_text_is_that_of_its_tree(json in any_json()) {
        let (tree, parsed): (Value, _) = (json.parse().unwrap(), Arguments::parse(&format!(" {json}\n")).unwrap());
        prop_assert_eq!(parsed.json().to_owned(), Arguments::new(tree.clone()).unwrap().json().to_owned());
        prop_assert_eq!(&tree_of(parsed.text()), &tree);
        prop_assert_eq!(&tree_of(JsonText::parse(&json).unwrap()), &tree);
        prop_assert_eq!(&serde_json::to_value(&parsed).unwrap(), &tree);
        prop_assert_eq!([&parsed.get("a"), &parsed.get("c")], [&tree["a"], &tree["c"]]);
        prop_assert_eq!(&**parsed.value(), &tree);
    }
}

#[test]
fn they_are_passed_on_in_their_own_order_with_the_numbers_that_were_judged() {
    let parsed =
        Arguments::parse(r#"{"b": {"d": 50.000000000000000001, "c": 1}, "a": []}"#).unwrap();
    assert_eq!(serde_json::to_string(&parsed).unwrap(), r#"{"b":{"d":50.0,"c":1},"a":[]}"#);
    assert_eq!(parsed.get("b"), json!({ "c": 1, "d": 50.0 }));
}

#[test]
fn a_text_that_could_be_read_in_two_ways_or_in_none_is_refused() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(Arguments::parse(&nested(127)).unwrap().value().is_array());
    for (json, cause) in [
        (r#"{"a": 1, "b": 2, "a": 3}"#, "twice"),
        (r#"[{"a": 1, "\u0061": 1}]"#, "twice"),
        (r#"{"a": {"$serde_json::private::RawValue": "1"}}"#, "starts with"),
        (r#"{"\ud83d": 1}"#, "key that is not Unicode"),
        (r#"["\ud83d"]"#, "text that is not Unicode"),
        ("[1e999]", "out of range"),
        ("[1,]", "be JSON"),
        ("{} {}", "be JSON"),
        ("", "be JSON"),
        (&nested(128), "deep"),
        (&nested(100_000), "deep"),
        (&format!("\"{}\"", "a".repeat(16 << 20)), "at most 16777216 bytes"),
    ] {
        assert!(Arguments::parse(json).unwrap_err().to_string().contains(cause), "{json:.60}");
    }
}

/// Holds only if it is not given `rows`.
struct SeesOnly(Vec<String>);

impl Condition for SeesOnly {
    fn holds(&self, arguments: &Value) -> Option<bool> {
        Some(*arguments == json!({ "amount": 5, "Note": [1], "payment": { "sum": 2 } }))
    }

    fn reads(&self) -> Option<&[String]> {
        Some(&self.0)
    }
}

#[test]
fn a_condition_is_given_what_any_rule_or_budget_reads_in_any_case() {
    let json = r#"{"amount": 5, "Note": [1], "payment": {"sum": 2}, "rows": [1, 2]}"#;
    let request = RequestDraft::new("pay").require(Requirement::tool("pay")).build().unwrap();
    let reading = |name: &str| CallRule::ask("pay").when(SeesOnly(vec![name.to_owned()]));
    let draft = CallRules::draft("v1").rule(reading("amount")).rule(reading("note"));
    let draft = draft.budget(Budget::sum("all", "pay", "payment.sum", 10));
    let judge = |draft: CallRulesDraft| {
        draft.build().unwrap().judge(&request, &Arguments::parse(json).unwrap())
    };

    let terms = judge(draft.clone());
    assert_eq!((terms.ask_rules().len(), terms.charges()[0].amount()), (2, Some(2_000_000)));
    let has_rows = |all: &Value| Some(all.get("rows").is_some());
    let terms = judge(draft.rule(CallRule::ask("pay").when(has_rows).named("rows")));
    assert_eq!(terms.ask_rules(), ["rows".into()]);
}
