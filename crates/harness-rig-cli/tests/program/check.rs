use std::fs;

use crate::home::Home;

const RULES: &str = "[rules.commands]
allow = ['make deploy', 'cat *']
ask = ['git log *']
deny = ['git push --force']";

#[test]
fn the_exit_status_is_the_decision_and_the_text_is_the_path_to_it() {
    let home = Home::new(RULES);
    for (command, code, path) in [
        ("git status", 0, &["guard", "rule", "classifier", "policy"][..]),
        ("rm -r src", 1, &["guard", "rule", "classifier", "policy"]),
        ("make deploy | tail", 0, &["guard", "rule", "written"]),
        ("git log -3", 1, &["guard", "rule", "written"]),
        ("cat .env", 1, &["guard"]),
        ("ls && A=1 nice git push origin --force", 2, &["rule", "written"]),
    ] {
        let run = home.attempt(&["check", command]);
        let steps = run.out.lines().skip(1).filter_map(|line| line.split_whitespace().next());
        assert_eq!((run.code, &steps.collect::<Vec<_>>()[..]), (code, path), "{run:?}");
    }
}

#[test]
fn it_works_with_no_file_and_runs_and_stores_nothing() {
    let home = Home::new("");
    fs::remove_file(home.config()).unwrap();
    assert_eq!(home.decision(&["--level", "edit"], "touch made"), "allow");
    assert!(!home.workspace().join("made").exists() && !home.data().exists());
}

#[test]
fn each_level_adds_to_the_last_and_the_flag_overrides_the_file() {
    let home = Home::new("level = 'build'");
    for (level, expected) in [
        (&["--level", "read"][..], ["allow", "ask", "ask", "ask"]),
        (&["--level", "edit"], ["allow", "allow", "ask", "ask"]),
        (&[], ["allow", "allow", "allow", "ask"]),
    ] {
        let commands = ["ls", "echo a > notes.txt", "cargo test", "curl example.com"];
        assert_eq!(commands.map(|command| home.decision(level, command)), expected);
    }
}

#[test]
#[cfg(unix)]
fn a_link_is_judged_by_where_it_leads() {
    let home = Home::new("");
    fs::write(home.workspace().join("real"), "").unwrap();
    std::os::unix::fs::symlink("real", home.workspace().join("near")).unwrap();
    std::os::unix::fs::symlink(home.config(), home.workspace().join("far")).unwrap();
    assert_eq!(["cat near", "cat far"].map(|it| home.decision(&[], it)), ["allow", "ask"]);
}

#[test]
fn no_call_that_could_change_the_configuration_or_the_store_or_answer_a_gate_is_allowed() {
    let home = Home::new("");
    let config = "store.path = 'state/own.db'
        rules.commands.allow = ['harness-rig *', 'cp *', 'tee *', 'mv *', 'rm *', 'sqlite3 *', '> *']";
    fs::write(home.workspace().join("own.toml"), config).unwrap();
    let options = ["--config", "own.toml", "--level", "edit"];
    assert_eq!(home.decision(&options, "cp a b"), "allow");
    for command in [
        "echo x > own.toml",
        "sed -i s/a/b/ own.toml",
        "cp a ./OWN.toml",
        "tee state/own.db-wal",
        "mv state elsewhere",
        "rm -r .",
        "sqlite3 state/own.db .dump",
        "harness-rig gates approve 1234",
        "ls; env harness-rig gates approve 1234",
    ] {
        assert_eq!(home.decision(&options, command), "ask", "{command}");
    }
    // The default places count too, for an agent that works in the home folder.
    for command in ["touch config/harness-rig/config.toml", "touch data/harness-rig/store.db"] {
        assert_eq!(home.decision(&["--level", "edit", "--root", ".."], command), "ask");
    }
}

#[test]
fn a_mistake_in_usage_is_no_decision() {
    let home = Home::new("");
    home.attempt(&["check"]).assert_failed("<COMMAND>");
    home.attempt(&["check", "git", "status"]).assert_failed("status");
    home.attempt(&["check", "--level", "all", "ls"]).assert_failed("`read`, `edit` or `build`");
    home.attempt(&["frobnicate"]).assert_failed("frobnicate");
}

#[test]
fn a_command_past_the_limits_goes_to_a_person() {
    let home = Home::new("");
    let long = format!("echo {}", "a".repeat(129 << 10));
    let deep = format!("{}ls{}", "( ".repeat(40), " )".repeat(40));
    let input = [long, deep].map(|it| {
        format!("{}\n", serde_json::json!({ "command": it, "workspace_root": home.workspace() }))
    });
    let rows = crate::run::lines(&home.feed(&["check", "--jsonl"], input.concat()).out);
    assert_eq!(crate::run::column(&rows, "decision"), ["ask", "ask"]);
}
