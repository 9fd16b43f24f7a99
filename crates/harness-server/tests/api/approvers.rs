//! What an approver sees and does.

use crate::support::*;

const QUORUM: &str =
    "[[rules.calls]]\ntool = 'refund'\neffect = 'ask'\nrole = 'finance'\napprovers = 2";

#[tokio::test]
async fn names_and_roles_come_from_the_token() {
    let served = Served::new(QUORUM).await;
    let refund = || call("refund", json!({ "attempt": "a", "requester": "asker" }));
    let (gate, mut finance) = (served.submit(refund()).await["gate"].clone(), Vec::new());
    for name in ["asker", "first", "second"] {
        finance.push(served.person(name, &["finance"]).await);
    }
    let yes = json!({ "choice": "approve_once" });
    let forged = json!({ "choice": "approve_once", "approver": "second", "roles": ["finance"] });
    for (token, answer, status, told) in [
        (&served.approver, &forged, 422, "pending"),
        (&served.approver, &yes, 403, "pending"),
        (&finance[0], &yes, 403, "pending"),
        (&finance[1], &yes, 200, "pending"),
        (&finance[1], &yes, 200, "pending"),
        (&finance[2], &yes, 200, "started"),
        (&finance[2], &yes, 200, "started"),
        (&finance[2], &json!({ "choice": "deny" }), 409, "started"),
    ] {
        assert_eq!(served.answer_as(token, &gate, answer.clone()).await.0, status);
        assert_eq!(served.submit(refund()).await["status"], told);
    }
    assert_eq!(served.get("history").await["calls"][0]["approvers"], json!(["first", "second"]));
}

#[tokio::test]
async fn arguments_are_stored_only_while_their_gate_is_open_and_only_those_to_show() {
    let served = Served::new("[[tools]]\nname = 'pay'\nshow = ['amount']").await;
    let (other, arguments) = (served.another().await, json!({ "amount": 5, "card": "CANARY" }));
    let waiting = async || {
        let (scope, shelf) = (served.scope.clone(), "waiting_calls".to_owned());
        let scan = harness_rig::store::Scan { scope, shelf, session: None, after: None, limit: 9 };
        let engine = Engine::load(Some(&served.file("config.toml"))).unwrap();
        let service = engine.service().await.unwrap();
        service.tidy().await.unwrap();
        service.records().store().scan(&scan).await.unwrap().len()
    };
    for (tool, is_whole) in [("pay", false), ("mail", true)] {
        served.submit(call(tool, json!({ "key": tool, "arguments": arguments }))).await;
        let gate = other.first_gate().await;
        assert_eq!(
            (gate.to_string().contains("CANARY"), waiting().await),
            (is_whole, is_whole.into())
        );
        assert_eq!(gate["left_out"], if is_whole { json!([]) } else { json!(["card"]) });
        other.answer(&gate["id"], "deny").await;
        assert_eq!(waiting().await, 0);
    }
    assert!(!served.get("history").await.to_string().contains("CANARY"));
}

#[tokio::test]
async fn always_is_for_the_exact_arguments_unless_it_says_otherwise() {
    let served = Served::new("").await;
    for (tool, any_arguments, other) in [("pay", false, "pending"), ("mail", true, "allowed")] {
        let gate = served.submit(call(tool, json!({}))).await["gate"].clone();
        let answer = json!({ "choice": "approve_always", "any_arguments": any_arguments, "expires_in_seconds": 600 });
        assert_eq!(served.answer_as(&served.approver, &gate, answer).await.0, 200);
        let later = async |amount| {
            served
                .submit(call(
                    tool,
                    json!({ "session": "later", "arguments": { "amount": amount } }),
                ))
                .await
        };
        assert_eq!([&later(90).await["status"], &later(91).await["status"]], ["allowed", other]);

        let rule = served.get("rules").await[0].clone();
        assert!(rule["expires_at"].is_string());
        served
            .ask(
                &served.approver,
                &format!("DELETE /v1/rules/{}", rule["id"].as_str().unwrap()),
                Value::Null,
            )
            .await;
        assert_eq!(later(90).await["status"], "pending");
    }
}

#[tokio::test]
async fn a_rust_hosts_gate_is_shown_and_answered() {
    let served = Served::new("").await;
    let engine = Engine::load(Some(&served.file("config.toml"))).unwrap();
    let rig =
        harness_rig::Rig::define().store(engine.service().await.unwrap().records().store().clone());
    let session = rig.build().unwrap().session("/app").scope(&served.scope).open().await.unwrap();
    let turn = session.turn("").await.unwrap();
    let person = async {
        let gate = served.first_gate().await;
        assert!(gate["tool"] == "deploy" && gate["has_unknown_arguments"] == true, "{gate}");
        served.answer(&gate["id"], "approve_once").await;
    };
    let (started, ()) = tokio::join!(
        turn.start(harness_rig::ToolCall::new("deploy", json!({ "to": "live" }))),
        person
    );
    assert_eq!(started.unwrap().approved().arguments()["to"], "live");
}

#[tokio::test]
async fn the_history_is_filtered_paged_and_counted() {
    let served = Served::new(SHOP).await;
    for key in 0..30 {
        served
            .submit(call(
                if key < 25 { "look" } else { "wipe" },
                json!({ "key": key.to_string(), "attempt": "a" }),
            ))
            .await;
    }
    served.answer(&served.submit(call("refund", json!({}))).await["gate"], "deny").await;
    served.submit(call("mail", json!({ "key": "open" }))).await;
    for (filter, count) in [
        ("decision=deny", 6),
        ("by_person=true", 1),
        ("by_person=false", 30),
        ("search=WIPE", 5),
        ("decision=pending", 1),
    ] {
        assert_eq!(
            served.get(&format!("history?{filter}")).await["calls"].as_array().unwrap().len(),
            count,
            "{filter}"
        );
    }

    let (whole, mut paged, mut before) = (served.get("history").await, Vec::new(), json!(u64::MAX));
    while !before.is_null() {
        let page = served.get(&format!("history?limit=7&before={before}")).await;
        paged.extend(page["calls"].as_array().unwrap().clone());
        before = page["next"].clone();
    }
    assert_eq!((json!(paged), &paged[0]["key"]), (whole["calls"].clone(), &json!("open")));
    let sum = |name| {
        whole["counts"].as_array().unwrap().iter().map(|it| it[name].as_u64().unwrap()).sum::<u64>()
    };
    assert_eq!((sum("with_person"), sum("without_person")), (1, 30));
}
