//! What a client says about itself: once in `initialize`, or since 2026-07-28 in every request.

use rmcp::model::{ElicitationCapability, ProtocolVersion};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::message::Body;

/// The fields of `_meta` that every request of a stateless client has.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Stateless {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    pub(super) version: ProtocolVersion,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities", default)]
    pub(super) capabilities: Capabilities,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(transparent)]
pub(super) struct Capabilities(Value);

impl Stateless {
    /// `None` for a request of an earlier revision.
    pub(super) fn of_request(params: &Body) -> Option<Self> {
        #[derive(Deserialize)]
        struct Params {
            _meta: Stateless,
        }
        params.parse().ok().map(|params: Params| params._meta)
    }
}

impl Capabilities {
    pub(super) fn of_initialize(params: &Body) -> Option<Self> {
        #[derive(Deserialize)]
        struct Params {
            capabilities: Capabilities,
        }
        params.parse().ok().map(|params: Params| params.capabilities)
    }

    pub(super) fn shows_forms(&self) -> bool {
        let declared = self.0.get("elicitation").map(ElicitationCapability::deserialize);
        matches!(declared, Some(Ok(elicitation)) if elicitation.supports_form())
    }
}
