//! `--bridge`: a client of 2026-07-28 before a server that needs the handshake.

use serde_json::{Value, json};

use crate::support::{ALLOW_ALL, Gateway, stateless, tool};

trials![
    discovery_offers_what_can_be_bridged,
    results_are_completed,
    the_client_gets_nothing_that_its_revision_forbids,
    a_failed_handshake_and_an_unknown_revision_are_errors,
    a_client_with_the_handshake_is_left_alone,
];

fn discovery_offers_what_can_be_bridged() {
    let (_, description) = discovered();
    assert_eq!(description["supportedVersions"], json!(["2026-07-28"]));
    assert_eq!(description["capabilities"], json!({ "tools": {}, "resources": {} }));
    assert_eq!(description["instructions"], "be kind");
    assert_eq!(description["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "old");
}

fn results_are_completed() {
    let (mut gateway, _) = discovered();
    gateway.request("tools/list", stateless(json!({})));
    gateway.server.reply(&gateway.server.expect("tools/list"), json!({ "tools": [] }));
    assert_eq!(
        gateway.client.receive()["result"],
        json!({ "tools": [], "resultType": "complete", "ttlMs": 0, "cacheScope": "private" }),
    );
    gateway.call(stateless(tool("send")));
    gateway.server.reply(&gateway.server.expect("tools/call"), json!({ "content": [] }));
    assert_eq!(
        gateway.client.receive()["result"],
        json!({ "content": [], "resultType": "complete" })
    );
}

fn the_client_gets_nothing_that_its_revision_forbids() {
    let (mut gateway, _) = discovered();
    let wanted = json!({ "notifications": { "toolsListChanged": true } });
    let id = gateway.request("subscriptions/listen", stateless(wanted));
    assert_eq!(
        gateway.client.expect("notifications/subscriptions/acknowledged")["params"],
        json!({ "_meta": { "io.modelcontextprotocol/subscriptionId": id }, "notifications": {} }),
    );
    gateway.server.send(json!({ "id": 1, "method": "ping" }));
    assert_eq!(gateway.server.receive()["result"], json!({}));
    gateway.server.send(json!({ "id": 2, "method": "roots/list" }));
    assert_eq!(gateway.server.receive()["error"]["code"], -32601);
    for news in ["tools/list_changed", "message", "progress"] {
        gateway.server.send(json!({ "method": format!("notifications/{news}") }));
    }
    gateway.client.expect("notifications/progress");
}

fn a_failed_handshake_and_an_unknown_revision_are_errors() {
    let mut gateway = bridge();
    let mut params = stateless(json!({}));
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!("2099-01-01");
    gateway.request("server/discover", params);
    assert_eq!(gateway.client.receive()["error"]["data"]["supported"], json!(["2026-07-28"]));
    gateway.call(stateless(tool("send")));
    gateway.server.reply(&gateway.server.expect("initialize"), json!({}));
    assert_eq!(gateway.client.receive()["error"]["message"], "the server did not initialize");
    gateway.assert_server_got_nothing();
}

fn a_client_with_the_handshake_is_left_alone() {
    let mut gateway = bridge();
    gateway.initialize(json!({ "roots": {} }));
    gateway.server.send(json!({ "id": 1, "method": "roots/list" }));
    gateway.client.expect("roots/list");
    gateway.call(tool("send"));
    gateway.assert_runs();
}

fn bridge() -> Gateway {
    Gateway::with_options(ALLOW_ALL, &["--name", "test", "--bridge"])
}

fn discovered() -> (Gateway, Value) {
    let mut gateway = bridge();
    gateway.request("server/discover", stateless(json!({})));
    let handshake = gateway.server.expect("initialize");
    assert_eq!(handshake["params"]["capabilities"], json!({}));
    let result = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": { "tools": { "listChanged": true }, "resources": { "subscribe": true }, "logging": {} },
        "serverInfo": { "name": "old", "version": "1" },
        "instructions": "be kind",
    });
    gateway.server.reply(&handshake, result);
    gateway.server.expect("notifications/initialized");
    let description = gateway.client.receive()["result"].take();
    (gateway, description)
}
