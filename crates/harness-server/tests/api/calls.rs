//! What an agent is told.

use std::fs;

use crate::support::*;

#[tokio::test]
async fn one_attempt_has_the_start_on_whichever_server_it_asks() {
    for mut one in Served::on_each_store(SHOP).await {
        let other = one.another().await;
        assert_eq!(one.submit(call("look", json!({}))).await, json!({ "status": "allowed" }));
        assert_eq!(one.report("a", "completed").await, 404);
        for server in [&one, &one, &other] {
            assert_eq!(server.submit(claim("look", "a")).await["status"], "started");
            assert_eq!(server.submit(claim("look", "b")).await["reason"], "already_started");
        }
        one.stop().await.unwrap();
        let altered = call("look", json!({ "attempt": "a", "arguments": { "amount": 9000 } }));
        assert_eq!(other.submit(altered).await["reason"], "already_started");
        for (attempt, outcome, status) in [
            ("b", "failed", 404),
            ("a", "completed", 204),
            ("a", "completed", 204),
            ("a", "failed", 409),
        ] {
            assert_eq!(other.report(attempt, outcome).await, status);
        }
        assert_eq!(other.submit(claim("look", "a")).await["reason"], "already_ran");
    }
}

#[tokio::test]
async fn of_workers_that_race_on_two_servers_one_is_told_to_run() {
    for one in Served::on_each_store("").await {
        let other = one.another().await;
        for round in 0..10 {
            let worker = async |server: &Served, attempt| {
                let more =
                    json!({ "key": round.to_string(), "attempt": attempt, "wait_seconds": 60 });
                server.submit(call("refund", more)).await["status"].as_str().unwrap().to_owned()
            };
            let person =
                async { other.answer(&one.first_gate().await["id"], "approve_once").await };
            let (a, b, c, d, ()) = tokio::join!(
                worker(&one, "a"),
                worker(&one, "b"),
                worker(&other, "c"),
                worker(&other, "d"),
                person
            );
            let mut told = [a, b, c, d];
            told.sort();
            assert_eq!(told, ["refused", "refused", "refused", "started"]);
        }
    }
}

#[tokio::test]
async fn a_retry_gets_the_changed_arguments_again() {
    let served = Served::new("").await;
    let refund = || call("refund", json!({ "attempt": "a", "accept_changes": true }));
    let change = json!({ "choice": "approve_with_changes", "changes": { "amount": 40 } });
    served.answer_as(&served.approver, &served.submit(refund()).await["gate"], change).await;
    let first = served.submit(refund()).await;
    assert!(first["arguments"] == json!({ "amount": 40 }) && first["note"].is_string(), "{first}");
    assert_eq!(served.another().await.submit(refund()).await, first);
}

#[tokio::test]
async fn a_refusal_is_repeated_with_its_message() {
    let served = Served::new(SHOP).await;
    let gate = served.submit(call("refund", json!({}))).await["gate"].clone();
    served.answer_as(&served.approver, &gate, json!({ "choice": "deny", "feedback": "No." })).await;
    let late = call("mail", json!({ "timeout_seconds": 1, "wait_seconds": 60 }));
    for (call, reason, words) in [
        (claim("refund", "a"), "person", "said: No."),
        (claim("wipe", "a"), "rule", "wipe"),
        (late, "timed_out", "in time"),
    ] {
        let told = served.submit(call.clone()).await;
        assert!(
            told["reason"] == reason && told["message"].as_str().unwrap().contains(words),
            "{told}"
        );
        assert_eq!(served.submit(call).await, told);
    }
}

#[tokio::test]
async fn review_approves_only_for_a_token_that_shares_the_disk() {
    let served = Served::new("rules.commands = { allow = ['make'], deny = ['git push'] }").await;
    let (other, workspace) = (served.another().await, served.file("app"));
    fs::create_dir(&workspace).unwrap();
    let read = |path| json!({ "file": { "access": "read", "path": path } });
    for (shares_disk, reviewed) in [(false, "pending"), (true, "allowed")] {
        let mut caller = Caller::new(shares_disk.to_string(), shares_disk.to_string());
        (caller.workspace, caller.shares_disk) =
            (Some(workspace.to_str().unwrap().to_owned()), shares_disk);
        let token = served.tokens.create(&Holder::Agent(caller)).await.unwrap();
        for (key, (mut more, expected)) in (0..).zip([
            (json!({ "command": "ls" }), reviewed),
            (read("a.txt"), reviewed),
            (read(".env"), "pending"),
            (json!({ "command": "make" }), "allowed"),
            (json!({ "command": "ls; git push" }), "refused"),
        ]) {
            more["key"] = format!("{key}").into();
            assert_eq!(
                served.ask(&token, "POST /v1/calls", call("", more.clone())).await.1["status"],
                expected,
                "{more}"
            );
            more["attempt"] = "a".into();
            let claimed = other.ask(&token, "POST /v1/calls", call("", more.clone())).await.1;
            assert_eq!(claimed["status"], expected.replace("allowed", "started"), "{more}");
        }
    }
}

#[tokio::test]
async fn each_decision_follows_the_file_as_it_is_then() {
    let served = Served::new("").await;
    let write = |text: &str| {
        fs::write(served.file("config.toml"), format!("store.path = 'store.db'\n{text}")).unwrap()
    };
    let person = async {
        let gate = served.first_gate().await;
        write("rules.tools.deny = ['refund']");
        served.answer(&gate["id"], "approve_once").await;
    };
    let (told, ()) = tokio::join!(
        served.submit(call("refund", json!({ "attempt": "a", "wait_seconds": 60 }))),
        person
    );
    assert_eq!(told["reason"], "rule");

    write("rules.tools.allow = ['look'");
    let (status, problem) = served.ask(&served.agent, "POST /v1/calls", claim("look", "a")).await;
    assert!(status == 503 && !problem.to_string().contains("config.toml"), "{problem}");
    write(SHOP);
    assert_eq!(served.submit(claim("look", "a")).await["status"], "started");
}

#[tokio::test]
async fn a_server_that_stops_tells_those_who_wait_and_leaves_their_gates_open() {
    let mut served = Served::new("").await;
    let (other, body) =
        (served.another().await, call("refund", json!({ "wait_seconds": 60 })).to_string());
    let waiting =
        tokio::spawn(served.request("POST /v1/calls").bearer_auth(&served.agent).body(body).send());
    let gate = other.first_gate().await;
    served.stop().await.unwrap();
    assert_eq!(read(waiting.await.unwrap().unwrap()).await.1["gate"], gate["id"]);
    other.answer(&gate["id"], "approve_once").await;
    assert_eq!(other.submit(claim("refund", "a")).await["status"], "started");
}

#[tokio::test]
async fn a_session_goes_on_after_it_is_pruned() {
    let served = Served::new(SHOP).await;
    served.submit(claim("look", "a")).await;
    let config = harness_engine::Config::load(Some(&served.file("config.toml"))).unwrap();
    while harness_engine::prune(&config, std::time::Duration::ZERO).await.unwrap() == 0 {}
    assert_eq!(
        served.submit(call("look", json!({ "key": "next", "attempt": "b" }))).await["status"],
        "started"
    );
}

#[tokio::test]
async fn a_gate_that_demands_people_outlasts_a_rule_that_allows_its_call() {
    let served =
        Served::new("rules.calls = [{ tool = 'look', effect = 'ask', approvers = 1 }]").await;
    let pending = served.submit(claim("look", "a")).await;
    fs::write(served.file("config.toml"), format!("store.path = 'store.db'\n{SHOP}")).unwrap();
    assert_eq!(served.submit(claim("look", "a")).await, pending);
    served.answer(&pending["gate"], "approve_once").await;
    assert_eq!(served.submit(claim("look", "a")).await["status"], "started");
}

#[tokio::test]
async fn two_agents_that_name_a_session_alike_share_no_approval() {
    let served = Served::new("").await;
    let other = Holder::Agent(Caller::new("other", &served.scope));
    let other = served.tokens.create(&other).await.unwrap();
    served.answer(&served.submit(claim("refund", "a")).await["gate"], "approve_for_session").await;
    assert_eq!(
        served.ask(&other, "POST /v1/calls", claim("refund", "b")).await.1["status"],
        "pending"
    );
    assert_eq!(served.submit(claim("refund", "a")).await["status"], "started");
}

#[tokio::test]
async fn always_for_no_arguments_covers_no_others() {
    let served = Served::new("").await;
    let purge = |key, arguments| call("purge", json!({ "key": key, "arguments": arguments }));
    served.answer(&served.submit(purge("1", json!({}))).await["gate"], "approve_always").await;
    assert_eq!(served.submit(purge("2", json!({}))).await["status"], "allowed");
    assert_eq!(served.submit(purge("3", json!({ "all": true }))).await["status"], "pending");
}

#[tokio::test]
async fn what_no_approver_would_see_as_it_is_is_refused() {
    let served = Served::new("").await;
    let in_folder = call("clean", json!({ "folder": "/etc" }));
    assert_eq!(served.ask(&served.agent, "POST /v1/calls", in_folder).await.0, 422);
    let huge = call("pay", json!({ "arguments": { "wei": 7777 } })).to_string();
    let request = served.request("POST /v1/calls").bearer_auth(&served.agent);
    let request = request.body(huge.replace("7777", "20000000000000000001"));
    let (status, problem) = read(request.send().await.unwrap()).await;
    assert!(status == 400 && problem["detail"].as_str().unwrap().contains("64 bits"), "{problem}");

    let deep = (0..20).fold(json!(vec![0; 40_000]), |inner, _| json!({ "a": inner }));
    assert_eq!(
        served.submit(call("deep", json!({ "arguments": deep }))).await["status"],
        "pending"
    );
}
