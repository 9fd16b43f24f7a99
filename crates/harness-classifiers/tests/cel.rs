//! What an expression makes of a call's arguments.

#![allow(clippy::unwrap_used, reason = "tests")]

use harness_classifiers::Cel;
use harness_gate::*;
use serde_json::{Value, json};

fn holds(expression: &str, arguments: Value) -> Option<bool> {
    Cel::new(expression).unwrap().holds(&arguments)
}

#[test]
fn integers_and_floats_compare_as_numbers() {
    for amount in [json!(50), json!(50.0)] {
        for test in
            ["== 50", "== 50.0", "<= 50", "> 49.99", "< 51u", "in [1, 50]", "!= 5", "in [50.0]"]
        {
            assert_eq!(
                holds(&format!("args.n {test}"), json!({ "n": amount })),
                Some(true),
                "{test}"
            );
        }
    }
    for amount in [json!(50.000_001), json!(51), json!(u64::MAX), json!(1e300)] {
        assert_eq!(holds("args.n <= 50", json!({ "n": amount })), Some(false), "{amount}");
    }
    assert_eq!(holds("args.n + 1 == 3", json!({ "n": 2 })), Some(true));
}

#[test]
fn a_missing_argument_or_a_wrong_type_gives_no_answer() {
    for test in ["> 5", "== 5", "!= 5", "in [5, 6]"] {
        for value in [json!("5"), json!([5]), json!(null), json!(true), json!({})] {
            assert_eq!(
                holds(&format!("args.n {test}"), json!({ "n": value })),
                None,
                "{test} {value}"
            );
        }
        for arguments in [json!({}), json!(null), json!([1]), json!({ "N": 5 })] {
            assert_eq!(holds(&format!("!(args.n {test})"), arguments), None, "{test}");
        }
    }
    assert_eq!(holds("args.n", json!({ "n": 1 })), None);
    assert_eq!(holds("args.to.all(it, it != 'x')", json!({ "to": ["a", ["x"]] })), None);
    assert_eq!(holds("'x' in args.to", json!({ "to": ["a", ["x"]] })), None);
}

#[test]
fn what_a_tool_could_read_in_another_way_gives_no_answer() {
    for (expression, sound, answer, odd) in [
        ("args.to.all(it, it == 'a')", json!({ "to": ["a"] }), true, json!({ "to": { "a": "b" } })),
        (
            "args.to.exists(it, it == 'b')",
            json!({ "to": ["a"] }),
            false,
            json!({ "to": { "a": "b" } }),
        ),
        ("'b' in args.to", json!({ "to": ["a", null] }), false, json!({ "to": { "a": "b" } })),
        ("!has(args.bcc)", json!({ "To": 1 }), true, json!({ "Bcc": 1 })),
        ("has(args.a.keys)", json!({ "a": {} }), false, json!({ "a": { "\u{212a}eys": 1 } })),
        ("'force' in args", json!({ "force": 1 }), true, json!({ "Force": 1 })),
        ("double(args.n) > 1.0", json!({ "n": "2" }), true, json!({ "n": "NaN" })),
        ("args.n / args.n > 1.0", json!({ "n": 0.5 }), false, json!({ "n": 0.0 })),
        ("args.n * 10.0 - args.n * 9.0 > 1.0", json!({ "n": 2.0 }), true, json!({ "n": 1e308 })),
        ("args.exists(k, k in ['bcc'])", json!({ "bcc": 1 }), true, json!({ "Bcc": 1 })),
        ("args.o == {'f': 1}", json!({ "o": { "f": 1 } }), true, json!({ "o": { "F": 1 } })),
        ("args.c in ['USD', null]", json!({ "c": "EUR" }), false, json!({ "c": 1 })),
    ] {
        assert_eq!(
            [sound, odd].map(|it| holds(expression, it)),
            [Some(answer), None],
            "{expression}"
        );
    }
}

#[test]
fn what_may_be_absent_can_be_tested_for() {
    for (test, expected) in [
        ("has(args.cc)", false),
        ("has(args.to) && 'to' in args && size(args) == 2", true),
        ("args.bcc == null && args.to != null", true),
        ("!has(args.cc) || args.cc == ''", true),
        ("args['to'] == 'a' && type(args.to) == string", true),
        ("args.?cc.orValue('') == ''", true),
    ] {
        assert_eq!(holds(test, json!({ "to": "a", "bcc": null })), Some(expected), "{test}");
    }
}

#[test]
fn an_anchored_pattern_keeps_a_second_address_out() {
    let is_ours = |to| holds(r"args.to.matches('^[a-z.]+@acme\\.example$')", json!({ "to": to }));
    assert_eq!(is_ours("a@acme.example"), Some(true));
    for to in
        ["x@other.example,a@acme.example", "a@acme.example\nx@other.example", "a@acme.example\n"]
    {
        assert_eq!(is_ours(to), Some(false), "{to}");
    }
}

#[test]
fn too_much_work_gives_no_answer() {
    let pairs = "args.l.all(a, args.l.all(b, a == b)) || true";
    assert_eq!(holds(pairs, json!({ "l": vec![1; 10] })), Some(true));
    assert_eq!(holds(pairs, json!({ "l": vec![1; 100] })), None);
    let large = json!({ "body": "x".repeat(2 << 20), "n": 1 });
    assert_eq!(holds("args.body.contains('y')", large.clone()), None);
    assert_eq!(holds("args.n == 1", large), Some(true));
}

#[test]
fn a_mistake_is_refused_with_its_cause() {
    let chain = |link: &str, times| format!("args.n{} == 1", link.repeat(times));
    for (expression, cause) in [
        ("", "malformed"),
        ("args.n <", "malformed at its column"),
        ("args.n = 5", "malformed"),
        ("amount < 5", "as in `args.amount`"),
        ("args.l.all(a, b > 1)", "there is no `b`"),
        ("args.to.endswith('x')", "no function `endswith`"),
        ("args.to.matches('(')", "not a regular expression"),
        ("args.to.matches(args.pattern)", "written in the rule"),
        ("args.n + 1", "true or false"),
        ("'yes'", "true or false"),
        (&format!("{}true{}", "(".repeat(2000), ")".repeat(2000)), "malformed"),
        (&chain("+1", 250), "limit"),
        (&chain(".a", 250), "limit"),
        (&chain(".map(a, a)", 20), "limit"),
        (&chain("+1", 2000), "limit"),
        (&chain(" == 1", 800), "limit"),
        (&chain(" in a", 800), "limit"),
        (&chain(" ", 5000), "4096 bytes"),
    ] {
        let error = Cel::new(expression).unwrap_err().to_string();
        assert!(error.contains(cause), "{expression:.40}: {error}");
    }
    let deepest = format!("{}args.n == 1{}", "!(".repeat(14), ")".repeat(14));
    for expression in [deepest, chain("+0", 29)] {
        assert_eq!(holds(&expression, json!({ "n": 1 })), Some(true));
    }
    let many = vec!["args.n == 1"; 60].join(" || ");
    assert_eq!(holds(&many, json!({ "n": 1 })), Some(true));
}

#[test]
fn the_index_changes_no_decision() {
    let expressions = [
        "args.who == 'a' && args.n > 1",
        "args.n > 1 && 'b' == args.who",
        "args.n == 2 && args.who == 'c'",
        "2 <= args.n && args.n < 3.0",
        "3 > args.n",
        "args.n > 2 && args.n < 2",
        "args.who > 'a'",
        "args.who == 'a' || args.n == 3",
        "!(args.who == 'b' && args.n == 2)",
    ];
    let values = [
        json!("a"),
        json!("b"),
        json!("c"),
        json!("2"),
        json!(2),
        json!(2.0),
        json!(3),
        json!(null),
    ];
    let request = RequestDraft::new("t").require(Requirement::tool("t")).build().unwrap();
    let rule = |text: &str| CallRule::deny("t").named(text).shadow();
    let (mut filed, mut plain) = (CallRules::draft("1"), CallRules::draft("1"));
    for text in expressions {
        let cel = Cel::new(text).unwrap();
        filed = filed.rule(rule(text).when(Cel::new(text).unwrap()));
        plain = plain.rule(rule(text).when(move |arguments: &Value| cel.holds(arguments)));
    }
    assert_eq!(Cel::new(expressions[2]).unwrap().needs().len(), 2);
    let [filed, plain] = [filed, plain].map(|draft| draft.build().unwrap());
    for (who, n) in values.iter().flat_map(|who| values.iter().map(move |n| (who, n))) {
        for arguments in [json!({ "who": who, "n": n }), json!({ "who": who }), json!({ "n": n })] {
            let arguments = Arguments::new(arguments).unwrap();
            assert_eq!(filed.judge(&request, &arguments), plain.judge(&request, &arguments));
        }
    }
}
