//! A tool call on its way from the model to the tool.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use harness_gate::{Arguments, CallRules, CallTerms, Digest, Request, RequestDraft, Requirement};
use harness_gate::{ValidationError, Violation::Must};
use harness_hook::{Origin, Tool};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::{changes::Changes, gate_id::GateId, limits::Wait, time::Time};
use super::{text::Checked, text::check_name, text::check_size};

const MAX_PREVIEW_BYTES: usize = 1 << 20;
const MAX_NAMES: usize = 8;

type Rebuild = Arc<dyn Fn(Value) -> Option<ToolCall> + Send + Sync>;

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
/// The easy mistake is a request that says less than the arguments do. Rules for commands and paths
/// judge the request alone.
#[derive(Clone)]
#[must_use]
pub struct ToolCall {
    request: RequestDraft,
    arguments: Checked<Arguments>,
    key: Option<String>,
    names: BTreeSet<String>,
    attempt: Option<Digest>,
    preview: Option<Arc<str>>,
    pub(crate) wait: Wait,
    rebuild: Option<Rebuild>,
    replaces: Option<GateId>,
}

impl ToolCall {
    /// A call with these arguments. `request` says what it needs, or is just the tool's name.
    ///
    /// A call that names no requirement needs [`Requirement::tool`], and a person is then shown its
    /// arguments. Otherwise only [call rules](crate::Define::call_rules) read or show them, so the
    /// request has to describe all that they do.
    pub fn new(request: impl Into<RequestDraft>, arguments: impl Into<Arc<Value>>) -> Self {
        Self::of(request.into(), Arguments::new(arguments))
    }

    /// The same for arguments that have been [read as text](Arguments::parse). They stay so unless a hook, a rule on
    /// this tool's arguments or the tool asks for their tree.
    pub fn with_arguments(request: impl Into<RequestDraft>, arguments: Arguments) -> Self {
        Self::of(request.into(), Ok(arguments))
    }

    fn of(request: RequestDraft, arguments: Checked<Arguments>) -> Self {
        let (key, names, attempt, preview, wait, rebuild, replaces) = Default::default();
        Self { request, arguments, key, names, attempt, preview, wait, rebuild, replaces }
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
        /// Names one worker's try at running it, for a worker that is told over a network and may never
        /// hear the reply. That attempt, and no other, can [`resume`](crate::Turn::resume) the start.
        ///
        /// Among the calls that have an attempt, a [key](Self::key) starts once, whatever else differs.
        attempt(id: &str) => attempt = Some(Digest::of_fields([id]));

        /// Adds up to 1 MiB for the person to read, such as a diff. It is never stored.
        preview(preview: impl Into<Arc<str>>) => preview = Some(preview.into());

        /// Sets how long its gate stays open.
        timeout(timeout: Duration) => wait = Wait::For(timeout);

        /// Keeps its gate open until someone answers. This is above any cap on timeouts.
        wait_for_ever() => wait = Wait::ForEver;

        /// Asks nobody about this call, as if its session were [headless](crate::SessionDraft::headless).
        headless() => wait = Wait::Not;

        /// Lets a person [answer with other arguments](crate::Answer::approve_with_arguments).
        /// `rebuild` makes the call of the same tool that has them, or gives `None` if they will not do.
        ///
        /// That call is decided from the start, under this one's key. So run the tool with the
        /// [approved](crate::Approved::arguments) arguments, and [tell the model](crate::Approved::note_for_model).
        accept_changes(rebuild: impl Fn(Value) -> Option<ToolCall> + Send + Sync + 'static)
            => rebuild = Some(Arc::new(rebuild));
    }

    /// Checks the call, and binds its key to all that decides what would run.
    pub(crate) fn prepare(self, setting: &Setting<'_>, expiry: Time) -> Checked<Prepared> {
        let Setting { origin, root, rules, requester, has_hooks } = *setting;
        self.key.as_deref().map_or(Ok(()), |key| check_name("call.key", key))?;
        check_size("call.preview", self.preview.as_deref().unwrap_or(""), MAX_PREVIEW_BYTES)?;
        self.names.iter().try_for_each(|name| check_name("call.name", name))?;
        if self.names.len() > MAX_NAMES {
            return Err(ValidationError::new("call.names", Must("be at most 8")));
        }
        let arguments = self.arguments?;
        let execution_id = Uuid::new_v4();
        let draft = self.request.execution_id(execution_id).or_defaults(root, expiry.0);
        let request = draft.build()?;
        check_name("request.tool_name", request.tool_name())?;

        let site = CallSite {
            key: self.key.unwrap_or_else(|| request.execution_id().to_owned()),
            turn: origin.turn().unwrap_or("").to_owned(),
            agent: origin.agent().map(str::to_owned),
            digest: digest(&request, arguments.json(), self.preview.as_deref().unwrap_or("")),
            requester: requester.clone(),
            replaces: self.replaces,
        };
        let for_hooks = if has_hooks { arguments.value().clone() } else { Arc::default() };
        let tool = Tool::new(&*site.key, request.tool_name(), for_hooks);
        let (id, terms) = (site.id(origin.session()), rules.judge(&request, &arguments));
        let (names, attempt) = (self.names, self.attempt);
        let facts = Arc::new(CallFacts { id, site, request, terms, names, attempt });
        let (origin, preview, wait, rebuild) =
            (origin.clone(), self.preview, self.wait, self.rebuild);
        Ok(Prepared { facts, origin, tool, execution_id, wait, arguments, preview, rebuild })
    }
}

/// Where a call is made, and under which rules.
pub(crate) struct Setting<'a> {
    pub(crate) origin: &'a Origin,
    pub(crate) root: &'a str,
    pub(crate) rules: &'a CallRules,
    pub(crate) requester: &'a Requester,
    pub(crate) has_hooks: bool,
}

/// On whose behalf an agent asks, as far as the host says.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub(crate) struct Requester {
    pub(crate) name: Option<Arc<str>>,
    pub(crate) machine: Option<Arc<str>>,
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

/// What it takes to decide a call. An open gate has all of it but the names and the attempt.
pub(crate) struct CallFacts {
    pub(crate) id: Digest,
    pub(crate) site: CallSite,
    pub(crate) request: Request,
    pub(crate) terms: CallTerms,
    pub(crate) names: BTreeSet<String>,
    pub(crate) attempt: Option<Digest>,
}

/// A checked call, with the parts that are never stored.
pub(crate) struct Prepared {
    pub(crate) facts: Arc<CallFacts>,
    pub(crate) origin: Origin,
    /// For hooks. If there are none, it has no arguments.
    pub(crate) tool: Tool,
    pub(crate) execution_id: Uuid,
    pub(crate) wait: Wait,
    pub(crate) arguments: Arguments,
    preview: Option<Arc<str>>,
    rebuild: Option<Rebuild>,
}

impl Prepared {
    /// The call as a classifier reads it.
    pub(crate) fn action(&self) -> String {
        let tool = Value::from(self.tool.name());
        format!(r#"{{"tool":{tool},"arguments":{}}}"#, self.arguments.json())
    }

    /// A person cannot judge a call by its tool's name alone.
    pub(crate) fn preview(&self) -> Option<Arc<str>> {
        let is_bare = self.facts.request.requirements() == [Requirement::tool(self.tool.name())];
        self.preview.clone().or_else(|| is_bare.then(|| self.arguments.json().into()))
    }

    pub(crate) fn accepts_changes(&self) -> bool {
        self.rebuild.is_some()
    }

    /// The call that takes this one's place, since a person changed it at that gate.
    pub(crate) fn changed(&self, gate: GateId, changes: &Changes) -> Checked<ToolCall> {
        let arguments = changes.applied_to(self.arguments.value());
        let call = self.rebuild.as_ref().and_then(|rebuild| rebuild(arguments));
        let CallFacts { site, names, .. } = &*self.facts;
        let (key, rebuild, names) = (Some(site.key.clone()), self.rebuild.clone(), names.clone());
        let (wait, replaces, attempt) = (self.wait, Some(gate), self.facts.attempt);
        Ok(ToolCall {
            key,
            names,
            attempt,
            wait,
            rebuild,
            replaces,
            ..call.ok_or(Changes::UNUSABLE)?
        })
    }
}

/// Which call this is, and who made it.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct CallSite {
    pub(crate) key: String,
    pub(crate) turn: String,
    pub(crate) agent: Option<String>,
    pub(crate) digest: Digest,
    #[serde(default, skip_serializing_if = "Requester::is_unknown")]
    pub(crate) requester: Requester,
    /// The gate at which a person made this call out of another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) replaces: Option<GateId>,
}

impl Requester {
    pub(crate) fn is_unknown(&self) -> bool {
        *self == Self::default()
    }
}

impl CallSite {
    /// The same key with another digest is another call.
    pub(crate) fn id(&self, session: &str) -> Digest {
        Digest::of_fields([session.as_bytes(), self.key.as_bytes(), self.digest.as_bytes()])
    }
}

debug_only!(ToolCall, |it| key: it.key);
