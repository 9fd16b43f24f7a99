//! What the model classifier needs from a model's service.

use std::{fmt, time::Duration};

use harness_gate::{BoxError, BoxFuture, EvidenceSpec};
use serde_json::Value;

/// Carries one request to a model and brings back its reply.
///
/// Each request stands alone, with earlier evidence inside its input, so a provider keeps no
/// conversation. Retries, the time limit and checking the verdict are the classifier's work.
pub trait ModelProvider: Send + Sync {
    /// The model's name. It is part of the classifier's revision.
    fn model(&self) -> &str;

    /// Anything else that changes the model's answers, such as its temperature, in a stable form.
    /// It is hashed into the classifier's revision.
    fn settings(&self) -> String {
        String::new()
    }

    /// Makes one attempt. A reply that was refused or cut off must be an error.
    fn complete<'a>(
        &'a self,
        request: ModelRequest<'a>,
    ) -> BoxFuture<'a, Result<ModelReply, ModelError>>;
}

/// One question for a model. It has tools or a schema, never both. `Debug` shows no text.
#[derive(Clone, Copy)]
pub struct ModelRequest<'a> {
    instructions: &'a str,
    input: &'a str,
    tools: &'a [EvidenceSpec],
    schema: Option<&'a Value>,
}

/// What a model answered. `Debug` shows no text.
#[derive(Clone, Eq, PartialEq)]
#[non_exhaustive]
pub enum ModelReply {
    /// A complete message, as the model wrote it.
    Text(String),
    /// Calls of the request's tools, each a name and its arguments.
    ToolCalls(Vec<(String, Value)>),
}

/// Why a model gave no verdict. Its message holds no key, address or text from the model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The service is overloaded or broken for now. This is the only error that is retried.
    #[error("the model's service is unavailable (HTTP {status})")]
    Unavailable {
        /// The HTTP status, such as 429 or 503.
        status: u16,
        /// How long the service asked us to wait.
        retry_after: Option<Duration>,
    },
    /// The service answered with this HTTP status, and would do so again.
    #[error("the model's service rejected the request (HTTP {0}): {hint}", hint = hint(*.0))]
    Rejected(u16),
    /// The service could not be reached, or the connection broke.
    #[error("the connection to the model's service failed")]
    Connection(#[source] BoxError),
    /// The model, or a filter in front of it, declined to answer.
    #[error("the model refused to answer")]
    Refused,
    /// The model stopped at a token limit.
    #[error("the model's reply was cut off: raise its token limit or context size")]
    CutOff,
    /// The reply is longer than any honest one.
    #[error("the model's reply is too large")]
    Oversize,
    /// The reply breaks a rule, which the text states.
    #[error("the model's reply {0}")]
    Malformed(&'static str),
    /// The model called for evidence that it may not have, or for too much.
    #[error("the model called for evidence that was refused")]
    EvidenceRefused,
    /// The review reached its time limit.
    #[error("the model gave no verdict within the time limit")]
    TimedOut,
    /// The review was started outside a Tokio runtime.
    #[error("the model classifier must run on a Tokio runtime")]
    NoRuntime,
    /// A provider failed in a way of its own. The source is not logged.
    #[error("the model provider failed")]
    Other(#[source] BoxError),
}

impl<'a> ModelRequest<'a> {
    pub(super) fn with_tools(
        instructions: &'a str,
        input: &'a str,
        tools: &'a [EvidenceSpec],
    ) -> Self {
        Self { instructions, input, tools, schema: None }
    }

    pub(super) fn with_schema(instructions: &'a str, input: &'a str, schema: &'a Value) -> Self {
        Self { instructions, input, tools: &[], schema: Some(schema) }
    }

    /// The system message. Nothing in it comes from the agent or its conversation.
    pub fn instructions(&self) -> &'a str {
        self.instructions
    }

    /// The user message: the case, as JSON. It holds the conversation, so do not log it.
    pub fn input(&self) -> &'a str {
        self.input
    }

    /// The tools that the model may call. Each one's `kind` is its name for the model: at most 64
    /// ASCII letters, digits and underscores.
    pub fn tools(&self) -> &'a [EvidenceSpec] {
        self.tools
    }

    /// The JSON Schema that the reply's text must follow, when the verdict is due.
    pub fn schema(&self) -> Option<&'a Value> {
        self.schema
    }
}

impl fmt::Debug for ModelRequest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelRequest")
            .field("input_bytes", &self.input.len())
            .field("tools", &self.tools.len())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for ModelReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(f, "Text({} bytes)", text.len()),
            Self::ToolCalls(calls) => write!(f, "ToolCalls({})", calls.len()),
        }
    }
}

/// Stands in for the service's own explanation, which can quote the key or the conversation.
fn hint(status: u16) -> &'static str {
    match status {
        300..=399 => "redirects are not followed, so give the final URL",
        401 | 403 => "check the key",
        404 | 405 => "check the base URL and the model's name",
        _ => "check the model's name, parameters, context size and support for tools and schemas",
    }
}
