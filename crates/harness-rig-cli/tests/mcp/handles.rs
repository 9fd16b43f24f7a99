//! Asking a person through a client of 2026-07-28, which repeats its request with a handle.

use serde_json::{Value, json};

use crate::support::{ALLOW_ALL, Gateway, QUICK_TIMEOUT, choose, stateless, tool};

trials![
    a_handle_runs_its_call_once,
    a_handle_sent_twice_at_once_runs_its_call_once,
    a_handle_is_good_for_no_other_call,
    an_answer_without_its_handle_approves_nothing,
    a_handle_without_an_answer_is_asked_again,
    an_answer_after_the_timeout_is_refused,
    an_approval_from_elsewhere_waits_for_the_client_and_yields_to_its_denial,
    the_servers_own_questions_need_no_second_approval,
    the_servers_own_handle_is_good_for_no_other_call,
];

fn a_handle_runs_its_call_once() {
    let mut gateway = Gateway::start("");
    let retry = ask(&mut gateway, "send", "approve once");
    gateway.assert_server_got_nothing();
    gateway.call(retry.clone());
    assert_eq!(gateway.assert_runs(), stateless(tool("send")));
    gateway.call(retry);
    assert_eq!(gateway.assert_refused("unknown, used or expired")["resultType"], "complete");
    gateway.assert_endings(&["approved once", "completed"]);
}

fn a_handle_sent_twice_at_once_runs_its_call_once() {
    let mut gateway = Gateway::start("");
    let retry = ask(&mut gateway, "send", "approve once");
    let (_, second) = (gateway.call(retry.clone()), gateway.call(retry));
    let refusal = gateway.client.receive();
    assert_eq!((&refusal["id"], &refusal["result"]["isError"]), (&second, &json!(true)));
    gateway.assert_runs();
    gateway.assert_server_got_nothing();
}

fn a_handle_is_good_for_no_other_call() {
    let changes = [
        ("arguments", json!({ "text": "bye" })),
        ("arguments", Value::Null),
        ("name", json!("erase")),
    ];
    for (field, value) in changes {
        let mut gateway = Gateway::start("");
        let retry = ask(&mut gateway, "send", "approve always, with any arguments");
        let mut changed = retry.clone();
        changed[field] = value;
        gateway.call(changed);
        gateway.assert_refused("belongs to a different call");
        gateway.call(retry);
        gateway.assert_refused("unknown, used or expired");
        gateway.assert_endings(&["abandoned"]);
    }
}

fn an_answer_without_its_handle_approves_nothing() {
    let mut gateway = Gateway::start("");
    let mut retry = ask(&mut gateway, "send", "approve once");
    retry["requestState"] = gateway.home.open_gates()[0].id().to_string().into();
    gateway.call(retry.clone());
    gateway.assert_refused("unknown, used or expired");
    retry["requestState"].take();
    gateway.call(retry);
    assert_eq!(gateway.client.receive()["result"]["resultType"], "input_required");
    gateway.assert_server_got_nothing();
}

fn a_handle_without_an_answer_is_asked_again() {
    let mut gateway = Gateway::start("");
    let mut retry = ask(&mut gateway, "send", "deny");
    let answer = retry["inputResponses"].take();
    gateway.call(retry.clone());
    let handle = gateway.client.receive()["result"]["requestState"].take();
    assert_ne!(handle, retry["requestState"]);
    (retry["requestState"], retry["inputResponses"]) = (handle, answer);
    gateway.call(retry);
    gateway.assert_refused("the user denied it");
    gateway.assert_endings(&["denied"]);
}

fn an_answer_after_the_timeout_is_refused() {
    let mut gateway = Gateway::start(QUICK_TIMEOUT);
    let retry = ask(&mut gateway, "send", "approve once");
    gateway.assert_endings(&["timed out"]);
    gateway.call(retry);
    gateway.assert_refused("nobody answered in time");
}

fn an_approval_from_elsewhere_waits_for_the_client_and_yields_to_its_denial() {
    let mut gateway = Gateway::start("");
    let retry = ask(&mut gateway, "send", "deny");
    gateway.home.run(&["gates", "approve", &gateway.home.open_gates()[0].id().to_string()]);
    gateway.call(retry);
    gateway.assert_refused("the user denied it");
}

fn the_servers_own_questions_need_no_second_approval() {
    let mut gateway = Gateway::start("");
    let retry = ask(&mut gateway, "send", "approve once");
    gateway.call(retry);
    let mut retry = server_asks(&mut gateway);
    gateway.call(retry.clone());
    retry["requestState"] = json!("the server's");
    assert_eq!(gateway.assert_runs(), retry);
    gateway.assert_endings(&["approved once", "completed"]);
}

fn the_servers_own_handle_is_good_for_no_other_call() {
    let mut gateway = Gateway::start(ALLOW_ALL);
    gateway.call(stateless(tool("send")));
    let mut retry = server_asks(&mut gateway);
    retry["arguments"]["text"] = json!("bye");
    gateway.call(retry);
    gateway.assert_refused("belongs to a different call");
    gateway.assert_endings(&["cancelled"]);
}

/// Makes a call, and gives its repetition with this decision.
fn ask(gateway: &mut Gateway, name: &str, decision: &str) -> Value {
    let mut call = stateless(tool(name));
    gateway.call(call.clone());
    let result = gateway.client.receive()["result"].take();
    assert_eq!(result["resultType"], "input_required", "{result}");
    assert_eq!(result["inputRequests"]["approval"]["method"], "elicitation/create");
    call["requestState"] = result["requestState"].clone();
    call["inputResponses"] = json!({ "approval": choose(decision) });
    call
}

/// The server asks for the roots. Gives the repetition that has them.
fn server_asks(gateway: &mut Gateway) -> Value {
    let call = gateway.server.expect("tools/call");
    let questions = json!({ "where": { "method": "roots/list" } });
    let result = json!({ "resultType": "input_required", "inputRequests": questions, "requestState": "the server's" });
    gateway.server.reply(&call, result);
    let result = gateway.client.receive()["result"].take();
    assert_eq!(result["inputRequests"], questions);
    let mut retry = call["params"].clone();
    retry["requestState"] = result["requestState"].clone();
    retry["inputResponses"] = json!({ "where": { "roots": [] } });
    retry
}
