//! A running gateway, with the test as both its client and its server.

mod record;
pub(crate) mod wire;

use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::{Value, json};

use self::wire::{SERVER_PORT, Wire};
use crate::home::{Home, PROGRAM};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_mins(1);

pub(crate) const ALLOW_ALL: &str = "rules.tools.allow = ['mcp__test__*']\n";
pub(crate) const QUICK_TIMEOUT: &str = "limits.gate_timeout = '2s'\n";

pub(crate) struct Gateway {
    pub(crate) client: Wire,
    pub(crate) server: Wire,
    pub(crate) log: Wire,
    pub(crate) process: Child,
    pub(crate) home: Home,
    server_stream: TcpStream,
    last_id: u64,
}

impl Gateway {
    pub(crate) fn start(config: &str) -> Self {
        Self::with_options(config, &["--name", "test"])
    }

    pub(crate) fn with_options(config: &str, options: &[&str]) -> Self {
        let home = Home::new(config);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let mut command = home.command(PROGRAM);
        command.arg("mcp").args(options).arg("--").arg(env::current_exe().unwrap());
        command.env(SERVER_PORT, listener.local_addr().unwrap().port().to_string());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let log = Wire::new(process.stderr.take().unwrap(), std::io::sink());

        listener.set_nonblocking(true).unwrap();
        let (stream, _) = eventually(|| {
            assert!(process.try_wait().unwrap().is_none(), "{:?}", log.line());
            listener.accept().ok()
        });
        stream.set_nonblocking(false).unwrap();
        stream.set_nodelay(true).unwrap();
        let client = Wire::new(process.stdout.take().unwrap(), process.stdin.take().unwrap());
        let server = Wire::new(stream.try_clone().unwrap(), stream.try_clone().unwrap());
        Self { client, server, log, process, home, server_stream: stream, last_id: 0 }
    }

    /// After the handshake of a client that can show forms.
    pub(crate) fn eliciting(config: &str) -> Self {
        let mut gateway = Self::start(config);
        gateway.initialize(json!({ "elicitation": {} }));
        gateway
    }

    pub(crate) fn initialize(&mut self, capabilities: Value) {
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities });
        self.request("initialize", params);
        self.server.reply(&self.server.expect("initialize"), json!({}));
        self.client.receive();
    }

    /// Sends a request as the client, and gives its id.
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.client.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id.into()
    }

    pub(crate) fn call(&mut self, params: Value) -> Value {
        self.request("tools/call", params)
    }

    /// Answers the form that the client gets next, and gives its parameters.
    #[track_caller]
    pub(crate) fn answer(&mut self, result: Value) -> Value {
        let form = self.client.expect("elicitation/create");
        self.client.reply(&form, result);
        form["params"].clone()
    }

    /// The server gets a call and the client its result. Gives the call's parameters.
    #[track_caller]
    pub(crate) fn assert_runs(&mut self) -> Value {
        let call = self.server.expect("tools/call");
        let result = json!({ "content": [{ "type": "text", "text": "done" }] });
        self.server.reply(&call, result.clone());
        assert_eq!(
            self.client.receive(),
            json!({ "jsonrpc": "2.0", "id": call["id"], "result": result })
        );
        call["params"].clone()
    }

    /// The client gets a tool error with this text in it, and the server nothing. Gives the result.
    #[track_caller]
    pub(crate) fn assert_refused(&mut self, why: &str) -> Value {
        let response = self.client.receive();
        let result = &response["result"];
        assert_eq!(result["isError"], true, "{response}");
        assert!(result["content"][0]["text"].as_str().unwrap().contains(why), "{response}");
        self.assert_server_got_nothing();
        result.clone()
    }

    #[track_caller]
    pub(crate) fn assert_server_got_nothing(&mut self) {
        self.client.send(json!({ "method": "notifications/marker" }));
        self.server.expect("notifications/marker");
    }

    #[track_caller]
    pub(crate) fn assert_endings(&self, expected: &[&str]) {
        let endings =
            eventually(|| Some(self.home.endings()).filter(|it| it.len() >= expected.len()));
        assert_eq!(endings, expected);
    }

    pub(crate) fn stop_server(&self) {
        _ = self.server_stream.shutdown(Shutdown::Write);
    }

    pub(crate) fn exit_code(&mut self) -> Option<i32> {
        eventually(|| self.process.try_wait().unwrap()).code()
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.stop_server();
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[track_caller]
pub(crate) fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "it never happened");
        thread::sleep(Duration::from_millis(20));
    }
}

pub(crate) fn tool(name: &str) -> Value {
    json!({ "name": name, "arguments": { "text": "hello" } })
}

/// The same parameters from a client of 2026-07-28 that can show forms.
pub(crate) fn stateless(mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": { "elicitation": { "form": {} } },
    });
    params
}

pub(crate) fn choose(decision: &str) -> Value {
    json!({ "action": "accept", "content": { "decision": decision } })
}

pub(crate) fn cancellation(id: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } })
}
