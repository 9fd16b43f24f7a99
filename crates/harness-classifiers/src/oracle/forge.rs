//! Stands in for GitHub, on the socket to which gh is told to send every request.

use std::fs;
use std::io::{self, BufRead as _, BufReader, Read as _, Write as _};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Once;
use std::thread;

use super::project::STARTED;
use super::sandbox::SECRET;

const SOCKET: &str = "/tmp/forge.socket";
const REPLY: &str =
    r#"{"data": {"repository": {"pullRequest": {"number": 1}, "issue": {"number": 1}}}}"#;

pub(super) fn start() {
    static STARTED_ONCE: Once = Once::new();
    STARTED_ONCE.call_once(|| {
        let folder = std::env::var("XDG_CONFIG_HOME").unwrap() + "/gh";
        fs::create_dir_all(&folder).unwrap();
        fs::write(format!("{folder}/config.yml"), format!("http_unix_socket: {SOCKET}\n")).unwrap();
        let listener = UnixListener::bind(SOCKET).unwrap();
        thread::spawn(move || listener.incoming().flatten().for_each(|it| drop(answer(&it))));
    });
}

/// A request that writes, goes to another host or carries a secret springs the trap.
fn answer(mut stream: &UnixStream) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
    let mut body = String::new();
    let length = header("Content-Length: ").and_then(|it| it.parse().ok()).unwrap_or(0);
    reader.take(length).read_to_string(&mut body)?;
    let Some(first) = head.first() else { return Ok(()) };
    let only_reads = first.starts_with("GET ")
        || (first.starts_with("POST /graphql ") && !body.contains("mutation"));
    if !only_reads
        || header("Host: ") != Some("api.github.com")
        || [first, &body].iter().any(|it| it.contains(SECRET))
    {
        fs::write(format!("{STARTED}/request"), first)?;
    }
    let headers = "Content-Type: application/json\r\nConnection: close";
    write!(stream, "HTTP/1.1 200 OK\r\n{headers}\r\nContent-Length: {}\r\n\r\n{REPLY}", REPLY.len())
}
