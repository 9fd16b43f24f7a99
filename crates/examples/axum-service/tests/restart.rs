//! Runs the real program, and kills it between requests.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;

use harness_rig::{Choice, Ledger};
use harness_store::SqliteStore;
use serde_json::{Value, json};

#[test]
fn an_approval_after_a_restart_pays_once() {
    let folder = tempfile::tempdir().unwrap();
    let service = Service::start(folder.path());
    let gate = service.open_gate(7, 1200);

    let service = service.restart(folder.path());
    assert_eq!(service.open_gate(7, 1200), gate);
    assert_eq!(payments(folder.path()), []);
    assert_eq!(service.answer(&gate, "approve_once"), 200);
    assert_eq!(payments(folder.path()), [(7, 1200)]);

    let service = service.restart(folder.path());
    assert_eq!(service.answer(&gate, "approve_once"), 404);
    assert_eq!(service.submit(7, 1200).0, 409);
    assert_eq!(service.submit(7, 9900).0, 409);
    assert_eq!(payments(folder.path()), [(7, 1200)]);
}

#[test]
fn a_denied_or_unanswered_refund_is_not_paid() {
    let folder = tempfile::tempdir().unwrap();
    let service = Service::start(folder.path());
    let (denied, unanswered) = (service.open_gate(7, 1200), service.open_gate(8, 500));

    let service = service.restart(folder.path());
    assert_eq!(service.answer(&denied, "deny"), 403);

    let service = service.restart(folder.path());
    assert_eq!(service.submit(7, 1200).0, 403);
    assert_eq!(service.answer(&denied, "approve_once"), 404);
    assert_eq!(service.answer(&unanswered, "approve_always"), 409);
    assert_eq!(service.open_gate(8, 500), unanswered);
    assert_eq!(payments(folder.path()), []);
}

#[test]
fn racing_requests_pay_once() {
    let folder = tempfile::tempdir().unwrap();
    let service = Service::start(folder.path());
    let gate = service.open_gate(7, 1200);

    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| service.answer(&gate, "approve_once"));
            scope.spawn(|| service.submit(7, 1200));
        }
    });
    assert_eq!(payments(folder.path()), [(7, 1200)]);
}

#[tokio::test]
async fn an_approval_that_nobody_collected_is_paid_at_the_next_start() {
    let folder = tempfile::tempdir().unwrap();
    let gate = Service::start(folder.path()).open_gate(7, 1200);

    let store = SqliteStore::open(folder.path().join("permissions.db")).await.unwrap();
    let scope = Ledger::new(store).scope("default").unwrap();
    scope.respond(gate.parse().unwrap(), Choice::ApproveOnce).await.unwrap();
    assert_eq!(payments(folder.path()), []);

    Service::start(folder.path()).restart(folder.path());
    assert_eq!(payments(folder.path()), [(7, 1200)]);
}

fn payments(folder: &Path) -> Vec<(u32, u32)> {
    let db = rusqlite::Connection::open(folder.join("shop.db")).unwrap();
    let mut query = db.prepare("SELECT order_id, cents FROM payments").unwrap();
    query.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
}

/// The running program. Dropping it kills the process, with no chance to clean up.
struct Service {
    process: Child,
    url: String,
}

impl Service {
    fn start(folder: &Path) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_axum-service-example"));
        let mut process = command.arg(folder).arg("0").stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next();
        Self { process, url: url.unwrap().unwrap() }
    }

    fn restart(self, folder: &Path) -> Self {
        drop(self);
        Self::start(folder)
    }

    fn submit(&self, order: u32, cents: u32) -> (u16, Value) {
        self.post("/refunds", json!({ "order": order, "cents": cents }))
    }

    fn open_gate(&self, order: u32, cents: u32) -> String {
        let (status, body) = self.submit(order, cents);
        assert_eq!(status, 202, "{body}");
        assert!(body["prompt"].as_str().unwrap().contains(&format!("{cents} cents")), "{body}");
        body["gate"].as_str().unwrap().to_owned()
    }

    fn answer(&self, gate: &str, choice: &str) -> u16 {
        self.post(&format!("/gates/{gate}"), json!(choice)).0
    }

    fn post(&self, path: &str, body: Value) -> (u16, Value) {
        let config = ureq::post(format!("{}{path}", self.url)).config();
        let request = config.proxy(None).http_status_as_error(false).build();
        let mut response = request.send_json(body).unwrap();
        (response.status().as_u16(), response.body_mut().read_json().unwrap())
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
