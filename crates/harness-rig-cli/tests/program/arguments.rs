//! Rules on arguments and budgets, in the file, in `check` and in hooks.

use serde_json::{Value, json};

use crate::home::Home;
use crate::run::{column, lines};

const RULE: &str = "[[rules.calls]]\ntool = 'mcp__shop__refund'\n";
const BUDGET: &str = "[[budgets]]\nname = 'b'\ntool = 'refund'\n";

fn refund(amount: impl Into<Value>) -> Value {
    json!({ "amount": amount.into(), "currency": "EUR" })
}

/// What Claude Code is told before the call.
fn hook(home: &Home, arguments: Value) -> String {
    let event = json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "cwd": home.workspace(),
        "tool_name": "mcp__shop__refund", "tool_input": arguments,
    });
    let said = lines(&home.feed(&["hook", "claude"], event.to_string()).out);
    said.first()
        .map_or("silent", |it| it["hookSpecificOutput"]["permissionDecision"].as_str().unwrap())
        .into()
}

#[test]
fn check_takes_lines_with_a_tool_and_its_arguments() {
    let home = Home::new(&format!(
        "{RULE}effect = 'allow'\nwhen = \"args.amount > 0 && args.amount <= 50 && args.currency == 'EUR'\"\n\
         {RULE}effect = 'deny'\nwhen = 'args.amount > 5000'\n\
         {RULE}effect = 'deny'\nwhen = 'args.amount == 5'\nshadow = true\nname = 'five'\n\
         {BUDGET}sum = 'amount'\nlimit = 60\nwhen = 'args.amount <= 50'\n"
    ));
    let amounts =
        [json!(5), json!(50.0), json!(50), json!(50.5), json!(-1), json!("5"), json!(5001)];
    let line = |amount| {
        format!("{}\n", json!({ "tool": "mcp__shop__refund", "arguments": refund(amount) }))
    };
    let input = amounts.map(line).concat() + r#"{"tool": "Bash", "arguments": {"command": "ls"}}"#;
    let answers = lines(&home.feed(&["check", "--jsonl"], input).out);
    assert_eq!(
        column(&answers, "decision"),
        ["allow", "allow", "allow", "ask", "ask", "ask", "deny", "allow"]
    );
    assert_eq!(column(&answers, "left_to")[3..6], ["agent", "person", "person"]);
    assert_eq!(answers[0]["shadow"], json!(["shadow rule `five` would deny"]));
}

#[test]
fn a_mistake_is_refused_with_its_line() {
    for (table, line, cause) in [
        (format!("{RULE}effect = 'allow'\nwhen = 'args.amount <'"), 5, "malformed"),
        (format!("{RULE}effect = 'deny'\nwhen = 'amount > 5'"), 5, "`args.amount`"),
        (format!("{RULE}effect = 'allow'\napprovers = 2"), 2, "be an ask rule"),
        (format!("{RULE}effect = 'ask'\nroles = 'x'"), 5, "unknown field"),
        (format!("{BUDGET}limit = 1.5"), 5, "whole number"),
        (format!("{BUDGET}limit = -1\nsum = 'n'"), 2, "limit must be between"),
        (format!("{BUDGET}limit = 1\n{BUDGET}limit = 2"), 6, "must not repeat"),
        ("[[tools]]\nname = 'x'\nshow = ['']".to_owned(), 4, "must not be empty"),
    ] {
        let run = Home::new(&format!("\n{table}")).attempt(&["check", "ls"]);
        run.assert_failed(&format!("line {line}: "));
        run.assert_failed(cause);
    }
}

#[test]
fn hooks_share_a_budget_and_cannot_stand_in_for_approvers() {
    let home = Home::new(&format!(
        "{RULE}effect = 'allow'\n{RULE}effect = 'ask'\nwhen = 'args.amount > 500'\napprovers = 2\n\
         {BUDGET}sum = 'amount'\nlimit = 100\nwhen = 'args.amount <= 500'\n"
    ));
    assert_eq!(
        [60, 60, 40, 900].map(|it| hook(&home, refund(it))),
        ["allow", "ask", "allow", "deny"]
    );
}
