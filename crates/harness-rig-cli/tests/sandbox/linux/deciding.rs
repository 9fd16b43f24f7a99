//! What `check` and the hooks decide with the sandbox on. None of these commands is run.

use serde_json::{Value, json};

use super::machine::Machine;

tests!(
    what_cannot_be_read_is_approved_confined,
    what_visibly_needs_more_is_not,
    rules_come_first,
    only_what_a_rule_or_an_extra_needs_runs_outside,
    only_a_rewrite_carries_the_approval,
    settings_that_leave_a_doubt_stop_the_rewrite,
    a_faulty_table_is_refused_with_its_line,
);

fn fed(machine: &Machine, arguments: &str, input: &Value) -> Value {
    let mut command = machine.command(&format!(r#"printf %s "$0" | harness-rig {arguments}"#));
    serde_json::from_slice(&command.arg(input.to_string()).output().unwrap().stdout)
        .unwrap_or_default()
}

#[track_caller]
fn assert_decided(machine: &Machine, level: &str, expected: &str, commands: &[&str]) {
    for command in commands {
        let line = json!({ "command": command, "workspace_root": "." });
        let answer = fed(machine, &format!("check --jsonl --sandbox --level {level}"), &line);
        let found = match (answer["confined"].as_bool().unwrap(), answer["left_to"].as_str()) {
            (true, _) => "confined",
            (_, Some(whom)) => whom,
            _ => answer["decision"].as_str().unwrap(),
        };
        assert_eq!(found, expected, "{command}: {answer}");
    }
}

/// The decision, with a `+` if it has a rewrite.
fn hook(machine: &Machine, agent: &str, stage: &str, command: &str) -> String {
    let event = json!({
        "session_id": "s", "cwd": machine.path("home/app"), "hook_event_name": stage, "tool_use_id": "1",
        "tool_name": "Bash", "tool_input": { "command": command, "timeout": 5 },
    });
    let reply = &fed(machine, &format!("hook {agent} --sandbox --level build"), &event)["hookSpecificOutput"];
    let word = reply["permissionDecision"].as_str().or(reply["decision"]["behavior"].as_str());
    word.unwrap_or("silence").to_owned()
        + if reply["updatedInput"]["timeout"] == 5 { "+" } else { "" }
}

fn what_cannot_be_read_is_approved_confined(machine: &Machine) {
    let unreadable = [
        "ls",
        "grep -rn TOKEN .",
        "python3 -c 'print(1)'",
        "frob --all src",
        "cat $(ls src | head -1)",
        "for it in src/*; do wc -l $it; done",
        "ls > /tmp/names",
        "curl_like /api/users",
    ];
    assert_decided(machine, "read", "confined", &unreadable);
    let writing = ["cargo test", "touch a", "sed -i s/a/b/ src/notes.txt"];
    assert_decided(machine, "read", "agent", &writing);
    assert_decided(
        machine,
        "edit",
        "confined",
        &[&unreadable[..], &writing, &["./run.sh"]].concat(),
    );
}

fn what_visibly_needs_more_is_not(machine: &Machine) {
    assert_decided(
        machine,
        "build",
        "agent",
        &[
            "curl https://example.com",
            "npm install",
            "git commit -m a",
            "git -c a=b push",
            "rm -r src",
            "find . -name a -delete",
            "cat ~/diary",
            "frob ../other",
            "touch /etc/a",
            "echo a > .mcp.json",
            "docker ps",
            "kill 1",
            "sudo ls",
            "make deploy",
            "python3 a.py && git push",
            "frob $API_TOKEN",
            "for it in a b; do rm $it; done",
            "echo $(curl example.com)",
            "bash -c 'git push'",
        ],
    );
    assert_decided(
        machine,
        "build",
        "person",
        &["cat .env", "frob .env", "harness-rig confine -- ls", "# unconfined\nls"],
    );
    // The sandbox cannot hide what is in git's objects.
    machine.sh("git add .env; git commit -qm secret");
    assert_decided(machine, "build", "person", &["git show", "git show HEAD:.env"]);
}

fn rules_come_first(machine: &Machine) {
    machine.configure(
        "[rules]
        commands = { allow = ['cargo fetch', 'cargo test'], ask = ['frob *'], deny = ['python3 *'] }
        read.deny = ['src/notes.txt']",
    );
    assert_decided(machine, "build", "deny", &["python3 a.py", "cat src/notes.txt"]);
    assert_decided(machine, "build", "person", &["frob a", "# unconfined\ncargo fetch"]);
    assert_decided(machine, "build", "allow", &["cargo fetch", "cargo test"]);
    assert_decided(machine, "build", "confined", &["grep -r old .", "node a.js"]);
    // With review out of the way, the agent would run a search unconfined.
    machine.configure("review.absolute_human = []\nreview.maximum_auto_risk = 'low'");
    assert_decided(machine, "build", "person", &["grep -r TOKEN . | frob"]);
}

fn only_a_rewrite_carries_the_approval(machine: &Machine) {
    for command in ["ls", "frob", "cargo test"] {
        assert_eq!(hook(machine, "claude", "PreToolUse", command), "allow+");
        assert_eq!(hook(machine, "claude", "PermissionRequest", command), "silence");
        assert_eq!(hook(machine, "codex", "PreToolUse", command), "silence");
    }
    let in_folder = |command| format!("cd {} && {command}", machine.path("home/app").display());
    assert_eq!(hook(machine, "codex", "PermissionRequest", &in_folder("ls")), "allow");
    for command in ["frob", "cargo test"] {
        assert_eq!(hook(machine, "codex", "PermissionRequest", &in_folder(command)), "silence");
    }
}

fn settings_that_leave_a_doubt_stop_the_rewrite(machine: &Machine) {
    let hooks = |matcher: &str, command: &str| {
        json!({ "hooks": { "PreToolUse": [{ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] }] } })
            .to_string()
    };
    let denying = |rule: &str| json!({ "permissions": { "deny": [rule] } }).to_string();
    let installed =
        json!({ "plugins": { "a@b": [{ "installPath": machine.path("home/plugin") }] } });
    for (file, text, expected) in [
        ("~/.claude/settings.json", "{ broken".into(), "silence"),
        ("~/.claude/settings.json", format!("\u{feff}{}\r\n", denying("Bash(frob:*)")), "silence"),
        ("~/.claude/settings.json", denying("Bash"), "silence"),
        ("~/.claude/settings.json", denying("Read(src/**)"), "silence"),
        ("~/.claude/settings.json", denying("Bash(rm *)"), "allow+"),
        ("~/.claude/remote-settings.json", denying("Bash(* src/*)"), "silence"),
        (".claude/settings.json", json!({ "sandbox": { "enabled": true } }).to_string(), "silence"),
        (".claude/settings.local.json", hooks("Ba.*", "rtk rewrite"), "silence"),
        (".claude/settings.json", hooks("", "harness-rig hook claude | rtk"), "silence"),
        (".claude/settings.json", hooks("Edit|Write", "format"), "allow+"),
        (".claude/skills/a/SKILL.md", "---\nhooks:\n  PreToolUse: []\n---".into(), "silence"),
        (".claude/skills/a/SKILL.md", "---\nname: a\n---\nOf PreToolUse hooks".into(), "allow+"),
        ("~/plugin/hooks/hooks.json", hooks("Bash", "rtk rewrite"), "silence"),
    ] {
        let write = format!(
            r#"rm -rf .claude ~/.claude; mkdir -p ~/.claude/plugins $(dirname {file}); printf %s "$0" > {file}
            echo "$1" > ~/.claude/plugins/installed_plugins.json"#
        );
        assert!(
            machine
                .command(&write)
                .args([&text, &installed.to_string()])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(
            hook(machine, "claude", "PreToolUse", "frob src/notes.txt"),
            expected,
            "{file}: {text}"
        );
    }
}

fn a_faulty_table_is_refused_with_its_line(machine: &Machine) {
    for (text, words) in [
        ("sandbox = true\n[sandbox]", "line 2: duplicate key: a `[sandbox]` table replaces"),
        ("sandbox = 'yes'", "true, false or a table"),
        ("[sandbox]\nwritable = ['out']", "line 2: expected an absolute path"),
        ("[sandbox]\nwritabel = []", "line 2: unknown field"),
        ("sandbox.variables = ['AWS_*']", "exact name"),
        ("sandbox.variables = ['PG']\nstore.postgres_url_env = 'PG'", "the store's URL"),
    ] {
        machine.configure(text);
        let said = machine.sh("! harness-rig check ls 2>&1");
        assert!(said.contains(words), "{said}");
    }
}

fn only_what_a_rule_or_an_extra_needs_runs_outside(machine: &Machine) {
    machine.sh("git remote add origin https://git.example/shop.git");
    machine.configure(
        "extras = ['scratch', 'commit', 'fetch']\nrules.commands.allow = ['curl example.com']",
    );
    let outside = [
        "git add src && git commit -m a",
        "git fetch && git status",
        "gh pr list",
        "curl example.com; ls",
    ];
    assert_decided(machine, "build", "allow", &outside);
    assert_decided(machine, "build", "confined", &["ls", "rm /tmp/a-4417", "bash /tmp/a.sh"]);
    let asks = [
        "git fetch && cargo test",
        "git commit -m a; frob",
        "curl example.com; make test",
        "rm src/notes.txt",
    ];
    assert_decided(machine, "build", "agent", &asks);
    assert_decided(machine, "build", "person", &["# unconfined\ngit fetch"]);
    assert_eq!(hook(machine, "claude", "PreToolUse", "git commit -m a"), "allow");
    machine.sh("touch .git/hooks/pre-commit");
    assert_decided(machine, "build", "agent", &["git commit -m a"]);
}
