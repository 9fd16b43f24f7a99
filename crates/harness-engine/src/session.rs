//! A session that follows its configuration file, and the one way for a call to start in it.
//!
//! Invariant: a call is handed over only if the file, as it is then, is valid and does not deny it.

use std::fmt;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;

use harness_gate::{DecidedBy, EntryKind, Escaped, Uuid, ValidationError, Violation};
use harness_hook::Outcome;
use harness_rig::store::Store;
use harness_rig::{
    Answer, AnswerError, Approval, Approved, Execution, Gate, GateEvent, GateId, Gates,
    HostDecision, Ledger, Refusal, Scope, Turn,
};
use tokio::sync::Mutex;

use crate::action::Effect;
use crate::agent_rules::AgentRules;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::policy::{Audience, Policy};
use crate::presence::{Gateway, Held, Running};
use crate::rules::objection::Objection;
use crate::rules::saved;
use crate::sandbox::shell::Shell;
use crate::workspace::Workspace;
use crate::{folder, mask, placement, presence, request, tool_call, user};

/// A [`Session`] that has not been opened yet.
#[must_use]
pub struct SessionDraft {
    policy: Arc<Policy>,
    folder: PathBuf,
    identity: Identity,
    /// The server whose gateway it is.
    gateway: Option<String>,
}

/// One conversation of an agent in one workspace.
///
/// It reads the configuration file again for each call. While that is invalid, it approves nothing.
///
/// ```no_run
/// use harness_engine::{Call, Engine};
///
/// # #[tokio::main] async fn main() -> Result<(), harness_engine::Error> {
/// let session = Engine::load(None)?.session("/srv/app").open().await?;
/// session.user_message("what changed?").await?;
/// let bash = async |approved: &harness_engine::Approved| {
///     std::process::Command::new("bash")
///         .args(["-c", approved.request().command()])
///         .current_dir(approved.request().working_directory())
///         .output()
/// };
/// match session.run(Call::shell("git diff"), bash).await {
///     Ok(output) => println!("{output:?}"),
///     Err(error) => println!("{}", error.message_for_model()),
/// }
/// session.close().await
/// # }
/// ```
pub struct Session {
    identity: Identity,
    store: Arc<dyn Store>,
    other_spellings: Vec<Scope>,
    presence: Option<Held>,
    current: Mutex<Current>,
}

struct Identity {
    id: String,
    label: Option<String>,
    requester: Option<String>,
    is_headless: bool,
}

/// The session under the latest configuration. A call that waits keeps the one that it began under.
#[derive(Clone)]
struct Current {
    workspace: Arc<Workspace>,
    turn: Turn,
    user_message: Arc<str>,
}

impl SessionDraft {
    pub(crate) fn new(policy: Arc<Policy>, folder: PathBuf) -> Self {
        let identity = Identity {
            id: Uuid::new_v4().into(),
            label: None,
            requester: None,
            is_headless: false,
        };
        Self { policy, folder, identity, gateway: None }
    }

    /// Lets a hook of the same agent know that this session decides that server's calls.
    pub(crate) fn for_gateway(self, server: &str) -> Self {
        Self { gateway: Some(server.to_owned()), ..self }
    }

    /// Says that nobody can answer, so that what needs a person is refused at once. Without this it
    /// waits at a gate, which `harness-rig gates` can answer.
    pub fn headless(mut self) -> Self {
        self.identity.is_headless = true;
        self
    }

    /// Sets the name that the record shows it by.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.identity.label = Some(label.into());
        self
    }

    /// Says on whose behalf the agent works. By default that is the OS user. Where a rule counts
    /// approvers, they are not one.
    pub fn requester(mut self, name: impl Into<String>) -> Self {
        self.identity.requester = Some(name.into());
        self
    }

    /// Opens it, and creates the store if there is none.
    ///
    /// # Errors
    /// If the folder has no usable name, or the store fails.
    pub async fn open(self) -> Result<Session> {
        let Self { policy, folder, identity, gateway } = self;
        let (root, store) = (folder::root(&folder)?, policy.config.open_store().await?);
        let (ledger, policy) = (Ledger::new(store.clone()), policy.in_workspace(&root)?);
        policy.config.passed_over().iter().for_each(|it| tracing::warn!("{}", Escaped::line(it)));
        if let Err(error) =
            presence::sweep(&ledger.clone().with_mask(mask::masker(&policy.settings))).await
        {
            tracing::warn!(%error, "the sessions of dead processes could not be closed");
        }
        let other_spellings = folder::other_spellings(&ledger, &root).await?;
        let gateway = gateway.and_then(|server| Gateway::of(&server, &policy.config, &root));
        let running = Running { scope: root.clone(), session: identity.id.clone(), gateway };
        let workspace = Workspace::new(policy, root, saved::read(&other_spellings).await?)?;
        let current =
            identity.join(workspace, &store, &Uuid::new_v4().to_string(), "".into()).await?;
        let presence = (!identity.is_headless).then(|| running.announce()).flatten();
        Ok(Session { identity, store, other_spellings, presence, current: Mutex::new(current) })
    }
}

impl Session {
    /// Decides the call, and runs `tool` once if it is approved. Take what to run from the [`Approved`].
    ///
    /// # Errors
    /// The outer error says why `tool` was not called. The inner result is the tool's own, and is
    /// recorded as completed or failed.
    pub async fn run<T, E>(
        &self,
        call: Call,
        tool: impl AsyncFnOnce(&Approved) -> Result<T, E>,
    ) -> Result<Result<T, E>> {
        let execution = self.start(call, |_| {}).await?;
        let result = tool(execution.approved()).await;
        Ok(finished(execution, result).await)
    }

    /// [`run`](Self::run) for a command, which `tool` is given ready to start. Only here does the
    /// configuration's sandbox count, and review then approves far more.
    ///
    /// ```no_run
    /// use harness_engine::{Call, Config, Engine, Level, Shell};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let engine = Engine::new(Config::load(None)?.with_level(Level::Edit).with_sandbox())?;
    /// let session = engine.session("/srv/app").open().await?;
    /// let bash = async |mut shell: Shell| shell.output().await;
    /// let output = session.run_shell(Call::shell("python3 -m pytest"), bash).await??;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As `run`. It is an error too if the call is no command, or cannot be confined after all.
    pub async fn run_shell<T, E>(
        &self,
        call: Call,
        tool: impl AsyncFnOnce(Shell) -> Result<T, E>,
    ) -> Result<Result<T, E>> {
        let (execution, shell) = self.start_shell(call, |_| {}).await?;
        Ok(finished(execution, tool(shell).await).await)
    }

    /// [`start`](Self::start) for a command, as [`run_shell`](Self::run_shell) is to `run`. Run the
    /// [`Shell`], and nothing that you make from the request.
    ///
    /// # Errors
    /// Why the command must not run.
    pub async fn start_shell(
        &self,
        mut call: Call,
        on_gate: impl FnMut(Gate),
    ) -> Result<(Execution, Shell)> {
        if !matches!(call.action.effect, Effect::Run(_)) {
            return Err(Error::new("the call is not a bash command"));
        }
        let current = self.refreshed().await?;
        if placement::applies(&call, &current.workspace) {
            let saved = saved::ids_in(current.turn.session().scope(), &self.identity.id).await?;
            call = placement::place(&call, &current.workspace, &saved, &AgentRules::default())?;
        }
        let execution = self.start_under(current, &call, on_gate).await?;
        let shell = async {
            // The file may have changed while a person thought.
            let workspace = self.refreshed().await?.workspace;
            let confinement = call.is_confined().then(|| workspace.confinement());
            Shell::new(execution.approved().request(), confinement.transpose()?).await
        };
        match shell.await {
            Ok(shell) => Ok((execution, shell)),
            Err(error) => {
                execution.finish(Outcome::Cancelled).await?;
                Err(error)
            }
        }
    }

    /// Waits for the call's approval and claims it. Run the tool, and then finish the [`Execution`].
    ///
    /// `on_gate` is given each gate at which the call waits, to show to a person and
    /// [`respond`](Self::respond) to. Dropping the future abandons the gate.
    ///
    /// # Errors
    /// Why the tool must not run.
    pub async fn start(&self, call: Call, on_gate: impl FnMut(Gate)) -> Result<Execution> {
        self.start_under(self.refreshed().await?, &call, on_gate).await
    }

    async fn start_under(
        &self,
        Current { workspace, turn, .. }: Current,
        call: &Call,
        mut on_gate: impl FnMut(Gate),
    ) -> Result<Execution> {
        let fingerprint = call.fingerprint();
        let key = format!("{fingerprint}#{}", Uuid::new_v4());
        let needs_preview = call.action.effect == Effect::Unknown && !self.identity.is_headless;
        let is_repeat =
            needs_preview && may_have_run(call, &fingerprint, &workspace, &turn).await?;
        let tool_call = tool_call::of(call, &workspace, needs_preview, is_repeat).key(&key);
        let (mut gates, mut on_show) = (turn.session().gates(), None);
        let mut started = pin!(turn.start(tool_call.clone()));
        let execution = loop {
            let gate = tokio::select! {
                biased;
                started = &mut started => break started,
                Some(gate) = next_gate(&mut gates, &key) => gate,
            };
            on_show = gate.preview().and_then(|preview| presence::show(gate.id(), preview));
            on_gate(gate);
        };
        drop(on_show);
        let execution = match execution {
            Err(Refusal::ApprovalRequired(_)) if !self.identity.is_headless => {
                let too_long = Violation::Must("be at most 1 MiB, for a person to be asked");
                let limit = ValidationError::new("its arguments", too_long);
                turn.record_host_decision(tool_call, HostDecision::Denied(limit.to_string()))
                    .await?;
                return Err(Refusal::Invalid(limit).into());
            }
            started => started?,
        };

        let Err(error) = self.confirm(call, &workspace, execution.approved()).await else {
            return Ok(execution);
        };
        execution.finish(Outcome::Cancelled).await?;
        turn.record_host_decision(tool_call, HostDecision::Denied(error.to_string())).await?;
        Err(error)
    }

    /// Answers one of its gates. You authenticate the person.
    ///
    /// # Errors
    /// If the gate has ended, does not offer the answer or needs other people, or the store fails.
    pub async fn respond(
        &self,
        gate: GateId,
        answer: impl Into<Answer>,
    ) -> Result<(), AnswerError> {
        self.turn().await.session().respond(gate, answer).await
    }

    /// Its scope, for its gates, saved rules and record.
    pub async fn scope(&self) -> Scope {
        self.turn().await.session().scope().clone()
    }

    /// Says that the user has spoken, which begins a new turn. A person's denials last until then.
    ///
    /// # Errors
    /// If the session has closed, or the store fails.
    pub async fn user_message(&self, text: &str) -> Result<()> {
        let mut current = self.current.lock().await;
        current.turn = current.turn.session().turn(text).id(Uuid::new_v4()).await?;
        current.user_message = text.into();
        Ok(())
    }

    /// Ends it, with its open gates and the rules that were saved for it alone. One that is dropped or killed
    /// is closed by the next of this user's processes that looks at the gates.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn close(&self) -> Result<()> {
        self.turn().await.session().close().await?;
        self.presence.iter().for_each(Held::remove);
        Ok(())
    }

    /// The policy of the file as it is now.
    pub(crate) async fn policy(&self) -> Result<Arc<Policy>> {
        Ok(self.refreshed().await?.workspace.policy.clone())
    }

    pub(crate) async fn turn(&self) -> Turn {
        self.current.lock().await.turn.clone()
    }

    async fn refreshed(&self) -> Result<Current> {
        let mut current = self.current.lock().await;
        let Workspace { policy, root, saved: was_saved, .. } = &*current.workspace;
        let changed = policy.config.changed(root)?.map(Policy::new).transpose()?.map(Arc::new);
        let saved = saved::read(&self.other_spellings).await?;
        if changed.is_some() || saved != *was_saved {
            let workspace =
                Workspace::new(changed.unwrap_or_else(|| policy.clone()), root.clone(), saved)?;
            // The same turn, so that its denials stand.
            let (turn, message) = (current.turn.id(), current.user_message.clone());
            *current = self.identity.join(workspace, &self.store, turn, message).await?;
        }
        Ok(current.clone())
    }

    /// The rig has checked the rules that the call began under. While it waited the file may have
    /// changed, and so may the links that its arguments go through.
    async fn confirm(
        &self,
        call: &Call,
        began: &Arc<Workspace>,
        approved: &Approved,
    ) -> Result<()> {
        let workspace = self.refreshed().await?.workspace;
        let is_unchanged = Arc::ptr_eq(&workspace, began);
        let refusal = match approved.approval() {
            Approval::User(_) => {
                let call = call.with_arguments(Ok(approved.checked_arguments().clone()));
                let request = request::of(&call, &workspace);
                let terms = |it: &Workspace| it.terms(request.clone(), &call).map(|it| it.1);
                let has_same_terms = || {
                    let both = terms(&workspace).zip(terms(began));
                    both.is_some_and(|(now, then)| now.demands_no_more_than(&then))
                };
                match workspace.objection_to_call(request.clone(), &call) {
                    Some(Objection::Deny(rule)) => Refusal::Rule(DecidedBy::Rule(rule.into())),
                    _ if is_unchanged || has_same_terms() => return Ok(()),
                    _ => Refusal::Stale,
                }
            }
            _ if is_unchanged => return Ok(()),
            _ => Refusal::Stale,
        };
        Err(refusal.into())
    }
}

impl Identity {
    async fn join(
        &self,
        workspace: Workspace,
        store: &Arc<dyn Store>,
        turn: &str,
        user_message: Arc<str>,
    ) -> Result<Current> {
        let rig = workspace.rig(store.clone(), Audience::Session)?;
        let session = rig.session(&workspace.root).id(&self.id).accept_drift(|_| true);
        let mut session = user::named_in(session, self.requester.as_deref());
        session = self.label.iter().fold(session, |session, label| session.label(label));
        let session = if self.is_headless { session.headless() } else { session }.join().await?;
        let turn = session.turn(user_message.clone()).id(turn).await?;
        session.set_history(&[(EntryKind::UserMessage, &user_message)]);
        Ok(Current { workspace: Arc::new(workspace), turn, user_message })
    }
}

/// Whether the same call has started before, in any session of the workspace, with no outcome known.
async fn may_have_run(
    call: &Call,
    fingerprint: &str,
    workspace: &Workspace,
    turn: &Turn,
) -> Result<bool> {
    // Only a person would be told, and looking costs time for each such call.
    if workspace.allows_outright(request::of(call, workspace), call) {
        return Ok(false);
    }
    let started = turn.session().scope().started_calls(None).await?;
    Ok(started.iter().any(|it| it.call().key().starts_with(fingerprint)))
}

async fn finished<T, E>(execution: Execution, result: Result<T, E>) -> Result<T, E> {
    let outcome = if result.is_ok() { Outcome::Completed } else { Outcome::Failed };
    if let Err(error) = execution.finish(outcome).await {
        tracing::warn!(%error, "a tool ran, but its outcome could not be recorded");
    }
    result
}

async fn next_gate(gates: &mut Gates, key: &str) -> Option<Gate> {
    loop {
        if let GateEvent::Opened(gate) = gates.next().await?
            && gate.call_key() == key
        {
            return Some(gate);
        }
    }
}

impl fmt::Debug for SessionDraft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionDraft").field("folder", &self.folder).finish_non_exhaustive()
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("id", &self.identity.id).finish_non_exhaustive()
    }
}
