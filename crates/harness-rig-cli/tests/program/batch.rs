use serde_json::json;

use crate::home::Home;
use crate::run::{as_saved_on_windows, column, lines};

const BATCH: &[&str] = &["check", "--jsonl"];

fn line(command: &str) -> String {
    format!("{}\n", json!({ "id": 1, "command": command, "workspace_root": "/no/such/folder" }))
}

#[test]
fn each_line_gets_a_decision_and_a_reason_however_the_file_was_saved() {
    let home = Home::new("rules.commands.deny = ['rm *']");
    let text = ["cat src/é.rs", "cat ../other", "rm a"].map(line).concat() + "\n";
    let clean = home.feed(BATCH, &text);
    let answers = lines(&clean.out);
    assert_eq!((clean.code, column(&answers, "decision")), (0, vec!["allow", "ask", "deny"]));
    assert!(column(&answers, "reason")[1].contains("outside the workspace"), "{clean:?}");
    for saved in as_saved_on_windows(&text) {
        assert_eq!(home.feed(BATCH, saved).out, clean.out);
    }
    assert_eq!(home.feed(BATCH, text.trim_end()).out, clean.out);
}

#[test]
fn a_bad_line_is_denied_by_its_number_and_the_rest_go_on() {
    let oversize = line(&"a".repeat(2 << 20));
    for (bad, cause) in [
        (&b"{\"command\": \n"[..], "column"),
        (b"[\"ls\", \"/ws\"]\n", "JSON object"),
        (b"{\"command\": \"ls\"}\n", "with `command` and `workspace_root`"),
        (b"{\"command\": 1, \"workspace_root\": \"/ws\"}\n", "expected a string"),
        (
            b"{\"command\": \"rm a\", \"command\": \"ls\", \"workspace_root\": \"/ws\"}\n",
            "duplicate",
        ),
        (b"{\"command\": \"cat \xe9\", \"workspace_root\": \"/ws\"}\n", "unicode"),
        (oversize.as_bytes(), "over the limit of 1 MiB"),
    ] {
        let good = line("ls");
        let run = Home::new("").feed(BATCH, [good.as_bytes(), bad, good.as_bytes()].concat());
        let answers = lines(&run.out);
        assert_eq!(column(&answers, "decision"), ["allow", "deny", "allow"], "{cause}");
        let reason = column(&answers, "reason")[1];
        assert!(reason.starts_with("line 2: ") && reason.contains(cause), "{reason}");
        assert!(run.err.contains(reason));
    }
}

#[test]
fn earlier_lines_do_not_change_a_decision() {
    let text = line("frob").repeat(50) + &line("ls");
    let answers = lines(&Home::new("").feed(BATCH, text).out);
    assert_eq!(column(&answers, "decision").last(), Some(&"allow"));
}

#[test]
fn a_bad_configuration_answers_no_line() {
    let run = Home::new("rules.commands.deny = ['a | b']").feed(BATCH, line("ls"));
    run.assert_failed("config.toml, line 1");
    assert_eq!(run.out, "");
}
