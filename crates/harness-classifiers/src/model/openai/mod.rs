//! The provider for OpenAI's Chat Completions API and the servers that imitate it.
//!
//! Invariant: the key goes to the configured URL, in a header, and nowhere else.

mod endpoint;
mod wire;

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, SystemTime};

use harness_gate::BoxFuture;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use reqwest::{Response, StatusCode};
use serde_json::Value;

use super::{ModelError, ModelProvider, ModelReply, ModelRequest};
use crate::error::SettingError;
use endpoint::{Endpoint, PlainHttp};

/// A verdict is small, but some servers send the model's reasoning with it.
const MAX_REPLY_BYTES: usize = 1 << 20;

/// A model behind an OpenAI-compatible `chat/completions` endpoint. Clones share connections.
///
/// The server must support `response_format` of type `json_schema`, and function tools if the
/// classifier uses evidence. `Debug` shows no header, and nothing of the URL but its origin.
#[derive(Clone)]
pub struct OpenAiCompatible {
    endpoint: Endpoint,
    model: String,
    headers: HeaderMap,
    parameters: BTreeMap<String, Value>,
}

impl OpenAiCompatible {
    /// The model of this name under `base_url`, such as `https://api.openai.com/v1`.
    ///
    /// # Errors
    ///
    /// If the name is blank; the URL is malformed, holds a user or password, or is plain `http` to
    /// another machine; or it is `https` and the system has no root certificates.
    pub fn new(base_url: &str, model: &str) -> Result<Self, SettingError> {
        Self::at(Endpoint::new(base_url, PlainHttp::LoopbackOnly)?, model)
    }

    /// As [`new`](Self::new), but allows plain `http` to any host. Whoever is on that network can
    /// read the key and the conversation, and forge a verdict.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new), plain `http` aside.
    pub fn dangerous_plain_http(base_url: &str, model: &str) -> Result<Self, SettingError> {
        Self::at(Endpoint::new(base_url, PlainHttp::Anywhere)?, model)
    }

    /// Sends this key as a bearer token. White space around it is dropped.
    ///
    /// # Errors
    ///
    /// If it is blank, or holds anything but visible ASCII.
    pub fn with_api_key(self, key: &str) -> Result<Self, SettingError> {
        let key = key.trim();
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            let rule = "must be visible ASCII: not blank, with no space or byte order mark";
            return Err(SettingError::new("API key", rule));
        }
        self.with_header("authorization", &format!("Bearer {key}"))
    }

    /// Sends this header with each request, such as `api-key`. Its value is kept as secret as a key.
    ///
    /// # Errors
    ///
    /// If HTTP does not allow the name or the value.
    pub fn with_header(mut self, name: &str, value: &str) -> Result<Self, SettingError> {
        let name = HeaderName::try_from(name)
            .map_err(|_| SettingError::new("header name", "must be an HTTP token"))?;
        let mut value = HeaderValue::try_from(value.trim())
            .map_err(|_| SettingError::new("header value", "must hold no control character"))?;
        value.set_sensitive(true);
        (self.headers.try_insert(name, value))
            .map_err(|_| SettingError::new("headers", "must be fewer"))?;
        Ok(self)
    }

    /// Sets a field of each request, such as `temperature` or `reasoning_effort`. Null removes it.
    /// The only one set by default is `max_completion_tokens`, at 4,096.
    ///
    /// # Errors
    ///
    /// If it is a field that the classifier depends on, such as `messages` or `stream`.
    pub fn with_parameter(
        mut self,
        name: &str,
        value: impl Into<Value>,
    ) -> Result<Self, SettingError> {
        if wire::RESERVED.contains(&name) {
            let rule = "must not set the model, messages, tools or form of the reply";
            return Err(SettingError::new("model parameter", rule));
        }
        let mut value = value.into();
        value.sort_all_objects();
        self.parameters.insert(name.to_owned(), value);
        self.parameters.retain(|_, value| !value.is_null());
        Ok(self)
    }

    fn at(endpoint: Endpoint, model: &str) -> Result<Self, SettingError> {
        let model = model.trim().to_owned();
        if model.is_empty() || model.contains(char::is_control) {
            return Err(SettingError::new("model name", "must be one line, and not blank"));
        }
        let json = (CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let parameters = BTreeMap::from([("max_completion_tokens".to_owned(), 4096.into())]);
        Ok(Self { endpoint, model, headers: HeaderMap::from_iter([json]), parameters })
    }
}

impl ModelProvider for OpenAiCompatible {
    fn model(&self) -> &str {
        &self.model
    }

    fn settings(&self) -> String {
        Value::from_iter(self.parameters.clone()).to_string()
    }

    fn complete<'a>(
        &'a self,
        request: ModelRequest<'a>,
    ) -> BoxFuture<'a, Result<ModelReply, ModelError>> {
        Box::pin(async move {
            let body = wire::encode(&self.model, &self.parameters, request);
            let post = self.endpoint.post().headers(self.headers.clone()).body(body);
            let response = post.send().await.map_err(connection_failed)?;
            // The body of a failure is never read: it can quote the key.
            match response.status() {
                status if status.is_success() => wire::decode(&read_bounded(response).await?),
                status if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                    let retry_after = retry_after(response.headers());
                    Err(ModelError::Unavailable { status: status.as_u16(), retry_after })
                }
                status => Err(ModelError::Rejected(status.as_u16())),
            }
        })
    }
}

impl fmt::Debug for OpenAiCompatible {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenAiCompatible")
            .field("origin", &self.endpoint.origin())
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}

async fn read_bounded(mut response: Response) -> Result<Vec<u8>, ModelError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(connection_failed)? {
        if body.len() + chunk.len() > MAX_REPLY_BYTES {
            return Err(ModelError::Oversize);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The header holds a number of seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok(),
    }
}

/// Some services take their key in the URL.
fn connection_failed(error: reqwest::Error) -> ModelError {
    ModelError::Connection(error.without_url().into())
}
