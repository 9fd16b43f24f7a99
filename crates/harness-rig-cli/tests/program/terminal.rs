use std::process::Stdio;

use serde_json::json;

use crate::gates::open_gate;
use crate::home::{Home, PROGRAM};

#[test]
fn an_agents_text_cannot_move_the_cursor_or_hide_and_a_pipe_gets_no_colour() {
    let command = "frob '\u{1b}[2K\r\u{9b}1A\u{202e}\u{200b}\u{e0041}'\nallow";
    let home = Home::new("");
    home.run(&["gates", "approve", &open_gate(&home, command)]);
    open_gate(&home, command);
    let call = json!({ "type": "tool_use", "name": "Bash", "input": { "command": command } });
    let transcript = json!([{ "role": "assistant", "content": [call] }]).to_string();
    for arguments in [
        &["check", command][..],
        &["replay", "-"],
        &["replay", "--jsonl", "-"],
        &["gates", "list"],
        &["gates", "list", "--jsonl"],
        &["audit"],
        &["audit", "--jsonl"],
        &["audit", "--events"],
    ] {
        let text = home.feed(arguments, &transcript).out;
        // Our own colour is stripped from a pipe, which must not be what removes the agent's.
        assert!(text.contains("[2K") && !text.contains("\nallow"), "{arguments:?}: {text}");
        let is_plain = |c: char| c == '\n' || c == ' ' || c.is_ascii_graphic();
        assert!(text.chars().all(is_plain), "{arguments:?}: {text:?}");
    }
}

#[test]
fn a_closed_pipe_ends_quietly_and_changes_no_decision() {
    let home = Home::new("");
    for (arguments, code) in
        [(&["completions", "zsh"][..], 0), (&["audit"], 0), (&["check", "rm a"], 1)]
    {
        let (_, closed) = std::io::pipe().unwrap();
        let mut program = home.command(PROGRAM);
        let output = program.args(arguments).stdout(Stdio::from(closed)).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(code), &b""[..]));
    }
}

#[test]
fn every_command_has_an_example_and_a_completion() {
    let home = Home::new("");
    let script = home.run(&["completions", "bash"]);
    for command in ["check", "replay", "hook", "mcp", "gates", "rules", "audit", "prune", "init"] {
        assert!(home.run(&[command, "--help"]).contains(&format!("  harness-rig {command}")));
        assert!(script.contains(command));
    }
}
