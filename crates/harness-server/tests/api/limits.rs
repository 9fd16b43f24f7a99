//! Requests that are malformed or past a limit, and settings that cannot be used.

use tokio::net::TcpStream;

use crate::support::*;

#[tokio::test]
async fn a_bad_request_is_refused_with_its_cause() {
    let served = Served::new(SHOP).await;
    let look = |more| call("look", more).to_string();
    for (body, status, cause) in [
        ("{".to_owned(), 400, "not JSON"),
        ("[]".to_owned(), 422, "object"),
        (look(json!({ "atempt": "a" })), 422, "unknown field `atempt`"),
        (look(json!({ "command": "ls" })), 422, "exactly one"),
        (look(json!({ "session": "a\0" })), 422, "`session`"),
        (look(json!({ "key": "k".repeat(129) })), 422, "128 bytes"),
        (look(json!({ "user_message": "a".repeat(65 << 10) })), 422, "64 KiB"),
        (look(json!({ "wait_seconds": 61 })), 422, "limit of 60"),
        (look(json!({ "arguments": { "all": vec![0; 50_000] } })), 400, "50000 JSON values"),
        (look(json!({ "user_message": "a".repeat(1 << 20) })), 413, "1 MiB"),
    ] {
        let request = served.request("POST /v1/calls").bearer_auth(&served.agent).body(body);
        let (got, problem) = read(request.send().await.unwrap()).await;
        assert!(got == status && problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    for (route, status) in [
        ("GET /v2", 404),
        ("PUT /v1/calls", 405),
        ("GET /v1/history?limit=x", 400),
        ("GET /v1/gates/%ff", 400),
    ] {
        assert_eq!(served.ask(&served.approver, route, Value::Null).await.0, status, "{route}");
    }
    assert_eq!(served.get("history").await["calls"], json!([]));
}

#[tokio::test]
async fn a_connection_past_the_limit_is_told_so() {
    let served = Served::with("store.path = 'store.db'", |server| server.max_connections(1)).await;
    let first = TcpStream::connect(served.url.trim_start_matches("http://")).await.unwrap();
    let health = async || served.ask("", "GET /health", Value::Null).await;
    assert!(health().await.1["detail"].as_str().unwrap().contains("limit of 1 connections"));
    drop(first);
    while health().await.0 != 204 {}
}

#[tokio::test]
async fn a_webhook_that_cannot_be_used_keeps_the_server_from_starting() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (table, cause) in [
        ("url = 'http://127.0.0.1:1'", "secret_env"),
        ("url = 'http://127.0.0.1:1'\nsecret_env = 'PATH'", "whsec_"),
        ("url = 'CANARY'\nformat = 'slack'", "https://"),
        ("url_env = 'HARNESS_NOT_SET'\nformat = 'slack'", "that is set"),
    ] {
        std::fs::write(&file, format!("[[webhooks]]\n{table}")).unwrap();
        let engine = Engine::load(Some(file.path())).unwrap();
        let error =
            Server::bind(&engine, ([127, 0, 0, 1], 0).into()).await.unwrap_err().to_string();
        assert!(
            error.contains(cause) && error.contains(", line ") && !error.contains("CANARY"),
            "{error}"
        );
    }
}
