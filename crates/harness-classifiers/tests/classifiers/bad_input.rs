use harness_classifiers::{
    Level, ProtectedRules, Settings, ShellClassifier, ShellRules, shell_request,
};
use harness_gate::{Access, AccessDecision, PermissionAssessment, RuleEffect};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{ROOT, command};

fn rationale(command: &str) -> String {
    ShellClassifier::new(&Settings::default()).judge_text(command, ROOT, ROOT).rationale()
}

#[test]
fn the_limits_are_128_kib_and_32_levels() {
    let long = |bytes: usize| format!("echo {}", "a".repeat(bytes - 5));
    assert!(rationale(&long(128 * 1024)).starts_with("It only reads"));
    assert_eq!(rationale(&long(128 * 1024 + 1)), "The command is longer than 128 KiB.");
    let nested = |depth| format!("{}ls{}", "( ".repeat(depth), " )".repeat(depth));
    assert!(rationale(&nested(32)).starts_with("It only reads"));
    assert_eq!(rationale(&nested(33)), "The command is nested deeper than 32.");
}

fn access(settings: &Settings) -> Access {
    let rules =
        [(RuleEffect::Deny, "rm -r *"), (RuleEffect::Deny, "> a"), (RuleEffect::Allow, "ls *")];
    let rules = ShellRules::new(settings, rules).unwrap();
    Access::draft("1").rules(rules).rules(ProtectedRules::new(settings)).build().unwrap()
}

#[test]
fn no_repetition_overflows_the_stack_or_is_allowed() {
    let settings = Settings::default();
    let (shell, access) = (ShellClassifier::new(&settings), access(&settings));
    for piece in [
        "(",
        "$(",
        "${",
        "$((",
        "`",
        "\"$(",
        "{ ",
        "if ",
        "! ",
        "a|",
        "a&&",
        "a;",
        "a&",
        "a\n",
        "env ",
        "eval ",
        "sudo ",
        "cd a;",
        "cd a&&",
        "<<a ",
        "a() ",
        "case a in a) ",
        "git -P ",
        "{a,",
        "[",
    ] {
        for count in [30, 500, 60_000 / piece.len()] {
            let text = format!("{}frob", piece.repeat(count));
            assert!(!shell.judge(&text, ROOT, ROOT).is_allowed(), "{piece}");
            let decision = access.authorize(&command(&settings, &text, ROOT));
            assert!(!matches!(decision, AccessDecision::Allow(_)), "{piece}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_judged_and_preparing_it_changes_nothing(
        text in r#"(ls|cat|cd|sed|git|rg -g|sh -c|<<E|\nE|é|\u{a0}|[ \t\r\n]|[ -/:-@\[-`{-~]| ){1,24}"#,
    ) {
        let settings = Settings::new(Level::Edit);
        let shell = ShellClassifier::new(&settings);
        let judgement = shell.judge_text(&text, ROOT, ROOT);
        prop_assert!(judgement.rationale().len() <= PermissionAssessment::MAX_RATIONALE_BYTES);
        let draft = shell_request(&settings, "bash", &text, ROOT);
        match draft.execution_id("1").expires_at_unix_milli(1).build() {
            Ok(request) => {
                let _ = access(&settings).authorize(&request);
                let prepared = shell.judge_text(request.command(), ROOT, ROOT);
                prop_assert_eq!(prepared.needed_level(), judgement.needed_level());
            }
            Err(_) => prop_assert_eq!(text.trim_matches([' ', '\t', '\n']), ""),
        }
    }
}
