use super::*;

fn patch(body: &str) -> Value {
    json!({ "command": format!("*** Begin Patch\n{body}\n*** End Patch") })
}

#[test]
fn it_allows_only_in_place_of_a_prompt_and_denies_what_it_cannot_ask() {
    let (allowed, left) = (["silence", "allow"], ["silence", "silence"]);
    for (tool, input, expected) in [
        ("Bash", json!({ "command": "git status" }), allowed),
        ("Bash", json!({ "command": "git push" }), ["deny", "deny"]),
        ("Bash", json!({ "command": "git log" }), ["deny", "silence"]),
        ("Bash", json!({ "command": "cat .env" }), ["deny", "silence"]),
        ("Bash", json!({ "command": "rm a" }), left),
        ("Bash", json!({ "command": "touch a" }), left),
        ("Bash", json!({ "command": "ls", "description": "network-access example.com" }), left),
        ("apply_patch", patch("*** Update File: a.rs\n-a\n+b"), allowed),
        ("apply_patch", patch("*** Add File: a.rs\n+a\n*** Add File: ../b\n+b"), left),
        ("apply_patch", patch("*** Delete File: a.rs"), left),
        ("apply_patch", patch("*** Update File: a.rs\n*** Move to: .env"), ["deny", "silence"]),
        ("apply_patch", patch("*** Update File: Cargo.lock"), ["deny", "deny"]),
        ("mcp__notes__get", json!({}), allowed),
        ("Read", json!({ "file_path": "a.rs" }), left),
    ] {
        let home = Home::new(&format!("level = 'edit'\n{RULES}"));
        let answer = |name| home.codex(&home.event(name, tool, input.clone()));
        assert_eq!([answer(PRE), answer(PROMPT)], expected, "{tool} {input}");
    }
}

#[test]
fn the_start_of_a_session_fixes_its_root() {
    let home = Home::new("");
    let settings: Value =
        serde_json::from_str(&home.run(&["hook", "codex", "--print-config"])).unwrap();
    let events: Vec<_> = settings["hooks"].as_object().unwrap().keys().collect();
    assert_eq!(events, ["SessionStart", PRE, PROMPT, POST]);

    let start = json!({ "hook_event_name": "SessionStart", "session_id": "agent-1", "cwd": home.workspace() });
    assert_eq!(home.codex(&start), "silence");
    assert_eq!(home.codex(&with(home.bash(PROMPT, "cat hosts"), "cwd", "/etc")), "silence");
}
