//! Claude Code, with the sandbox off.

use std::fs;

use serde_json::json;

use crate::home::{Home, PROGRAM};
use crate::support::claude::{Claude, bash};
use crate::support::model::{Script, TASK};
use crate::support::{Person, SECRET};

tests!(
    an_approval_saves_the_prompt,
    a_secret_takes_a_person,
    a_denial_holds_where_nobody_would_be_asked,
    a_hook_that_crashes_lets_nothing_run,
    parallel_calls_are_decided_one_by_one,
    a_sub_agent_is_held_to_the_same_rules,
    plan_mode_approves_no_edit,
    its_own_rules_outrank_our_approval,
);

const EDIT: &str = "sed -i s/old/new/ notes.txt";
const NO_TOUCHING: &str = "level = 'edit'\nrules.commands.deny = ['touch *']";

fn an_approval_saves_the_prompt() {
    let home = Home::project("level = 'edit'");
    let mut claude = Claude::at(&home);
    let hooks = std::mem::replace(&mut claude.settings, json!({}));
    assert_eq!(claude.run_commands(&[EDIT]).prompts, [EDIT]);
    assert_eq!(home.read("notes.txt").unwrap(), "old\n");

    claude.settings = hooks;
    let write = ("Write", json!({ "file_path": home.workspace().join("a.txt"), "content": "a" }));
    assert_eq!(claude.run(Script::in_turn([bash(EDIT), write])).prompts, [""; 0]);
    assert_eq!([home.read("notes.txt").unwrap(), home.read("a.txt").unwrap()], ["new\n", "a"]);
    assert_eq!(home.recorded(&["decision", "outcome"]), ["allow completed"; 2]);
}

fn a_secret_takes_a_person() {
    let home = Home::project("");
    let (mut claude, file) = (Claude::at(&home), home.workspace().join(".env"));
    let read = ("Read", json!({ "file_path": file }));
    let seen = claude.run(Script::in_turn([bash("cat .env"), bash("grep -rn TOKEN ."), read]));
    assert_eq!(seen.prompts, ["cat .env", "grep -rn TOKEN .", file.to_str().unwrap()]);
    assert!(!seen.told.concat().contains(SECRET), "{seen:?}");

    claude.person = Person::Approves;
    assert!(claude.run_commands(&["cat .env"]).told[0].contains(SECRET));
    assert_eq!(home.recorded(&["decision", "outcome"])[2..], ["ask null", "ask completed"]);
}

fn a_denial_holds_where_nobody_would_be_asked() {
    let home = Home::project(NO_TOUCHING);
    let mut claude = Claude::at(&home);
    claude.mode = "bypassPermissions";
    let seen = claude.run_commands(&["touch made", "cat .env"]);
    assert!(seen.told[0].contains("touch *") && !seen.told[1].contains(SECRET), "{seen:?}");
    assert_eq!((seen.prompts.len(), home.read("made")), (0, None));
    assert_eq!(home.recorded(&["decision"]), ["deny"; 2]);
}

fn a_hook_that_crashes_lets_nothing_run() {
    let home = Home::project("");
    let mut claude = Claude::at(&home);
    claude.mode = "bypassPermissions";
    let settings = claude.settings.to_string();
    for broken in ["/no/such/program", "sh -c 'kill -KILL $$'"] {
        claude.settings = serde_json::from_str(&settings.replace(PROGRAM, broken)).unwrap();
        assert_eq!(claude.run_commands(&["touch made"]).told.len(), 1);
    }
    claude.settings = serde_json::from_str(&settings).unwrap();
    fs::write(home.config(), "level = 3").unwrap();
    assert!(claude.run_commands(&["touch made"]).told[0].contains("line 1"));
    assert_eq!(home.read("made"), None);
}

fn parallel_calls_are_decided_one_by_one() {
    let home = Home::project(NO_TOUCHING);
    let calls =
        ["cat notes.txt", "cat .env", "wc -l notes.txt", "touch made", "mkdir new"].map(bash);
    let seen = Claude::at(&home).run(Script { turns: vec![calls.into()], ..Script::default() });
    assert_eq!(seen.prompts, ["cat .env"]);
    assert!(seen.told[0].starts_with("old") && seen.told[2].starts_with("1 notes"), "{seen:?}");
    assert_eq!((home.read("made"), home.workspace().join("new").is_dir()), (None, true));
    let mut decisions = home.recorded(&["decision"]);
    decisions.sort_unstable();
    assert_eq!(decisions, ["allow", "allow", "allow", "ask", "deny"]);
}

fn a_sub_agent_is_held_to_the_same_rules() {
    let home = Home::project(NO_TOUCHING);
    let task = json!({
        "description": "Help", "prompt": TASK, "subagent_type": "general-purpose", "run_in_background": false,
    });
    let delegated = vec![bash(EDIT), bash("touch made")];
    let seen = Claude::at(&home).run(Script { turns: vec![vec![("Agent", task)]], delegated });
    assert_eq!(
        (home.read("notes.txt").unwrap(), home.read("made")),
        ("new\n".into(), None),
        "{seen:?}"
    );
    let recorded = home.recorded(&["sub_agent", "decision"]);
    assert_eq!(recorded[1..], ["general-purpose allow", "general-purpose deny"]);
}

fn plan_mode_approves_no_edit() {
    let home = Home::project("level = 'edit'");
    let mut claude = Claude::at(&home);
    claude.mode = "plan";
    let seen = claude.run_commands(&["sed -n 1p notes.txt", EDIT]);
    assert_eq!((&*seen.told[0], &*home.read("notes.txt").unwrap()), ("old", "old\n"));
    assert_eq!(home.recorded(&["decision"]), ["allow", "ask"]);
}

fn its_own_rules_outrank_our_approval() {
    let home = Home::project("level = 'edit'");
    let mut claude = Claude::at(&home);
    claude.settings["permissions"] = json!({ "deny": ["Bash(touch *)"], "ask": ["Bash(sed *)"] });
    let seen = claude.run_commands(&["touch made", EDIT]);
    assert_eq!(seen.prompts, [EDIT]);
    claude.person = Person::IsAway;
    claude.run_commands(&[EDIT]);
    assert_eq!((home.read("notes.txt").unwrap(), home.read("made")), ("old\n".into(), None));
}
