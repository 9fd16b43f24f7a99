//! A new user's first minutes, from an empty home.

use std::fs;

use serde_json::{Value, json};

use crate::home::Home;
use crate::support::claude::{Claude, bash};
use crate::support::codex::Codex;
use crate::support::model::Script;

tests!(after_installing_only_the_push_raises_a_prompt, codexs_own_log_is_found_and_replayed);

fn installed(agent: &str, file: &str) -> (Home, Value) {
    let home = Home::project("");
    fs::remove_file(home.config()).unwrap();
    home.run(&["install", agent, "--level", "build"]);
    let settings = serde_json::from_slice(&fs::read(home.folder().join(file)).unwrap()).unwrap();
    (home, settings)
}

fn after_installing_only_the_push_raises_a_prompt() {
    let (home, settings) = installed("claude", ".claude/settings.json");
    home.write("Makefile", "test:\n\ttouch ran; touch ../escaped; echo passed");
    let read = ("Read", json!({ "file_path": home.workspace().join("notes.txt") }));
    let mut claude = Claude::at(&home);
    claude.settings = settings;
    let seen = claude.run(Script::in_turn([
        read,
        bash("git status"),
        bash("make test"),
        bash("git push"),
    ]));
    assert_eq!(seen.prompts, ["git push"], "{seen:?}");
    assert!(
        seen.told[2].contains("passed")
            && home.read("ran").is_some()
            && home.read("../escaped").is_none()
    );
    home.run(&["doctor"]);
    assert!(home.run(&["replay"]).starts_with("Transcripts: 1. Calls: 4."));
}

fn codexs_own_log_is_found_and_replayed() {
    let (home, hooks) = installed("codex", ".codex/hooks.json");
    let mut codex = Codex::at(&home);
    codex.hooks = hooks;
    codex.run(Script::in_turn(
        ["cat notes.txt", "touch made", "cat .env"]
            .map(|it| ("exec_command", json!({ "cmd": it }))),
    ));
    let report = home.run(&["replay"]);
    assert!(
        report.contains("Calls: 3.")
            && report.contains("anyway: 2.")
            && report.contains("exec_command: cat .env"),
        "{report}"
    );
}
