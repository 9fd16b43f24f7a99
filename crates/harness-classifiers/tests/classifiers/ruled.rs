//! Lines of which allow rules cover some parts, and the classifier the others.

use harness_classifiers::{Level, Settings, ShellClassifier, ShellRules};
use harness_gate::PermissionClassifier;
use harness_gate::RuleEffect::Allow;

use crate::support::Workspace;

const RULES: [&str; 8] = [
    "gh pr view *",
    "cargo test *",
    "ln *",
    "git add *",
    "frob *",
    "cat /etc/hosts",
    "cp *",
    "> logs/*",
];

fn shell(rules: &[&str]) -> ShellClassifier {
    let settings = Settings::default();
    ShellClassifier::new(&settings)
        .with_rules(&ShellRules::new(&settings, rules.iter().map(|it| (Allow, it))).unwrap())
}

#[test]
fn each_part_is_covered_by_a_rule_or_by_the_level() {
    let Workspace { root, .. } = &Workspace::committed(&["a"]);
    for command in [
        "git status && gh pr view 41 && cat a",
        "ls; timeout 9 cargo test | tail",
        "cd src && frob /opt/data",
        "cat /etc/hosts | diff - a",
        "git diff > logs/diff",
        "for n in 1 2; do gh pr view $n; ls; done",
        "bash -c 'ls && gh pr view 1'",
        "cat a && ln -s a b && git status",
    ] {
        let judgement = shell(&RULES).judge(command, root, root);
        assert_eq!(
            judgement.needed_level(),
            Some(Level::Read),
            "{command}: {}",
            judgement.rationale()
        );
        assert!(!shell(&[]).judge(command, root, root).is_allowed(), "{command}");
    }
}

#[test]
fn a_rule_answers_for_nothing_but_its_own_part() {
    let links =
        ["settings -> .git/config", "../outside/hook -> ../ws/.git/config", "up -> ../outside"];
    let Workspace { root, .. } = &Workspace::committed(&[&["a", ".env"], &links[..]].concat());
    for command in [
        "gh pr view 1 && gh pr merge 1",
        "ls; gh pr view 1 > a",
        "bash -c 'gh pr view 1 > a'",
        "gh pr view 1; cat .env",
        "gh pr view 1; cat ../outside/secret.txt",
        "ls; gh pr view $(rm a)",
        "ls; gh pr view \"$(cat a)\"",
        "ls; GH_HOST=a gh pr view 1",
        "ls; env GH_HOST=a gh pr view 1",
        "ls; env PYTHONPATH=. frob",
        "cd /etc && frob",
        "cd src && ls > logs/a",
        // The rule alone would not cover these either.
        "ls; frob .env",
        "ls; frob .git/hooks/pre-commit",
        "ls; cp a settings",
        "ls; frob ../outside/hook",
        "ls; frob up/hook",
        // The disk is checked before the line begins.
        "ln -s ../outside/secret.txt b && cat b",
        "cat b | ln -s ../outside/secret.txt b",
        "git add -A && git diff --cached",
    ] {
        assert!(!shell(&RULES).judge(command, root, root).is_allowed(), "{command}");
    }
}

#[test]
fn the_revision_changes_with_the_rules() {
    let revision = |rules| shell(rules).descriptor().revision().to_owned();
    assert_ne!(revision(&["frob *"]), revision(&["frob a"]));
    assert_eq!(revision(&[]), ShellClassifier::new(&Settings::default()).descriptor().revision());
}
