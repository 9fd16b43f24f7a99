//! `serve` on SQLite: allowed calls a second beside the library's own, and answers while 2,000 agents wait.
//!
//! The clients share the machine with the server, so they speak only as much HTTP as they must.

use std::error::Error;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs};

use harness_gate::{Access, AccessLevel, Uuid};
use harness_rig::{Rig, ToolCall};
use harness_store::SqliteStore;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::task::JoinSet;

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const CLIENTS: usize = 64;
const CALLS: usize = 100;
const ROUNDS: usize = 5;
const WAITING: usize = 2000;
const ANSWERS: usize = 200;

#[tokio::main]
async fn main() -> Result {
    #[cfg(unix)]
    {
        use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};
        setrlimit(Nofile, Rlimit { current: Some(4096), ..getrlimit(Nofile) })?;
    }
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let (_process, server) = Server::start(&home.path().join("busy")).await?;
    let access = Access::draft("v1").default_level(AccessLevel::Allow).build()?;
    let store = SqliteStore::open(home.path().join("library.db")).await?;
    let rig = Rig::define().access(access).store(store).build()?;
    let (mut served, mut direct) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        direct.push(per_second(|| in_library(rig.clone())).await?);
        served.push(per_second(|| over_http(server.clone())).await?);
    }
    let [served, direct] =
        [served, direct].map(|mut all| *all.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
    println!(
        "{CLIENTS} clients: {served:.0} calls a second, {:.2} of the library's {direct:.0}",
        served / direct
    );
    waiting(&home.path().join("waiting")).await
}

async fn per_second<F: Future<Output = Result> + Send + 'static>(
    client: impl Fn() -> F,
) -> Result<f64> {
    let began = Instant::now();
    JoinSet::from_iter((0..CLIENTS).map(|_| client()))
        .join_all()
        .await
        .into_iter()
        .collect::<Result>()?;
    Ok((CLIENTS * CALLS) as f64 / began.elapsed().as_secs_f64())
}

async fn in_library(rig: Rig) -> Result {
    let turn = rig.session("/").open().await?.turn("").await?;
    for key in 0..CALLS {
        let call = ToolCall::new("look", json!({ "order": key })).key(key.to_string());
        turn.call(call, async |_| Result::Ok(())).await??;
    }
    Ok(())
}

async fn over_http(server: Arc<Server>) -> Result {
    let (mut client, session) = (server.connect(&server.agent).await?, Uuid::new_v4());
    for key in 0..CALLS {
        let name = format!(r#""session":"{session}","key":"{key}","attempt":"a""#);
        let call = format!(r#"{{{name},"tool":"look","arguments":{{"order":{key}}}}}"#);
        expect(&client.send("POST /v1/calls", &call).await?, "started")?;
        client.send("POST /v1/outcomes", &format!(r#"{{{name},"outcome":"completed"}}"#)).await?;
    }
    Ok(())
}

async fn waiting(home: &Path) -> Result {
    let (process, server) = Server::start(home).await?;
    let mut agents = JoinSet::new();
    for session in 0..WAITING {
        let mut client = server.connect(&server.agent).await?;
        let call = json!({ "session": session.to_string(), "key": "k", "attempt": "a", "tool": "refund", "wait_seconds": 60 });
        agents.spawn(async move {
            expect(&client.send("POST /v1/calls", &call.to_string()).await?, "started")?;
            Result::Ok(Instant::now())
        });
    }
    let (mut person, mut gates) = (server.connect(&server.approver).await?, Vec::<Value>::new());
    while gates.len() < WAITING {
        tokio::time::sleep(Duration::from_secs(1)).await;
        gates = serde_json::from_str(&person.send("GET /v1/gates", "").await?)?;
    }
    let mut times = Vec::new();
    for id in gates.iter().take(ANSWERS).filter_map(|gate| gate.get("id")?.as_str()) {
        let began = Instant::now();
        person.send(&format!("POST /v1/gates/{id}/answer"), r#"{"choice":"approve_once"}"#).await?;
        times.push(agents.join_next().await.ok_or("no agent waits")??? - began);
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    times.sort();
    let status = fs::read_to_string(format!("/proc/{}/status", process.id().unwrap_or(0)))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("?").trim();
    let [median, worst] =
        [times.get(ANSWERS / 2), times.last()].map(|it| it.copied().unwrap_or_default());
    println!(
        "{WAITING} waiting: from an answer to the start takes {median:.1?}, at worst {worst:.1?}, with a peak of {peak}"
    );
    Ok(())
}

struct Server {
    address: String,
    agent: String,
    approver: String,
}

impl Server {
    async fn start(home: &Path) -> Result<(Child, Arc<Self>)> {
        fs::create_dir_all(home.join("harness-rig"))?;
        fs::write(home.join("harness-rig/config.toml"), "rules.tools.allow = ['look']")?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_harness-rig"));
        command.envs(["XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, home)));
        command.args(["serve", "--listen", "127.0.0.1:0"]).stdout(Stdio::piped());
        let (mut process, mut said) = (command.kill_on_drop(true).spawn()?, String::new());
        let mut output = BufReader::new(process.stdout.take().ok_or("no output")?);
        while !said.contains("Listening") && output.read_line(&mut said).await? > 0 {}
        let word = |start| {
            said.split_whitespace()
                .rfind(|it| it.starts_with(start))
                .map(str::to_owned)
                .ok_or(start)
        };
        let address = word("http://")?.replace("http://", "");
        Ok((
            process,
            Arc::new(Self {
                address,
                agent: word("hrig_agent")?,
                approver: word("hrig_approver")?,
            }),
        ))
    }

    async fn connect(&self, token: &str) -> Result<Client> {
        let stream = TcpStream::connect(&self.address).await?;
        stream.set_nodelay(true)?;
        Ok(Client(
            BufReader::new(stream),
            format!("host: localhost\r\nauthorization: Bearer {token}"),
        ))
    }
}

struct Client(BufReader<TcpStream>, String);

impl Client {
    async fn send(&mut self, route: &str, body: &str) -> Result<String> {
        let Self(stream, headers) = self;
        let request = format!(
            "{route} HTTP/1.1\r\n{headers}\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes()).await?;
        let mut head = String::new();
        while stream.read_line(&mut head).await? > 2 {}
        expect(&head, "HTTP/1.1 20")?;
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap_or("0");
        let mut reply = vec![0; length.parse()?];
        stream.read_exact(&mut reply).await?;
        Ok(String::from_utf8(reply)?)
    }
}

fn expect(reply: &str, words: &str) -> Result {
    if reply.contains(words) { Ok(()) } else { Err(format!("the server said {reply}").into()) }
}
