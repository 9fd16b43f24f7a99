//! A tool call on its way from the model to the tool.

use std::{fmt, sync::Arc, time::Duration};

use harness_gate::{Digest, Request, RequestDraft, Requirement, ValidationError, Violation};
use harness_hook::{Origin, Tool};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::arguments::canonical_json;
use super::caps::Wait;
use super::text::{Checked, check_name, check_size};
use super::time::Time;

const MAX_PREVIEW_BYTES: usize = 1 << 20;
const MAX_NAMES: usize = 8;

/// A call that the model asked for, with what it needs. `Debug` shows neither arguments nor preview.
///
/// The arguments may have 16 MiB of JSON, nested 128 deep.
#[derive(Clone)]
#[must_use]
pub struct ToolCall {
    request: RequestDraft,
    arguments: Arc<Value>,
    key: Option<String>,
    names: Vec<String>,
    preview: Option<Arc<str>>,
    wait: Wait,
}

impl ToolCall {
    /// A call with these arguments. `request` says what it needs, or is just the tool's name.
    ///
    /// A call that names no requirement needs [`Requirement::tool`], and a person is then shown its
    /// arguments. Otherwise the arguments are never parsed or shown: they are only bound to the
    /// decision, so the request has to describe all that they do.
    pub fn new(request: impl Into<RequestDraft>, arguments: impl Into<Arc<Value>>) -> Self {
        let (request, arguments) = (request.into(), arguments.into());
        Self {
            request,
            arguments,
            key: None,
            names: Vec::new(),
            preview: None,
            wait: Wait::Default,
        }
    }

    /// Names the call in its session, in up to 256 bytes, so that it can be submitted again and
    /// still run at most once. Without a key, every submission is a new call.
    ///
    /// So is the same key with other arguments, requirements, working directory or preview. Keep
    /// the call as it was first submitted: a diff that is worked out again may differ.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Lets [`Session::find`](crate::Session::find) find what became of the call by this name, as
    /// a process must that hears of its outcome and no longer has the call.
    ///
    /// A call can have 8 names of up to 256 bytes. They are no part of its identity.
    pub fn findable_as(mut self, name: impl Into<String>) -> Self {
        self.names.push(name.into());
        self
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
        mut self,
        origin: &Origin,
        directory: &str,
        expiry: Time,
    ) -> Checked<Prepared> {
        self.key.as_deref().map_or(Ok(()), |key| check_name("call.key", key))?;
        check_size("call.preview", self.preview.as_deref().unwrap_or(""), MAX_PREVIEW_BYTES)?;
        self.names.iter().try_for_each(|name| check_name("call.name", name))?;
        self.names.sort_unstable();
        self.names.dedup();
        if self.names.len() > MAX_NAMES {
            return Err(ValidationError::new("call.names", Violation::Must("be at most 8")));
        }
        let arguments = canonical_json(&self.arguments)?;
        let execution_id = Uuid::new_v4();
        let draft = self.request.execution_id(execution_id).or_defaults(directory, expiry.0);
        let request = draft.build()?;
        check_name("request.tool_name", request.tool_name())?;

        let site = CallSite {
            key: self.key.unwrap_or_else(|| request.execution_id().to_owned()),
            turn: origin.turn().unwrap_or("").to_owned(),
            agent: origin.agent().map(str::to_owned),
            digest: digest(&request, &arguments, self.preview.as_deref().unwrap_or("")),
        };
        Ok(Prepared {
            tool: Tool::new(&*site.key, request.tool_name(), self.arguments),
            facts: Arc::new(CallFacts {
                id: site.id(origin.session()),
                site,
                request,
                names: self.names,
            }),
            origin: origin.clone(),
            preview: self.preview,
            wait: self.wait,
            execution_id,
            arguments,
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

/// What it takes to decide a call. An open gate has all of it but the names.
pub(crate) struct CallFacts {
    pub(crate) id: Digest,
    pub(crate) site: CallSite,
    pub(crate) request: Request,
    pub(crate) names: Vec<String>,
}

/// A checked call, with the parts that are never stored.
pub(crate) struct Prepared {
    pub(crate) facts: Arc<CallFacts>,
    pub(crate) origin: Origin,
    pub(crate) tool: Tool,
    pub(crate) execution_id: Uuid,
    pub(crate) wait: Wait,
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
        let undescribed =
            self.facts.request.requirements() == [Requirement::tool(self.tool.name())];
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
