//! Worktrees, and the folders that a user adds.

use harness_classifiers::{Level, PathRules, Settings, ShellClassifier};
use harness_gate::{Access, Requirement, RuleEffect};

use crate::rules::effect;
use crate::support::{ROOT, Workspace, check_levels, command, review, still_holds, subject};

fn with_worktrees() -> Workspace {
    let workspace = Workspace::committed(&["src/a", "payroll/june.csv", "out -> ../outside"]);
    workspace.git(&["worktree", "add", "--quiet", "../second"]);
    workspace.git(&["worktree", "add", "--quiet", ".claude/worktrees/fix"]);
    workspace.add("../second/.env");
    workspace
}

#[test]
fn a_linked_worktree_is_workspace_with_the_same_limits() {
    let Workspace { root, .. } = &with_worktrees();
    let reads = [
        "cat ../second/src/*",
        "cd ../second && git status && cat ../ws/src/a",
        "git -C .claude/worktrees/fix diff",
    ];
    check_levels(root, Some(Level::Read), reads);
    check_levels(root, Some(Level::Edit), ["touch ../second/src/b .claude/worktrees/fix/src/b"]);
    let asks = [
        "cat ../second/.env",
        "grep -r a ../second",
        "cat ../second/out/secret.txt",
        "cat ../second/../outside/secret.txt",
        "cat ../s*/src/a",
        "touch ../second/.git",
        "touch ../second/.claude/settings.json",
        "touch .claude/worktrees/fix/.claude/settings.json",
        "touch .claude/worktrees/fix/.git",
        "touch .claude/worktrees/../settings.json",
        "touch .claude/worktrees/fix/../../settings.json",
    ];
    check_levels(root, None, asks);
}

#[test]
fn a_folder_is_no_worktree_on_the_repositorys_word_alone() {
    let workspace = Workspace::committed(&["a", "../outside/.git"]);
    workspace.write(".git/worktrees/a/gitdir", &format!("{}/../outside/.git\n", workspace.root));
    check_levels(&workspace.root, None, ["cat ../outside/secret.txt"]);
}

#[tokio::test]
async fn an_approval_ends_with_its_worktree() {
    let (workspace, settings) = (with_worktrees(), Settings::default());
    let subject =
        subject(command(&settings, "cat ../second/src/a", &workspace.root), &workspace.root);
    let (_, seen) = review(&ShellClassifier::new(&settings), &subject).await;
    assert!(still_holds(&subject, &seen).await);
    workspace.write("../second/.git", "");
    assert!(!still_holds(&subject, &seen).await);
}

#[test]
fn a_deny_rule_holds_in_every_worktree() {
    let (Workspace { root, .. }, settings) = (&with_worktrees(), Settings::default());
    let rules = PathRules::new(
        &settings,
        root,
        [(RuleEffect::Deny, Requirement::FS_READ, "payroll/*.csv")],
    )
    .unwrap();
    let access = Access::draft("1").rules(rules.clone()).build().unwrap();
    for tree in ["../second", ".claude/worktrees/fix"] {
        let decide =
            |text: &str| effect(&access, &command(&settings, &text.replace('@', tree), root));
        assert_eq!(decide("cat @/payroll/june.csv"), Some(RuleEffect::Deny));
        assert_eq!(decide("grep -r a @"), Some(RuleEffect::Ask));
        assert_eq!(decide("cat @/src/a"), None);
    }
    assert!(rules.guards_reading(&root.replace("/ws", "/second/payroll/june.csv")));
}

#[test]
fn a_folder_that_the_user_adds_is_workspace() {
    let workspace = Workspace::with(&["../lib/a", "../lib/.env", "link -> ../lib"]);
    let allows = |folder: &str, command| {
        let settings = Settings::new(Level::Edit).folder(folder).unwrap();
        ShellClassifier::new(&settings)
            .judge(command, &workspace.root, &workspace.root)
            .is_allowed()
    };
    for folder in ["../lib", &workspace.root.replace("/ws", "/lib/")] {
        assert!(allows(folder, "cat ../lib/a > ../lib/b"));
        assert!(!allows(folder, "cat ../lib/.env") && !allows(folder, "ls ../outside"));
    }
    assert!(!allows("link", "cat ../lib/a"));
    assert!(Settings::default().folder("/").is_err());
    assert_ne!(
        Settings::default().folder(ROOT).unwrap().revision(),
        Settings::default().revision()
    );
}
