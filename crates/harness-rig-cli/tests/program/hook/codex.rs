use super::*;

fn patch(body: &str) -> Value {
    json!({ "command": format!("*** Begin Patch\n{body}\n*** End Patch") })
}

#[test]
fn it_allows_only_in_place_of_a_prompt_and_denies_what_it_cannot_ask() {
    let (allowed, left) = (["silence", "allow"], ["silence", "silence"]);
    for (tool, input, expected) in [
        ("Bash", json!({ "command": "git status", "workdir": "." }), allowed),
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

/// The answer to a prompt about `command`, when Codex's log has these items.
fn prompt(home: &Home, command: &str, items: &[Value]) -> String {
    let log = home.config().with_file_name("rollout.jsonl");
    let line = |item| format!("{}\n", json!({ "type": "response_item", "payload": item }));
    std::fs::write(&log, items.iter().map(line).collect::<String>()).unwrap();
    let event = |name| with(home.bash(name, command), "transcript_path", log.to_str());
    match home.codex(&event(PRE)) {
        early if early != "silence" => early,
        _ => home.codex(&event(PROMPT)),
    }
}

fn logged(id: &str, arguments: Value) -> Value {
    json!({ "type": "function_call", "name": "exec_command", "call_id": id, "arguments": arguments.to_string() })
}

#[test]
fn nothing_that_runs_the_projects_code_is_let_out_of_the_sandbox() {
    let home = Home::new(&format!("level = 'build'\naccess.tools = 'allow'\n{RULES}"));
    for (command, expected) in [
        ("ls", "allow"),
        ("touch a", "allow"),
        ("cargo test", "silence"),
        ("make deploy", "silence"),
    ] {
        assert_eq!(
            prompt(&home, command, &[logged("use-1", json!({ "cmd": command }))]),
            expected,
            "{command}"
        );
    }
    for (tool, input) in [
        (
            "Bash",
            json!({ "command": "cargo test", "workdir": ".", "description": "It needs a port." }),
        ),
        (
            "Bash",
            json!({ "command": "ls", "workdir": ".", "sandbox_permissions": "require_escalated" }),
        ),
        ("write_stdin", json!({ "chars": "ls" })),
    ] {
        assert_eq!(home.codex(&home.event(PROMPT, tool, input.clone())), "silence", "{input}");
    }
}

#[test]
fn a_command_is_judged_in_the_folder_that_the_log_gives() {
    let home = Home::new("rules.read.deny = ['payroll']");
    let call = |id, folder: &str| logged(id, json!({ "cmd": "cat hosts", "workdir": folder }));
    let output = json!({ "type": "function_call_output", "call_id": "use-0", "output": "" });
    let script =
        json!({ "type": "custom_tool_call", "name": "exec", "call_id": "use-0", "input": "" });
    for (items, expected) in [
        (vec![call("use-1", "src")], "allow"),
        (vec![call("use-1", "/etc")], "silence"),
        (vec![call("use-1", "payroll")], "deny"),
        (vec![call("use-0", "/etc"), output.clone(), call("use-1", "src")], "allow"),
        // The prompt has no id, and could be about either.
        (vec![call("use-0", "/etc"), call("use-1", "src")], "silence"),
        (vec![script, call("use-1", "src")], "silence"),
        (vec![call("use-0", "src"), output], "silence"),
        (vec![logged("use-1", json!({ "cmd": "cat hosts", "shell": "./bash" }))], "silence"),
    ] {
        assert_eq!(prompt(&home, "cat hosts", &items), expected, "{items:?}");
    }
}

#[test]
fn with_no_log_only_a_command_that_goes_to_its_own_folder_is_approved() {
    let home = Home::new("level = 'edit'");
    let root = home.workspace().into_os_string().into_string().unwrap();
    for (command, expected) in [
        ("cat hosts", "silence"),
        ("ls", "silence"),
        ("git status", "silence"),
        ("touch a", "silence"),
        (&format!("cd {root}/gone && ls; cat hosts"), "silence"),
        (&format!("cd {root} && ls & cat hosts"), "silence"),
        (&format!("cd {root} | cat && cat hosts"), "silence"),
        ("cd /etc && cat hosts", "silence"),
        (&format!("cd {root} && touch a"), "allow"),
    ] {
        assert_eq!(home.codex(&home.bash(PROMPT, command)), expected, "{command}");
    }
}

#[test]
fn a_patch_that_a_command_may_be_applying_somewhere_else_is_not_approved() {
    let home = Home::new("level = 'edit'");
    let own = json!({ "type": "custom_tool_call", "name": "apply_patch", "call_id": "use-1", "input": "" });
    let through_shell = logged("use-1", json!({ "cmd": "apply_patch <<EOF", "workdir": "/etc" }));
    for (item, expected) in [(own, "allow"), (through_shell, "silence")] {
        home.write("../rollout.jsonl", &json!({ "payload": item }).to_string());
        let event = home.event(PROMPT, "apply_patch", patch("*** Add File: hosts\n+a"));
        let log = home.workspace().with_file_name("rollout.jsonl");
        assert_eq!(home.codex(&with(event, "transcript_path", log.to_str())), expected);
    }
}

#[test]
fn a_relative_folder_starts_from_the_turns_whichever_the_event_gives() {
    let home = Home::new("rules.read.deny = ['src/secret']");
    let turn = json!({ "type": "turn_context", "payload": { "cwd": home.workspace() } });
    let call =
        json!({ "payload": logged("use-1", json!({ "cmd": "cat secret", "workdir": "src" })) });
    home.write("../rollout.jsonl", &format!("{turn}\n{}\n{call}\n", " ".repeat(1 << 20)));
    let log = home.workspace().with_file_name("rollout.jsonl");
    let event = with(home.bash(PRE, "cat secret"), "transcript_path", log.to_str());
    for folder in [home.workspace(), home.workspace().join("src")] {
        assert_eq!(home.codex(&with(event.clone(), "cwd", folder.to_str())), "deny");
    }
}
