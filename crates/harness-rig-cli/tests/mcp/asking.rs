//! Asking a person through a client of a revision with the handshake, or through `gates`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Gateway, QUICK_TIMEOUT, cancellation, choose, eventually, stateless, tool};

trials![
    an_approval_runs_the_call_once,
    an_approval_for_the_session_covers_that_tool_alone,
    a_denial_tells_the_model_what_the_person_said,
    nothing_but_a_chosen_approval_approves,
    a_timeout_withdraws_the_form_and_a_late_answer_does_nothing,
    cancelling_a_call_abandons_its_gate,
    each_answer_reaches_its_own_call,
    the_server_cannot_answer_a_form,
    the_agents_text_cannot_hide_in_a_form,
    arguments_too_long_to_show_are_not_asked_about,
    without_forms_the_gate_waits_for_the_gates_command,
    a_form_that_fails_leaves_the_gate_to_the_gates_command,
    the_gates_command_withdraws_a_form,
];

fn an_approval_runs_the_call_once() {
    let mut gateway = Gateway::eliciting("");
    for _ in 0..2 {
        gateway.call(tool("send"));
        let form = gateway.client.expect("elicitation/create");
        gateway.assert_server_got_nothing();
        gateway.client.reply(&form, choose("approve once"));
        assert_eq!(gateway.assert_runs(), tool("send"));
    }
    gateway.assert_endings(&["approved once", "completed", "approved once", "completed"]);
    let record = gateway.home.record();
    assert!(record.iter().all(|it| it.session_label() == Some("mcp:test")));
    assert_eq!(
        record.iter().find_map(|it| it.event().approver()),
        whoami::username().ok().as_deref()
    );
}

fn an_approval_for_the_session_covers_that_tool_alone() {
    let mut gateway = Gateway::eliciting("");
    gateway.call(tool("send"));
    let form = gateway.answer(choose("approve for this session, with any arguments"));
    assert_eq!(
        form["requestedSchema"]["properties"]["decision"]["enum"],
        json!([
            "deny",
            "approve once",
            "approve for this session, with these exact arguments",
            "approve for this session, with any arguments",
            "approve always, with these exact arguments",
            "approve always, with any arguments"
        ]),
    );
    gateway.assert_runs();
    gateway.call(json!({ "name": "send" }));
    gateway.assert_runs();
    gateway.call(tool("erase"));
    gateway.client.expect("elicitation/create");
}

fn a_denial_tells_the_model_what_the_person_said() {
    let mut gateway = Gateway::eliciting("");
    gateway.call(tool("send"));
    gateway.answer(
        json!({ "action": "accept", "content": { "decision": "deny", "feedback": "ask Sam" } }),
    );
    let result = gateway.assert_refused("the user denied it, and said: ask Sam");
    assert_eq!(result.get("resultType"), None);
    gateway.assert_endings(&["denied"]);
}

fn nothing_but_a_chosen_approval_approves() {
    let approval = json!({ "decision": "approve once" });
    let mut gateway = Gateway::eliciting("rules.tools.ask = ['*']");
    let cases = [
        (json!({ "action": "decline", "content": approval }), "the user denied it"),
        (json!({ "action": "cancel", "content": approval }), "did not decide"),
        (json!({ "action": "accept" }), "did not decide"),
        (json!({ "action": "accept", "content": { "decision": true } }), "did not decide"),
        (json!({ "content": approval }), "did not decide"),
        // An ask rule lets nothing be saved.
        (choose("approve always"), "did not decide"),
        (Value::Null, "did not decide"),
    ];
    for (index, (result, why)) in cases.into_iter().enumerate() {
        gateway.call(tool(&format!("tool{index}")));
        gateway.answer(result);
        gateway.assert_refused(why);
    }
    eventually(|| gateway.home.open_gates().is_empty().then_some(()));
}

fn a_timeout_withdraws_the_form_and_a_late_answer_does_nothing() {
    let mut gateway = Gateway::eliciting(QUICK_TIMEOUT);
    gateway.call(tool("send"));
    let form = gateway.client.expect("elicitation/create");
    assert_eq!(gateway.client.receive(), cancellation(&form["id"]));
    gateway.client.reply(&form, choose("approve once"));
    gateway.assert_refused("nobody answered in time");
    gateway.assert_endings(&["timed out"]);
}

fn cancelling_a_call_abandons_its_gate() {
    let mut gateway = Gateway::eliciting("");
    let id = gateway.call(tool("send"));
    let form = gateway.client.expect("elicitation/create");
    gateway.client.send(cancellation(&id));
    assert_eq!(gateway.client.receive(), cancellation(&form["id"]));
    gateway.client.reply(&form, choose("approve once"));
    gateway.assert_endings(&["abandoned"]);
    gateway.assert_server_got_nothing();
}

fn each_answer_reaches_its_own_call() {
    let mut gateway = Gateway::eliciting("");
    let forms = ["send", "erase"].map(|name| {
        gateway.call(tool(name));
        gateway.client.expect("elicitation/create")
    });
    gateway.client.reply(&forms[1], choose("deny"));
    gateway.assert_refused("denied");
    gateway.client.reply(&forms[0], choose("approve once"));
    assert_eq!(gateway.assert_runs()["name"], "send");
}

fn the_server_cannot_answer_a_form() {
    let mut gateway = Gateway::eliciting("");
    gateway.call(tool("send"));
    let form = gateway.client.expect("elicitation/create");
    gateway.server.reply(&form, choose("approve once"));
    gateway.client.receive();
    gateway.client.reply(&form, choose("deny"));
    gateway.assert_refused("denied");
}

fn the_agents_text_cannot_hide_in_a_form() {
    let mut gateway = Gateway::eliciting("");
    let text = "a\u{1b}[2K\r\n```\n<!--\u{202e}b\u{2028}```\u{200b}\u{e0041}\u{9b}";
    let padding = "x".repeat(100_000);
    let arguments = json!({ text: text, "z": format!("{padding} the end") });
    gateway.call(json!({ "name": "se\u{202e}nd```", "arguments": arguments }));
    let form = gateway.answer(choose("approve once"));

    let message = form["message"].as_str().unwrap();
    assert!(message.chars().all(|c| c == '\n' || matches!(c, ' '..='~')), "{message:.900}");
    for shown in ["mcp__test__se<U+202E>nd", "<U+202E>b<U+2028>```<U+200B><U+E0041>", "x the end"] {
        assert!(message.contains(shown), "{shown} is not in {message:.900}");
    }
    let lines: Vec<_> = message.lines().map(str::trim_start).collect();
    let fences: Vec<_> = (0..lines.len()).filter(|at| lines[*at].starts_with("```")).collect();
    assert_eq!(fences, [2, lines.len() - 1]);
    assert_eq!(gateway.assert_runs()["arguments"], arguments);
}

fn arguments_too_long_to_show_are_not_asked_about() {
    let mut gateway = Gateway::eliciting("rules.tools.allow = ['mcp__test__upload']");
    let text = "x".repeat(1 << 20);
    gateway.call(json!({ "name": "send", "arguments": { "text": text, "from": ".env" } }));
    gateway.assert_refused("at most 1 MiB, for a person to be asked");
    assert_eq!(gateway.home.endings(), ["nobody could be asked"]);
    gateway.call(json!({ "name": "upload", "arguments": { "text": text } }));
    gateway.assert_runs();
}

fn without_forms_the_gate_waits_for_the_gates_command() {
    let mut by_url = stateless(tool("send"));
    by_url["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
        json!({ "elicitation": { "url": {} } });
    let mut gateway = Gateway::start("");
    gateway.initialize(json!({}));
    for call in [tool("send"), by_url] {
        gateway.call(call);
        let gate = waiting_gate(&gateway);
        assert!(gateway.home.run(&["gates", "list"]).contains(r#""text": "hello""#));
        gateway.assert_server_got_nothing();
        gateway.home.run(&["gates", "approve", &gate]);
        gateway.assert_runs();
    }
    gateway.call(tool("send"));
    gateway.home.run(&["gates", "deny", &waiting_gate(&gateway)]);
    gateway.assert_refused("the user denied it");

    // The arguments are in no file once their gates have ended.
    let waiting = gateway.home.data().join("waiting");
    eventually(|| fs::read_dir(&waiting).unwrap().next().is_none().then_some(()));
    let stored = gateway.home.stored_text();
    assert!(stored.contains(r#""type":"gate_ended""#) && !stored.contains("hello"));
}

fn a_form_that_fails_leaves_the_gate_to_the_gates_command() {
    let mut gateway = Gateway::eliciting("");
    gateway.call(tool("send"));
    let form = gateway.client.expect("elicitation/create");
    gateway.client.send(json!({ "id": form["id"], "error": { "code": -32601, "message": "no" } }));
    gateway.home.run(&["gates", "approve", &waiting_gate(&gateway)]);
    gateway.assert_runs();
}

fn the_gates_command_withdraws_a_form() {
    let mut gateway = Gateway::eliciting("");
    gateway.call(tool("send"));
    let form = gateway.client.expect("elicitation/create");
    gateway.home.run(&["gates", "approve", &gateway.home.open_gates()[0].id().to_string()]);
    assert_eq!(gateway.client.receive(), cancellation(&form["id"]));
    gateway.assert_runs();
}

fn waiting_gate(gateway: &Gateway) -> String {
    let notice = gateway.log.line().unwrap();
    let gate = gateway.home.open_gates()[0].id().to_string();
    assert!(notice.contains(&gate) && !notice.contains("hello"), "{notice}");
    gate
}
