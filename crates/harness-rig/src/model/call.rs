//! A tool call on its way from the model to the tool.

use std::{collections::BTreeMap, collections::BTreeSet, sync::Arc, time::Duration};

use harness_gate::{Digest, Request, RequestDraft, Requirement, ValidationError, Violation::Must};
use harness_hook::{Origin, Tool};
use serde::{Deserialize, Serialize, Serializer, ser::Error};
use serde_json::Value;
use uuid::Uuid;

use super::{limits::Wait, text::Checked, text::check_name, text::check_size, time::Time};

const MAX_ARGUMENT_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 128;
const MAX_PREVIEW_BYTES: usize = 1 << 20;
const MAX_NAMES: usize = 8;

/// A call that the model asked for, with what it needs. `Debug` shows neither arguments nor preview.
///
/// The arguments may have 16 MiB of JSON, nested 128 deep.
///
/// ```
/// # use harness_rig::*;
/// use harness_gate::{RequestDraft, Requirement};
///
/// let needs = RequestDraft::new("write").require(Requirement::path("fs.write", "/ws/a.txt"));
/// let call = ToolCall::new(needs, serde_json::json!({ "path": "/ws/a.txt" })).key("call-1");
/// # Ok::<(), harness_gate::BoxError>(())
/// ```
///
/// The easy mistake is a request that says less than the arguments do. Rules and people judge the
/// request alone.
#[derive(Clone)]
#[must_use]
pub struct ToolCall {
    request: RequestDraft,
    arguments: Arc<Value>,
    key: Option<String>,
    names: BTreeSet<String>,
    preview: Option<Arc<str>>,
    pub(crate) wait: Wait,
}

impl ToolCall {
    /// A call with these arguments. `request` says what it needs, or is just the tool's name.
    ///
    /// A call that names no requirement needs [`Requirement::tool`], and a person is then shown its
    /// arguments. Otherwise the arguments are never parsed or shown: they are only bound to the
    /// decision, so the request has to describe all that they do.
    pub fn new(request: impl Into<RequestDraft>, arguments: impl Into<Arc<Value>>) -> Self {
        let (key, names, preview, wait) = Default::default();
        Self { request: request.into(), arguments: arguments.into(), key, names, preview, wait }
    }

    setters! {
        /// Names the call in its session, in up to 256 bytes, so that it can be submitted again and
        /// still run at most once. Without a key, every submission is a new call.
        ///
        /// So is the same key with other arguments, requirements, working directory or preview. Keep
        /// the call as it was first submitted: a diff that is worked out again may differ.
        key(key: impl Into<String>) => key = Some(key.into());
    }

    /// Lets [`Session::find`](crate::Session::find) find what became of the call by this name, as
    /// a process must that hears of its outcome and no longer has the call.
    ///
    /// A call can have 8 names of up to 256 bytes. They are no part of its identity.
    pub fn findable_as(mut self, name: impl Into<String>) -> Self {
        self.names.insert(name.into());
        self
    }

    setters! {
        /// Adds up to 1 MiB for the person to read, such as a diff. It is never stored.
        preview(preview: impl Into<Arc<str>>) => preview = Some(preview.into());

        /// Sets how long its gate stays open.
        timeout(timeout: Duration) => wait = Wait::For(timeout);

        /// Keeps its gate open until someone answers. This is above any cap on timeouts.
        wait_for_ever() => wait = Wait::ForEver;
    }

    /// Checks the call, and binds its key to all that decides what would run.
    pub(crate) fn prepare(self, origin: &Origin, root: &str, expiry: Time) -> Checked<Prepared> {
        self.key.as_deref().map_or(Ok(()), |key| check_name("call.key", key))?;
        check_size("call.preview", self.preview.as_deref().unwrap_or(""), MAX_PREVIEW_BYTES)?;
        self.names.iter().try_for_each(|name| check_name("call.name", name))?;
        if self.names.len() > MAX_NAMES {
            return Err(ValidationError::new("call.names", Must("be at most 8")));
        }
        let too_deep = |_| ValidationError::new("call.arguments", Must("nest at most 128 deep"));
        let arguments = serde_json::to_string(&Sorted(&self.arguments, 0)).map_err(too_deep)?;
        check_size("call.arguments", &arguments, MAX_ARGUMENT_BYTES)?;
        let execution_id = Uuid::new_v4();
        let draft = self.request.execution_id(execution_id).or_defaults(root, expiry.0);
        let request = draft.build()?;
        check_name("request.tool_name", request.tool_name())?;

        let site = CallSite {
            key: self.key.unwrap_or_else(|| request.execution_id().to_owned()),
            turn: origin.turn().unwrap_or("").to_owned(),
            agent: origin.agent().map(str::to_owned),
            digest: digest(&request, &arguments, self.preview.as_deref().unwrap_or("")),
        };
        let tool = Tool::new(&*site.key, request.tool_name(), self.arguments);
        let facts = CallFacts { id: site.id(origin.session()), site, request, names: self.names };
        let (facts, origin, preview) = (Arc::new(facts), origin.clone(), self.preview);
        Ok(Prepared { facts, origin, tool, execution_id, wait: self.wait, arguments, preview })
    }
}

/// Digests are stored, so this input can never change.
fn digest(request: &Request, arguments: &str, preview: &str) -> Digest {
    let requirements = request.requirements().iter().map(|each| {
        let (class, target) = each.grant().map_or(("", ""), |it| (it.class(), it.target()));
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
    pub(crate) names: BTreeSet<String>,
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
        let is_bare = self.facts.request.requirements() == [Requirement::tool(self.tool.name())];
        self.preview.clone().or_else(|| is_bare.then(|| self.arguments.as_str().into()))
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

debug_only!(ToolCall, |it| key: it.key);

/// One spelling for arguments, whatever the order of their keys. A `Value` keeps its keys in order of insertion if any crate in the build asks it to.
struct Sorted<'a>(&'a Value, usize);

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(value, depth) = *self;
        let inner = |value| Sorted(value, depth + 1);
        match value {
            Value::Array(_) | Value::Object(_) if depth == MAX_DEPTH => Err(Error::custom("deep")),
            Value::Array(items) => serializer.collect_seq(items.iter().map(inner)),
            Value::Object(fields) => {
                let fields = fields.iter().map(|(key, value)| (key, inner(value)));
                fields.collect::<BTreeMap<_, _>>().serialize(serializer)
            }
            plain => plain.serialize(serializer),
        }
    }
}
