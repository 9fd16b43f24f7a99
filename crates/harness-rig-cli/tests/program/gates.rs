//! `gates`, `rules`, `audit` and `prune`, on what a host has left in the store.

use harness_classifiers::{Settings, ShellRules, shell_request};
use harness_gate::Access;
use harness_rig::{Rig, Submitted, ToolCall};
use harness_store::SqliteStore;
use serde_json::json;

use crate::home::Home;
use crate::run::{column, lines};

/// Leaves a gate open for this command, and gives its id.
pub(crate) fn open_gate(home: &Home, command: &str) -> String {
    open_gate_in(home, home.workspace().to_str().unwrap(), command)
}

pub(crate) fn open_gate_in(home: &Home, root: &str, command: &str) -> String {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let store = SqliteStore::open(home.data().join("store.db")).await.unwrap();
        let access = Access::draft("1").rules(ShellRules::from(&Settings::default()));
        let rig = Rig::define().access(access.build().unwrap()).store(store).build().unwrap();
        let turn = rig.session(root).open().await.unwrap().turn("").await.unwrap();
        let request = shell_request(&Settings::default(), "Bash", command, root);
        match turn.submit(ToolCall::new(request, json!({}))).await.unwrap() {
            Submitted::Pending(gate) => gate.id().to_string(),
            Submitted::Permitted(_) => panic!("it was not gated"),
        }
    })
}

#[test]
fn a_gate_is_answered_once_in_the_name_of_the_os_user() {
    let home = Home::new("");
    let [first, second] = ["rm a", "rm b"].map(|command| open_gate(&home, command));
    let listed = lines(&home.run(&["gates", "list", "--jsonl"]));
    assert_eq!(column(&listed, "id"), [&first, &second]);
    assert!(home.run(&["gates", "list"]).contains("Command: rm a"));

    home.run(&["gates", "approve", first.get(..8).unwrap()]);
    home.run(&["gates", "deny", &second, "--feedback", "Keep it."]);
    home.attempt(&["gates", "approve", &second]).assert_failed("already ended: denied");
    assert_eq!(home.run(&["gates", "list"]), "No gate is open.\n");
    assert_eq!(home.with_scope(async |scope| scope.answered_gates().await.unwrap()).len(), 2);

    let (calls, user) = (home.audit(&[]), whoami::username().unwrap());
    assert_eq!(column(&calls, "decision"), ["allow", "deny"]);
    assert_eq!(column(&calls, "approver"), [&user, &user]);
    assert!(column(&calls, "reason")[1].contains("Keep it."));
}

#[test]
fn too_short_an_id_answers_nothing() {
    let home = Home::new("");
    let gate = open_gate(&home, "rm a");
    for prefix in ["", gate.get(..3).unwrap()] {
        home.attempt(&["gates", "approve", prefix]).assert_failed("at least 4");
    }
}

#[test]
fn a_saved_rule_holds_in_its_workspace_until_it_is_removed() {
    let home = Home::new("");
    home.run(&["gates", "approve", "--always", &open_gate(&home, "cargo test -q")]);
    assert_eq!(home.decision(&[], "cargo test --lib"), "allow");
    assert_eq!(home.decision(&["--root", "/other"], "cargo test --lib"), "ask");

    let rules = lines(&home.run(&["rules", "list", "--jsonl"]));
    assert_eq!(column(&rules, "match"), ["cargo test <args>"]);
    assert!(home.run(&["rules", "list"]).starts_with(column(&rules, "id")[0]));
    home.run(&["rules", "remove", column(&rules, "id")[0]]);
    assert_eq!(home.decision(&[], "cargo test --lib"), "ask");
    assert_eq!(home.run(&["rules", "list"]), "No rule is saved.\n");
}

#[test]
fn the_record_can_be_narrowed() {
    let home = Home::new("rules.commands.deny = ['rm *']");
    for command in ["ls", "rm a", "frob"] {
        home.claude(&home.event("PreToolUse", "Bash", json!({ "command": command })));
    }
    for (options, expected) in [
        (&[][..], &["ls", "rm a", "frob"][..]),
        (&["--since", "1h", "--root", ".", "--session", "agent"], &["ls", "rm a", "frob"]),
        (&["--decision", "ask"], &["frob"]),
        (&["--by", "review"], &["ls"]),
        (&["--by", "rule"], &["rm a"]),
        (&["--root", "/other"], &[]),
        (&["--session", "other"], &[]),
        (&["--since", "2999-01-01"], &[]),
    ] {
        assert_eq!(column(&home.audit(options), "call"), expected, "{options:?}");
        let table = home.run(&[&["audit"], options].concat());
        assert_eq!(table.lines().count(), 1 + expected.len());
    }
    home.attempt(&["audit", "--since", "soon"]).assert_failed("expected an age");
}

#[test]
fn pruning_deletes_only_old_sessions_that_are_closed_or_a_hooks() {
    let home = Home::new("");
    open_gate(&home, "rm a");
    home.claude(&home.event("PreToolUse", "Bash", json!({ "command": "ls" })));
    assert_eq!(home.run(&["prune", "--older-than", "1day"]), "Sessions deleted: 0\n");
    assert_eq!(home.run(&["prune", "--older-than", "0s"]), "Sessions deleted: 1\n");
    assert_eq!(column(&home.audit(&[]), "call"), ["rm a"]);
}

#[test]
fn reading_creates_no_store() {
    let home = Home::new("");
    assert_eq!(home.run(&["gates", "list", "--jsonl"]) + &home.run(&["audit", "--jsonl"]), "");
    assert!(!home.data().exists());
}
