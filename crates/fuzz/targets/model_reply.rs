//! Whatever a server says, a verdict is about our subject, and never allows a critical risk.

#![no_main]

#[allow(dead_code, reason = "requests are not fuzzed")]
#[path = "../../harness-classifiers/src/model/openai/wire.rs"]
mod wire;

/// Where that file looks for them.
mod model {
    pub(crate) use harness_classifiers as provider;
}

use std::sync::LazyLock;

use harness_classifiers::{ModelClassifier, ModelError, ModelProvider, ModelReply, ModelRequest};
use harness_gate::*;
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

static SUBJECT: LazyLock<PermissionReviewSubject> = LazyLock::new(|| {
    let id = Uuid::from_u128(1);
    let at = ReviewCoordinates { session_id: id, loop_id: id, turn_id: id, step_id: id };
    let context = ContextDraft::new(at, "/ws", "ceiling", "policy")
        .entry(EntryKind::UserMessage, "count the lines")
        .entry(EntryKind::AssistantToolRequest, "count");
    let context = context.build(&ContextLimits::default()).unwrap();
    let request = RequestDraft::new("count").build().unwrap();
    PermissionReviewSubject::new(id, id, "model", request, context).unwrap()
});

/// What is no completion is tried as the text of one, which reaches the verdict far more often.
struct Server(Vec<u8>);

impl ModelProvider for Server {
    fn model(&self) -> &str {
        "fuzz"
    }

    fn complete<'a>(
        &'a self,
        _: ModelRequest<'a>,
    ) -> BoxFuture<'a, Result<ModelReply, ModelError>> {
        let as_text = |_| Ok(ModelReply::Text(String::from_utf8_lossy(&self.0).into_owned()));
        Box::pin(std::future::ready(wire::decode(&self.0).or_else(as_text)))
    }
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let classifier = ModelClassifier::new(Server(body.to_vec()));
    if let Ok(verdict) = RUNTIME.block_on(classifier.classify(&SUBJECT, &Evidence::none())) {
        assert_eq!(verdict.basis(), SUBJECT.basis());
        let is_injected = verdict.categories().any(|it| it == ReviewCategory::PromptInjection);
        if is_injected || verdict.risk() == ReviewRisk::Critical {
            assert_eq!(verdict.recommendation(), ReviewRecommendation::NeedsHuman);
        }
    }
});
