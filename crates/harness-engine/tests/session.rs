//! The engine as a Rust agent uses it. The program's tests cover what it decides.

#![cfg(test)]

use std::fs;
use std::path::PathBuf;

use harness_engine::{Approved, Call, Config, Engine, Error, Records, Selection};
use harness_rig::{Choice, Refusal};
use serde_json::json;
use tempfile::TempDir;

struct Place(TempDir);

impl Place {
    fn new(config: &str) -> Self {
        let place = Self(TempDir::new().unwrap());
        fs::create_dir(place.workspace()).unwrap();
        place.configure(config);
        place
    }

    fn configure(&self, config: &str) {
        fs::write(self.file(), format!("store.path = 'store.db'\n{config}")).unwrap();
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("config.toml")
    }

    fn workspace(&self) -> PathBuf {
        self.0.path().join("workspace")
    }

    fn engine(&self) -> Result<Engine, Error> {
        Engine::load(Some(&self.file()))
    }
}

async fn echo(call: &Approved) -> Result<String, ()> {
    Ok(call.request().command().to_owned())
}

#[tokio::test]
async fn a_session_runs_the_command_that_it_was_given_exactly_when_a_dry_run_allows_it() {
    let place = Place::new("rules.commands = { allow = ['make deploy'], deny = ['git push *'] }");
    let engine = place.engine().unwrap();
    let session = engine.session(place.workspace()).headless().open().await.unwrap();
    let mut dry_run = engine.dry_run().await.unwrap();
    let cases = [
        ("ls | head", "allow"),
        ("make deploy", "allow"),
        ("cat .env", "ask"),
        ("git push", "deny"),
    ];
    for (command, expected) in cases {
        let verdict = dry_run.decide(place.workspace(), &Call::shell(command)).await.unwrap();
        let ran = session.run(Call::shell(command), echo).await.ok().and_then(Result::ok);
        assert_eq!(
            (verdict.word(), ran.as_deref()),
            (expected, (expected == "allow").then_some(command))
        );
    }

    let (records, mut recorded) = (Records::open(engine.config()).await.unwrap(), Vec::new());
    let keep = |call: harness_engine::AuditedCall| {
        recorded.push((call.decision.unwrap(), call.outcome));
        Ok::<_, Error>(())
    };
    records.each_call(&Selection::default(), keep).await.unwrap();
    let done = Some("completed");
    assert_eq!(recorded, [("allow", done), ("allow", done), ("ask", None), ("deny", None)]);
}

#[tokio::test]
async fn a_person_answers_the_gate_that_the_host_is_handed() {
    let place = Place::new("");
    let session = place.engine().unwrap().session(place.workspace()).open().await.unwrap();
    for choice in [Choice::Deny, Choice::ApproveOnce] {
        session.user_message("push it").await.unwrap();
        let (opened, mut gates) = tokio::sync::mpsc::unbounded_channel();
        let person = async {
            let gate: harness_rig::Gate = gates.recv().await.unwrap();
            session.respond(gate.id(), choice).await.unwrap();
        };
        match tokio::join!(
            session.start(Call::shell("git push"), |gate| opened.send(gate).unwrap()),
            person
        )
        .0
        {
            Ok(_) => assert_eq!(choice, Choice::ApproveOnce),
            Err(Error::Refused(refusal)) => {
                assert!(choice == Choice::Deny && matches!(*refusal, Refusal::User(_)))
            }
            Err(error) => panic!("{error}"),
        }
    }
}

#[tokio::test]
async fn a_session_follows_its_file_and_can_be_sent_to_another_thread() {
    let place = Place::new("rules.tools.allow = ['refund']");
    let session =
        place.engine().unwrap().session(place.workspace()).headless().open().await.unwrap();
    let task = tokio::spawn(async move {
        let refund = || Call::tool("refund", json!({ "order": 31 }));
        let before = session.start(refund(), |_| {}).await.is_ok();
        place.configure("rules.tools.deny = ['refund']");
        (before, session.start(refund(), |_| {}).await.unwrap_err().to_string())
    });
    assert_eq!(task.await.unwrap(), (true, "denied by rule `deny tool.invoke refund`".to_owned()));
}

#[test]
fn a_rule_for_a_path_is_refused_as_the_file_loads() {
    let error = Place::new("rules.read.deny = ['']").engine().unwrap_err().to_string();
    assert!(error.contains("config.toml, line 2: "), "{error}");
}

#[test]
fn the_secrets_of_the_model_and_the_store_are_named() {
    let place = Place::new(
        "store.postgres_url_env = 'URL'\nmodel = { url = '', name = '', api_key_env = 'KEY' }",
    );
    let config = Config::load(Some(&place.file())).unwrap();
    assert_eq!(config.secret_variables().collect::<Vec<_>>(), ["KEY", "URL"]);
}

#[test]
fn a_model_needs_its_feature() {
    let engine = Place::new("model = { url = 'http://127.0.0.1:9', name = 'm' }").engine();
    let is_refused = engine.is_err_and(|error| error.to_string().contains("line 2: this needs"));
    assert_eq!(is_refused, cfg!(not(feature = "model")));
}
