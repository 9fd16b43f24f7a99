//! The hosts go ahead when a hook fails, so each failure must be that event's denial.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;

use super::*;
use crate::home::PROGRAM;

/// Checks both hosts and both events, with a call that is otherwise allowed.
#[track_caller]
fn assert_denies(home: &Home, cause: &str, spoil: impl Fn(&mut Command, Value) -> String) {
    for (host, name) in [("claude", PRE), ("claude", PROMPT), ("codex", PRE), ("codex", PROMPT)] {
        let mut hook = home.command(PROGRAM);
        let input = spoil(hook.args(["hook", host]), home.bash(name, "ls"));
        let run = Run::of(&mut hook, input);
        let (decision, reason) = said(&run);
        assert!(decision == "deny" && reason.contains(cause), "{host} {name}: {run:?}");
        assert!(run.out.contains(name), "{host} {name}: {run:?}");
    }
}

fn unchanged(_: &mut Command, event: Value) -> String {
    event.to_string()
}

#[test]
fn bad_input() {
    let home = Home::new("");
    for (key, value, cause) in [
        ("cwd", json!("relative"), "absolute path as `cwd`"),
        ("session_id", json!(7), "expected a string"),
        ("tool_name", json!(""), "`tool_name`"),
        ("tool_input", json!(null), "`tool_input`"),
        ("tool_input", json!({ "command": 7 }), "`command` as text"),
    ] {
        assert_denies(&home, cause, |_, event| with(event, key, value.clone()).to_string());
    }
    assert_denies(&home, "EOF", |_, event| event.to_string().trim_end_matches('}').to_owned());
    assert_denies(&home, "limit of 32 MiB", |_, event| event.to_string() + &" ".repeat(33 << 20));
}

#[test]
fn input_that_names_no_event_gets_the_exit_status_that_blocks() {
    let disguised = r#"{"tool_input": {"hook_event_name": "Stop"}}"#;
    for input in ["", "not JSON", "[]", "{}", disguised] {
        let run = Home::new("").feed(&["hook", "codex"], input);
        assert!(run.code == 2 && run.out.is_empty() && run.err.contains("input"), "{run:?}");
    }
}

#[test]
fn a_bad_configuration() {
    assert_denies(&Home::new("\nlevel = 'all'"), "config.toml, line 2", unchanged);
}

#[test]
fn a_bad_command_line() {
    assert_denies(&Home::new(""), "--levle", |hook, event| unchanged(hook.arg("--levle"), event));
}

#[test]
fn a_broken_store() {
    let home = Home::new("");
    fs::create_dir_all(home.data()).unwrap();
    fs::write(home.data().join("store.db"), "a list of groceries").unwrap();
    assert_denies(&home, "not a harness-rig database", unchanged);

    let after = home.feed(&["hook", "claude"], home.bash(POST, "ls").to_string());
    let reply: Value = serde_json::from_str(&after.out).unwrap();
    assert_eq!(reply["decision"], "block");
    assert!(reply["reason"].as_str().unwrap().contains("could not be recorded"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_panic() {
    // A commit that has to queue needs a thread. Tokio panics if it cannot start one, and none can have such a stack.
    let (home, stack) = (Home::new(""), (1_u64 << 60).to_string());
    home.feed(&["hook", "claude"], home.bash(PRE, "pwd").to_string());
    let queue = fs::File::open(home.data().join("store.db-queue")).unwrap();
    queue.lock().unwrap();
    assert_denies(&home, "panicked", |hook, event| {
        unchanged(hook.env("RUST_MIN_STACK", &stack), event)
    });
}

#[test]
fn a_hang() {
    let silent = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let address = silent.local_addr().unwrap();
    let home = Home::new(&format!("model = {{ url = 'http://{address}', name = 'm' }}"));
    for name in [PRE, PROMPT] {
        let event = home.bash(name, &format!("frob {name}")).to_string();
        let (decision, reason) = said(&home.feed(&["hook", "claude", "--timeout", "1"], event));
        assert!(decision == "deny" && reason.contains("no decision in 1 s"), "{reason}");
    }
    let calls = home.audit(&[]);
    assert_eq!(crate::run::column(&calls, "decision"), ["deny"; 2]);
    assert!(calls[0]["reason"].as_str().unwrap().contains("no decision in 1 s"), "{calls:?}");
}

#[test]
#[cfg(unix)]
fn a_hang_that_no_time_limit_can_interrupt() {
    let home = Home::new("");
    fs::remove_file(home.config()).unwrap();
    assert!(home.command("mkfifo").arg(home.config()).status().unwrap().success());
    let run = home.feed(&["hook", "codex", "--timeout", "1"], home.bash(PRE, "ls").to_string());
    let (decision, reason) = said(&run);
    assert!(decision == "deny" && reason.contains("no decision in 1 s"), "{run:?}");
}
