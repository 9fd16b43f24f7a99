//! What passes through, and what is not a message.

use serde_json::json;

use crate::support::wire::Wire;
use crate::support::{ALLOW_ALL, Gateway, cancellation, tool};

trials![
    every_other_message_passes_both_ways_unchanged,
    a_call_keeps_its_arguments_progress_and_result,
    cancelling_a_running_call_reaches_the_server,
    an_open_gate_holds_nothing_else_up,
    no_spelling_of_a_call_goes_round_the_rig,
    a_bad_line_from_the_client_is_answered_and_the_rest_go_on,
    a_bad_line_from_the_server_is_skipped,
    an_id_in_use_is_refused,
];

/// No typed reader would keep all of this.
const BODY: &str =
    r#"{"z":1.10,"a":123456789012345678901234567890,"cut":"\ud83d","_meta":{"progressToken":1}}"#;

fn every_other_message_passes_both_ways_unchanged() {
    let Gateway { client, server, .. } = &mut Gateway::start("rules.tools.deny = ['*']");
    let requests = "initialize server/discover ping tools/list resources/list resources/read \
        resources/templates/list resources/subscribe subscriptions/listen prompts/list prompts/get \
        completion/complete logging/setLevel tasks/get vendor/unknown";
    let notifications = "initialized roots/list_changed progress cancelled";
    pass(client, server, requests, notifications);

    let requests = "ping roots/list sampling/createMessage elicitation/create vendor/unknown";
    let notifications = "message progress cancelled tools/list_changed prompts/list_changed \
        resources/list_changed resources/updated subscriptions/acknowledged vendor/unknown";
    pass(server, client, requests, notifications);
}

fn pass(from: &mut Wire, to: &mut Wire, requests: &str, notifications: &str) {
    let check = |from: &mut Wire, to: &Wire, fields: String| {
        let line = format!(r#"{{"jsonrpc":"2.0",{fields}}}"#);
        from.write(&format!("{line}\n")).unwrap();
        assert_eq!(to.line(), Some(line));
    };
    for method in requests.split(' ') {
        for (id, kind) in [("0", "result"), (r#""0""#, "error")] {
            check(from, to, format!(r#""id":{id},"method":"{method}","params":{BODY}"#));
            check(to, from, format!(r#""id":{id},"{kind}":{BODY}"#));
        }
    }
    for method in notifications.split(' ') {
        check(from, to, format!(r#""method":"notifications/{method}","params":{BODY}"#));
    }
}

fn a_call_keeps_its_arguments_progress_and_result() {
    let Gateway { client, server, .. } = &mut Gateway::start(ALLOW_ALL);
    let arguments = r#"{"sort":{"z":1,"a":-1},"n":18446744073709551615,"x":0.21291890726713458}"#;
    let params = format!(r#"{{"name":"find","arguments":{arguments},"_meta":{BODY}}}"#);
    let call = format!(r#"{{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{params}}}"#);
    client.write(&format!("{call}\n")).unwrap();
    assert_eq!(server.line(), Some(call));

    let progress =
        format!(r#"{{"jsonrpc":"2.0","method":"notifications/progress","params":{BODY}}}"#);
    let result = format!(r#"{{"jsonrpc":"2.0","id":"a","result":{BODY}}}"#);
    server.write(&format!("{progress}\n{result}\n")).unwrap();
    assert_eq!([client.line(), client.line()], [Some(progress), Some(result)]);
}

fn cancelling_a_running_call_reaches_the_server() {
    let mut gateway = Gateway::start(ALLOW_ALL);
    let id = gateway.call(tool("wait"));
    assert_eq!(gateway.server.expect("tools/call")["id"], id);
    gateway.client.send(cancellation(&id));
    assert_eq!(gateway.server.receive(), cancellation(&id));
    assert!(gateway.home.run(&["audit", "--jsonl"]).contains(r#""outcome":"unknown""#));
}

fn an_open_gate_holds_nothing_else_up() {
    let mut gateway = Gateway::eliciting("rules.tools.allow = ['*__look']");
    gateway.call(tool("send"));
    gateway.client.expect("elicitation/create");
    pass(&mut gateway.server, &mut gateway.client, "elicitation/create", "message");
    gateway.call(tool("look"));
    gateway.assert_runs();
}

fn no_spelling_of_a_call_goes_round_the_rig() {
    let mut gateway = Gateway::start("rules.tools = { allow = ['*__look'], deny = ['*__erase'] }");
    let call = r#""method":"tools/call","params":{"name":"erase"}"#;
    for line in [
        format!(r#"[{{"jsonrpc":"2.0","id":1,{call}}}]"#),
        format!(r#"{{"jsonrpc":"2.0","id":1,"method":"ping",{call}}}"#),
        format!(r#"{{"jsonrpc":"2.0","id":1,"result":{{}},{call}}}"#),
        format!(r#"{{"jsonrpc":"2.0","id":1,{}}}"#, call.replace("tools/call", "Tools/Call")),
        format!(r#"{{"jsonrpc":"2.0","id":1,{}}}"#, call.replace('/', r"\u002f")),
        format!(
            r#"{{"jsonrpc":"2.0","id":1,{}}}"#,
            call.replace("\"name", r#""name":"look","name"#)
        ),
    ] {
        gateway.client.write(&format!("{line}\n")).unwrap();
        let response = gateway.client.receive();
        assert!(response["error"].is_object() || response["result"]["isError"] == true, "{line}");
        gateway.assert_server_got_nothing();
    }
    for id in ["", r#""id":null,"#] {
        gateway.client.write(&format!("{{\"jsonrpc\":\"2.0\",{id}{call}}}\n")).unwrap();
        gateway.assert_server_got_nothing();
    }

    // What another reader might take for the call is left out.
    let ping =
        r#"{"jsonrpc":"2.0","id":1,"method":"ping","Method":"tools/call","params":{"a":_{}_}}"#;
    gateway.client.write(&format!("{}\n", ping.replace('_', "\r"))).unwrap();
    assert_eq!(
        gateway.server.line().unwrap(),
        r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":{"a":{}}}"#
    );
    gateway.call(json!({ "name": "look", "Name": "erase", "inputResponses": {} }));
    assert_eq!(gateway.assert_runs(), json!({ "name": "look", "arguments": {} }));
}

fn a_bad_line_from_the_client_is_answered_and_the_rest_go_on() {
    let mut gateway = Gateway::start(ALLOW_ALL);
    gateway
        .client
        .write("{\n\n42\n\u{feff}{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"ping\"}\r\n")
        .unwrap();
    assert_eq!(gateway.client.receive()["error"]["code"], -32700);
    assert_eq!(gateway.client.receive()["error"]["code"], -32600);
    gateway.server.expect("ping");
    for params in
        [json!({}), json!({ "name": 1 }), json!({ "name": "a", "arguments": [] }), json!(null)]
    {
        let id = gateway.call(params);
        let response = gateway.client.receive();
        assert_eq!((&response["id"], &response["error"]["code"]), (&id, &json!(-32602)));
    }
    gateway.call(tool(&"long".repeat(100)));
    gateway.assert_refused("tool_name");
}

fn a_bad_line_from_the_server_is_skipped() {
    let mut gateway = Gateway::start("");
    gateway.server.write("Listening with secret 123\n").unwrap();
    pass(&mut gateway.server, &mut gateway.client, "ping", "message");
    assert_eq!(
        gateway.log.line().unwrap(),
        "harness-rig: skipped output of the server: a line is not JSON"
    );
}

fn an_id_in_use_is_refused() {
    let mut gateway = Gateway::start(ALLOW_ALL);
    let id = gateway.call(tool("wait"));
    gateway.server.expect("tools/call");
    gateway.client.send(json!({ "id": id, "method": "tools/call", "params": tool("send") }));
    assert_eq!(gateway.client.receive()["error"]["code"], -32600);
    gateway.assert_server_got_nothing();
}
