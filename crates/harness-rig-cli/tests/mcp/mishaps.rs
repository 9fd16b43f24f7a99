//! A gateway that is killed, a call that is sent again, and a hook in front of the same server.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::home::{Home, PROGRAM};
use crate::support::{Gateway, cancellation, choose, eventually, stateless, tool};

trials![
    nobody_waits_at_the_gate_of_a_killed_gateway,
    prune_takes_a_killed_gateways_session_and_leaves_a_running_one,
    a_yes_from_elsewhere_outlasts_a_dismissed_form,
    a_call_that_may_have_run_says_so,
    a_slow_server_gets_sigterm_first,
    behind_a_hook_a_call_is_asked_about_and_recorded_once,
    a_projects_file_holds_from_the_next_call,
    a_call_past_a_limit_is_recorded_as_denied,
];

fn killed_at_a_gate() -> (Gateway, String) {
    let mut gateway = Gateway::eliciting("");
    gateway.call(tool("send"));
    gateway.client.expect("elicitation/create");
    let id = gateway.home.open_gates()[0].id().to_string();
    gateway.process.kill().and_then(|()| gateway.process.wait()).unwrap();
    (gateway, id)
}

fn files_left(home: &Home) -> usize {
    ["waiting", "running"]
        .iter()
        .map(|folder| fs::read_dir(home.data().join(folder)).unwrap().count())
        .sum()
}

fn nobody_waits_at_the_gate_of_a_killed_gateway() {
    let (gateway, id) = killed_at_a_gate();
    assert_eq!(files_left(&gateway.home), 2);
    let output = gateway.home.command(PROGRAM).args(["gates", "approve", &id]).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(
        !output.status.success() && said.contains(&format!("nobody waits at gate {id}")),
        "{said}"
    );
    assert_eq!(
        (&*gateway.home.run(&["gates", "list"]), files_left(&gateway.home)),
        ("No gate is open.\n", 0)
    );
}

fn prune_takes_a_killed_gateways_session_and_leaves_a_running_one() {
    let mut gateway = Gateway::eliciting("rules.tools.allow = ['*']");
    let prune = |gateway: &Gateway| gateway.home.run(&["prune", "--older-than", "0s"]);
    assert_eq!(prune(&gateway), "Sessions deleted: 0\n");
    gateway.call(tool("send"));
    gateway.assert_runs();
    gateway.process.kill().and_then(|()| gateway.process.wait()).unwrap();
    assert_eq!(prune(&gateway), "Sessions deleted: 1\n");
}

fn a_yes_from_elsewhere_outlasts_a_dismissed_form() {
    let mut gateway = Gateway::start("");
    let mut call = stateless(tool("send"));
    gateway.call(call.clone());
    call["requestState"] = gateway.client.receive()["result"]["requestState"].take();
    gateway.home.run(&["gates", "approve", &gateway.home.open_gates()[0].id().to_string()]);
    call["inputResponses"] = json!({ "approval": { "action": "cancel" } });
    gateway.call(call);
    gateway.assert_runs();
}

fn a_call_that_may_have_run_says_so() {
    let mut gateway = Gateway::eliciting("");
    let is_warned = |gateway: &mut Gateway, name: &str, decision: &str| {
        let id = gateway.call(tool(name));
        (
            gateway.answer(choose(decision))["message"]
                .as_str()
                .unwrap()
                .contains("may already have run"),
            id,
        )
    };
    let (warned, id) = is_warned(&mut gateway, "send", "approve once");
    assert!(!warned);
    gateway.server.expect("tools/call");
    gateway.client.send(cancellation(&id));
    gateway.server.receive();
    for (name, expected) in [("send", true), ("other", false)] {
        assert_eq!(is_warned(&mut gateway, name, "deny").0, expected);
        gateway.assert_refused("denied");
    }
}

fn a_slow_server_gets_sigterm_first() {
    let home = Home::new("");
    let server = "trap 'touch told; exit' TERM; touch ready; while :; do sleep 0.1; done";
    let mut gateway = home
        .command(PROGRAM)
        .args(["mcp", "--", "sh", "-c", server])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    eventually(|| home.workspace().join("ready").exists().then_some(()));
    assert!(gateway.wait().unwrap().success() && home.workspace().join("told").exists());
}

fn behind_a_hook_a_call_is_asked_about_and_recorded_once() {
    let mut gateway = Gateway::eliciting("rules.tools = { ask = ['send'], deny = ['erase'] }");
    let hook_with =
        |home: &Home, stage: &str, tool: &str, setting: Option<(&str, std::path::PathBuf)>| {
            let event = json!({
                "hook_event_name": stage, "session_id": "s", "cwd": home.workspace(),
                "tool_name": tool, "tool_input": { "text": "hello" },
            });
            let mut hook = home.command("sh");
            let hook = hook.envs(setting).args(["-c", "\"$0\" hook claude || exit 2", PROGRAM]);
            let hook = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            hook.stdin.as_ref().unwrap().write_all(event.to_string().as_bytes()).unwrap();
            String::from_utf8(hook.wait_with_output().unwrap().stdout).unwrap()
        };
    let hook = |home: &Home, stage: &str, tool: &str| hook_with(home, stage, tool, None);
    assert!(hook(&gateway.home, "PreToolUse", "mcp__test__send").contains("\"allow\""));
    gateway.call(tool("send"));
    gateway.answer(choose("approve once"));
    gateway.assert_runs();
    assert_eq!(hook(&gateway.home, "PostToolUse", "mcp__test__send"), "");
    assert_eq!(gateway.home.run(&["audit", "--jsonl"]).lines().count(), 1);

    assert!(hook(&gateway.home, "PreToolUse", "mcp__test__erase").contains("\"deny\""));
    assert!(hook(&gateway.home, "PreToolUse", "mcp__other__send").contains("\"ask\""));
    // The gateway reads a project's file too, but not one that only the hook is given.
    gateway.home.write(".harness-rig.toml", "");
    assert!(hook(&gateway.home, "PreToolUse", "mcp__test__send").contains("\"allow\""));
    let team_file = gateway.home.workspace().join(".harness-rig.toml");
    for setting in
        [("HARNESS_RIG_TEAM_FILE", team_file), ("CLAUDE_PROJECT_DIR", gateway.home.data())]
    {
        let said = hook_with(&gateway.home, "PreToolUse", "mcp__test__send", Some(setting));
        assert!(said.contains("\"ask\""), "{said}");
    }
    gateway.process.kill().and_then(|()| gateway.process.wait()).unwrap();
    assert!(hook(&gateway.home, "PreToolUse", "mcp__test__send").contains("\"ask\""));
}

fn a_projects_file_holds_from_the_next_call() {
    let mut gateway = Gateway::eliciting("rules.tools.allow = ['*']");
    gateway.home.write(".harness-rig.toml", "rules.tools.deny = ['send']");
    gateway.call(tool("send"));
    gateway.assert_refused("denied by rule");
    fs::remove_file(gateway.home.workspace().join(".harness-rig.toml")).unwrap();
    gateway.call(tool("send"));
    gateway.assert_runs();
}

fn a_call_past_a_limit_is_recorded_as_denied() {
    let mut gateway = Gateway::eliciting("");
    for (text, limit) in
        [(json!("x".repeat(1200 << 10)), "1 MiB"), (json!(vec![0; 60_000]), "50000")]
    {
        gateway.call(json!({ "name": "send", "arguments": { "text": text } }));
        assert!(gateway.client.receive().to_string().contains(limit));
        let record = gateway.home.run(&["audit", "--jsonl", "--decision", "deny"]);
        assert!(record.lines().last().is_some_and(|it| it.contains(limit)), "{record}");
    }
    gateway.assert_server_got_nothing();
}
