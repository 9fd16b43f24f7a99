//! Rules for the names of tools.

use serde_json::json;

use crate::home::Home;

fn answer(rules: &str, tool: &str) -> String {
    let home = Home::new(&format!("level = 'edit'\naccess.tools = 'allow'\nrules.tools.{rules}"));
    let input = json!({ "command": "ls", "file_path": "a", "notebook_path": "a", "pattern": "a" });
    home.claude(&home.event("PreToolUse", tool, input))
}

#[test]
fn a_deny_rule_hits_the_tool_that_its_author_meant() {
    const DELETE: &str = "mcp__my-files__delete";
    for (rule, hit, missed) in [
        ("Bash", "Bash", "Read"),
        ("Bash", "Monitor", "Write"),
        ("bash", "Bash", "BashOutput"),
        ("Bash(*)", "Bash", "Read"),
        ("Read", "Read", "Write"),
        ("Edit", "NotebookEdit", "Read"),
        ("WebFetch", "WebFetch", "WebSearch"),
        (" Web*\u{a0}", "WebSearch", "Bash"),
        ("Task", "Agent", "TaskList"),
        ("mcp__my-files", DELETE, "mcp__my-files2__delete"),
        ("mcp__my-files__", DELETE, "mcp__other__delete"),
        ("mcp__my_files__*", DELETE, "mcp__other__delete"),
        ("mcp__my\u{2013}files:*", DELETE, "mcp__other__delete"),
        ("my-files", DELETE, "mcp__other__delete"),
        ("delete", DELETE, "mcp__my-files__undelete"),
        ("del[a-e]*", DELETE, "mcp__my-files__read"),
        ("my-files/delete", DELETE, "mcp__other__delete"),
        ("MCP__My-Files__Delete", DELETE, "mcp__my-files__read"),
        ("mcp__*__{drop,delete}", DELETE, "mcp__my-files__no_drop"),
    ] {
        let answers = [hit, missed].map(|tool| answer(&format!("deny = ['{rule}']"), tool));
        assert_eq!(answers, ["deny", "allow"], "{rule}");
    }
    assert_eq!(answer("ask = ['Write']", "Write"), "ask");
}

#[test]
fn a_rule_that_names_no_tool_is_refused_with_the_spelling_that_would_work() {
    for (rule, advice) in [
        ("Bash(git push:*)", r#"write "git push:*" under `rules.commands`"#),
        ("Edit(/vendor/**)", r#"write "vendor/**" under `rules.write`"#),
        ("WebFetch(domain:example.com)", r#"write "WebFetch""#),
        ("Edit|Write", r#"write "Edit", "Write""#),
        ("Edit, Write", r#"write "Edit", "Write""#),
        ("^mcp__files__.*$", r#"write "mcp__files__*""#),
        ("mcp__[", "well-formed glob"),
        (" ", "expected the name of a tool"),
    ] {
        let run = Home::new(&format!("\nrules.tools.deny = ['{rule}']")).attempt(&["check", "ls"]);
        run.assert_failed("config.toml, line 2: ");
        run.assert_failed(advice);
    }
}

#[test]
fn an_allow_rule_takes_a_name_as_it_is_and_says_if_it_allows_nothing() {
    let home = Home::new("rules.tools.allow = ['Bash', 'mcp__files', 'delete', 'Web*']");
    let answer = |tool| home.claude(&home.event("PreToolUse", tool, json!({ "command": "rm a" })));
    assert_eq!(
        ["Bash", "mcp__files__delete", "WebFetch"].map(answer),
        ["silence", "silence", "allow"]
    );
    let warnings = home.attempt(&["check", "ls"]).err;
    assert!(
        warnings.contains("`rules.commands`") && warnings.contains("mcp__files__*"),
        "{warnings}"
    );
    assert_eq!(Home::new("rules.tools.allow = ['*']").decision(&[], "rm a"), "ask");
}

#[test]
fn the_printed_hooks_see_every_tool() {
    for host in ["claude", "codex"] {
        let printed = Home::new("").run(&["hook", host, "--print-config"]);
        let settings: serde_json::Value = serde_json::from_str(&printed).unwrap();
        for stage in ["PreToolUse", "PermissionRequest", "PostToolUse"] {
            assert_eq!(settings["hooks"][stage][0]["matcher"], ".*");
        }
    }
}
