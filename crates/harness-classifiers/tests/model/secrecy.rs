//! Neither the key nor the conversation reaches a log, an error or `Debug`.

use std::io::Read;
use std::sync::Arc;

use harness_classifiers::{ModelClassifier, OpenAiCompatible};
use harness_gate::EntryKind;
use serde_json::json;

use crate::fixtures::*;
use crate::server::{KEY, Server, Step, completion, response, says};

const PRIVATE: &str = "the merger is on Friday";

#[tokio::test]
async fn not_even_when_the_server_quotes_them() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    // Global, since tests on other threads would switch a scoped one's call sites off.
    let subscriber = subscriber.with_writer(Arc::new(log.reopen().unwrap())).finish();
    tracing::subscriber::set_global_default(subscriber).unwrap();

    let quote = format!("{KEY} {PRIVATE}");
    let scripts = [
        vec![response(429, "", &quote), response(401, "", &quote)],
        vec![response(307, &format!("location: /{KEY}\r\n"), &quote)],
        vec![response(200, "", json!({ "choices": quote }))],
        vec![completion("stop", json!({ "refusal": quote }))],
        vec![completion(&quote, json!({}))],
        vec![says(verdict("allow", &quote, &[]))],
        vec![says(json!({ &quote: 1 }))],
        vec![Step::Send(quote.clone())],
    ];
    let subject = subject_after(&[(EntryKind::UserMessage, PRIVATE)], "tokei");
    let mut shown = String::new();
    for script in scripts {
        let server = Server::start(script).await;
        let provider = OpenAiCompatible::new(&format!("{}/{KEY}?key={KEY}", server.url), "judge-1")
            .and_then(|provider| provider.with_api_key(KEY)?.with_header("api-key", KEY))
            .unwrap();
        let classifier = ModelClassifier::new(provider.clone());
        let error = review(&classifier, &subject).await.unwrap_err();
        shown += &format!("{provider:?} {classifier:?} {error} {error:?}\n");
    }
    shown += &format!("{:?}", text(&quote));
    log.as_file().read_to_string(&mut shown).unwrap();

    assert!(shown.contains("will retry") && shown.contains("the model gave no verdict"));
    assert!(!shown.contains(KEY) && !shown.contains(PRIVATE), "{shown}");
}
