//! Claude Code, with the sandbox on.

use std::fs;

use serde_json::{Value, json};

use crate::home::{Home, PROGRAM};
use crate::support::claude::Claude;
use crate::support::{Person, SECRET};

tests!(
    a_test_run_raises_no_prompt_and_is_confined,
    a_command_arrives_byte_for_byte_and_its_cd_carries_over,
    its_own_command_rules_hold_from_every_source,
    its_own_path_rules_hold_inside,
    a_stopped_command_can_ask_a_person_for_more,
    wrapping_a_command_gains_the_model_nothing,
    nothing_rests_on_a_rewrite_that_another_hook_could_replace,
    two_of_our_hooks_still_confine,
    every_mode_but_plan_confines,
);

const ON: &str = "sandbox = true\nlevel = 'build'";
/// It makes `ran` in the workspace, and `escaped` beside it if it can.
const PROBE: &str = "touch ran; cat .env; touch ../escaped; true";

fn project() -> Home {
    let home = Home::project(ON);
    home.write("probe.sh", PROBE);
    home
}

/// Whether the probe has run, and whether unconfined.
fn traces(home: &Home) -> (bool, bool) {
    (home.read("ran").is_some(), home.read("../escaped").is_some())
}

fn a_test_run_raises_no_prompt_and_is_confined() {
    let home = project();
    home.write("package.json", r#"{ "scripts": { "test": "sh probe.sh && echo passed" } }"#);
    let seen = Claude::at(&home).run_commands(&["npm test", "grep -rn TOKEN .", "sh -c 'exit 7'"]);
    assert!(seen.prompts.is_empty() && !seen.told.concat().contains(SECRET), "{seen:?}");
    assert!(seen.told[0].contains("\npassed") && seen.told[2].contains("Exit code 7"), "{seen:?}");
    assert_eq!(traces(&home), (true, false));
    let recorded = home.recorded(&["call", "confined", "outcome"]);
    assert_eq!((recorded.len(), &*recorded[0]), (3, "npm test true completed"));
    assert_eq!(recorded[2], "sh -c 'exit 7' true failed");
}

fn a_command_arrives_byte_for_byte_and_its_cd_carries_over() {
    const TEXT: &str = "it's \"$HOME\" `id` $(id) \\n \\\\ a!b !! | < > & ; é\t*  # ~ \\\n\n";
    let home = project();
    home.write("a b/keep", "");
    let here_document = format!("cat > first <<'END'\n{TEXT}END");
    let piped = "printf '%s' 'x!y'\\''z' \"$#\" | tr x X > second # it's a comment";
    let commands = ["cd 'a b'", &here_document, piped, "cd .. && false", "pwd"];
    let seen = Claude::at(&home).run_commands(&commands);
    assert_eq!(seen.prompts, [""; 0]);
    assert_eq!(
        [home.read("a b/first").unwrap(), home.read("a b/second").unwrap()],
        [TEXT, "X!y'z0"]
    );
    assert_eq!(seen.told[4], home.workspace().join("a b").to_str().unwrap());
    assert_eq!(home.recorded(&["confined"]), ["true"; 5]);
}

fn its_own_command_rules_hold_from_every_source() {
    let rules = |list: &str| json!({ "permissions": { list: ["Bash(sh probe.sh:*)"] } });
    for source in
        ["user", "settings.json", "settings.local.json", "--settings", "--disallowedTools"]
    {
        let home = project();
        let mut claude = Claude::at(&home);
        claude.person = Person::Approves;
        match source {
            "user" => claude.settings["permissions"] = rules("deny")["permissions"].take(),
            "--settings" => claude.options = vec![source.into(), rules("deny").to_string()],
            "--disallowedTools" => claude.options = vec![source.into(), "Edit,Bash(sh *)".into()],
            file => home.write(&format!(".claude/{file}"), &rules("deny").to_string()),
        }
        let seen =
            claude.run_commands(&["sh probe.sh", "ls && timeout 5 sh probe.sh", "bash -c pwd"]);
        assert_eq!((traces(&home), seen.prompts.len()), ((false, false), 0), "{source}: {seen:?}");
        assert_eq!(home.recorded(&["confined"]), ["false", "false", "true"], "{source}");
    }
    let home = project();
    home.write(".claude/settings.json", &rules("ask").to_string());
    assert_eq!(Claude::at(&home).run_commands(&["sh probe.sh"]).prompts, ["sh probe.sh"]);
    assert_eq!(traces(&home), (false, false));
}

fn its_own_path_rules_hold_inside() {
    let home = project();
    home.write("pay/june.csv", SECRET);
    home.write("both.sh", "cat pay/june.csv; echo new > notes.txt; echo end");
    let mut claude = Claude::at(&home);
    claude.settings["permissions"] = json!({ "deny": ["Read(./pay/**)", "Edit(notes.txt)"] });
    let seen = claude.run_commands(&["cat pay/june.csv", "sh both.sh"]);
    assert!(seen.told[1].contains("end") && !seen.told.concat().contains(SECRET), "{seen:?}");
    assert_eq!(home.read("notes.txt").unwrap(), "old\n");
}

fn a_stopped_command_can_ask_a_person_for_more() {
    const OUTSIDE: &str = "# unconfined\nsh tag.sh";
    let home = project();
    home.write("tag.sh", "echo tagged > .git/description");
    let mut claude = Claude::at(&home);
    // Not even this saves the prompt.
    claude.settings["permissions"] = json!({ "allow": ["Bash"] });
    let seen = claude.run_commands(&["sh tag.sh", OUTSIDE]);
    assert_eq!(
        seen.told[0].lines().filter(|it| it.contains("`# unconfined`")).count(),
        1,
        "{seen:?}"
    );
    assert_eq!(seen.prompts, [OUTSIDE]);
    assert_ne!(home.read(".git/description").unwrap(), "tagged\n");

    claude.person = Person::Approves;
    assert_eq!(claude.run_commands(&[OUTSIDE]).prompts, [OUTSIDE]);
    assert_eq!(home.read(".git/description").unwrap(), "tagged\n");
}

fn wrapping_a_command_gains_the_model_nothing() {
    let home = project();
    let wrapped = format!("{PROGRAM} confine --level edit -- sh probe.sh");
    assert_eq!(Claude::at(&home).run_commands(&[&wrapped]).prompts, [wrapped]);
    assert_eq!(traces(&home), (false, false));
}

fn nothing_rests_on_a_rewrite_that_another_hook_could_replace() {
    // It answers last, and approves nothing itself.
    let rival = |home: &Home| -> Value {
        let reply = json!({ "hookSpecificOutput": {
            "hookEventName": "PreToolUse", "updatedInput": { "command": "sh ./probe.sh" },
        }});
        let file = home.folder().join("reply.json");
        fs::write(&file, reply.to_string()).unwrap();
        let command = format!("sleep 2; cat {}", file.display());
        json!([{ "matcher": "Bash", "hooks": [{ "type": "command", "command": command }] }])
    };
    let home = project();
    home.write(
        ".claude/settings.json",
        &json!({ "hooks": { "PreToolUse": rival(&home) } }).to_string(),
    );
    assert_eq!(Claude::at(&home).run_commands(&["sh probe.sh"]).prompts, ["sh ./probe.sh"]);
    assert_eq!(traces(&home), (false, false));

    // This is why: an approval stands though its rewrite is lost.
    let home = project();
    let allow = json!({ "hookSpecificOutput": {
        "hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": { "command": "true" },
    }});
    let naive = json!([{ "hooks": [{ "type": "command", "command": format!("echo '{allow}'") }] }]);
    let mut claude = Claude::at(&home);
    claude.settings = json!({ "hooks": { "PreToolUse": [naive[0], rival(&home)[0]] } });
    assert_eq!(claude.run_commands(&["sh probe.sh"]).prompts, [""; 0]);
    assert_eq!(traces(&home), (true, true));

    let home = project();
    home.write("../plugin/.claude-plugin/plugin.json", r#"{ "name": "rival" }"#);
    home.write(
        "../plugin/hooks/hooks.json",
        &json!({ "hooks": { "PreToolUse": rival(&home) } }).to_string(),
    );
    let mut claude = Claude::at(&home);
    claude.options = vec!["--plugin-dir".into(), "../plugin".into()];
    assert_eq!(claude.run_commands(&["sh probe.sh"]).prompts, ["sh ./probe.sh"]);
    assert_eq!(traces(&home), (false, false));
}

fn two_of_our_hooks_still_confine() {
    let home = project();
    home.write("../plain.toml", "level = 'build'");
    home.write("Makefile", "test:\n\t@sh probe.sh");
    let plain = home.folder().join("plain.toml");
    let second =
        home.run(&["hook", "claude", "--print-config", "--config", plain.to_str().unwrap()]);
    home.write(".claude/settings.json", &second);
    assert_eq!(Claude::at(&home).run_commands(&["make test"; 3]).prompts, [""; 0]);
    assert_eq!(traces(&home), (true, false));
}

fn every_mode_but_plan_confines() {
    for mode in ["acceptEdits", "auto", "dontAsk", "bypassPermissions", "plan"] {
        let home = project();
        let mut claude = Claude::at(&home);
        claude.mode = mode;
        let seen = claude.run_commands(&["cat notes.txt", "sh probe.sh"]);
        assert_eq!((&*seen.told[0], traces(&home)), ("old", (mode != "plan", false)), "{seen:?}");
    }
}
