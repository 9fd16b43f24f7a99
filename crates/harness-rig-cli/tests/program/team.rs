//! The machine's file and a project's.

use std::fs;

use serde_json::json;

use crate::home::{Home, PROGRAM};
use crate::run::{Run, column, lines};

/// All that a file could try.
const LOOSE: &str = "level = 'build'
extras = ['commit']
access = { commands = 'allow', write = 'allow' }
programs = [{ name = 'frob', level = 'read' }]
tools = [{ name = 'mcp__fs__read', paths = [] }]
protected = { defaults = false, except = ['keys.txt'] }
[rules]
commands.allow = ['make *', 'cat *', 'git push *']
write.allow = ['**']
tools.allow = ['*']
calls = [{ tool = '*', effect = 'allow' }]
";

fn under(machine: &str, home: &Home, arguments: &[&str], input: &str) -> Run {
    let file = home.workspace().with_file_name("team.toml");
    fs::write(&file, machine).unwrap();
    Run::of(home.command(PROGRAM).env("HARNESS_RIG_TEAM_FILE", file).args(arguments), input)
}

#[test]
fn the_users_file_and_flags_cannot_loosen_the_machines() {
    let machine = "max_level = 'read'\nprotected.files = ['keys.txt']\n[rules]\ncommands.deny = ['git push *']\nread.ask = ['payroll']\ncommands.allow = ['tickets show *']";
    let home = Home::new(LOOSE);
    let calls = [
        ("Bash", json!({ "command": "ls" }), "allow"),
        ("Bash", json!({ "command": "tickets show 1" }), "allow"),
        ("Bash", json!({ "command": "git push origin" }), "deny"),
        ("Bash", json!({ "command": "make test" }), "ask"),
        ("Bash", json!({ "command": "touch a" }), "ask"),
        ("Bash", json!({ "command": "frob" }), "ask"),
        ("Bash", json!({ "command": "cat keys.txt" }), "ask"),
        ("Bash", json!({ "command": "cat .env" }), "ask"),
        ("Write", json!({ "file_path": "a", "content": "" }), "ask"),
        ("mcp__fs__read", json!({ "path": "payroll/a" }), "ask"),
        ("mcp__notes__add", json!({}), "allow"),
    ];
    let input: String = calls
        .iter()
        .map(|(tool, it, _)| format!("{}\n", json!({ "tool": tool, "arguments": it })))
        .collect();
    let answers =
        lines(&under(machine, &home, &["check", "--jsonl", "--level", "build"], &input).out);
    assert_eq!(column(&answers, "decision"), calls.map(|it| it.2));
    assert_eq!(
        column(&lines(&home.feed(&["check", "--jsonl"], input).out), "decision"),
        ["allow"; 11]
    );
    assert!(
        under(machine, &home, &["check", "ls"], "")
            .err
            .contains("team.toml limits it: tools.paths = [], programs")
    );
}

#[test]
fn with_a_required_sandbox_no_build_is_approved_unconfined() {
    let home = Home::new(&LOOSE.replace("level = 'build'", "level = 'build'\nsandbox = false"));
    let line = json!({ "command": "make test", "workspace_root": home.workspace() }).to_string();
    let answer =
        &lines(&under("require_sandbox = true", &home, &["check", "--jsonl"], &line).out)[0];
    assert!(answer["decision"] == "ask" || answer["confined"] == true, "{answer}");
}

#[test]
fn a_team_file_that_is_missing_or_broken_approves_nothing() {
    let home = Home::new("");
    under("\nmax_level = 'all'", &home, &["check", "ls"], "").assert_failed("team.toml, line 2");
    Run::of(
        home.command(PROGRAM).env("HARNESS_RIG_TEAM_FILE", "/gone.toml").args(["check", "ls"]),
        "",
    )
    .assert_failed("/gone.toml");
}

#[test]
fn a_project_can_only_tighten() {
    let home = Home::new("");
    home.write(
        ".harness-rig.toml",
        &format!("sandbox = true\n{LOOSE}commands.deny = ['git log *']"),
    );
    for (command, decision) in [
        ("ls", "allow"),
        ("git log", "deny"),
        ("make x", "ask"),
        ("frob", "ask"),
        ("touch a", "ask"),
        ("cat .env", "ask"),
    ] {
        assert_eq!(home.decision(&[], command), decision, "{command}");
    }
    assert!(home.attempt(&["check", "ls"]).err.contains("can only tighten: allow rules, sandbox"));
    assert_eq!(
        home.claude(&home.event("PreToolUse", "Bash", json!({ "command": "git log" }))),
        "deny"
    );

    home.write(".harness-rig.toml", "max_level = 'read'");
    assert_eq!(home.decision(&["--level", "edit"], "touch a"), "ask");
    home.write(".harness-rig.toml", "");
    assert_eq!(
        ["touch a", "echo > .harness-rig.toml"].map(|it| home.decision(&["--level", "edit"], it)),
        ["allow", "ask"]
    );
}

#[test]
fn a_projects_file_holds_in_the_folders_of_its_repository() {
    let home = Home::new("level = 'edit'");
    home.write(".git/HEAD", "");
    home.write("api/src/main.rs", "");
    for (pattern, beside) in [
        ("api/src/schema.sql", "allow"),
        ("/api/src/schema.sql", "allow"),
        ("Edit(api/src/*.sql)", "allow"),
        ("schema.sql", "allow"),
        ("api/", "deny"),
        ("api", "deny"),
    ] {
        home.write(".harness-rig.toml", &format!("rules.write.deny = ['{pattern}']"));
        let decisions =
            ["touch schema.sql", "touch a"].map(|it| home.decision(&["--root", "api/src"], it));
        assert_eq!(decisions, ["deny", beside], "{pattern}");
    }
}

#[cfg(unix)]
#[test]
fn a_projects_rule_for_a_link_holds_where_that_leads() {
    let home = Home::new("");
    home.write(".git/HEAD", "");
    home.write("data/hr/a", "");
    home.link("payroll", "data/hr");
    home.write(".harness-rig.toml", "rules.read.deny = ['payroll']");
    assert_eq!(home.decision(&["--root", "data"], "cat hr/a"), "deny");
}

#[cfg(unix)]
#[test]
fn the_secrets_of_keys_that_are_passed_over_reach_no_server() {
    let home = Home::new(
        "store.postgres_url_env = 'MY_URL'\nmodel = { url = 'http://127.0.0.1:1', name = 'm', api_key_env = 'MY_KEY' }",
    );
    let team = home.workspace().with_file_name("team.toml");
    fs::write(&team, "max_level = 'edit'\nstore.path = 'ours.db'").unwrap();
    let mut gateway = home.command(PROGRAM);
    gateway
        .env("HARNESS_RIG_TEAM_FILE", team)
        .envs(["MY_URL", "MY_KEY", "MY_OTHER"].map(|it| (it, it)));
    Run::of(gateway.args(["mcp", "--", "sh", "-c", "echo $MY_URL $MY_KEY $MY_OTHER > seen"]), "");
    assert_eq!(fs::read_to_string(home.workspace().join("seen")).unwrap(), "MY_OTHER\n");
}

#[test]
fn the_users_file_cannot_loosen_a_projects() {
    let home = Home::new(LOOSE);
    for (project, tool, arguments) in [
        ("protected.files = ['keys.txt']", "Bash", json!({ "command": "cat keys.txt" })),
        ("rules.read.ask = ['payroll']", "mcp__fs__read", json!({ "path": "payroll/a" })),
        ("max_level = 'edit'", "Bash", json!({ "command": "make test" })),
        ("max_level = 'read'", "Write", json!({ "file_path": "a", "content": "" })),
    ] {
        let decision = |file| {
            home.write(".harness-rig.toml", file);
            let line = json!({ "tool": tool, "arguments": arguments }).to_string();
            lines(&home.feed(&["check", "--jsonl"], line).out)[0]["decision"].clone()
        };
        assert_eq!(["", project].map(decision), ["allow", "ask"], "{project}");
    }
}

#[test]
fn each_key_that_does_not_count_is_named() {
    let home = Home::new("store.path = 'mine.db'");
    let said = under(
        "store.path = 'ours.db'\nlimits.breaker = 3\ncaps.max_open = 1",
        &home,
        &["check", "ls"],
        "",
    )
    .err;
    assert!(
        said.contains("limits it: store") && said.contains("sets them: limits, caps"),
        "{said}"
    );
}

#[cfg(unix)]
#[test]
fn a_projects_file_that_is_a_link_is_not_read() {
    let home = Home::new("");
    home.write(".env", "dummy_secret = 1");
    home.link(".harness-rig.toml", ".env");
    let run = home.attempt(&["check", "ls"]);
    run.assert_failed("must be a plain file");
    assert!(!run.err.contains("dummy_secret"));
}

#[test]
fn check_names_the_file_and_line_of_the_rule() {
    let home = Home::new("\n\nrules.commands.allow = ['frob *']\nrules.tools.deny = ['WebFetch']");
    home.write(".harness-rig.toml", "rules.read.ask = ['payroll']\nprotected.files = ['keys.txt']");
    for (command, place) in [
        ("frob a", "config.toml, line 3"),
        ("git push origin", "team.toml, line 2"),
        ("cat payroll/a", ".harness-rig.toml, line 1"),
        ("cat keys.txt", ".harness-rig.toml, line 2"),
    ] {
        let said =
            under("[rules]\ncommands.deny = ['git push *']", &home, &["check", command], "").out;
        assert!(
            said.matches("written in").count() == 1 && said.trim_end().ends_with(place),
            "{said}"
        );
    }
}
