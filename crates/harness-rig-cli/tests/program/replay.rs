use std::fs;

use serde_json::{Value, json};

use crate::home::Home;
use crate::run::{as_saved_on_windows, column, lines};

const SAMPLE: &str = include_str!("../../samples/fix-a-test.json");

fn decisions(home: &Home, transcript: impl AsRef<[u8]>) -> Vec<String> {
    let run = home.feed(&["replay", "--jsonl", "-"], transcript);
    assert_eq!(run.code, 0, "{run:?}");
    column(&lines(&run.out), "decision").into_iter().map(str::to_owned).collect()
}

fn claude_entry(folder: &str, tool: &str, input: Value) -> String {
    let call = json!({ "type": "tool_use", "id": "t", "name": tool, "input": input });
    format!("{}\n", json!({ "cwd": folder, "message": { "role": "assistant", "content": [call] } }))
}

#[test]
fn the_sample_saves_more_prompts_at_each_level_and_stores_nothing() {
    let home = Home::new("");
    fs::write(home.workspace().join("sample.json"), SAMPLE).unwrap();
    for (level, saved) in [("read", 7), ("edit", 8), ("build", 9)] {
        let text = home.run(&["replay", "--level", level, "sample.json"]);
        assert!(text.contains(&format!("{saved} of 12 prompts saved at level {level}")), "{text}");
    }
    assert!(!home.data().exists());
}

#[test]
fn messages_read_the_same_in_every_usual_form() {
    let home = Home::new("");
    let clean = decisions(&home, SAMPLE);
    let messages: Vec<Value> = serde_json::from_str(SAMPLE).unwrap();
    let as_lines: String = messages.iter().map(|message| format!("{message}\n")).collect();
    let as_request = format!("{:#}", json!({ "model": "m", "messages": messages }));
    for form in as_saved_on_windows(SAMPLE).into_iter().chain([as_lines.into(), as_request.into()])
    {
        assert_eq!(decisions(&home, form), clean);
    }
}

#[test]
fn the_root_of_a_claude_code_log_is_its_first_folder() {
    let log = [
        "{\"type\": \"summary\"}\n".to_owned(),
        claude_entry("/srv/app", "Read", json!({ "file_path": "/srv/app/a.rs" })),
        claude_entry("/srv/app/src", "Bash", json!({ "command": "cat ../README.md" })),
        claude_entry("/etc", "Bash", json!({ "command": "cat passwd" })),
        claude_entry("/srv/app", "WebFetch", json!({ "url": "https://example.com" })),
    ];
    assert_eq!(decisions(&Home::new(""), log.concat()), ["allow", "allow", "ask", "ask"]);
}

#[test]
fn a_long_run_of_prompts_does_not_stop_later_approvals() {
    let entry = |command| claude_entry("/srv/app", "Bash", json!({ "command": command }));
    let all = decisions(&Home::new(""), entry("frob").repeat(50) + &entry("ls"));
    assert_eq!(all.last().unwrap(), "allow");
}

#[test]
fn a_bad_line_or_call_is_denied_and_the_rest_go_on() {
    let good = claude_entry("/srv/app", "Bash", json!({ "command": "ls" }));
    let log = [&good, "{\"cut\n", &claude_entry("/srv/app", "Bash", json!({})), &good].concat();
    let rows = lines(&Home::new("").feed(&["replay", "--jsonl", "-"], log).out);
    assert_eq!(column(&rows, "decision"), ["allow", "deny", "deny", "allow"]);
    let reasons = column(&rows, "reason");
    assert!(reasons[1].starts_with("line 2: ") && reasons[2].contains("`command`"), "{reasons:?}");
}

#[test]
fn what_is_no_transcript_is_an_error_that_says_why() {
    let home = Home::new("");
    home.attempt(&["replay", "gone.json"]).assert_failed("gone.json: cannot read it");
    home.feed(&["replay", "-"], "name,age\n").assert_failed("neither JSON nor JSON Lines");
    home.feed(&["replay", "-"], "{\"name\": 1}").assert_failed("no messages");
    home.feed(&["replay", "-"], vec![b' '; 129 << 20]).assert_failed("limit of 128 MiB");
}
