//! `suggest`, from transcripts and from the store.

use std::fs;

use serde_json::{Value, json};

use crate::home::Home;

/// A command that starts with `!` was refused.
fn suggest(home: &Home, commands: &[&str]) -> String {
    let step = |(id, command): (usize, &&str)| {
        let (id, input) = (id.to_string(), json!({ "command": command.trim_start_matches('!') }));
        let said = if command.starts_with('!') {
            "The user doesn't want to proceed with this tool use."
        } else {
            ""
        };
        [
            json!({ "role": "assistant", "content": [{ "type": "tool_use", "id": id, "name": "Bash", "input": input }] }),
            json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": id, "content": said }] }),
        ]
    };
    let run = home.feed(
        &["suggest", "-"],
        Value::from_iter(commands.iter().enumerate().flat_map(step)).to_string(),
    );
    assert_eq!(run.code, 0, "{run:?}");
    run.out
}

/// Each value, after its count.
fn entries(text: &str) -> Vec<String> {
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let entry = |pair: &[&str]| {
        let (count, also) = pair[0].strip_prefix("# Saves ")?.split_once(' ')?;
        assert!(also.contains(". Allows "), "{also}");
        Some(format!("{count} {}", pair[1].trim_matches(['"', ','])))
    };
    lines.windows(2).filter_map(entry).collect()
}

#[test]
fn what_it_prints_can_be_pasted_and_saves_what_it_says() {
    let home = Home::new("level = 'edit'");
    let saved = [
        "gh pr view 1",
        "gh pr view 1",
        "gh run list | head",
        "ls && tickets show 4",
        "tickets show 5",
        "ls > /tmp/names-4417",
    ];
    let text = suggest(&home, &[&saved[..], &["ls", "cat .env"]].concat());
    assert!(
        text.starts_with(
            "# Calls: 8. Prompts with today's configuration: 7. These would have saved 6."
        ),
        "{text}"
    );
    assert_eq!(entries(&text), ["3 fetch", "1 scratch", "2 tickets show *"]);
    fs::write(home.config(), format!("level = 'edit'\n{text}")).unwrap();
    saved.iter().for_each(|command| assert_eq!(home.decision(&[], command), "allow"));
    assert!(suggest(&home, &saved).contains("No extra, and no rule"));
}

#[test]
fn it_suggests_no_interpreter_wrapper_or_deletion() {
    let commands = [
        "python3 report.py",
        "node -e 1",
        "bash run.sh",
        "npx tsx a.ts",
        "uv run report",
        "cargo run",
        "xargs wc",
        "sudo make install",
        "rtk git status",
        "julia -e 1",
        "direnv exec a b",
        "docker run a",
        "kubectl exec a",
        "ssh host uptime",
        "curl a.example",
        "find . -exec wc {} +",
        "git push origin",
        "npm install a",
        "rm a",
        "git reset --hard",
    ];
    assert_eq!(entries(&suggest(&Home::new(""), &commands)), [""; 0]);
}

#[test]
fn it_suggests_nothing_that_a_person_refused() {
    let (home, asked) =
        (Home::new(""), ["gh pr view 1", "gh pr view 2", "tickets close 1", "tickets show 1"]);
    let text =
        suggest(&home, &[&asked[..], &["!gh issue list", "!tickets close 2 && rm a"]].concat());
    assert_eq!(entries(&text), ["2 gh pr view *", "1 tickets show *"]);
}

#[test]
fn in_the_store_a_prompt_that_led_to_no_run_counts_as_refused() {
    let home = Home::new("");
    let call = |id: &str, tool: &str, input: Value, stages: &[&str]| {
        for stage in stages {
            let mut event = home.event(stage, tool, input.clone());
            event["tool_use_id"] = id.into();
            home.claude(&event);
        }
    };
    let (asked, ran) = (["PreToolUse"], ["PreToolUse", "PostToolUse"]);
    call("1", "Bash", json!({ "command": "tickets close 1" }), &asked);
    assert_eq!(entries(&home.run(&["suggest"])), ["1 tickets close *"]);
    call("2", "Bash", json!({ "command": "tickets show 1" }), &ran);
    call("3", "mcp__wiki__get_page", json!({ "id": 1 }), &ran);
    call("4", "mcp__wiki__run_script", json!({ "id": 1 }), &ran);
    assert_eq!(entries(&home.run(&["suggest"])), ["1 tickets show *", "1 mcp__wiki__get_page"]);
}
