//! What the released program stored opens whole, and carries on.

use std::fs;

use serde_json::{Value, json};

use crate::home::Home;
use crate::run::{column, lines};

fn released() -> Home {
    let home = Home::new(include_str!("../fixtures/released/config.toml"));
    fs::create_dir_all(home.data()).unwrap();
    fs::write(home.data().join("store.db"), include_bytes!("../fixtures/released/store.db"))
        .unwrap();
    home
}

#[test]
fn its_record_and_its_rules_read_as_they_did_less_their_secrets() {
    let home = released();
    let (then, now) = (
        lines(include_str!("../fixtures/released/audit.jsonl")),
        home.audit(&["--root", "/srv/app"]),
    );
    assert_eq!(then.len(), now.len());
    for (then, now) in then.iter().zip(&now) {
        for (key, value) in then.as_object().unwrap() {
            assert_eq!(now[key] == *value, !value.to_string().contains("dummy-"), "{key}: {now}");
        }
    }
    for options in [&["audit"][..], &["audit", "--jsonl"], &["audit", "--events"]] {
        let text = home.run(options);
        assert!(text.contains("db.example") && !text.contains("dummy-"), "{text}");
    }
    let (then, now) =
        (include_str!("../fixtures/released/rules.jsonl"), home.run(&["rules", "list", "--jsonl"]));
    assert!(
        now.lines().count() == 1 && now.starts_with(then.trim_end().trim_end_matches('}')),
        "{now}"
    );
}

#[test]
fn its_sessions_its_saved_rules_and_its_configuration_carry_on() {
    let home = released();
    let hook = |session: &str, folder: &str, tool, input: Value| {
        let mut event = home.event("PreToolUse", tool, input);
        (event["session_id"], event["cwd"]) = (session.into(), folder.into());
        home.claude(&event)
    };
    assert_eq!(hook("claude-1", "/srv/app", "mcp__shop__refund", json!({ "order": 32 })), "allow");
    assert_eq!(
        hook("claude-1", "/srv/app", "Bash", json!({ "command": "git push --force" })),
        "deny"
    );
    assert_eq!(hook("claude-1", "/srv/app", "Write", json!({ "file_path": "vendor/a" })), "deny");
    assert_eq!(
        hook("claude-1", "/srv/app", "Bash", json!({ "command": "tickets show 1" })),
        "allow"
    );
    // Its root is still the folder that it began in.
    assert_eq!(hook("codex-1", "/etc", "Bash", json!({ "command": "cat hosts" })), "silence");
    assert_eq!(column(&home.audit(&[]), "workspace"), ["/srv/app"; 10]);
}
