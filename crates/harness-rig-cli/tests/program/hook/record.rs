use std::{fs, thread};

use super::*;
use crate::run::column;

#[test]
fn a_call_is_shown_once_and_then_as_run() {
    for (command, events, expected) in [
        ("ls", &[PRE][..], ["allow", "unknown"]),
        ("ls", &[PRE, POST], ["allow", "completed"]),
        ("ls", &[PRE, PROMPT, POST], ["allow", "completed"]),
        ("ls", &[PROMPT, POST], ["allow", "completed"]),
        ("ls", &[PRE, "PostToolUseFailure"], ["allow", "failed"]),
        ("make deploy", &[PRE, PROMPT, POST], ["allow", "completed"]),
        ("rm a", &[PRE, PROMPT], ["ask", "-"]),
        ("rm a", &[PRE, PROMPT, POST], ["ask", "completed"]),
        ("rm a", &[POST], ["-", "completed"]),
        ("git push", &[PRE], ["deny", "-"]),
    ] {
        let home = Home::new(RULES);
        events.iter().for_each(|name| drop(home.claude(&home.bash(name, command))));
        let calls = home.audit(&[]);
        let found = ["decision", "outcome", "session"].map(|name| column(&calls, name).join(" "));
        assert_eq!(found, [expected[0], expected[1], "agent-1"], "{command} {events:?}");
    }
}

#[test]
fn an_earlier_approval_is_not_reused_once_it_no_longer_holds() {
    let home = Home::new("");
    assert_eq!(home.claude(&home.bash(PRE, "ls")), "allow");
    fs::write(home.config(), "rules.commands.deny = ['ls']").unwrap();
    assert_eq!(home.claude(&home.bash(PROMPT, "ls")), "deny");
}

#[test]
fn parallel_hooks_on_a_new_store_do_not_fail_each_other() {
    let home = &Home::new("");
    thread::scope(|scope| {
        for number in 0..12 {
            scope.spawn(move || {
                let event = |name| with(home.bash(name, "ls"), "tool_use_id", number.to_string());
                assert_eq!([PRE, POST].map(|name| home.claude(&event(name))), ["allow", "silence"]);
            });
        }
    });
    assert_eq!(column(&home.audit(&[]), "outcome"), ["completed"; 12]);
}

#[test]
fn no_content_or_output_is_stored() {
    let home = Home::new("level = 'edit'");
    for tool in ["Write", "mcp__notes__put"] {
        for name in [PRE, PROMPT, POST] {
            let event = home.event(name, tool, json!({ "file_path": "a", "content": "CANARY" }));
            home.claude(&with(event, "tool_response", "CANARY"));
        }
    }
    assert_eq!(home.audit(&[]).len(), 2);
    let stored = home.stored_text();
    assert!(stored.contains("Use mcp__notes__put") && !stored.contains("CANARY"));
}

#[test]
fn an_approved_call_takes_under_3_kb() {
    let home = Home::new("");
    let call = |number: u32| {
        let id = format!("toolu_01{:.22}", harness_gate::Digest::of_fields([number.to_string()]));
        assert_eq!(home.claude(&with(home.bash(PRE, "ls"), "tool_use_id", &*id)), "allow");
    };
    let size = || fs::metadata(home.data().join("store.db")).unwrap().len();
    call(0);
    let before = size();
    (1..=150).for_each(call);
    assert!(size() - before < 150 * 3000, "{}", (size() - before) / 150);
}

#[test]
fn one_session_of_an_agent_is_one_session_in_one_scope() {
    let home = Home::new("");
    for (name, command) in
        [(PRE, "ls"), (POST, "ls"), (PRE, "frob"), (PROMPT, "frob"), (POST, "frob")]
    {
        home.claude(&home.bash(name, command));
        fs::write(home.config(), format!("# after {name}")).unwrap();
    }
    let events = crate::run::lines(&home.run(&["audit", "--events"]));
    assert!(
        events
            .iter()
            .all(|it| it["session"] == "agent-1" && it["scope"] == json!(home.workspace()))
    );
    assert_eq!(column(&home.audit(&[]), "outcome"), ["completed"; 2]);
}

#[test]
fn a_long_run_of_prompts_does_not_stop_review() {
    let home = Home::new("");
    for _ in 0..21 {
        assert_eq!(home.claude(&home.bash(PRE, "cargo test")), "silence");
    }
    assert_eq!(home.claude(&home.bash(PRE, "ls")), "allow");
}

#[test]
fn an_ask_says_whom_it_is_left_to() {
    let home = Home::new(RULES);
    for (command, hook, left_to, words) in [
        ("git log", "ask", "person", "makes the agent ask"),
        ("cat .env", "ask", "person", "makes the agent ask"),
        ("frob", "silence", "agent", "may ask nobody"),
        ("ls", "allow", "-", "approved by review"),
    ] {
        assert_eq!(home.claude(&home.bash(PRE, command)), hook);
        assert_eq!(column(&home.audit(&[]), "left_to").last(), Some(&left_to));
        assert!(home.attempt(&["check", command]).out.contains(words), "{command}");
        let line = json!({ "command": command, "workspace_root": "." }).to_string();
        assert_eq!(
            column(&crate::run::lines(&home.feed(&["check", "--jsonl"], line).out), "left_to"),
            [left_to]
        );
    }
}
