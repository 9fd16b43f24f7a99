//! Who may call what.

use std::collections::BTreeSet;

use crate::support::*;

async fn elsewhere(served: &Served, name: &str, scope: Option<&str>) -> String {
    let person =
        Approver { name: name.to_owned(), scope: scope.map(str::to_owned), roles: Vec::new() };
    served.tokens.create(&Holder::Approver(person)).await.unwrap()
}

#[tokio::test]
async fn every_route_against_every_kind_of_token() {
    let served = Served::new(SHOP).await;
    let gate = served.submit(call("refund", json!({ "key": "open" }))).await["gate"].clone();
    served.submit(claim("look", "a")).await;
    let (revoked, foreign_agent) =
        (served.person("gone", &[]).await, Caller::new("foreign agent", "other"));
    served.tokens.revoke("gone").await.unwrap();
    let tokens = [
        String::new(),
        format!("{}0", served.approver),
        revoked,
        served.tokens.create(&Holder::Agent(foreign_agent)).await.unwrap(),
        served.agent.clone(),
        elsewhere(&served, "foreign", Some("other")).await,
        served.approver.clone(),
        elsewhere(&served, "owner", None).await,
    ];
    let (none, report) =
        (Value::Null, json!({ "session": "s", "key": "k", "attempt": "a", "outcome": "failed" }));
    let for_people = |ok| [401, 401, 401, 403, 403, ok, ok, ok];
    let routes = [
        ("get /health", &none, [204; 8]),
        ("post /v1/sign-out", &none, [204; 8]),
        ("post /v1/calls", &call("look", json!({})), [401, 401, 401, 200, 200, 403, 403, 403]),
        ("post /v1/outcomes", &report, [401, 401, 401, 404, 204, 403, 403, 403]),
        ("get /v1/gates", &none, for_people(200)),
        ("get /v1/gates/{id}", &none, [401, 401, 401, 403, 403, 404, 200, 200]),
        (
            "post /v1/gates/{id}/answer",
            &json!({ "choice": "deny" }),
            [401, 401, 401, 403, 403, 404, 200, 409],
        ),
        ("get /v1/events", &none, for_people(200)),
        ("get /v1/rules", &none, for_people(200)),
        ("delete /v1/rules/{id}", &none, for_people(204)),
        ("get /v1/history", &none, for_people(200)),
        ("get /v1/me", &none, for_people(200)),
        ("post /v1/sign-in", &none, for_people(200)),
    ];
    for (route, body, expected) in &routes {
        let mut statuses = Vec::new();
        for token in &tokens {
            let route = route.replace("{id}", gate.as_str().unwrap());
            statuses.push(served.ask(token, &route, Value::clone(body)).await.0);
        }
        assert_eq!(statuses, expected, "{route}");
    }

    let (_, document) = served.ask("", "GET /openapi.json", none.clone()).await;
    let paths = document["paths"].as_object().unwrap().iter();
    let described = paths.flat_map(|(path, it)| {
        it.as_object().unwrap().keys().map(move |method| format!("{method} {path}"))
    });
    assert_eq!(BTreeSet::from_iter(described), routes.map(|(route, ..)| route.to_owned()).into());
}

#[tokio::test]
async fn no_token_sees_or_uses_what_another_scope_has() {
    let served = Served::new("").await;
    served.answer(&served.submit(call("refund", json!({}))).await["gate"], "approve_always").await;
    served.submit(call("CANARY", json!({ "key": "open" }))).await;
    let (foreign, rule) =
        (elsewhere(&served, "foreign", Some("other")).await, served.get("rules").await);
    let ask = async |route: &str| served.ask(&foreign, route, Value::Null).await.1;
    assert_eq!([ask("GET /v1/gates").await, ask("GET /v1/rules").await], [json!([]), json!([])]);
    assert_eq!(ask("GET /v1/history").await["calls"], json!([]));
    ask(&format!("DELETE /v1/rules/{}", rule[0]["id"].as_str().unwrap())).await;
    assert_eq!(served.get("rules").await, rule);

    let mut events = served.request("GET /v1/events").bearer_auth(&foreign).send().await.unwrap();
    served.submit(call("CANARY", json!({ "key": "later" }))).await;
    let agent =
        served.tokens.create(&Holder::Agent(Caller::new("foreign agent", "other"))).await.unwrap();
    assert_eq!(
        served.ask(&agent, "POST /v1/calls", claim("refund", "a")).await.1["status"],
        "pending"
    );
    served.ask(&agent, "POST /v1/calls", call("LAST", json!({}))).await;
    let mut heard = String::new();
    while !heard.contains("LAST") {
        heard += str::from_utf8(&events.chunk().await.unwrap().unwrap()).unwrap();
    }
    assert!(!heard.contains("CANARY"), "{heard}");
}

#[tokio::test]
async fn another_origin_or_host_name_is_refused() {
    let public =
        |server: Server| server.public_url("https://gates.example").unwrap().host_name("inner");
    let served = Served::with("store.path = 'store.db'", public).await;
    for (header, value, status) in [
        ("host", "evil.example", 421),
        ("host", "localhost.evil.example", 421),
        ("host", "gates.example", 200),
        ("host", "INNER:7878", 200),
        ("host", "[::1]:1", 200),
        ("origin", "https://evil.example", 403),
        ("origin", "http://127.0.0.1:1", 403),
        ("origin", "null", 403),
        ("origin", "https://gates.example", 200),
        ("origin", &served.url, 200),
        ("origin", &served.url.replace("http", "https"), 200),
    ] {
        let request =
            served.request("GET /v1/me").bearer_auth(&served.approver).header(header, value);
        assert_eq!(read(request.send().await.unwrap()).await.0, status, "{header}: {value}");
    }
}

#[tokio::test]
async fn a_cookie_is_no_use_without_the_inboxs_key() {
    let served = Served::new("").await;
    let response =
        served.request("POST /v1/sign-in").bearer_auth(&served.approver).send().await.unwrap();
    let header = |name| response.headers()[name].to_str().unwrap().to_owned();
    let (cookie, policy) = (header("set-cookie"), header("content-security-policy"));
    assert!(
        cookie.contains("HttpOnly; SameSite=Strict") && policy.starts_with("default-src 'none'")
    );
    assert!(cookie.starts_with(&format!("harness_rig_{}=", response.url().port().unwrap())));
    let (cookie, key) = (cookie.split(';').next().unwrap(), read(response).await.1["key"].clone());
    for (cookie, key, status) in
        [(cookie, key.as_str().unwrap(), 200), (cookie, "", 401), ("", key.as_str().unwrap(), 401)]
    {
        let request = served
            .request("GET /v1/me")
            .header("cookie", format!("a=b; {cookie}"))
            .header("inbox-key", key);
        assert_eq!(request.send().await.unwrap().status(), status);
    }
}

#[tokio::test]
async fn tokens_are_stored_hashed_under_names_of_their_own() {
    let served = Served::new("").await;
    let stored =
        ["store.db", "store.db-wal"].map(|it| crate::unpacked::text_of(&served.file(it))).concat();
    assert!(stored.contains(&served.scope) && !stored.contains("hrig_"));

    let agent = |name: &str| Holder::Agent(Caller::new(name, "a"));
    served.person("ada", &[]).await;
    for name in ["ADA", "ada ", "", "a\nb"] {
        served.tokens.create(&agent(name)).await.unwrap_err();
    }
    for holder in served.tokens.list().await.unwrap() {
        served.tokens.revoke(holder.name()).await.unwrap();
    }
    // Or revoking every token would have the next start print new ones.
    assert_eq!(served.tokens.create_first(&[agent("first")]).await.unwrap(), None);
}

#[tokio::test]
async fn an_agent_at_work_is_stopped_by_revoking_its_token() {
    let served = Served::new(SHOP).await;
    served.submit(call("look", json!({}))).await;
    served.tokens.revoke(&format!("agent {}", served.scope)).await.unwrap();
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    assert_eq!(served.ask(&served.agent, "POST /v1/calls", claim("look", "a")).await.0, 401);
}
