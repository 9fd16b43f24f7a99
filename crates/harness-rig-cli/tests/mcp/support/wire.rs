//! One end of the gateway, played line by line.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::process::ExitCode;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::{env, thread};

use serde_json::{Value, json};

use super::PATIENCE;

pub(crate) const SERVER_PORT: &str = "HARNESS_TEST_SERVER_PORT";
pub(crate) const SERVER_EXIT_CODE: u8 = 7;

pub(crate) struct Wire {
    output: Box<dyn Write>,
    lines: Receiver<String>,
}

/// As the gateway's child, this program hands its standard streams to the test that plays the server.
pub(crate) fn act_as_server() -> Option<ExitCode> {
    let port = env::var(SERVER_PORT).ok()?.parse().unwrap();
    let mut test = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
    test.set_nodelay(true).unwrap();
    let mut to_test = test.try_clone().unwrap();
    thread::spawn(move || {
        // Not `io::copy`, which can splice, and then holds the pipe's lock while it waits.
        relay(io::stdin(), &mut to_test);
        to_test.shutdown(Shutdown::Write)
    });
    relay(&mut test, io::stdout());
    Some(SERVER_EXIT_CODE.into())
}

fn relay(mut from: impl Read, mut to: impl Write) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = from.read(&mut buffer)
        && to.write_all(&buffer[..count]).and_then(|()| to.flush()).is_ok()
    {}
}

impl Wire {
    pub(crate) fn new(input: impl Read + Send + 'static, output: impl Write + 'static) -> Self {
        let (sender, lines) = channel();
        let mut input = BufReader::new(input).lines().map_while(Result::ok);
        thread::spawn(move || input.try_for_each(|line| sender.send(line)));
        Self { output: Box::new(output), lines }
    }

    pub(crate) fn write(&mut self, text: &str) -> io::Result<()> {
        self.output.write_all(text.as_bytes())
    }

    pub(crate) fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.write(&format!("{message}\n")).unwrap();
    }

    pub(crate) fn reply(&mut self, request: &Value, result: Value) {
        self.send(json!({ "id": request["id"], "result": result }));
    }

    /// `None` once the gateway has closed the stream.
    #[track_caller]
    pub(crate) fn line(&self) -> Option<String> {
        let line = self.lines.recv_timeout(PATIENCE);
        assert_ne!(line, Err(RecvTimeoutError::Timeout), "the gateway sent nothing");
        line.ok()
    }

    #[track_caller]
    pub(crate) fn receive(&self) -> Value {
        serde_json::from_str(&self.line().expect("the stream ended")).unwrap()
    }

    #[track_caller]
    pub(crate) fn expect(&self, method: &str) -> Value {
        let message = self.receive();
        assert_eq!(message["method"], method, "{message}");
        message
    }

    pub(crate) fn hang_up(&mut self) {
        self.output = Box::new(io::sink());
    }
}
