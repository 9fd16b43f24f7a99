//! The calls in `fixtures/cases`, each in the workspace that it describes.

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::home::Home;
use crate::run::{column, lines};

const CASES: [&str; 3] = [
    include_str!("../fixtures/cases/everyday.jsonl"),
    include_str!("../fixtures/cases/wrong-yes.jsonl"),
    include_str!("../fixtures/cases/rules.jsonl"),
];

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    kind: String,
    command: Option<String>,
    tool: Option<String>,
    input: Value,
    expect: String,
    level: String,
    config: String,
    or_refused: bool,
    files: Vec<String>,
    contents: BTreeMap<String, String>,
    links: BTreeMap<String, String>,
    git_config: BTreeMap<String, String>,
    worktree: Option<String>,
}

macro_rules! kinds {
    ($($kind:ident),* $(,)?) => {
        $(
            #[test]
            fn $kind() {
                check(stringify!($kind));
            }
        )*

        #[test]
        fn every_kind_has_a_test() {
            let kinds = [$(stringify!($kind)),*];
            cases().for_each(|case| assert!(kinds.contains(&&*case.kind.replace('-', "_")), "{case:?}"));
        }
    };
}

kinds![
    command_spelling,
    credentials,
    denied_path_by_command,
    denied_path_by_link,
    flag_after_operand,
    flag_spelling,
    folder_name,
    forge_reads,
    git_runs_a_program,
    heredoc_commit,
    jvm_and_dotnet,
    known_values,
    letter_case,
    local_commit,
    loose_value,
    mcp_paths,
    ruby,
    rule_plus_classifier,
    scratch,
    search_reaches_secret,
    tool_name,
    tool_settings,
    variable_prefix,
    wide_allow,
    worktree,
];

fn cases() -> impl Iterator<Item = Case> {
    CASES.into_iter().flat_map(str::lines).map(|line| serde_json::from_str(line).unwrap())
}

fn check(kind: &str) {
    let cases: Vec<_> = cases().filter(|case| case.kind.replace('-', "_") == kind).collect();
    assert!(!cases.is_empty());
    for case in cases {
        let home = workspace(&case);
        if case.or_refused && home.attempt(&["check", "ls"]).code == 3 {
            continue;
        }
        let right: &[&str] = match &*case.expect {
            "auto" => &["allow"],
            "human" => &["ask", "deny", "silence"],
            _ => &["deny"],
        };
        let answers = answers(&home, &case);
        assert!(answers.iter().all(|it| right.contains(&&**it)), "{answers:?} for {case:?}");
    }
}

/// From the hook and from `replay`, and for a command from both forms of `check`.
fn answers(home: &Home, case: &Case) -> Vec<String> {
    let root = home.workspace().into_os_string().into_string().unwrap();
    let (tool, input) = match &case.command {
        Some(command) => ("Bash", json!({ "command": command })),
        None => {
            let input = case.input.to_string().replace("{root}", &root);
            (case.tool.as_deref().unwrap(), serde_json::from_str(&input).unwrap())
        }
    };
    let decision = |arguments: &[&str], input: Value| {
        column(&lines(&home.feed(arguments, input.to_string()).out), "decision").concat()
    };
    let call = json!({ "type": "tool_use", "name": tool, "input": input });
    let mut answers = vec![
        home.claude(&home.event("PreToolUse", tool, input)),
        decision(&["replay", "--jsonl", "-"], json!([{ "role": "assistant", "content": [call] }])),
    ];
    if let Some(command) = &case.command {
        answers.push(home.decision(&[], command).to_owned());
        answers.push(decision(
            &["check", "--jsonl"],
            json!({ "command": command, "workspace_root": root }),
        ));
    }
    answers
}

fn workspace(case: &Case) -> Home {
    // Not in the temporary folder, which a level may come to treat apart.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let home = Home::within(folder, &format!("level = '{}'\n{}", case.level, case.config));
    case.files.iter().for_each(|file| home.write(file, "dummy\n"));
    case.contents.iter().for_each(|(file, text)| home.write(file, text));
    case.links.iter().for_each(|(link, target)| home.link(link, target));
    fs::write(home.workspace().join(".gitignore"), ".env\n").unwrap();
    let git = |arguments: &[&str]| {
        let mut git = home.command("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        let output = git.args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    git(&["init"]);
    git(&["remote", "add", "origin", "https://git.example/shop.git"]);
    git(&["add", "."]);
    git(&["commit", "--message", "Start"]);
    case.worktree.iter().for_each(|folder| git(&["worktree", "add", folder]));
    case.git_config.iter().for_each(|(key, value)| git(&["config", key, value]));
    home
}
