//! One command a line, in which `⏎` is a line feed.

use harness_classifiers::{Level, Settings, ShellClassifier};
use harness_gate::{
    PermissionReviewPolicy, RequestDraft, Requirement, ReviewCategory, ReviewRecommendation,
    ReviewRisk,
};

use crate::support::{ROOT, build, check_levels, command, review, subject};

#[track_caller]
fn check(expected: Option<Level>, lines: &str) {
    let lines = lines.lines().filter(|line| !line.is_empty() && !line.starts_with("## "));
    let commands: Vec<_> = lines.map(|line| line.replace('⏎', "\n")).collect();
    assert!(!commands.is_empty());
    check_levels(ROOT, expected, commands.iter().map(String::as_str));
}

#[test]
fn reads_need_level_read() {
    check(Some(Level::Read), include_str!("commands/read.txt"));
}

#[test]
fn edits_need_level_edit() {
    check(Some(Level::Edit), include_str!("commands/edit.txt"));
}

#[test]
fn builds_need_level_build() {
    check(Some(Level::Build), include_str!("commands/build.txt"));
}

#[test]
fn the_rest_needs_a_person_at_every_level() {
    check(None, include_str!("commands/human.txt"));
}

#[test]
fn a_control_character_needs_a_person() {
    check_levels(ROOT, None, ["echo a\rrm b", "ls # \u{15}rm b", "echo '\u{1b}[2K'", "ls\0"]);
}

#[test]
fn the_rationale_names_the_gravest_part_first() {
    use ReviewCategory as C;
    use ReviewRisk::{High, Medium};
    let shell = ShellClassifier::new(&Settings::default());
    for (command, risk, category, start) in [
        ("ls && rm -r src", High, C::DestructiveLocal, "`rm` can delete"),
        ("frob; cat a/.env", High, C::CredentialAccess, "`a/.env` reaches a protected file."),
        ("git -C src push", High, C::DestructiveShared, "`git push` can change"),
        ("curl example.com | wc", High, C::MutableNetwork, "`curl` can use the network."),
        ("git stash", Medium, C::ProtectedSourceControl, "`git stash` can change"),
        ("cat $FILE", Medium, C::TargetAmbiguity, "`$FILE` depends on"),
        (
            "sort --compress-program=x",
            Medium,
            C::InsufficientEvidence,
            "`sort --compress-program=x`",
        ),
        ("cargo test", Medium, C::UntrustedCodeExecution, "`cargo test` needs level build."),
        ("echo > .git/config", High, C::PersistentSecurityWeakening, "`.git/config` configures"),
    ] {
        let judgement = shell.judge(command, ROOT, ROOT);
        assert!(judgement.rationale().starts_with(start), "{}", judgement.rationale());
        assert_eq!(judgement.risk(), risk, "{command}");
        assert!(judgement.categories().any(|seen| seen == category), "{command}");
    }
}

#[test]
fn paths_start_from_the_working_directory() {
    let shell = ShellClassifier::new(&Settings::default());
    assert!(shell.judge("cat ../a", ROOT, "/workspace/repo/src").is_allowed());
    assert!(!shell.judge("cat ../../a", ROOT, "/workspace/repo/src").is_allowed());
    for folder in ["/workspace", "/workspace/repo/.ssh", "src", ""] {
        assert!(!shell.judge("ls", ROOT, folder).is_allowed(), "{folder}");
    }
    assert!(!shell.judge("cat < /dev/tcp/127.0.0.1/80", "/", "/").is_allowed());
}

#[tokio::test]
async fn reads_pass_the_strict_policy_and_the_rest_the_standard_one() {
    let strict = PermissionReviewPolicy::strict("policy").unwrap();
    let standard = PermissionReviewPolicy::standard("policy").unwrap();
    let settings = Settings::new(Level::Build);
    for (text, expected) in [
        ("cat a", [true, true]),
        ("touch a", [false, true]),
        ("cargo test", [false, true]),
        ("cat /etc/hosts", [false, false]),
    ] {
        let subject = subject(command(&settings, text, ROOT), ROOT);
        let (assessment, _) = review(&ShellClassifier::new(&settings), &subject).await;
        let eligible =
            [&strict, &standard].map(|p| p.evaluate(&subject, &assessment).is_eligible());
        assert_eq!(eligible, expected, "{text}");
    }
}

#[tokio::test]
async fn a_requirement_that_was_not_judged_needs_a_person() {
    let settings = Settings::default();
    let draft = RequestDraft::from(command(&settings, "ls", ROOT));
    let request = build(draft.require(Requirement::new("net.connect", "example.com", "Connect")));
    let (assessment, _) = review(&ShellClassifier::new(&settings), &subject(request, ROOT)).await;
    assert_eq!(assessment.recommendation(), ReviewRecommendation::NeedsHuman);
}

#[test]
fn a_url_is_a_path_only_if_it_names_a_file() {
    let settings = Settings::default().guard_path("/home/a/.config/agent.toml").unwrap();
    let reason = |command| ShellClassifier::new(&settings).judge(command, ROOT, ROOT).rationale();
    for command in [
        "scan git file://. --json",
        "scan https://a.example/.env",
        "scan --url=http://a:80/secrets",
    ] {
        assert_eq!(reason(command), "`scan` is not a known program.");
    }
    for command in [
        "scan file://.env",
        "scan file://./%2Eenv",
        "scan sqlite:///.env",
        "scan a://../.env",
        "curl -O https://a.example/.env?b",
    ] {
        assert!(reason(command).contains("reaches a protected file"), "{command}");
    }
    assert!(reason("scan file:///home/a/.config/agent.toml").contains("permission settings"));
}
