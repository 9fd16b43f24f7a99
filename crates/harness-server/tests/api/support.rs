use std::net::Ipv4Addr;
use std::sync::Arc;
use std::{fs, path::PathBuf};

pub(crate) use harness_engine::{Caller, Engine};
pub(crate) use harness_server::{Approver, Holder, Server, Tokens};
use reqwest::{Client, Method, RequestBuilder, Response};
pub(crate) use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{sync::oneshot, task::JoinHandle};

pub(crate) const SHOP: &str = "rules.tools = { allow = ['look'], deny = ['wipe'] }\n";

/// A server, with an agent and an approver in a scope of their own.
pub(crate) struct Served {
    pub(crate) url: String,
    pub(crate) tokens: Tokens,
    pub(crate) scope: String,
    pub(crate) agent: String,
    pub(crate) approver: String,
    pub(crate) folder: Arc<TempDir>,
    client: Client,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Served {
    pub(crate) async fn new(config: &str) -> Self {
        Self::with(&format!("store.path = 'store.db'\n{config}"), |server| server).await
    }

    /// On SQLite, and on PostgreSQL if there is one.
    pub(crate) async fn on_each_store(config: &str) -> Vec<Self> {
        let mut all = vec![Self::new(config).await];
        if std::env::var_os("HARNESS_TEST_POSTGRES").is_some() {
            let config = format!("store.postgres_url_env = 'HARNESS_TEST_POSTGRES'\n{config}");
            all.push(Self::with(&config, |server| server).await);
        }
        all
    }

    pub(crate) async fn with(config: &str, set: impl FnOnce(Server) -> Server) -> Self {
        let folder = Arc::new(tempfile::tempdir().unwrap());
        fs::write(folder.path().join("config.toml"), config).unwrap();
        let mut served = Self::start(folder, set).await;
        // PostgreSQL's store outlasts the test.
        served.scope = harness_gate::Uuid::new_v4().simple().to_string();
        let caller = Caller::new(format!("agent {}", served.scope), &served.scope);
        served.agent = served.tokens.create(&Holder::Agent(caller)).await.unwrap();
        served.approver = served.person(&format!("person {}", served.scope), &[]).await;
        served
    }

    /// One more on the same store.
    pub(crate) async fn another(&self) -> Self {
        let (scope, agent, approver) =
            (self.scope.clone(), self.agent.clone(), self.approver.clone());
        Self { scope, agent, approver, ..Self::start(self.folder.clone(), |server| server).await }
    }

    pub(crate) async fn start(folder: Arc<TempDir>, set: impl FnOnce(Server) -> Server) -> Self {
        #[allow(deprecated, reason = "nothing here is encrypted")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let engine = Engine::load(Some(&folder.path().join("config.toml"))).unwrap();
        let server = Server::bind(&engine, (Ipv4Addr::LOCALHOST, 0).into()).await.unwrap();
        let (url, tokens, (stop, stopped)) =
            (server.url().to_owned(), server.tokens(), oneshot::channel());
        let running = Some((stop, tokio::spawn(set(server).run(async { _ = stopped.await }))));
        let client = Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let (scope, agent, approver) = Default::default();
        Self { url, tokens, scope, agent, approver, folder, client, running }
    }

    pub(crate) fn stop(&mut self) -> JoinHandle<()> {
        self.running.take().unwrap().1
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub(crate) async fn person(&self, name: &str, roles: &[&str]) -> String {
        let roles = roles.iter().map(ToString::to_string).collect();
        let person = Approver { name: name.to_owned(), scope: Some(self.scope.clone()), roles };
        self.tokens.create(&Holder::Approver(person)).await.unwrap()
    }

    /// The route is a method and a path.
    pub(crate) fn request(&self, route: &str) -> RequestBuilder {
        let (method, path) = route.split_once(' ').unwrap();
        self.client.request(
            method.to_uppercase().parse::<Method>().unwrap(),
            format!("{}{path}", self.url),
        )
    }

    pub(crate) async fn ask(&self, token: &str, route: &str, body: Value) -> (u16, Value) {
        let request = self.request(route).bearer_auth(token);
        read(
            if body.is_null() { request } else { request.body(body.to_string()) }
                .send()
                .await
                .unwrap(),
        )
        .await
    }

    pub(crate) async fn get(&self, path: &str) -> Value {
        let (status, body) =
            self.ask(&self.approver, &format!("GET /v1/{path}"), Value::Null).await;
        assert_eq!(status, 200, "{body}");
        body
    }

    pub(crate) async fn submit(&self, call: Value) -> Value {
        let (status, body) = self.ask(&self.agent, "POST /v1/calls", call).await;
        assert_eq!(status, 200, "{body}");
        body
    }

    pub(crate) async fn report(&self, attempt: &str, outcome: &str) -> u16 {
        let report = json!({ "session": "s", "key": "k", "attempt": attempt, "outcome": outcome });
        self.ask(&self.agent, "POST /v1/outcomes", report).await.0
    }

    pub(crate) async fn answer_as(&self, token: &str, gate: &Value, answer: Value) -> (u16, Value) {
        self.ask(token, &format!("POST /v1/gates/{}/answer", gate.as_str().unwrap()), answer).await
    }

    pub(crate) async fn answer(&self, gate: &Value, choice: &str) {
        assert_eq!(self.answer_as(&self.approver, gate, json!({ "choice": choice })).await.0, 200);
    }

    pub(crate) async fn first_gate(&self) -> Value {
        loop {
            match self.get("gates").await.get(0) {
                Some(gate) => return gate.clone(),
                None => tokio::time::sleep(std::time::Duration::from_millis(10)).await,
            }
        }
    }
}

/// Every error has to be a problem document.
pub(crate) async fn read(response: Response) -> (u16, Value) {
    let (status, kind) =
        (response.status().as_u16(), response.headers().get("content-type").cloned());
    if kind.as_ref().is_some_and(|it| it == "text/event-stream") {
        return (status, Value::Null);
    }
    let body: Value = serde_json::from_slice(&response.bytes().await.unwrap()).unwrap_or_default();
    if status >= 400 {
        assert_eq!(kind.unwrap(), "application/problem+json");
        assert!(
            body["status"] == status && body["detail"].as_str().is_some_and(|it| !it.is_empty()),
            "{body}"
        );
    }
    (status, body)
}

/// In session `s` and under key `k`, unless `more` says otherwise.
pub(crate) fn call(tool: &str, more: Value) -> Value {
    let mut call = json!({ "session": "s", "key": "k" });
    if !tool.is_empty() {
        (call["tool"], call["arguments"]) = (tool.into(), json!({ "amount": 90 }));
    }
    call.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    call
}

pub(crate) fn claim(tool: &str, attempt: &str) -> Value {
    call(tool, json!({ "attempt": attempt }))
}
