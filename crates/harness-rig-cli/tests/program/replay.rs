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
    let text = home.run(&["replay", "sample.json"]);
    for part in [
        "Calls: 12. Plain reads, which Claude Code and Codex run unasked anyway: 8.",
        "We would have asked:\n  Bash: ls && cat .env\n",
        "Prompts saved, of the other 4",
    ] {
        assert!(text.contains(part), "{text}");
    }
    let table = text.lines().skip_while(|line| !line.contains("no sandbox")).skip(1).take(3);
    let unconfined: Vec<_> = table.filter_map(|line| line.split_whitespace().nth(1)).collect();
    assert_eq!(unconfined, ["0*", "1", "2"]);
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
fn what_cannot_be_read_is_named_and_counts_as_no_call() {
    let good = claude_entry("/srv/app", "Bash", json!({ "command": "ls" }));
    let log = [&good, "{\"cut\n", &claude_entry("/srv/app", "Bash", json!({})), &good].concat();
    // A running agent has written the first byte of a character.
    let log = [log.as_bytes(), b"{\"cwd\": \"\xc3"].concat();
    let run = Home::new("").feed(&["replay", "--jsonl", "-"], log);
    assert_eq!(column(&lines(&run.out), "decision"), ["allow", "allow"]);
    assert!(["line 2: ", "`command`", "line 5: "].iter().all(|it| run.err.contains(it)), "{run:?}");
}

#[test]
fn with_no_argument_it_finds_the_recent_logs_of_both_agents() {
    let home = Home::new("");
    home.attempt(&["replay"]).assert_failed("no transcript of the last 30 days");
    let write = |name: &str, text: String| {
        let file = home.workspace().with_file_name(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, text).unwrap();
        file
    };
    let bash = |command| claude_entry("/srv/app", "Bash", json!({ "command": command }));
    write(".claude/projects/app/new.jsonl", bash("ls"));
    let old = fs::File::open(write(".claude/projects/app/old.jsonl", bash("pwd"))).unwrap();
    old.set_modified(std::time::UNIX_EPOCH).unwrap();
    let call = json!({ "type": "function_call", "name": "exec_command", "call_id": "1",
        "arguments": json!({ "cmd": "git push" }).to_string() });
    let rollout = [
        json!({ "type": "session_meta", "payload": { "cwd": "/srv/app" } }),
        json!({ "type": "response_item", "payload": call }),
    ];
    let rollout = write(
        ".codex/sessions/2026/01/rollout.jsonl",
        rollout.map(|it| format!("{it}\n")).concat(),
    );

    let calls = |arguments: &[&str]| {
        let rows = lines(&home.run(&[&["replay", "--jsonl"], arguments].concat()));
        let mut calls: Vec<_> =
            rows.iter().map(|it| format!("{} {}", it["decision"], it["call"])).collect();
        calls.sort();
        calls
    };
    assert_eq!(calls(&[]), [r#""allow" "ls""#, r#""ask" "git push""#]);
    let folder = rollout.ancestors().nth(3).unwrap().to_str().unwrap();
    assert_eq!(calls(&[folder]), [r#""ask" "git push""#]);
}

#[test]
fn what_is_no_transcript_is_an_error_that_says_why() {
    let home = Home::new("");
    home.attempt(&["replay", "gone.json"]).assert_failed("gone.json: cannot read it");
    home.feed(&["replay", "-"], "name,age\n").assert_failed("neither JSON nor JSON Lines");
    home.feed(&["replay", "-"], "{\"name\": 1}").assert_failed("no messages");
    home.feed(&["replay", "-"], vec![b' '; 129 << 20]).assert_failed("limit of 128 MiB");
}

#[test]
fn a_calls_arguments_count_before_its_input() {
    let call = |arguments| json!({ "type": "tool_use", "name": "Bash", "arguments": arguments, "input": { "command": "ls" } });
    let calls =
        [json!(r#"{"command": "frob"}"#), json!({ "command": "frob" }), json!(null)].map(call);
    let transcript = json!([{ "role": "assistant", "content": calls }]).to_string();
    let replayed = lines(&Home::new("").feed(&["replay", "--jsonl", "-"], transcript).out);
    assert_eq!(column(&replayed, "call"), ["frob", "frob", "ls"]);
}
