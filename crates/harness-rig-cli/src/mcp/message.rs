//! A JSON-RPC message, read only as far as routing needs.
//!
//! rmcp's own message types drop the fields that they do not know. Here a body keeps its bytes, so
//! what passes through arrives as it was sent.

use rmcp::model::{ErrorData, JsonRpcVersion2_0, RequestId};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

pub(super) const CANCELLED: &str = "notifications/cancelled";

/// JSON text.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(transparent)]
pub(super) struct Body(Box<RawValue>);

/// A response's result, or its error.
pub(super) type Reply = Result<Body, Body>;

#[derive(Debug, Deserialize)]
#[serde(try_from = "Envelope")]
pub(super) enum Message {
    Request { id: RequestId, method: String, params: Option<Body> },
    Notification { method: String, params: Option<Body> },
    Response { id: Option<RequestId>, reply: Reply },
}

/// It is always written anew, so that no peer can read another method in it than we did.
#[derive(Default, Deserialize, Serialize)]
struct Envelope {
    jsonrpc: JsonRpcVersion2_0,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<RequestId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    params: Option<Body>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Body>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Body>,
}

impl Body {
    /// `null` if the value has no JSON form, which none of ours lacks.
    pub(super) fn of(value: impl Serialize) -> Self {
        Self(to_raw_value(&value).unwrap_or_default())
    }

    pub(super) fn parse<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.0.get())
    }
}

impl Message {
    pub(super) fn notification(method: &str, params: impl Serialize) -> Self {
        Self::Notification { method: method.to_owned(), params: Some(Body::of(params)) }
    }

    pub(super) fn result(id: RequestId, result: impl Serialize) -> Self {
        Self::Response { id: Some(id), reply: Ok(Body::of(result)) }
    }

    pub(super) fn error(id: impl Into<Option<RequestId>>, error: ErrorData) -> Self {
        Self::Response { id: id.into(), reply: Err(Body::of(error)) }
    }

    pub(super) fn into_line(self) -> serde_json::Result<Vec<u8>> {
        let empty = Envelope::default();
        let mut line = serde_json::to_vec(&match self {
            Self::Request { id, method, params } => {
                Envelope { id: Some(id), method: Some(method), params, ..empty }
            }
            Self::Notification { method, params } => {
                Envelope { method: Some(method), params, ..empty }
            }
            Self::Response { id, reply: Ok(body) } => Envelope { id, result: Some(body), ..empty },
            Self::Response { id, reply: Err(body) } => Envelope { id, error: Some(body), ..empty },
        })?;
        // To JSON it is only white space, but some readers end a line there.
        line.retain(|byte| *byte != b'\r');
        line.push(b'\n');
        Ok(line)
    }
}

impl TryFrom<Envelope> for Message {
    type Error = &'static str;

    fn try_from(envelope: Envelope) -> Result<Self, Self::Error> {
        let Envelope { id, method, params, result, error, .. } = envelope;
        Ok(match (id, method, result, error) {
            (Some(id), Some(method), None, None) => Self::Request { id, method, params },
            (None, Some(method), None, None) => Self::Notification { method, params },
            (id, None, None, Some(error)) => Self::Response { id, reply: Err(error) },
            // A result of `null` reads as none.
            (id @ Some(_), None, result, None) => {
                Self::Response { id, reply: Ok(result.unwrap_or_default()) }
            }
            _ => return Err("neither a request, a notification nor a response"),
        })
    }
}
