//! A tool call on its way from the model to the tool.

mod arguments;
mod permit;
mod refusal;

use std::{fmt, sync::Arc, time::Duration};

use harness_gate::{Digest, Request, RequestDraft, Requirement};
use harness_hook::{Origin, Tool};
pub use permit::{Approval, Approved, Execution, Permit};
pub(crate) use permit::{Clearance, write_grounds};
pub use refusal::Refusal;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use crate::Gate;
use crate::define::Wait;
use crate::support::{Checked, Time, check_name, check_size};

const MAX_PREVIEW_BYTES: usize = 1 << 20;

/// A call that the model asked for, with what it needs. `Debug` shows neither arguments nor preview.
///
/// The arguments may have 16 MiB of JSON, nested 128 deep.
#[derive(Clone)]
#[must_use]
pub struct ToolCall {
    request: RequestDraft,
    arguments: Arc<Value>,
    key: Option<String>,
    preview: Option<Arc<str>>,
    wait: Wait,
}

/// What [`Turn::submit`](crate::Turn::submit) made of a call that it did not refuse.
#[derive(Debug)]
#[must_use]
#[expect(clippy::large_enum_variant, reason = "it is matched at once, and never kept in bulk")]
pub enum Submitted {
    /// The call can start.
    Permitted(Permit),
    /// A person has to decide. Submit the same call again, with [its key](Gate::call_key), to
    /// collect the answer.
    Pending(Gate),
}

impl ToolCall {
    /// A call with these arguments. `request` says what it needs, or is just the tool's name.
    ///
    /// A call that names no requirement needs [`Requirement::tool`], and a person is then shown its
    /// arguments. Otherwise the arguments are never parsed or shown: they are only bound to the
    /// decision, so the request has to describe all that they do.
    pub fn new(request: impl Into<RequestDraft>, arguments: impl Into<Arc<Value>>) -> Self {
        let (request, arguments) = (request.into(), arguments.into());
        Self { request, arguments, key: None, preview: None, wait: Wait::Default }
    }

    /// Names the call in its session, in up to 256 bytes, so that it can be submitted again and
    /// still run at most once. Without a key, every submission is a new call.
    ///
    /// So is the same key with other arguments, requirements, working directory or preview. Keep
    /// the call as it was first submitted: a diff that is worked out again may differ.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Adds up to 1 MiB for the person to read, such as a diff. It is never stored.
    pub fn preview(self, preview: impl Into<Arc<str>>) -> Self {
        Self { preview: Some(preview.into()), ..self }
    }

    /// Sets how long its gate stays open.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { wait: Wait::For(timeout), ..self }
    }

    /// Keeps its gate open until someone answers. This is above any cap on timeouts.
    pub fn wait_for_ever(self) -> Self {
        Self { wait: Wait::ForEver, ..self }
    }

    pub(crate) fn wait(&self) -> Wait {
        self.wait
    }

    /// Checks the call, and binds its key to all that decides what would run.
    pub(crate) fn prepare(
        self,
        origin: &Origin,
        directory: &str,
        expiry: Time,
    ) -> Checked<Prepared> {
        self.key.as_deref().map_or(Ok(()), |key| check_name("call.key", key))?;
        check_size("call.preview", self.preview.as_deref().unwrap_or(""), MAX_PREVIEW_BYTES)?;
        let arguments = arguments::canonical_json(&self.arguments)?;
        let execution_id = Uuid::new_v4();
        let draft = self.request.execution_id(execution_id).or_defaults(directory, expiry.0);
        let request = draft.build()?;
        check_name("request.tool_name", request.tool_name())?;

        let may_be_stored = self.key.is_some();
        let site = CallSite {
            key: self.key.unwrap_or_else(|| request.execution_id().to_owned()),
            turn: origin.turn().unwrap_or("").to_owned(),
            agent: origin.agent().map(str::to_owned),
            digest: digest(&request, &arguments, self.preview.as_deref().unwrap_or("")),
        };
        Ok(Prepared {
            id: site.id(origin.session()),
            tool: Tool::new(&*site.key, request.tool_name(), self.arguments),
            origin: origin.clone(),
            preview: self.preview,
            wait: self.wait,
            site,
            request,
            execution_id,
            arguments,
            may_be_stored,
        })
    }
}

/// Digests are stored, so this input can never change.
fn digest(request: &Request, arguments: &str, preview: &str) -> Digest {
    let requirements = request.requirements().iter().map(|each| {
        let (class, target) =
            each.grant().map_or(("", ""), |grant| (grant.class(), grant.target()));
        let own = [each.kind(), each.scope(), each.match_text(), each.description(), class, target];
        let candidates = each.candidates().iter().flat_map(|c| [c.match_text(), c.description()]);
        Digest::of_fields(own.into_iter().chain(candidates))
    });
    let requirements: Vec<u8> = requirements.flat_map(|digest| *digest.as_bytes()).collect();
    let (tool, command) = (request.tool_name(), request.command());
    let text = ["tool_call.v1", tool, arguments, request.working_directory(), command, preview];
    Digest::of_fields(text.map(str::as_bytes).into_iter().chain([&*requirements]))
}

/// A checked call.
pub(crate) struct Prepared {
    pub(crate) id: Digest,
    pub(crate) site: CallSite,
    pub(crate) origin: Origin,
    pub(crate) tool: Tool,
    pub(crate) request: Request,
    pub(crate) execution_id: Uuid,
    pub(crate) wait: Wait,
    /// A call with a fresh key is not, until it has been decided once.
    pub(crate) may_be_stored: bool,
    arguments: String,
    preview: Option<Arc<str>>,
}

impl Prepared {
    /// The call as a classifier reads it.
    pub(crate) fn action(&self) -> String {
        format!(r#"{{"tool":{},"arguments":{}}}"#, Value::from(self.tool.name()), self.arguments)
    }

    /// A person cannot judge a call by its tool's name alone.
    pub(crate) fn preview(&self) -> Option<Arc<str>> {
        let undescribed = self.request.requirements() == [Requirement::tool(self.tool.name())];
        self.preview.clone().or_else(|| undescribed.then(|| self.arguments.as_str().into()))
    }
}

/// Which call this is, and who made it.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct CallSite {
    pub(crate) key: String,
    pub(crate) turn: String,
    pub(crate) agent: Option<String>,
    pub(crate) digest: Digest,
}

impl CallSite {
    /// The same key with another digest is another call.
    pub(crate) fn id(&self, session: &str) -> Digest {
        Digest::of_fields([session.as_bytes(), self.key.as_bytes(), self.digest.as_bytes()])
    }
}

impl fmt::Debug for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolCall").field("key", &self.key).finish_non_exhaustive()
    }
}
