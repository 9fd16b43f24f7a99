//! Large input: what agents really send passes, and a refusal names its limit and is recorded.

use serde_json::{Value, json};

use crate::home::Home;
use crate::run::{column, lines};

/// What Claude Code is told, and why.
fn told(home: &Home, event: impl ToString) -> (String, String) {
    let said =
        lines(&home.feed(&["hook", "claude"], event.to_string()).out).pop().unwrap_or_default();
    let text = |key: &str| said["hookSpecificOutput"][key].as_str().unwrap_or("silence").to_owned();
    (text("permissionDecision"), text("permissionDecisionReason"))
}

fn bash(home: &Home, command: &str) -> Value {
    home.event("PreToolUse", "Bash", json!({ "command": command }))
}

fn here_document(bytes: usize) -> String {
    format!("cat > notes.md <<'END'\n{}END", "A \"line\" of the notes.\n".repeat(bytes / 23))
}

#[test]
fn what_agents_really_send_is_approved() {
    let home = Home::new("level = 'edit'");
    let files: Vec<_> =
        (0..6000).map(|number| format!("src/part{}/file{number}.rs", number % 60)).collect();
    files.iter().for_each(|file| home.write(file, ""));
    for command in [
        "wc -l src/*/*.rs".to_owned(),
        format!("cat {}", files[..1000].join(" ")),
        here_document(125_000),
    ] {
        let (decision, why) = told(&home, bash(&home, &command));
        assert_eq!(decision, "allow", "{command:.20}: {why}");
    }
    let write =
        json!({ "file_path": "a.txt", "content": "A \"line\" of the notes.\n".repeat(22_000) });
    assert_eq!(told(&home, home.event("PreToolUse", "Write", write)).0, "allow");
}

#[test]
fn past_a_limit_the_reason_names_it_and_the_record_has_the_call() {
    let home = Home::new("level = 'edit'");
    let many = (0..1100).map(|number| format!(" f{number}")).collect::<String>();
    assert!(
        home.attempt(&["check", &format!("cat{many}")])
            .out
            .contains("past the limit of 1,024 paths")
    );
    for (command, decision, limit) in [
        (here_document(140_000), "ask", "longer than 128 KiB"),
        (format!("echo{}", " a".repeat(5000)), "ask", "4,096 words"),
        (here_document(2 << 20), "deny", "limit of 128 KiB"),
    ] {
        let said = told(&home, bash(&home, &command));
        assert!(
            said.0 == decision && said.1.contains(limit) && !said.1.contains("protected"),
            "{said:?}"
        );
        assert!(column(&home.audit(&[]), "reason").last().unwrap().contains(limit));
    }
}

#[test]
fn too_many_values_are_refused_unless_they_are_a_tools_output() {
    let (home, many) = (Home::new(""), json!(vec![json!({ "a": 1 }); 60_000]));
    let said = told(&home, home.event("PreToolUse", "mcp__a__b", json!({ "rows": many })));
    assert!(said.0 == "deny" && said.1.contains("limit of 50000 JSON values"), "{said:?}");
    assert_eq!(column(&home.audit(&[]), "decision"), ["deny"]);
    let mut event = bash(&home, "ls");
    event["tool_response"] = many;
    assert_eq!(told(&home, event).0, "allow");
}

#[test]
fn half_of_a_surrogate_pair_is_no_fault() {
    let home = Home::new("");
    let event = bash(&home, "echo HALF").to_string().replace("HALF", r"\ud83d");
    assert_eq!(told(&home, &event).0, "allow");
    assert_eq!(told(&home, event.replace("echo", "cat .env")).0, "ask");
}

#[test]
fn a_long_command_is_stored_once() {
    let home = Home::new("level = 'edit'");
    let size = || home.data().join("store.db").metadata().unwrap().len();
    told(&home, bash(&home, "ls"));
    let (before, command) = (size(), here_document(60_000));
    assert_eq!(told(&home, bash(&home, &command)).0, "allow");
    assert!(size() - before < 60_000 * 3 / 2, "{}", size() - before);
    assert_eq!(home.audit(&[])[1]["call"], command);
}

#[test]
fn the_refusal_of_input_that_is_too_large_to_read_is_recorded() {
    let home = Home::new("");
    let said = told(&home, bash(&home, "LONG").to_string().replace("LONG", &"a".repeat(33 << 20)));
    assert!(said.0 == "deny" && said.1.contains("limit of 32 MiB"), "{said:?}");
    assert!(column(&home.audit(&[]), "reason").concat().contains("limit of 32 MiB"));
}

#[test]
fn a_call_with_one_key_twice_is_refused_and_if_it_ran_all_the_same_the_record_says_what_ran() {
    let home = Home::new("");
    let twice = |stage| {
        let event = home.event(stage, "Bash", json!({ "command": "ls", "ONE": 1, "TWO": 1 }));
        event.to_string().replace("ONE", "a").replace("TWO", "a")
    };
    let said = told(&home, twice("PreToolUse"));
    assert!(said.0 == "deny" && said.1.contains("no key twice"), "{said:?}");
    assert_eq!(home.feed(&["hook", "claude"], twice("PostToolUse")).out, "");
    assert_eq!(home.audit(&[])[1]["call"], "ls");
}
