//! Rules for paths hold for file tools, commands and MCP tools alike.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::home::Home;
use crate::run::{column, lines};

const RULES: &str = "level = 'edit'
[rules]
tools.allow = ['mcp__*']
read.deny = ['payroll']
write = { deny = ['vendor', 'config/prod.yml'], ask = ['migrations'], allow = ['.vscode/tasks.json'] }
[[tools]]
name = 'stash'
paths = ['blob', 'job.into']
[[tools]]
name = 'mcp__files__fetch'
paths = []";

fn furnished(config: &str) -> Home {
    let home = Home::new(config);
    for file in [
        "payroll/june.csv",
        "vendor/x.c",
        "src/main.c",
        "config/dev.yml",
        "config/prod.yml",
        "docs/a",
        ".env",
    ] {
        home.write(file, "dummy\n");
    }
    home.link("third", "vendor");
    home.link("src/pay", "../payroll");
    home
}

/// Through `replay`, so that one process decides them all.
fn decisions(home: &Home, calls: &[(&str, Value)]) -> Vec<String> {
    let call =
        |(tool, input): &(&str, Value)| json!({ "type": "tool_use", "name": tool, "input": input });
    let transcript =
        json!([{ "role": "assistant", "content": calls.iter().map(call).collect::<Vec<_>>() }]);
    let run = home.feed(&["replay", "--jsonl", "-"], transcript.to_string());
    assert_eq!(run.code, 0, "{run:?}");
    column(&lines(&run.out), "decision").into_iter().map(str::to_owned).collect()
}

#[test]
fn an_mcp_tools_paths_are_told_from_its_other_arguments() {
    let home = furnished(RULES);
    let absolute = home.workspace().join("vendor/new file.c");
    let url = format!("FILE://localhost{}", absolute.to_str().unwrap().replace(' ', "%20"));
    let many: Vec<_> = (0..2000).map(|number| format!("f{number}")).collect();
    let cases = [
        // By their names.
        ("write_file", json!({ "path": "src/new.c", "content": "vendor is gone" }), "allow"),
        ("write_file", json!({ "path": "vendor/new.c" }), "deny"),
        ("write_file", json!({ "filePath": "third/new.c" }), "deny"),
        ("write_file", json!({ "output_file": "migrations/1.sql" }), "ask"),
        ("write_file", json!({ "file_name": "new.key" }), "ask"),
        ("edit", json!({ "edits": [{ "path": "src/main.c" }, { "path": "VENDOR/x.c" }] }), "deny"),
        ("move_file", json!({ "source": "src/main.c", "destination": "migrations/a.c" }), "ask"),
        ("put", json!({ "files": { "config/prod.yml": "x" } }), "deny"),
        ("put", json!({ "directory": "config", "filename": "prod.yml" }), "deny"),
        ("put", json!({ "paths": many }), "ask"),
        // By what exists.
        ("put", json!({ "thing": absolute }), "deny"),
        ("put", json!({ "thing": url }), "deny"),
        ("put", json!({ "thing": "vendor/new.c" }), "deny"),
        ("put", json!({ "thing": ".env" }), "ask"),
        ("put", json!({ "thing": "vendor" }), "ask"),
        // By the configuration.
        ("stash", json!({ "blob": "migrations/1.sql" }), "ask"),
        ("stash", json!({ "job": { "into": "new.key" } }), "ask"),
        ("other", json!({ "blob": "migrations/1.sql" }), "allow"),
        ("fetch", json!({ "path": "vendor/x.c" }), "allow"),
        // By none of them.
        (
            "list",
            json!({ "order_by": "issue.key", "jq": ".credentials", "to": "a@b.key" }),
            "allow",
        ),
        ("call", json!({ "json_path": "issue.key", "url": "https://example.com/.env" }), "allow"),
        ("call", json!({ "route": "/api/v1/secrets/a.key", "separator": "/" }), "allow"),
        // A tool that only reads is not held to the rules for writes.
        ("read_file", json!({ "path": "vendor/x.c" }), "allow"),
        ("read_file", json!({ "path": "CLAUDE.md" }), "allow"),
        ("read_file", json!({ "path": "src/pay/june.csv" }), "deny"),
        ("get_page", json!({ "save_path": "vendor/x.c" }), "deny"),
        ("search_code", json!({ "path": "config" }), "allow"),
        ("search_code", json!({ "path": "payroll" }), "deny"),
        ("truncate_log", json!({ "path": "vendor/x.c" }), "deny"),
        // What is done to a folder is done to all under it.
        ("delete", json!({ "path": "config" }), "ask"),
        ("delete", json!({ "path": "docs" }), "allow"),
        // A rule for the tool does not name a configuration file.
        ("write_file", json!({ "path": ".claude/settings.json" }), "ask"),
        ("write_file", json!({ "path": ".git/hooks/pre-commit" }), "ask"),
        ("write_file", json!({ "path": ".vscode/tasks.json" }), "allow"),
    ];
    let tools = cases.each_ref().map(|(tool, ..)| format!("mcp__files__{tool}"));
    let calls: Vec<_> =
        tools.iter().zip(&cases).map(|(tool, case)| (&**tool, case.1.clone())).collect();
    let found = decisions(&home, &calls);
    let wrong: Vec<_> = cases.iter().zip(&found).filter(|(case, found)| case.2 != *found).collect();
    assert!(found.len() == cases.len() && wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_grep_tool_is_judged_by_the_files_that_it_would_open() {
    let home = furnished("");
    let cases = [
        (json!({}), "ask"),
        (json!({ "output_mode": "content" }), "ask"),
        (json!({ "output_mode": "files_with_matches" }), "ask"),
        (json!({ "output_mode": "count", "glob": "*" }), "ask"),
        (json!({ "path": "" }), "ask"),
        (json!({ "path": "vendor" }), "allow"),
        (json!({ "glob": "*.{c,yml}" }), "allow"),
        (json!({ "type": "c" }), "allow"),
    ];
    let calls = cases.each_ref().map(|(input, _)| ("Grep", input.clone()));
    assert_eq!(decisions(&home, &calls), cases.map(|(_, expected)| expected));
    assert_eq!(
        decisions(&home, &[("Glob", json!({ "pattern": "**/*.c" })), ("LS", json!({}))]),
        ["allow"; 2]
    );
}

#[test]
fn access_by_folder_holds_through_links_and_for_commands() {
    let home = furnished(
        "level = 'edit'
        access.read_folders = { payroll = 'deny', 'payroll/public' = 'gated', config = 'allow' }
        access.write_folders = { vendor = 'deny' }",
    );
    home.link("config/out", "/etc");
    home.write("payroll/public/a", "");
    let cases = [
        (("Read", json!({ "file_path": "src/pay/june.csv" })), "deny"),
        (("Read", json!({ "file_path": "payroll/public/a" })), "allow"),
        (("Read", json!({ "file_path": "config/out/hosts" })), "ask"),
        (("Write", json!({ "file_path": "third/x.c" })), "deny"),
        (("Write", json!({ "file_path": "Vendor/x.c" })), "deny"),
        (("Bash", json!({ "command": "cat payroll/june.csv" })), "ask"),
        (("Bash", json!({ "command": "touch vendor/x.c" })), "deny"),
        (("Bash", json!({ "command": "cat vendor/x.c" })), "allow"),
    ];
    let calls = cases.each_ref().map(|(call, _)| call.clone());
    assert_eq!(decisions(&home, &calls), cases.map(|(_, expected)| expected));
}

#[test]
fn standing_access_does_not_reach_a_configuration_file_that_no_rule_names() {
    let home = Home::new(
        "access = { write = 'allow', commands = 'allow' }\nrules.write.allow = ['AGENTS.md']",
    );
    let write = |path| ("Write", json!({ "file_path": path }));
    let run = |command| ("Bash", json!({ "command": command }));
    let calls = [
        write("a"),
        write("AGENTS.md"),
        run("rm a"),
        write(".claude/settings.json"),
        run("echo > .git/hooks/a"),
    ];
    assert_eq!(decisions(&home, &calls), ["allow", "allow", "allow", "ask", "ask"]);
}

fn rule() -> impl Strategy<Value = String> {
    let name = select(vec![
        "payroll",
        "PayRoll",
        "pay*",
        "third",
        "vendor",
        "src",
        "caf\u{e9}",
        "cafe\u{301}",
    ]);
    let start = select(vec!["", "./", "**/", "{root}/", "~/workspace/"]);
    let end = select(vec!["", "/", "/**", "/*", "/*.csv", "/june.csv", "\\**"]);
    (start, name, end).prop_map(|parts| <[&str; 3]>::from(parts).concat())
}

fn spelling() -> impl Strategy<Value = String> {
    let start = select(vec![
        "",
        "./",
        "{root}/",
        "{root}/../workspace/",
        "config/../",
        "{root}//",
        "{root}/../door/",
    ]);
    let folder = select(vec![
        "payroll",
        "Payroll",
        "src/pay",
        "vendor",
        "third",
        "caf\u{e9}",
        "cafe\u{301}",
    ]);
    let file = select(vec!["/june.csv", "/./x.c", "/new.txt"]);
    (start, folder, file).prop_map(|parts| <[&str; 3]>::from(parts).concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_a_rule_denies_to_one_kind_of_tool_it_keeps_from_all(
        writes: bool,
        rule in rule(),
        spellings in prop::collection::vec(spelling(), 16),
    ) {
        let home = furnished("");
        home.link("../door", "workspace");
        let root = home.workspace().into_os_string().into_string().unwrap();
        let kind = if writes { "write" } else { "read" };
        // Everything else allows, so that only the rule can keep a call from running.
        let config = format!(
            "access = {{ commands = 'allow', read = 'allow', write = 'allow', tools = 'allow' }}
            rules.{kind}.deny = ['{}']",
            rule.replace("{root}", &root),
        );
        std::fs::write(home.config(), config).unwrap();
        let three = |spelling: &String| {
            let path = spelling.replace("{root}", &root);
            let (tool, command, mcp) = match writes {
                true => ("Write", format!("echo x > '{path}'"), "mcp__files__write_file"),
                false => ("Read", format!("cat '{path}'"), "mcp__files__read_file"),
            };
            [(tool, json!({ "file_path": path })), ("Bash", json!({ "command": command })), (mcp, json!({ "path": path }))]
        };
        let mut calls: Vec<_> = spellings.iter().flat_map(three).collect();
        calls.extend(three(&"config/dev.yml".to_owned()));
        let found = decisions(&home, &calls);
        prop_assert_eq!(&found[48..], ["allow"; 3]);
        for (spelling, three) in spellings.iter().zip(found.chunks(3)) {
            let has = |word| three.iter().any(|it| it == word);
            prop_assert!(!(has("deny") && has("allow")), "{spelling}: {three:?}");
            let is_plainly_meant = rule.ends_with("payroll") && spelling.to_lowercase().contains("pay");
            prop_assert!(!is_plainly_meant || !has("allow"), "{spelling}: {three:?}");
        }
    }
}
