//! A store that a server left in format 2 opens whole. Never edit or replace the fixture.

use std::future::ready;
use std::path::{Path, PathBuf};
use std::{fs, sync::Arc, time::Duration};

use harness_engine::{Call, Reply, Submission};

use crate::support::*;

const CONFIG: &str = "store.path = 'store.db'
rules.tools.allow = ['look']
rules.calls = [{ tool = 'refund', effect = 'ask', role = 'finance', approvers = 2 }]
budgets = [{ name = 'looks', tool = 'look', sum = 'amount', limit = 100, over = 'deny' }]";
const COMMAND: &str = "deploy --to production --with a-command-that-is-long-enough-to-be-packed";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

async fn serve(store: Option<PathBuf>) -> Served {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("config.toml"), CONFIG).unwrap();
    store.map(|it| fs::copy(it, folder.path().join("store.db")).unwrap());
    Served::start(Arc::new(folder), |server| server).await
}

#[tokio::test]
async fn version_2_opens_whole() {
    let mut served = serve(Some(fixture("version_2.db"))).await;
    let tokens = fs::read_to_string(fixture("version_2.tokens")).unwrap();
    [served.agent, served.approver] =
        [0, 1].map(|line| tokens.lines().nth(line).unwrap().to_owned());

    let gates = served.get("gates").await;
    assert_eq!(gates[0]["arguments"], json!([{ "name": "amount", "json": "90" }]));
    assert_eq!(
        (&gates[0]["approved_by"], &gates[1]["command"]),
        (&json!(["first"]), &json!(COMMAND))
    );
    served.answer(&gates[0]["id"], "approve_once").await;
    assert_eq!(
        served.get(&format!("gates/{}", gates[0]["id"].as_str().unwrap())).await["ending"]["kind"],
        "approved"
    );

    let told = async |tool, key: &str, attempt: &str| {
        served
            .submit(call(tool, json!({ "key": key, "attempt": attempt, "accept_changes": true })))
            .await
    };
    assert_eq!(told("look", "k", "a").await["status"], "started");
    assert_eq!(told("look", "k", "b").await["reason"], "already_started");
    assert_eq!(told("look", "over the budget", "a").await["reason"], "rule");
    assert_eq!(told("mail", "by the saved rule", "a").await["status"], "started");
    assert_eq!(told("pay", "changed", "a").await["arguments"], json!({ "amount": 40 }));
    assert_eq!(served.report("a", "completed").await, 204);
}

#[tokio::test]
#[ignore = "it wrote the fixture, and is the pattern for the next format's"]
async fn write_the_fixture() {
    let mut served = serve(None).await;
    let caller = Caller::new("shop", "acme");
    served.scope = caller.scope.clone();
    served.agent = served.tokens.create(&Holder::Agent(caller.clone())).await.unwrap();
    served.approver = served.person("first", &["finance"]).await;
    served.submit(claim("look", "a")).await;
    served
        .answer(
            &served.submit(call("mail", json!({ "key": "saved" }))).await["gate"],
            "approve_always",
        )
        .await;
    let pay = || call("pay", json!({ "key": "changed", "attempt": "a", "accept_changes": true }));
    let change = json!({ "choice": "approve_with_changes", "changes": { "amount": 40 } });
    served.answer_as(&served.approver, &served.submit(pay()).await["gate"], change).await;
    served.submit(pay()).await;

    // These have to stay open for longer than the API allows.
    let service = Engine::load(Some(&served.file("config.toml"))).unwrap().service().await.unwrap();
    for (key, call) in [
        ("refund", Call::tool("refund", json!({ "amount": 90 }))),
        ("deploy", Call::shell(COMMAND)),
    ] {
        let mut submission = Submission::new("s", key, call);
        submission.timeout = Some(Duration::from_hours(24 * 365 * 100));
        assert!(matches!(
            service.submit(&caller, &submission, None, ready(())).await,
            Ok(Reply::Pending(_))
        ));
    }
    served.answer(&served.first_gate().await["id"], "approve_once").await;
    let tokens = format!("{}\n{}\n", served.agent, served.person("second", &["finance"]).await);
    let folder = served.folder.clone();
    served.stop().await.unwrap();
    drop((served, service));
    while folder.path().join("store.db-wal").exists() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    fs::File::create_new(fixture("version_2.db")).unwrap();
    fs::copy(folder.path().join("store.db"), fixture("version_2.db")).unwrap();
    fs::write(fixture("version_2.tokens"), tokens).unwrap();
}
