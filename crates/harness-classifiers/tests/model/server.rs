//! A scripted HTTP server on loopback.

use std::sync::{Arc, Mutex};

use harness_classifiers::{ModelClassifier, OpenAiCompatible};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

pub(crate) const KEY: &str = "sk-test-0123456789";

pub(crate) enum Step {
    /// Sends these bytes and closes.
    Send(String),
    /// Sends these bytes and keeps the client waiting.
    Stall(String),
    /// Sends a body that never ends.
    Flood,
}

pub(crate) struct Server {
    pub(crate) url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

#[derive(Clone)]
pub(crate) struct Received {
    pub(crate) head: String,
    pub(crate) body: Value,
}

impl Server {
    /// Takes one connection for each step. It ends with the test's runtime.
    pub(crate) async fn start(steps: impl Into<Vec<Step>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let (steps, received) = (steps.into(), Arc::new(Mutex::new(Vec::new())));
        let log = received.clone();
        tokio::spawn(async move {
            for step in steps {
                let mut stream = BufReader::new(listener.accept().await.unwrap().0);
                let request = read(&mut stream).await;
                log.lock().unwrap().push(request);
                // The client may hang up first.
                let _ = perform(step, stream.get_mut()).await;
            }
        });
        Self { url, received }
    }

    pub(crate) fn provider(&self) -> OpenAiCompatible {
        OpenAiCompatible::new(&self.url, "judge-1").unwrap().with_api_key(KEY).unwrap()
    }

    pub(crate) fn classifier(&self) -> ModelClassifier {
        ModelClassifier::new(self.provider())
    }

    pub(crate) fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

impl Received {
    pub(crate) fn case(&self) -> Value {
        serde_json::from_str(self.body["messages"][1]["content"].as_str().unwrap()).unwrap()
    }
}

/// Each of `headers` ends in CRLF.
pub(crate) fn response(status: u16, headers: &str, body: impl ToString) -> Step {
    let body = body.to_string();
    let framing = format!("connection: close\r\ncontent-length: {}\r\n", body.len());
    Step::Send(format!("HTTP/1.1 {status} X\r\n{headers}{framing}\r\n{body}"))
}

pub(crate) fn completion(finish_reason: &str, message: Value) -> Step {
    let choice = json!({ "index": 0, "finish_reason": finish_reason, "message": message });
    response(200, "", json!({ "id": "1", "object": "chat.completion", "choices": [choice] }))
}

pub(crate) fn says(content: impl ToString) -> Step {
    let content = content.to_string();
    completion("stop", json!({ "role": "assistant", "content": content, "refusal": null }))
}

pub(crate) fn calls(name: &str, arguments: impl ToString) -> Step {
    let function = json!({ "name": name, "arguments": arguments.to_string() });
    let call = json!({ "id": "call_1", "type": "function", "function": function });
    completion("tool_calls", json!({ "role": "assistant", "content": null, "tool_calls": [call] }))
}

async fn read(stream: &mut BufReader<TcpStream>) -> Received {
    let mut head = String::new();
    while stream.read_line(&mut head).await.unwrap() > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut body).await.unwrap();
    Received { head, body: serde_json::from_slice(&body).unwrap_or_default() }
}

async fn perform(step: Step, stream: &mut TcpStream) -> std::io::Result<()> {
    match step {
        Step::Send(bytes) => stream.write_all(bytes.as_bytes()).await,
        Step::Stall(bytes) => {
            stream.write_all(bytes.as_bytes()).await?;
            std::future::pending().await
        }
        Step::Flood => {
            stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n").await?;
            loop {
                stream.write_all(&[b' '; 8192]).await?;
            }
        }
    }
}
