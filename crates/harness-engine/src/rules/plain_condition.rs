//! Tells that a simple condition is false without compiling it, which takes a hundred times as long.
//!
//! Invariant: it says so only where CEL would. Whatever else is written, or is missing or of another
//! type, is left to CEL.

use std::borrow::Cow;
use std::collections::BTreeMap;

use harness_gate::Arguments;

/// Well below the size at which CEL cannot tell.
const MAX_BYTES: usize = 512 << 10;
/// What any argument counts for, besides its text.
const ARGUMENT_BYTES: usize = 256;
/// With no more, a float holds an integer exactly.
const MAX_DIGITS: usize = 15;

/// The top-level texts and numbers of one call.
pub(crate) struct PlainArguments<'a>(BTreeMap<Cow<'a, str>, Plain<'a>>);

enum Plain<'a> {
    Text(Cow<'a, str>),
    Number(f64),
}

impl<'a> PlainArguments<'a> {
    pub(crate) fn of(arguments: &'a Arguments) -> Self {
        let (mut room, mut plain) = (MAX_BYTES, BTreeMap::new());
        if arguments.is_ambiguous() {
            return Self(plain);
        }
        for (name, value) in arguments.text().fields() {
            let size = ARGUMENT_BYTES + name.len() + value.as_str().len();
            let Some(left) = room.checked_sub(size) else { continue };
            let number = || value.as_str().parse().ok().map(Plain::Number);
            plain.extend(value.string().map(Plain::Text).or_else(number).map(|it| (name, it)));
            room = left;
        }
        Self(plain)
    }

    /// Whether the condition is only tests of these, joined by `&&`, and one of them is false.
    pub(crate) fn rule_out(&self, condition: &str) -> bool {
        let (mut rest, mut all_hold) = (condition, true);
        while let Some((holds, after)) = self.first_test(rest) {
            all_hold &= holds;
            match after.trim_ascii().strip_prefix("&&") {
                Some(more) => rest = more,
                None => return !all_hold && after.trim_ascii().is_empty(),
            }
        }
        false
    }

    /// Whether a test such as `args.sum > 5` or `args.to.endsWith('a')` holds, and what follows it.
    fn first_test<'c>(&self, condition: &'c str) -> Option<(bool, &'c str)> {
        let rest = condition.trim_ascii_start().strip_prefix("args.")?;
        let (name, rest) = split_after(rest, |it| it.is_ascii_alphanumeric() || it == b'_')?;
        let (operator, rest) = split_after(rest.trim_ascii_start(), |it| b"=!<>".contains(&it))?;
        let rest = rest.trim_ascii_start();
        match (self.0.get(name)?, operator) {
            (Plain::Text(text), "") => {
                let (method, rest) = split_after(rest.strip_prefix('.')?, |it| it != b'(')?;
                let (part, rest) = first_text(rest.strip_prefix('(')?)?;
                let holds = match method {
                    "startsWith" => text.starts_with(part),
                    "endsWith" => text.ends_with(part),
                    "contains" => text.contains(part),
                    _ => return None,
                };
                Some((holds, rest.strip_prefix(')')?))
            }
            (Plain::Text(text), "==") => first_text(rest).map(|(it, rest)| (text == it, rest)),
            (Plain::Text(text), "!=") => first_text(rest).map(|(it, rest)| (text != it, rest)),
            (Plain::Text(_), _) => None,
            (Plain::Number(number), _) => {
                let (bound, rest) = first_number(rest)?;
                let holds = match operator {
                    "==" => *number == bound,
                    "!=" => *number != bound,
                    "<" => *number < bound,
                    "<=" => *number <= bound,
                    ">" => *number > bound,
                    ">=" => *number >= bound,
                    _ => return None,
                };
                Some((holds, rest))
            }
        }
    }
}

/// One with no escape in it. A line break makes it malformed, and only CEL says so.
fn first_text(condition: &str) -> Option<(&str, &str)> {
    let (quote, rest) = condition.split_at_checked(1).filter(|it| matches!(it.0, "'" | "\""))?;
    let (text, rest) =
        split_after(rest, |it| !b"\\\n\r".contains(&it) && !quote.as_bytes().contains(&it))?;
    Some((text, rest.strip_prefix(quote)?))
}

/// A whole one, since readers of JSON and CEL may round a fraction differently.
fn first_number(condition: &str) -> Option<(f64, &str)> {
    let (digits, rest) = split_after(condition, |it| it.is_ascii_digit())?;
    Some((Some(digits).filter(|it| it.len() <= MAX_DIGITS)?.parse().ok()?, rest))
}

fn split_after(text: &str, is_part: impl Fn(u8) -> bool) -> Option<(&str, &str)> {
    text.split_at_checked(text.bytes().take_while(|byte| is_part(*byte)).count())
}

#[cfg(test)]
#[cfg(feature = "cel")]
mod tests {
    use harness_classifiers::Cel;
    use harness_gate::Condition;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::{Arguments, MAX_BYTES, PlainArguments};

    const NAMES: &[&str] =
        &["args.a", "args.a", "args.b", "args.n", "args.n", "args.A", "args.a.b"];
    const TESTS: &[&str] = &[
        " == 'ab'",
        "==\"é\"",
        " != 'ab'",
        " == ''",
        " == '''ab'''",
        " == 'a\\x62'",
        " == 'a' + 'b'",
        " == 'a && b'",
        " == 'a\nb'",
        ".contains('\r')",
        " == 'b",
        ".contains('c'",
        " < 'b'",
        ".startsWith('a')",
        ".endsWith('a')",
        ".contains('b')",
        ".matches('a.')",
        " == 5",
        " != 5",
        " < 5",
        " <= 5",
        " > 5",
        " >= 5",
        " == 05",
        " == 0x5",
        " > 5 - 1",
        " < 5.5",
        " < 5e1",
        " == 9007199254740993",
    ];
    const JOINS: &[&str] = &[" && ", "&&", "\n&& ", " || ", " && !", " // ", " == false && "];
    const TEXTS: &[&str] = &[r#""ab""#, r#""\u0061b""#, r#""ba""#, r#""é""#, r#""""#, "5", "null"];
    const NUMBERS: &[&str] = &["4", "5", "5.0", "5.2", "-0", "6e0", "9007199254740992", r#""5""#];
    const OTHERS: &[&str] = &["", "", r#","b":"ab""#, r#","B":"ab""#, r#","c":[{"d":1,"D":1}]"#];

    fn rules_out(condition: &str, json: &str) -> bool {
        PlainArguments::of(&Arguments::parse(json).unwrap()).rule_out(condition)
    }

    #[test]
    fn each_simple_test_is_told() {
        for (test, json) in [
            ("args.a == 'b' && args.n > 1", r#"{"a": "b", "n": 1}"#),
            ("args.a != \"b\"", r#"{"a": "b"}"#),
            ("args.a.startsWith('b')", r#"{"a": "ab"}"#),
            ("args.a.endsWith('a')", r#"{"a": "ab"}"#),
            (" args.a.contains('c')\n", r#"{"a": "ab", "list": [1]}"#),
        ] {
            assert!(rules_out(test, json), "{test}");
        }
        for test in ["== 2", "!= 1", "< 1", "<= 0", ">= 2"] {
            assert!(rules_out(&format!("args.n {test}"), r#"{"n": 1}"#), "{test}");
        }
    }

    #[test]
    fn a_text_too_long_for_cel_is_left_to_it() {
        let json = |bytes| format!(r#"{{"a": "{}", "b": ""}}"#, "a".repeat(bytes));
        let longest = Arguments::parse(&json(MAX_BYTES)).unwrap();
        assert_eq!(Cel::new("args.a == 'b'").unwrap().holds(longest.value()), Some(false));
        assert!(!rules_out("args.a == 'b'", &json(MAX_BYTES)));
        assert!(rules_out("args.b == 'b'", &json(MAX_BYTES)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 20_000, ..ProptestConfig::default() })]

        #[test]
        fn what_it_rules_out_is_well_formed_and_false_in_cel(
            tests in prop::collection::vec((select(JOINS), select(NAMES), select(TESTS)), 1..4),
            (a, n, other) in (select(TEXTS), select(NUMBERS), select(OTHERS)),
        ) {
            let condition = String::from_iter(tests.into_iter().flat_map(<[&str; 3]>::from).skip(1));
            let arguments = Arguments::parse(&format!(r#"{{"a":{a},"n":{n}{other}}}"#)).unwrap();
            if PlainArguments::of(&arguments).rule_out(&condition) {
                let holds = Cel::new(&condition).unwrap().holds(arguments.value());
                prop_assert!(holds == Some(false) && !arguments.is_ambiguous());
            }
        }
    }
}
