//! One folder is one workspace and one scope, however it is spelt.

use serde_json::json;

use crate::gates::open_gate_in;
use crate::home::{Home, PROGRAM};
use crate::run::{Run, column, lines};

/// The home, and the link `door` to its workspace.
fn linked(config: &str) -> (Home, String) {
    let home = Home::new(config);
    home.write("vendor/x.c", "");
    home.link("../door", "workspace");
    let door = home.workspace().with_file_name("door").into_os_string().into_string().unwrap();
    (home, door)
}

#[test]
fn every_command_takes_every_spelling_for_the_same_workspace() {
    let (home, door) = linked("level = 'edit'\nrules.write.deny = ['vendor/**']");
    let real = home.workspace().into_os_string().into_string().unwrap();
    let spellings = [
        door.clone(),
        format!("{door}/"),
        format!("{real}/"),
        format!("{door}/vendor/.."),
        real.clone(),
    ];
    for root in &spellings {
        assert_eq!(
            ["touch a", "touch vendor/x.c"].map(|it| home.decision(&["--root", root], it)),
            ["allow", "deny"]
        );
        for (path, expected) in [
            (format!("{door}/a"), "allow"),
            (format!("{real}/a"), "allow"),
            (format!("{door}/vendor/x.c"), "deny"),
        ] {
            let mut event = home.event("PreToolUse", "Write", json!({ "file_path": path }));
            event["cwd"] = json!(door);
            let run = Run::of(
                home.command(PROGRAM).args(["hook", "claude"]).env("CLAUDE_PROJECT_DIR", root),
                event.to_string(),
            );
            assert!(run.out.contains(&format!(r#""{expected}""#)), "{root} {path}: {run:?}");
        }
    }
    for root in &spellings {
        assert_eq!(column(&home.audit(&["--root", root]), "workspace"), [&real; 15]);
    }
}

#[test]
fn rules_and_records_under_an_old_spelling_are_still_found() {
    let (home, door) = linked("");
    for command in ["cargo test -q", "frob it"] {
        home.run(&["gates", "approve", "--always", &open_gate_in(&home, &door, command)]);
    }
    let hook =
        |stage, command| home.claude(&home.event(stage, "Bash", json!({ "command": command })));
    for command in ["cargo test --lib", "frob it"] {
        assert_eq!(
            [home.decision(&[], command), home.decision(&["--root", &door], command)],
            ["allow"; 2]
        );
        assert_eq!([hook("PreToolUse", command), hook("PermissionRequest", command)], ["allow"; 2]);
    }
    assert_eq!(
        [home.decision(&[], "frob"), home.decision(&["--root", "vendor"], "frob it")],
        ["ask"; 2]
    );
    for root in [".", &door] {
        assert_eq!(home.audit(&["--root", root]).len(), 4);
    }

    for id in column(&lines(&home.run(&["rules", "list", "--jsonl"])), "id") {
        home.run(&["rules", "remove", id]);
    }
    assert_eq!(hook("PreToolUse", "frob it"), "silence");
}

#[test]
fn the_home_folder_and_what_is_above_it_are_no_workspace() {
    let home = Home::new("");
    home.link("up", "..");
    for root in ["..", "../..", "/", "up"] {
        let run = home.attempt(&["check", "--root", root, "ls"]);
        assert!(run.code == 1 && run.out.contains("home folder"), "{root}: {run:?}");
    }
}
