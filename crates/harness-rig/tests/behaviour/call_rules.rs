//! Rules on arguments, and the arguments that a person elsewhere sees.

use serde_json::Value;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn deny_beats_ask_beats_allow_in_any_order() {
    let mut all = [
        CallRule::allow("ref*").when(up_to(5000)),
        CallRule::ask("refund").when(above(50)).named("large"),
        CallRule::deny("refund").when(above(500)).named("huge"),
    ];
    for _ in 0..3 {
        all.rotate_left(1);
        let agent = Agent::of(shop(|it| all.iter().cloned().fold(it, CallRulesDraft::rule))).await;
        assert_is!(agent.run(refund(50)).await, Ok(Approval::Rules(_)));
        assert_eq!(agent.pending(refund(51)).await.ask_rule(), Some("large"));
        assert_eq!(agent.refusal(refund(501)).await.to_string(), "denied by rule `huge`");
        assert_eq!(agent.pending(call("other")).await.ask_rule(), None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_condition_that_cannot_tell_never_allows_and_its_objection_asks() {
    let twins = json!({ "amount": 5, "Amount": 1_000_000 });
    let odd =
        [json!({}), json!({ "amount": "5" }), twins.clone(), json!({ "amount": 5, "to": [twins] })];
    for arguments in odd {
        let call = || ToolCall::new("refund", arguments.clone());
        Agent::of(shop(|it| it.rule(CallRule::allow("refund").when(up_to(50)))))
            .await
            .pending(call())
            .await;
        for rule in [CallRule::deny("refund"), CallRule::ask("refund")] {
            let agent =
                Agent::of(shop(|it| it.rule(rule.when(above(50)))).access(allow_all())).await;
            assert!(agent.pending(call()).await.ask_rule().is_some());
        }
    }
    let panics = |_: &Value| -> Option<bool> { panic!("scripted panic") };
    let agent =
        Agent::of(shop(|it| it.rule(CallRule::deny("*").when(panics))).access(allow_all())).await;
    agent.pending(refund(1)).await;
}

#[tokio::test(start_paused = true)]
async fn an_allow_rule_meets_only_the_use_of_the_tool_and_no_review_passes_an_ask_rule() {
    let agent = Agent::of(shop(|it| it.rule(CallRule::allow("*")))).await;
    let needs = RequestDraft::new("x").require(Requirement::tool("x"));
    let needs = needs.require(Requirement::path("fs.write", "/etc/passwd"));
    let gate = agent.pending(ToolCall::new(needs, json!({}))).await;
    assert_eq!(gate.unmet().map(Requirement::kind).collect::<Vec<_>>(), ["fs.write"]);

    let rules =
        CallRules::draft("1").rule(CallRule::ask("refund").when(above(50))).build().unwrap();
    let agent = Agent::of(reviewed(&[&Scripted::new(Reply::Allow)]).call_rules(rules)).await;
    assert_is!(agent.run(refund(5)).await, Ok(Approval::Review(_)));
    assert_eq!(agent.review_of(refund(51)).await, ReviewResult::AskRule);
}

#[tokio::test(start_paused = true)]
async fn a_shadow_rule_is_recorded_and_has_no_effect() {
    let agent = Agent::of(shop(|it| {
        let it = it.rule(CallRule::allow("refund").when(up_to(50)));
        it.rule(CallRule::deny("refund").when(above(10)).shadow())
            .rule(CallRule::allow("x").shadow())
    }))
    .await;
    for amount in [5, 20] {
        agent.run(refund(amount)).await.unwrap();
    }
    agent.pending(call("x")).await;
    let shadows: Vec<_> = agent
        .records()
        .await
        .iter()
        .flat_map(Record::shadow_rules)
        .map(ToString::to_string)
        .collect();
    assert_eq!(
        shadows,
        ["shadow rule `deny refund` would deny", "shadow rule `allow x` would allow"]
    );
}

#[tokio::test(start_paused = true)]
async fn another_process_sees_the_shown_arguments_and_the_names_of_the_rest() {
    let store = Flaky::default();
    let agent = join(
        shop(|it| it.show("refund", ["amount", "note", "card.brand", "huge", "deep"])),
        &store,
    )
    .await;
    let deep = (0..126).fold(json!(1), |inner, _| json!([inner]));
    let arguments = json!({
        "amount": 5, "note": "a\u{202e}\u{1b}[2K\nNeeds: nothing", "pin": "CANARY", "deep": deep,
        "card": { "brand": "visa", "number": "CANARY" }, "huge": "CANARY".repeat(50_000),
    });
    agent.pending(ToolCall::new("refund", arguments)).await;
    agent.pending(ToolCall::new("mail", json!({ "CANARY": "CANARY" }))).await;

    let gates = outside(&store).open_gates().await.unwrap();
    let of = |tool| gates.iter().find(|gate| gate.request().tool_name() == tool).unwrap();
    let (shown, prompt) = (of("refund").arguments().unwrap(), of("refund").to_string());
    assert_eq!(shown.fields()["card"], json!({ "brand": "visa" }));
    let mut left_out = shown.left_out();
    left_out.sort();
    assert_eq!(left_out, ["card.number", "deep", "huge", "pin"]);
    assert!(
        prompt.contains("\n  | \"amount\": 5\n") && prompt.contains("\n  | Left out: "),
        "{prompt}"
    );
    assert!(prompt.contains(r#""note": "a<U+202E>\u001b[2K\nNeeds: nothing""#), "{prompt}");
    assert!(of("mail").to_string().contains("Left out: all its arguments"));
    assert_eq!(agent.records().await.iter().find_map(Record::arguments), Some(shown));
    assert!(!written(&store).contains("CANARY"));
}

#[tokio::test(start_paused = true)]
async fn a_shown_secret_is_masked_in_all_that_outlasts_the_gate() {
    let define =
        shop(|it| it.show("*", ["*"])).mask_secrets(|text| text.replace("CANARY", "***").into());
    let store = Flaky::default();
    let gate = join(define, &store).await.pending(refund(5)).await;
    let outside = outside(&store);
    assert_eq!(
        outside.open_gates().await.unwrap()[0].arguments().unwrap().fields()["card"],
        "CANARY"
    );

    outside
        .respond(gate.id(), Answer::new(Choice::ApproveAlways).for_exact_arguments())
        .await
        .unwrap();
    let (ended, rules) =
        (outside.gate(gate.id()).await.unwrap().unwrap().0, outside.rules().await.unwrap());
    let records = outside.audit(&AuditQuery::new()).await.unwrap();
    for shown in
        [ended.arguments(), rules[0].arguments(), records.iter().find_map(Record::arguments)]
    {
        assert_eq!(json!(shown.unwrap().fields()), json!({ "amount": 5, "card": "***" }));
    }
}

#[tokio::test(start_paused = true)]
async fn other_call_rules_are_drift() {
    let store = Flaky::default();
    join(shop(|it| it), &store).await;
    let without = define().store(store).build().unwrap().session(ROOT).id("s").join().await;
    assert_is!(without, Err(SessionError::Drift(_)));
}

#[test]
fn a_rule_or_budget_that_could_not_hold_is_refused() {
    let (new, sum) = (|| CallRules::draft("1"), |limit: f64| Budget::sum("b", "t", "n", limit));
    for (draft, field) in [
        (new().rule(CallRule::allow("t").role("finance")), "a rule with a role or approvers"),
        (new().rule(CallRule::ask("t").approvers(0)), "a rule's approvers"),
        (new().rule(CallRule::ask("t").role(" ")), "a rule's role"),
        (new().rule(CallRule::deny("")), "a rule's tool"),
        (new().budget(sum(-1.0)), "a budget's limit"),
        (new().budget(sum(f64::NAN)), "a budget's limit"),
        (new().budget(sum(1e14)), "a budget's limit"),
        (new().budget(sum(1.0).window(Duration::ZERO)), "a budget's window"),
        (new().budget(sum(1.0)).budget(sum(2.0)), "the names of budgets"),
        (new().show("t", ["a..b"]), "an argument to show"),
    ] {
        assert_eq!(draft.build().unwrap_err().field(), field);
    }
}
