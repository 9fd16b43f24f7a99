//! Takes one event through a short session of its own, labelled with the agent's.
//!
//! Invariant: an approval is given only once the record holds one for that call.

use std::env;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use harness_classifiers::Level;
use harness_gate::RequestDraft;
use harness_hook::Outcome;
use harness_rig::store::Store;
use harness_rig::{Decision, Rig, ToolCall, Turn};
use serde_json::Value;

use super::Host;
use super::history::{self, Earlier};
use super::input::{Event, Input};
use super::reply::Reply;
use crate::action::{Action, Dialect, Effect};
use crate::engine::{Engine, reserve, workspace_root};
use crate::error::{Context, Error, Result};
use crate::rehearsal::Rehearsal;
use crate::verdict::Verdict;

/// Starts the key of a call that came with no `tool_use_id`.
const UNNAMED: &str = "unnamed:";

/// A PermissionRequest follows its PreToolUse within the hosts' own time limit for hooks.
const BEFORE_PROMPT: Duration = Duration::from_mins(10);
/// A person can leave a prompt open over a weekend.
const BEFORE_RUN: Duration = Duration::from_hours(7 * 24);

pub(super) async fn handle(host: Host, input: Input, engine: Engine) -> Result<Reply> {
    let store = engine.config.open_store().await?;
    let root = root(&input, &store).await?;
    let rig = engine.rig(&root, store.clone())?;
    if input.event == Event::SessionStart {
        return Ok(Reply::Silence);
    }
    let dialect = match host {
        Host::Claude => Dialect::Claude,
        Host::Codex => Dialect::Codex,
    };
    let action =
        Action::of(dialect, &input.tool_name, &input.tool_input).context(&input.tool_name)?;
    let fingerprint = history::fingerprint(&input, &action);
    let call = Call { host, input, action, fingerprint, engine, store, rig, root };

    let verdict = match call.input.event {
        Event::PreToolUse => call.decide(None).await?,
        Event::PermissionRequest => match call.decide_again().await? {
            Some(verdict) => verdict,
            None => return Ok(Reply::Silence),
        },
        Event::PostToolUseFailure => return call.report(Outcome::Failed).await,
        _ => return call.report(Outcome::Completed).await,
    };
    Ok(Reply::to(&verdict, &verdict.reason(&call.engine, &call.root), host, &call.input))
}

async fn root(input: &Input, store: &Arc<dyn Store>) -> Result<String> {
    match env::var_os("CLAUDE_PROJECT_DIR").filter(|folder| !folder.is_empty()) {
        Some(folder) if Path::new(&folder).is_absolute() => workspace_root(Path::new(&folder)),
        Some(_) => Err(Error::new("CLAUDE_PROJECT_DIR must be an absolute path")),
        None => {
            let folder = workspace_root(Path::new(&input.cwd))?;
            history::first_folder(store.clone(), &input.session_id, &folder).await
        }
    }
}

struct Call {
    host: Host,
    input: Input,
    action: Action,
    fingerprint: String,
    engine: Engine,
    store: Arc<dyn Store>,
    rig: Rig,
    root: String,
}

impl Call {
    async fn decide(&self, key: Option<String>) -> Result<Verdict> {
        self.in_session(key, self.input.tool_input.clone(), Verdict::on).await
    }

    /// Decides a call that PreToolUse may have recorded, and records it only if that is news.
    async fn decide_again(&self) -> Result<Option<Verdict>> {
        let is_named = |key: &str| key.ends_with(&self.fingerprint) && !key.starts_with(UNNAMED);
        let Some(earlier) = self.latest(BEFORE_PROMPT, is_named).await? else {
            return self.decide(None).await.map(Some);
        };
        // A model that has not approved gets no second try.
        if earlier.decision == Decision::ApprovalRequired && self.engine.config.file.model.is_some()
        {
            return Ok(None);
        }
        let mut rehearsal = Rehearsal::new(&self.engine, Some(self.store.clone()));
        let verdict =
            rehearsal.decide(&self.root, self.request(), self.input.tool_input.clone()).await?;
        if verdict.decision() == earlier.decision {
            return Ok(Some(verdict));
        }
        self.decide(Some(earlier.key)).await.map(Some)
    }

    /// Records that the call ran, on our approval or on the host's.
    async fn report(&self, outcome: Outcome) -> Result<Reply> {
        let own_key = self.own_key();
        let is_this = |key: &str| match &own_key {
            Some(own) if !key.starts_with(UNNAMED) => key == own,
            _ => key.ends_with(&self.fingerprint),
        };
        let earlier = self.latest(BEFORE_RUN, is_this).await?;
        if let Some(Earlier { decision: Decision::Allowed, scope, session, .. }) = &earlier {
            let scope = self.rig.ledger().scope(scope)?;
            if let Some(started) = scope.started_calls(Some(session)).await?.first() {
                scope.finish(started, outcome).await?;
                return Ok(Reply::Silence);
            }
        }
        // An approval whose call has finished was for an earlier run.
        let key = earlier.filter(|it| it.decision != Decision::Allowed).map(|it| it.key);
        let record = async |call, turn: &Turn| Ok(turn.record_external_run(call, outcome).await?);
        self.in_session(key, Value::Null, record).await.map(|()| Reply::Silence)
    }

    fn request(&self) -> RequestDraft {
        let Self { engine, input, action, root, .. } = self;
        let request = engine.request(&input.tool_name, action, &input.tool_input, &input.cwd);
        let needed = || engine.needed_level(action, root, &input.cwd);
        // Codex does not tell a hook that the model chose another folder for a command.
        let folder_is_unsure = self.host == Host::Codex
            && matches!(action.effect, Effect::Run(_))
            && action.folder.is_none();
        if input.is_in_mode("plan") && needed() != Some(Level::Read) {
            reserve(request, "Do more than read, in plan mode")
        } else if folder_is_unsure && needed() == Some(Level::Edit) {
            reserve(request, "Write files from a folder that the agent does not name")
        } else {
            request
        }
    }

    fn own_key(&self) -> Option<String> {
        self.input.tool_use_id.as_ref().map(|id| format!("{id}{}", self.fingerprint))
    }

    async fn latest(
        &self,
        within: Duration,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<Earlier>> {
        history::latest(self.rig.ledger(), &self.input, within, is_wanted).await
    }

    async fn in_session<T>(
        &self,
        key: Option<String>,
        arguments: Value,
        work: impl AsyncFnOnce(ToolCall, &Turn) -> Result<T>,
    ) -> Result<T> {
        let session =
            self.rig.session(&self.root).label(&self.input.session_id).headless().open().await?;
        let mut turn = session.turn("").await?;
        if let Some(name) = self.input.agent_type.as_deref().filter(|name| !name.trim().is_empty())
        {
            turn = turn.child(name, "").await?;
        }
        let unnamed = || format!("{UNNAMED}{}{}", session.id(), self.fingerprint);
        let key = key.or_else(|| self.own_key()).unwrap_or_else(unnamed);
        let result = work(ToolCall::new(self.request(), arguments).key(key), &turn).await;
        let closed = session.close().await;
        result.and_then(|value| Ok(closed.map(|()| value)?))
    }
}
