//! The provider's settings. Only the scripted server is ever contacted.

use harness_classifiers::{ModelClassifier, OpenAiCompatible, SettingError};
use serde_json::Value;

use crate::fixtures::*;
use crate::server::{Received, Server, says};

async fn sent(make: impl Fn(&str) -> Result<OpenAiCompatible, SettingError>) -> Received {
    let server = Server::start([says(allow())]).await;
    review(&ModelClassifier::new(make(&server.url).unwrap()), &subject()).await.unwrap();
    server.received().remove(0)
}

#[tokio::test]
async fn the_url_is_taken_as_people_write_it() {
    for (suffix, query) in
        [("/", ""), ("\r\n", ""), ("/chat/completions", ""), ("?api-version=1", "?api-version=1")]
    {
        let head = sent(|url| OpenAiCompatible::new(&format!("{url}{suffix}"), "m")).await.head;
        assert!(head.starts_with(&format!("POST /v1/chat/completions{query} ")), "{head}");
        assert!(!head.contains("authorization"));
    }
}

#[tokio::test]
async fn keys_headers_and_parameters_are_sent() {
    let request = sent(|url| {
        OpenAiCompatible::new(url, "m")?
            .with_api_key("from-a-file\r\n")?
            .with_header("Api-Key", "other")?
            .with_parameter("max_tokens", 100)?
            .with_parameter("max_completion_tokens", Value::Null)
    })
    .await;
    assert!(request.head.contains("authorization: Bearer from-a-file\r\n"));
    assert!(request.head.contains("api-key: other\r\n"));
    assert_eq!(request.body["max_tokens"], 100);
    assert_eq!(request.body.get("max_completion_tokens"), None);
}

#[tokio::test]
async fn a_parameter_about_tools_is_sent_only_with_tools() {
    let server = Server::start([says("ready"), says(allow())]).await;
    let provider = server.provider().with_parameter("parallel_tool_calls", false).unwrap();
    let classifier = ModelClassifier::new(provider).with_evidence(["fs.read"]);
    review_with(&classifier, &subject(), &evidence(&["fs.read"])).await.unwrap();
    let requests = server.received();
    assert_eq!(requests[0].body["parallel_tool_calls"], false);
    assert_eq!(requests[1].body.get("parallel_tool_calls"), None);
}

#[test]
fn plain_http_to_another_machine_must_be_asked_for() {
    for url in ["http://localhost:8080", "http://127.0.0.2/v1", "http://[::1]:8080/v1"] {
        assert!(OpenAiCompatible::new(url, "m").is_ok(), "{url}");
    }
    for url in ["http://llama.invalid", "http://localhost.invalid", "http://127.0.0.1.invalid"] {
        assert!(OpenAiCompatible::new(url, "m").unwrap_err().to_string().contains("https"));
        assert!(OpenAiCompatible::dangerous_plain_http(url, "m").is_ok(), "{url}");
    }
}

#[test]
fn a_bad_setting_is_named() {
    let new = OpenAiCompatible::new;
    let good = || new("http://localhost", "m").unwrap();
    let cases = [
        (new("", "m"), "base URL"),
        (new("localhost:8080/v1", "m"), "base URL"),
        (new("file:///v1", "m"), "base URL"),
        (new("http://user:secret@localhost", "m"), "base URL"),
        (new("http://localhost", " "), "model name"),
        (new("http://localhost", "a\nb"), "model name"),
        (good().with_api_key("\n"), "API key"),
        (good().with_api_key("\u{feff}key"), "API key"),
        (good().with_api_key("key\r\nx: y"), "API key"),
        (good().with_header("a b", "c"), "header name"),
        (good().with_header("a", "b\nc"), "header value"),
        (good().with_parameter("stream", true), "model parameter"),
        (good().with_parameter("response_format", Value::Null), "model parameter"),
    ];
    for (result, field) in cases {
        assert_eq!(result.unwrap_err().field(), field);
    }
}
