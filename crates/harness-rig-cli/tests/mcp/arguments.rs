//! Rules on arguments, budgets, approvers and changed arguments, through the gateway, `gates` and `audit`.

use std::fs;
use std::process::Stdio;

use harness_rig::{Answer, Choice, Gate};
use serde_json::{Value, json};

use crate::home::PROGRAM;
use crate::support::wire::Wire;
use crate::support::{Gateway, choose, eventually};

trials![
    rules_and_a_budget_decide_by_the_amount,
    two_people_approve_and_the_requester_is_not_one,
    a_role_is_taken_from_the_file,
    a_change_in_the_form_reaches_the_server_and_the_model_is_told,
    a_change_from_the_gates_command_is_decided_again,
    the_model_is_told_of_a_change_in_the_result_of_a_task,
    always_is_for_the_exact_arguments_unless_it_says_otherwise,
    approvers_that_are_demanded_while_it_waits_are_not_passed_over,
    a_watch_follows_gates_with_no_session,
];

const SHOP: &str = r#"
[[rules.calls]]
tool = "mcp__test__refund"
when = "args.amount > 0 && args.amount <= 50"
effect = "allow"

[[rules.calls]]
tool = "refund"
when = "args.amount > 5000"
effect = "deny"

[[rules.calls]]
name = "odd"
tool = "refund"
when = "args.amount % 2 == 1"
effect = "ask"
shadow = true

[[budgets]]
name = "daily"
tool = "refund"
when = "args.amount <= 50"
sum = "amount"
limit = 60
window = "1day"

[[tools]]
name = "refund"
show = ["amount"]
accept_changes = true
"#;
const TWO: &str =
    "[[rules.calls]]\ntool = 'refund'\neffect = 'ask'\nrole = 'finance'\napprovers = 2\n";

fn refund(amount: u64) -> Value {
    json!({ "name": "refund", "arguments": { "amount": amount, "card": "4242" } })
}

fn open_gate(gateway: &Gateway) -> Gate {
    eventually(|| gateway.home.open_gates().pop())
}

fn json_lines(gateway: &Gateway, arguments: &[&str]) -> Vec<Value> {
    let text = gateway.home.run(&[arguments, &["--jsonl"]].concat());
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn failure(gateway: &Gateway, arguments: &[&str]) -> String {
    let output = gateway.home.command(PROGRAM).args(arguments).output().unwrap();
    assert_eq!(output.status.code(), Some(3), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

fn roles() -> String {
    format!("roles.finance = ['{}']\n", whoami::username().unwrap())
}

fn rules_and_a_budget_decide_by_the_amount() {
    let mut gateway = Gateway::eliciting(SHOP);
    gateway.call(refund(45));
    gateway.assert_runs();
    gateway.call(refund(9000));
    gateway.assert_refused("deny refund when args.amount > 5000");
    gateway.call(refund(20));
    assert!(
        gateway.answer(choose("deny"))["message"].as_str().unwrap().contains("Over budget: daily")
    );
    gateway.assert_refused("the user denied it");

    let first = &json_lines(&gateway, &["audit"])[0];
    assert_eq!(
        [&first["arguments"], &first["left_out"]],
        [&json!({ "amount": 45 }), &json!(["card"])]
    );
    assert_eq!(
        [&first["user"], &first["machine"]],
        [&json!(whoami::username().unwrap()), &json!(whoami::hostname().unwrap())]
    );
    let audit = gateway.home.run(&["audit"]);
    assert!(
        audit.contains(r#"{"amount":45}"#) && audit.contains("[shadow rule `odd` would ask]"),
        "{audit}"
    );
    assert!(!gateway.home.run(&["audit", "--events"]).contains("\"4242\""));
}

fn two_people_approve_and_the_requester_is_not_one() {
    let mut gateway = Gateway::eliciting(&(roles() + TWO));
    gateway.call(refund(900));
    let id = open_gate(&gateway).id();
    assert!(
        failure(&gateway, &["gates", "approve", &id.to_string()]).contains("the requester cannot")
    );
    let approve = |gateway: &Gateway, name: &str| {
        let answer = Answer::new(Choice::ApproveOnce).by(name).with_roles(["finance"]);
        gateway.home.with_scope(async |scope| scope.respond(id, answer).await.unwrap());
    };
    approve(&gateway, "ada");
    assert_eq!(json_lines(&gateway, &["gates", "list"])[0]["approved_by"], json!(["ada"]));
    gateway.assert_server_got_nothing();
    approve(&gateway, "bob");
    gateway.assert_runs();
    assert_eq!(json_lines(&gateway, &["audit", "--by", "ada"])[0]["approver"], "bob");
    assert!(
        gateway
            .home
            .run(&["gates", "show", &id.to_string()])
            .contains("Ended: approved once by bob")
    );
}

fn a_role_is_taken_from_the_file() {
    let rule = TWO.replace("approvers = 2\n", "");
    let mut gateway = Gateway::eliciting(&rule);
    gateway.call(refund(900));
    gateway.answer(choose("approve once"));
    let id = open_gate(&gateway).id().to_string();
    assert!(failure(&gateway, &["gates", "approve", &id]).contains("needs the role `finance`"));
    fs::write(gateway.home.config(), roles() + &rule).unwrap();
    gateway.home.run(&["gates", "approve", &id]);
    gateway.assert_runs();
}

fn a_change_in_the_form_reaches_the_server_and_the_model_is_told() {
    for decision in ["approve with changes", "approve once"] {
        let mut gateway = Gateway::eliciting(SHOP);
        gateway.call(refund(900));
        let content = json!({ "decision": decision, "changes": r#"{"amount": 400}"# });
        gateway.answer(json!({ "action": "accept", "content": content }));
        let call = gateway.server.expect("tools/call");
        assert_eq!(call["params"], refund(400));
        gateway.server.reply(&call, json!({ "content": [{ "type": "text", "text": "done" }] }));
        let content = &gateway.client.receive()["result"]["content"];
        assert!(
            content[0]["text"] == "done"
                && content[1]["text"].as_str().unwrap().contains(r#""amount":400"#)
        );
        let decisions = json_lines(&gateway, &["audit"])
            .into_iter()
            .map(|it| (it["decision"].clone(), it["arguments"]["amount"].clone()));
        assert_eq!(json!(Vec::from_iter(decisions)), json!([["changed", 900], ["allow", 400]]));
    }
}

fn a_change_from_the_gates_command_is_decided_again() {
    let mut gateway = Gateway::start(SHOP);
    gateway.call(refund(900));
    let id = open_gate(&gateway).id().to_string();
    gateway.home.run(&["gates", "approve", &id, "--arguments", r#"{"amount": 9000}"#]);
    gateway.assert_refused("denied by rule");

    gateway.call(json!({ "name": "other", "arguments": { "amount": 1 } }));
    let id = open_gate(&gateway).id().to_string();
    assert!(
        failure(&gateway, &["gates", "approve", &id, "--change", r#"{"amount": 2}"#])
            .contains("does not offer")
    );
}

fn the_model_is_told_of_a_change_in_the_result_of_a_task() {
    let mut gateway = Gateway::start(SHOP);
    gateway.call(refund(900));
    gateway.home.run(&[
        "gates",
        "approve",
        &open_gate(&gateway).id().to_string(),
        "--change",
        r#"{"amount": 4}"#,
    ]);
    gateway
        .server
        .reply(&gateway.server.expect("tools/call"), json!({ "taskId": "t", "status": "working" }));
    gateway.client.receive();
    gateway.request("tasks/get", json!({ "taskId": "t" }));
    let done = json!({ "taskId": "t", "status": "completed", "result": { "content": [] } });
    gateway.server.reply(&gateway.server.expect("tasks/get"), done);
    assert!(
        gateway.client.receive()["result"]["result"]["content"][0]["text"]
            .as_str()
            .unwrap()
            .contains("changed")
    );
}

fn always_is_for_the_exact_arguments_unless_it_says_otherwise() {
    let mut gateway = Gateway::start(SHOP);
    for (amount, options) in [(55, &["--expires-in", "30days"][..]), (4000, &["--any-arguments"])] {
        gateway.call(refund(amount));
        let id = open_gate(&gateway).id().to_string();
        gateway.home.run(&[&["gates", "approve", &id, "--always"], options].concat());
        gateway.assert_runs();
        let line = json!({ "tool": "mcp__test__refund", "arguments": refund(amount)["arguments"] });
        let mut check = gateway.home.command(PROGRAM);
        let mut check = check
            .args(["check", "--jsonl"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut wire = Wire::new(check.stdout.take().unwrap(), check.stdin.take().unwrap());
        wire.write(&format!("{line}\n")).unwrap();
        assert_eq!(wire.receive()["decision"], "allow");
        wire.hang_up();
        check.wait().unwrap();
        gateway.call(refund(amount));
        gateway.assert_runs();
    }
    gateway.call(refund(77));
    gateway.assert_runs();
    let rules = json_lines(&gateway, &["rules", "list"]);
    let exact = rules.iter().find(|rule| rule["exact"] == true).unwrap();
    assert!(
        exact["arguments"]["amount"] == 55
            && exact["expires"].is_string()
            && exact["last_used"].is_string()
    );
    assert!(
        gateway
            .home
            .run(&["rules", "list"])
            .contains("with these exact arguments\n  | \"amount\": 55")
    );
}

fn approvers_that_are_demanded_while_it_waits_are_not_passed_over() {
    let mut gateway = Gateway::eliciting("");
    gateway.call(refund(900));
    let form = gateway.client.expect("elicitation/create");
    fs::write(gateway.home.config(), TWO).unwrap();
    gateway.client.reply(&form, choose("approve once"));
    gateway.assert_refused("something changed");
}

fn a_watch_follows_gates_with_no_session() {
    let mut gateway = Gateway::start(SHOP);
    let mut watch = gateway.home.command(PROGRAM);
    let mut watch =
        watch.args(["gates", "watch", "--jsonl"]).stdout(Stdio::piped()).spawn().unwrap();
    let news = Wire::new(watch.stdout.take().unwrap(), std::io::sink());
    gateway.call(refund(900));
    let opened = news.receive();
    gateway.home.run(&["gates", "deny", opened["id"].as_str().unwrap()]);
    let ended = news.receive();
    watch.kill().and_then(|()| watch.wait()).unwrap();
    assert!(opened["arguments"].is_null() && !opened["prompt"].as_str().unwrap().contains("4242"));
    assert_eq!(
        [&opened["event"], &opened["shown"], &ended["event"]],
        [&json!("opened"), &json!({ "amount": 900 }), &json!("ended")]
    );
}
