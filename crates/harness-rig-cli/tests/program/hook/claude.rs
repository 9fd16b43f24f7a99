use super::*;
use crate::home::PROGRAM;

#[test]
fn each_kind_of_tool_gets_the_answer_of_each_event() {
    for (tool, input, expected) in [
        ("Bash", json!({ "command": "git status" }), ["allow", "allow"]),
        ("Bash", json!({ "command": "make deploy" }), ["allow", "allow"]),
        ("Bash", json!({ "command": "ls; git push" }), ["deny", "deny"]),
        ("Bash", json!({ "command": "git log" }), ["ask", "silence"]),
        ("Bash", json!({ "command": "cat .env" }), ["ask", "silence"]),
        ("Bash", json!({ "command": "rm a" }), ["silence", "silence"]),
        ("Bash", json!({ "command": "ls", "dangerouslyDisableSandbox": true }), ["silence"; 2]),
        ("Read", json!({ "file_path": "src/a.rs" }), ["allow", "allow"]),
        ("Read", json!({ "file_path": ".env" }), ["ask", "silence"]),
        ("Read", json!({ "file_path": "/etc/hosts" }), ["silence", "silence"]),
        ("Glob", json!({ "pattern": "**/*.rs" }), ["allow", "allow"]),
        ("Glob", json!({ "pattern": "/etc/*.conf" }), ["silence", "silence"]),
        ("Grep", json!({ "pattern": "KEY", "glob": ".env*" }), ["ask", "silence"]),
        ("Write", json!({ "file_path": "a.rs", "content": "" }), ["silence", "silence"]),
        ("Edit", json!({ "file_path": "Cargo.lock" }), ["deny", "deny"]),
        ("mcp__notes__get", json!({ "id": 1 }), ["allow", "allow"]),
        ("mcp__notes__get", json!({ "path": ".env" }), ["ask", "silence"]),
        ("mcp__notes__drop", json!({}), ["deny", "deny"]),
        ("mcp__shell__Bash", json!({ "command": "ls" }), ["silence", "silence"]),
    ] {
        let home = Home::new(RULES);
        let answer = |name| home.claude(&home.event(name, tool, input.clone()));
        assert_eq!([answer(PRE), answer(PROMPT)], expected, "{tool} {input}");
    }
}

#[test]
fn plan_mode_allows_reads_and_nothing_else() {
    let home = Home::new(&format!("level = 'build'\n{RULES}"));
    for (event, in_plan) in [
        (home.bash(PRE, "ls"), "allow"),
        (home.bash(PRE, "touch a"), "silence"),
        (home.bash(PRE, "cargo test"), "silence"),
        (home.bash(PRE, "make deploy"), "silence"),
        (home.event(PRE, "Write", json!({ "file_path": "a" })), "silence"),
        (home.event(PROMPT, "Edit", json!({ "file_path": "a" })), "silence"),
        (home.event(PRE, "mcp__notes__put", json!({})), "silence"),
    ] {
        assert_eq!(home.claude(&event), "allow", "{event}");
        assert_eq!(
            home.claude(&with(event.clone(), "permission_mode", "plan")),
            in_plan,
            "{event}"
        );
    }
}

#[test]
fn where_no_prompt_is_sure_to_appear_an_ask_is_a_denial_and_is_recorded_as_one() {
    let home = Home::new("");
    for mode in ["bypassPermissions", "dontAsk"] {
        assert_eq!(home.claude(&with(home.bash(PRE, "cat .env"), "permission_mode", mode)), "deny");
    }
    assert_eq!(home.codex(&home.bash(PRE, "cat .env")), "deny");
    let calls = home.audit(&[]);
    assert_eq!(crate::run::column(&calls, "decision"), ["deny"; 3]);
    assert!(calls[0]["reason"].as_str().unwrap().contains("none can be asked"), "{calls:?}");
}

#[test]
fn the_root_is_the_project_or_else_the_sessions_first_folder() {
    let home = Home::new("");
    let moved = with(home.bash(PRE, "cat hosts"), "cwd", "/etc");
    let in_project = |project: &std::path::Path| {
        let mut hook = home.command(PROGRAM);
        hook.args(["hook", "claude"]).env("CLAUDE_PROJECT_DIR", project);
        said(&Run::of(&mut hook, moved.to_string())).0
    };
    assert_eq!([in_project(&home.workspace()), in_project("/etc".as_ref())], ["silence", "allow"]);

    assert_eq!(home.claude(&home.bash(PRE, "ls")), "allow");
    assert_eq!(home.claude(&moved), "silence");
    assert_eq!(home.claude(&with(moved.clone(), "session_id", "agent-2")), "allow");
}

#[test]
fn an_event_that_is_about_no_permission_is_passed_over() {
    let run = Home::new("broken").feed(&["hook", "claude"], r#"{"hook_event_name": "Stop"}"#);
    assert_eq!(said(&run).0, "silence");
}

#[test]
#[cfg(unix)]
fn the_printed_settings_call_this_hook_with_the_same_options() {
    let home = Home::new("");
    std::fs::write(home.workspace().join("it's mine.toml"), "level = 'edit'").unwrap();
    let printed = home.run(&["hook", "claude", "--print-config", "--config", "it's mine.toml"]);
    let settings: Value = serde_json::from_str(&printed).unwrap();
    let events: Vec<_> = settings["hooks"].as_object().unwrap().keys().collect();
    assert_eq!(events, [PRE, PROMPT, POST, "PostToolUseFailure"]);

    let command = settings["hooks"][PRE][0]["hooks"][0]["command"].as_str().unwrap();
    let event = home.bash(PRE, "touch a").to_string();
    let run = Run::of(home.command("sh").current_dir("/").args(["-c", command]), event);
    assert_eq!(said(&run).0, "allow");
}
