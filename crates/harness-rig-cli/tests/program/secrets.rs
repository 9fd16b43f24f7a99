use serde_json::json;

use crate::dummies::{assert_none_in, secrets};
use crate::home::Home;
use crate::model::Model;

#[test]
fn no_secret_that_a_hook_sees_is_kept_logged_or_sent() {
    let model = Model::allowing(&["mutable_network"]);
    let home = Home::new(&format!("{}rules.commands.deny = ['curl *']", model.config));
    let mut log = String::new();
    for (number, (text, _)) in secrets().iter().enumerate() {
        let host = ["claude", "codex"][number % 2];
        for (host, stage, tool, input) in [
            ("claude", "PreToolUse", "Bash", json!({ "command": format!("frob {text}") })),
            (host, "PreToolUse", "Bash", json!({ "command": format!("curl {text}") })),
            (host, "PostToolUse", "Bash", json!({ "command": format!("echo {text}") })),
            (host, "PreToolUse", "mcp__notes__put", json!({ "path": format!("{text}/.env") })),
            ("claude", "PreToolUse", "PowerShell", json!({ "command": format!("frob {text}") })),
        ] {
            log += &home.feed(&["hook", host], home.event(stage, tool, input).to_string()).err;
        }
    }
    let kept = home.everything_kept();
    assert!(kept.contains("git.example") && model.requests().concat().contains("frob"));
    assert_none_in(&[kept, log, model.requests().concat()].concat());
}

#[test]
fn what_is_written_to_a_protected_file_is_not_kept() {
    let home = Home::new("protected.files = ['prod.*']");
    for command in ["cat > .env <<'EOF'\nHOST=CANARY\nEOF", "echo CANARY >> prod.yml"] {
        for stage in ["PreToolUse", "PostToolUse"] {
            home.claude(&home.event(stage, "Bash", json!({ "command": command })));
        }
    }
    let kept = home.everything_kept();
    assert!(kept.contains("prod.yml") && !kept.contains("CANARY"));
}

#[test]
fn no_secret_in_a_transcript_is_printed_or_sent() {
    let model = Model::allowing(&[]);
    let turn = |(text, _): (String, _)| {
        let call = json!({ "type": "tool_use", "name": "Bash", "input": { "command": format!("frob {text}") } });
        [
            json!({ "role": "user", "content": format!("Use {text}") }),
            json!({ "role": "assistant", "content": [call] }),
        ]
    };
    let transcript = json!(secrets().into_iter().flat_map(turn).collect::<Vec<_>>());
    let run =
        Home::new(&model.config).feed(&["replay", "--ask-model", "-"], transcript.to_string());
    assert!(run.code == 0 && model.requests().len() >= 15, "{run:?}");
    assert_none_in(&[run.out, run.err, model.requests().concat()].concat());
}

#[test]
fn two_calls_that_differ_only_in_a_secret_stay_two_calls() {
    let home = Home::new("");
    let event = |stage, number: usize| {
        let command = format!("frob --token={}", secrets()[number].1);
        home.event(stage, "Bash", json!({ "command": command }))
    };
    for event in [event("PreToolUse", 0), event("PreToolUse", 1), event("PostToolUse", 0)] {
        home.claude(&event);
    }
    assert_eq!(crate::run::column(&home.audit(&[]), "outcome"), ["completed", "-"]);
}

#[test]
fn a_person_at_an_open_gate_sees_the_whole_command() {
    let (home, (text, secret)) = (Home::new(""), &secrets()[0]);
    let gate = crate::gates::open_gate(&home, &format!("frob {text}"));
    assert!(home.run(&["gates", "list"]).contains(secret));
    home.run(&["gates", "approve", "--always", &gate, "--note", text]);
    assert_none_in(
        &[home.run(&["audit", "--events"]), home.run(&["rules", "list", "--jsonl"])].concat(),
    );
}

#[test]
fn our_own_store_is_not_read_unasked() {
    let home = Home::new("store.path = '../../workspace/state/own.db'");
    assert_eq!(home.claude(&home.event("PreToolUse", "Bash", json!({ "command": "ls" }))), "allow");
    for command in ["cat state/own.db", "grep -a x state/own.db-wal", "grep -r x ."] {
        assert_eq!(home.decision(&[], command), "ask", "{command}");
    }
}
