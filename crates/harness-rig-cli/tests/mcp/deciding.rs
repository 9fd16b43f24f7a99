//! What is decided without a form: rules, read-only tools, and denials within a turn.

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{ALLOW_ALL, Gateway, choose, stateless, tool};

trials![
    a_deny_rule_is_a_tool_error,
    a_refused_task_is_a_protocol_error,
    a_rule_for_a_tool_does_not_reach_the_configuration,
    the_record_says_how_a_call_went,
    an_untrusted_servers_annotations_count_for_nothing,
    a_trusted_servers_read_only_tools_run_unasked,
    rules_outrank_a_read_only_annotation,
    a_changed_list_is_read_again,
    a_stateless_servers_list_is_kept_only_as_long_as_it_says,
    a_list_that_fails_makes_nothing_read_only,
    a_denial_stands_for_the_turn,
    a_pause_starts_a_new_turn,
];

const TRUSTED: &str = "mcp.trusted_servers = ['test']\n";

fn a_deny_rule_is_a_tool_error() {
    let mut gateway = Gateway::eliciting("rules.tools.deny = ['mcp__test__erase']");
    gateway.call(tool("erase"));
    gateway.assert_refused("denied by rule");
}

fn a_refused_task_is_a_protocol_error() {
    let mut gateway = Gateway::eliciting("rules.tools.deny = ['*']");
    gateway.call(json!({ "name": "erase", "task": { "ttl": 1000 } }));
    assert!(
        gateway.client.receive()["error"]["message"].as_str().unwrap().contains("denied by rule")
    );
}

fn a_rule_for_a_tool_does_not_reach_the_configuration() {
    let mut gateway = Gateway::eliciting(ALLOW_ALL);
    for path in [gateway.home.config(), gateway.home.data().join("waiting/gate")] {
        gateway.call(json!({ "name": "write", "arguments": { "path": path, "text": "hello" } }));
        assert!(gateway.answer(choose("deny"))["message"].as_str().unwrap().contains("hello"));
        gateway.assert_refused("denied");
    }
}

fn the_record_says_how_a_call_went() {
    let mut gateway = Gateway::start(ALLOW_ALL);
    let replies = [
        ("result", json!({ "content": [], "isError": false })),
        ("result", json!({ "content": [], "isError": true })),
        ("error", json!({ "code": -32602, "message": "unknown tool", "data": [1] })),
    ];
    for (kind, body) in replies {
        let id = gateway.call(tool("send"));
        gateway.server.expect("tools/call");
        let response = json!({ "jsonrpc": "2.0", "id": id, kind: body });
        gateway.server.send(response.clone());
        assert_eq!(gateway.client.receive(), response);
    }
    gateway.assert_endings(&["completed", "failed", "failed"]);
}

fn an_untrusted_servers_annotations_count_for_nothing() {
    let mut gateway = Gateway::eliciting("mcp.trusted_servers = ['other']");
    gateway.request("tools/list", json!({}));
    list(&mut gateway, json!({ "tools": [marked("look", true)] }));
    gateway.client.receive();
    gateway.call(tool("look"));
    gateway.client.expect("elicitation/create");
}

fn a_trusted_servers_read_only_tools_run_unasked() {
    let mut gateway = Gateway::eliciting(TRUSTED);
    gateway.call(tool("look"));
    let first = [
        marked("send", false),
        marked("twice", false),
        marked("odd", "true"),
        json!({ "name": "bare" }),
    ];
    list(&mut gateway, json!({ "tools": first, "nextCursor": "2" }));
    let second =
        list(&mut gateway, json!({ "tools": [marked("look", true), marked("twice", true)] }));
    assert_eq!(second["cursor"], "2");
    gateway.assert_runs();
    for name in ["send", "twice", "odd", "bare", "unlisted"] {
        gateway.call(tool(name));
        gateway.client.expect("elicitation/create");
    }
}

fn rules_outrank_a_read_only_annotation() {
    let rules = "rules.tools = { deny = ['*__spy'], ask = ['*__peek'] }";
    let mut gateway = Gateway::eliciting(&format!("{TRUSTED}{rules}"));
    gateway.call(tool("spy"));
    list(
        &mut gateway,
        json!({ "tools": (["spy", "peek", "look"].map(|name| marked(name, true))) }),
    );
    gateway.assert_refused("denied by rule");
    for call in [tool("peek"), json!({ "name": "look", "arguments": { "path": ".env" } })] {
        gateway.call(call);
        gateway.client.expect("elicitation/create");
    }
}

fn a_changed_list_is_read_again() {
    let changed = json!({ "method": "notifications/tools/list_changed" });
    let mut gateway = Gateway::eliciting(TRUSTED);
    gateway.call(tool("look"));
    list(&mut gateway, json!({ "tools": [marked("look", true)] }));
    gateway.assert_runs();
    gateway.server.send(changed.clone());
    gateway.client.expect("notifications/tools/list_changed");

    // It changes once more while it is being read.
    gateway.call(tool("look"));
    let listing = gateway.server.expect("tools/list");
    gateway.server.send(changed);
    gateway.server.reply(&listing, json!({ "tools": [marked("look", true)] }));
    list(&mut gateway, json!({ "tools": [marked("look", false)] }));
    gateway.client.expect("notifications/tools/list_changed");
    gateway.client.expect("elicitation/create");
}

fn a_stateless_servers_list_is_kept_only_as_long_as_it_says() {
    let mut gateway = Gateway::start(TRUSTED);
    for life in [Some(0), Some(3_600_000), None] {
        let mut call = stateless(tool("look"));
        call["_meta"]["progressToken"] = json!(1);
        gateway.call(call);
        if let Some(life) = life {
            let asked =
                list(&mut gateway, json!({ "tools": [marked("look", true)], "ttlMs": life }));
            assert_eq!(asked, stateless(json!({})));
        }
        gateway.assert_runs();
    }
}

fn a_list_that_fails_makes_nothing_read_only() {
    let mut gateway = Gateway::eliciting(TRUSTED);
    gateway.call(tool("look"));
    list(&mut gateway, json!({ "tools": [marked("look", true)], "nextCursor": "2" }));
    list(&mut gateway, json!({}));
    gateway.client.expect("elicitation/create");
}

fn a_denial_stands_for_the_turn() {
    let mut gateway = Gateway::eliciting("mcp.idle = '1h'");
    gateway.call(json!({ "name": "send", "arguments": { "a": 1, "b": 2 } }));
    gateway.answer(choose("deny"));
    gateway.assert_refused("denied");
    gateway.call(json!({ "name": "send", "arguments": { "b": 2, "a": 1 } }));
    gateway.assert_refused("denied");
}

fn a_pause_starts_a_new_turn() {
    let mut gateway = Gateway::eliciting("mcp.idle = '100ms'");
    for _ in 0..2 {
        gateway.call(tool("send"));
        gateway.answer(choose("deny"));
        gateway.assert_refused("denied");
        thread::sleep(Duration::from_millis(150));
    }
}

fn marked(name: &str, read_only: impl Into<Value>) -> Value {
    json!({ "name": name, "annotations": { "readOnlyHint": read_only.into() } })
}

/// Answers `tools/list` as the server, and gives the request's parameters.
#[track_caller]
fn list(gateway: &mut Gateway, page: Value) -> Value {
    let request = gateway.server.expect("tools/list");
    gateway.server.reply(&request, page);
    request["params"].clone()
}
