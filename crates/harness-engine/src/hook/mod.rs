//! Takes the events of an agent's hooks through one session, which each hook's process joins.
//!
//! Invariant: an approval is given only once the record holds one for that call, and the record ends
//! with what the agent was told.

mod answer;
mod options;

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use harness_gate::{EntryKind, Uuid};
use harness_hook::Outcome;
use harness_rig::{Decision, HostDecision, Ledger, PastCall, Refusal, Rig, ToolCall, Turn};
use tokio::time::{Instant, timeout_at};

pub use self::answer::HookAnswer;
pub use self::options::HookOptions;
use crate::action::Effect;
use crate::call::Call;
use crate::config::Config;
use crate::dry_run::Stage;
use crate::error::{Error, Result};
use crate::host::event::{HookEvent, HookStage};
use crate::host::interface::Host;
use crate::policy::{Audience, Policy};
use crate::presence::Gateway;
use crate::rules::objection::Objection;
use crate::rules::plain_condition::PlainArguments;
use crate::rules::saved;
use crate::rules::tool_pattern::ToolNames;
use crate::verdict::{self, Kind, Verdict};
use crate::workspace::Workspace;
use crate::{folder, past_limit, placement, request, user};

/// Hooks are not told what the user says, so an agent's session has one turn.
const TURN: &str = "hooks";
/// Stands for the id of a call that came with none.
const UNNAMED: &str = "unnamed:";
/// A PermissionRequest follows its PreToolUse within the hosts' own time limit for hooks.
const BEFORE_PROMPT: Duration = Duration::from_mins(10);
const MAX_READ_COMMAND_BYTES: usize = 128 << 10;

struct Hook<'a> {
    host: &'a dyn Host,
    event: &'a HookEvent,
    call: Call,
    /// Lets an event with no id find its call by what that does.
    fingerprint: String,
    workspace: Arc<Workspace>,
    rig: Rig,
    deadline: Instant,
    time_limit: Duration,
}

/// Decides or records the call that a hook's event is about. Any number of processes can, at once.
///
/// It is made for a process that answers one event. It reads the configuration each time, passes over the rules that
/// are for other calls, and reads files and SQLite on the calling thread.
///
/// ```no_run
/// use harness_engine::{ClaudeCode, HookAnswer, HookEvent, HookOptions, answer_hook};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let event = HookEvent::parse(std::io::read_to_string(std::io::stdin())?.as_bytes())?;
/// let options = HookOptions::new(std::time::Duration::from_secs(30));
/// let task = tokio::spawn(async move { answer_hook(&ClaudeCode, &event, &options).await });
/// let answer = task.await?.unwrap_or_else(|error| HookAnswer::Deny(error.to_string()));
/// # Ok(()) }
/// ```
///
/// # Errors
/// If the configuration is invalid, the event's tool has the wrong arguments, the store fails, or review outlasts
/// the time limit. Agents go ahead when a hook fails, so answer an error as a denial.
pub async fn answer_hook(
    host: &dyn Host,
    event: &HookEvent,
    options: &HookOptions,
) -> Result<HookAnswer> {
    let time_limit = options.time_limit;
    let deadline = Instant::now() + time_limit.min(Duration::from_hours(24));
    let is_call = event.stage.is_about_a_call();
    let names = ToolNames::of(&event.tool_name);
    let arguments = LazyLock::new(|| PlainArguments::of(event.tool_input()));
    let may_bear = |tool: &str, when: Option<&str>| {
        !is_call || (names.may_fit(tool) && !when.is_some_and(|it| arguments.rule_out(it)))
    };
    let config = Config::for_hook(options.config.as_deref(), &may_bear)?;
    let config = options.level.into_iter().fold(config, Config::with_level);
    let config = if options.sandbox { config.with_sandbox() } else { config };
    let store = config.open_store_in_place().await?;
    let ledger = Ledger::new(store.clone());
    let root = match &options.project {
        Some(project) => folder::root(project)?,
        // The agent can leave its folder, and its workspace must not move with it.
        None => {
            let here = folder::root(Path::new(&event.cwd))?;
            let first = ledger.first_workspace_root(&event.session_id, &here).await?;
            if first == here { here } else { folder::root(Path::new(&first))? }
        }
    };
    let policy = Policy::new(config.into_workspace(&root, &may_bear)?)?;
    let saved = saved::read(&folder::other_spellings(&ledger, &root).await?).await?;
    let workspace = Arc::new(Workspace::new(policy.into(), root, saved)?);
    if !is_call {
        return Ok(HookAnswer::Silence);
    }
    let past_limit = event.tool_input.past_limit.as_ref();
    let action = match host.hook_action(event) {
        Err(_) if past_limit.is_some() => Effect::Unknown.into(),
        action => action?,
    };
    let rig = workspace.rig(store, Audience::Agent)?;
    let call =
        Call::of(&event.tool_name, Ok(event.tool_input().clone()), action).in_folder(&event.cwd);
    let fingerprint = call.fingerprint();
    let mut hook = Hook { host, event, call, fingerprint, workspace, rig, deadline, time_limit };

    if let (Some(limit), HookStage::PreToolUse | HookStage::PermissionRequest) =
        (past_limit, event.stage)
    {
        return Ok(hook.refuse_at(&hook.join().await?, limit).await);
    }
    if let Some(answer) = hook.leave_to_gateway() {
        return Ok(answer);
    }
    let turn = hook.join().await?;
    hook.place(&turn).await?;
    match event.stage {
        HookStage::PreToolUse => hook.decide_first(&turn).await,
        HookStage::PermissionRequest => hook.decide_again(&turn).await,
        HookStage::PostToolUseFailure => hook.report(&turn, Outcome::Failed).await,
        _ => hook.report(&turn, Outcome::Completed).await,
    }
}

impl Hook<'_> {
    async fn join(&self) -> Result<Turn> {
        let id = &self.event.session_id;
        let session = self.rig.session(&self.workspace.root).id(id).label(id).headless();
        // The user can change the configuration between any two calls.
        let session = user::named_in(session, None).accept_drift(|_| true).join().await?;
        let turn = session.turn("").id(TURN).await?;
        session.set_history(&[(EntryKind::UserMessage, "")]);
        match self.event.agent_type.as_deref().filter(|name| !name.trim().is_empty()) {
            Some(name) => Ok(turn.child(name, "").await?),
            None => Ok(turn),
        }
    }

    /// A call that our gateway will get is decided and recorded there alone, so the agent need not ask.
    /// A denial is not left to it, in case the agent knows another server by that name.
    fn leave_to_gateway(&self) -> Option<HookAnswer> {
        let Self { call, workspace, event, .. } = self;
        let (server, _) = call.tool.strip_prefix("mcp__")?.split_once("__")?;
        let is_plain = call.action.reservation.is_none() && call.action.ceiling.is_none();
        let gateway =
            Gateway::of(server, &workspace.policy.config, &workspace.root).filter(|_| is_plain)?;
        let objection = || workspace.objection_to_call(request::of(call, workspace), call);
        if !gateway.is_running() || matches!(objection(), Some(Objection::Deny(_))) {
            return None;
        }
        let is_early = event.stage == HookStage::PreToolUse && self.host.takes_early_approval();
        Some(match is_early || event.stage == HookStage::PermissionRequest {
            true => HookAnswer::Allow("The gateway decides this call.".to_owned()),
            false => HookAnswer::Silence,
        })
    }

    /// Only the answer to PreToolUse can replace a command.
    async fn place(&mut self, turn: &Turn) -> Result<()> {
        let Self { host, event, workspace, call, .. } = self;
        let is_deciding =
            matches!(event.stage, HookStage::PreToolUse | HookStage::PermissionRequest);
        if !is_deciding || !placement::applies(call, workspace) {
            return Ok(());
        }
        match host.rules_under_confinement(Path::new(&workspace.root)) {
            Ok(agent) if event.stage == HookStage::PreToolUse => {
                let saved = saved::ids_in(turn.session().scope(), &event.session_id).await?;
                let placed = placement::place(call, workspace, &saved, &agent);
                *call = placed.unwrap_or_else(|_| placement::outside(call));
            }
            Ok(_) => *call = placement::outside(call),
            Err(error) => tracing::warn!("nothing is confined: {error}"),
        }
        Ok(())
    }

    async fn decide_first(&mut self, turn: &Turn) -> Result<HookAnswer> {
        let mut judged = self.judge(turn, &self.name()).await?;
        if judged.0.is_left_confined() {
            self.call = placement::outside(&self.call);
            judged = self.judge(turn, &self.name()).await?;
        }
        self.tell(turn, judged).await
    }

    async fn decide(&self, turn: &Turn, name: &str) -> Result<HookAnswer> {
        self.tell(turn, self.judge(turn, name).await?).await
    }

    async fn judge(&self, turn: &Turn, name: &str) -> Result<(Verdict, ToolCall)> {
        let call = self.tool_call(name, &new_key(name));
        let Ok(started) = timeout_at(self.deadline, turn.start(call.clone())).await else {
            // This waits for the record of the dropped call, which ours has to follow.
            turn.session().suspend().await?;
            let late = self.late();
            self.join()
                .await?
                .record_host_decision(call, HostDecision::Denied(late.to_string()))
                .await?;
            return Err(late);
        };
        Ok((Verdict::of(started, &self.workspace)?, call))
    }

    async fn tell(&self, turn: &Turn, (verdict, call): (Verdict, ToolCall)) -> Result<HookAnswer> {
        let is_prompt = self.event.stage == HookStage::PermissionRequest;
        Ok(match &verdict.kind {
            Kind::Deny(Refusal::Invalid(limit)) => {
                let limit = match &self.call.action.effect {
                    // A request holds its command several times, so its own limit would mislead.
                    Effect::Run(command) if command.len() > MAX_READ_COMMAND_BYTES => {
                        "the command is far over the limit of 128 KiB".to_owned()
                    }
                    _ => limit.to_string(),
                };
                self.refuse_at(turn, &limit).await
            }
            Kind::Deny(refusal) => HookAnswer::Deny(refusal.message_for_model()),
            Kind::Allow(_) if verdict.is_confined() => HookAnswer::AllowConfined {
                reason: verdict.reason(),
                command: self.call.describe(),
                workspace: self.workspace.root.clone(),
                level: self.workspace.policy.config.level(),
            },
            Kind::Allow(_) if is_prompt || self.host.takes_early_approval() => {
                HookAnswer::Allow(verdict.reason())
            }
            Kind::Allow(_) => HookAnswer::Silence,
            // The agent's prompt reaches one person, whose roles it does not know.
            Kind::Ask(gate) => {
                match gate.ask_rule().filter(|_| !is_prompt || !gate.approvers().is_empty()) {
                    None => HookAnswer::Silence,
                    Some(_)
                        if gate.approvers().is_empty()
                            && self.host.can_be_made_to_ask(self.event) =>
                    {
                        HookAnswer::Ask(verdict.reason())
                    }
                    Some(rule) => {
                        let asks = verdict::asks_for(rule, gate.approvers());
                        let why = format!("{asks}, and none can be asked from here");
                        turn.record_host_decision(call, HostDecision::Denied(why.clone())).await?;
                        HookAnswer::Deny(format!(
                            "The tool did not run: {why}. Do not work around the refusal. If the call is \
                         needed, ask the user to make it."
                        ))
                    }
                }
            }
        })
    }

    async fn refuse_at(&self, turn: &Turn, limit: &str) -> HookAnswer {
        past_limit::record(turn, &self.call.tool, limit).await;
        HookAnswer::Deny(format!("The tool did not run: {limit}."))
    }

    /// Decides a call that PreToolUse may have recorded, and records it only if that is news.
    async fn decide_again(&self, turn: &Turn) -> Result<HookAnswer> {
        let is_recent =
            |call: &PastCall| call.time().elapsed().map_or(true, |age| age < BEFORE_PROMPT);
        let earlier = turn.session().find(&self.fingerprint).await?;
        let Some(earlier) = earlier.filter(|it| !it.key().starts_with(UNNAMED) && is_recent(it))
        else {
            return self.decide(turn, &self.name()).await;
        };
        if earlier.decision() == Decision::ApprovalRequired {
            // A model that has not approved gets no second try.
            let request = request::of(&self.call, &self.workspace);
            let objection = self.workspace.objection_to_call(request, &self.call);
            if !matches!(objection, Some(Objection::Deny(_))) {
                return Ok(HookAnswer::Silence);
            }
        } else if earlier.started().is_some() {
            let verdict = timeout_at(self.deadline, self.rehearse(turn)).await;
            if let Ok(Ok(verdict @ Verdict { kind: Kind::Allow(_), .. })) = verdict {
                return Ok(HookAnswer::Allow(verdict.reason()));
            }
        }
        self.decide(turn, name_in(earlier.key())).await
    }

    async fn rehearse(&self, turn: &Turn) -> Result<Verdict> {
        let Workspace { policy, root, saved, .. } = &*self.workspace;
        let own = saved::read(std::slice::from_ref(turn.session().scope())).await?;
        let workspace = Workspace::new(policy.clone(), root.clone(), [&own[..], saved].concat())?;
        Stage::new(Arc::new(workspace), &"".into()).await?.decide(&self.call).await
    }

    /// Records that the call ran, on our approval or on the agent's own.
    async fn report(&self, turn: &Turn, outcome: Outcome) -> Result<HookAnswer> {
        let (session, name) = (turn.session(), self.name());
        let earlier = match session.find(&name).await? {
            Some(earlier) => Some(earlier),
            None if let Some(name) = self.name_if_confined()
                && let Some(earlier) = session.find(&name).await? =>
            {
                Some(earlier)
            }
            None => session.find(&self.fingerprint).await?.filter(|earlier| {
                self.event.tool_use_id.is_none() || earlier.key().starts_with(UNNAMED)
            }),
        };
        if let Some(started) = earlier.as_ref().and_then(PastCall::started) {
            session.scope().finish(started, outcome).await?;
        } else {
            // An approval whose call has finished was for an earlier run.
            let earlier = earlier.filter(|it| it.decision() != Decision::Allowed);
            let key = earlier.map_or_else(|| new_key(&name), |it| it.key().to_owned());
            let call = self.call.for_rig(request::of(&self.call, &self.workspace));
            turn.record_external_run(call.key(key), outcome).await?;
        }
        Ok(HookAnswer::Silence)
    }

    fn name(&self) -> String {
        [self.event.tool_use_id.as_deref().unwrap_or(UNNAMED), &self.fingerprint].concat()
    }

    /// The report of a confined command has the replacement, which no fingerprint would find.
    fn name_if_confined(&self) -> Option<String> {
        self.event.tool_use_id.as_ref().map(|id| format!("confined:{id}"))
    }

    fn tool_call(&self, name: &str, key: &str) -> ToolCall {
        let call = self.call.for_rig(request::of(&self.call, &self.workspace));
        let call = call.key(key).findable_as(name).findable_as(&self.fingerprint);
        let confined = self.name_if_confined().filter(|_| self.call.is_confined());
        confined.iter().fold(call, |call, name| call.findable_as(name))
    }

    fn late(&self) -> Error {
        Error::new(format_args!("there was no decision in {} s", self.time_limit.as_secs()))
    }
}

/// An agent can ask about one call twice, as after deferring it, and it is the agent that runs it only
/// once. So each decision has a key of its own.
fn new_key(name: &str) -> String {
    format!("{name}#{:.8}", Uuid::new_v4().simple().to_string())
}

fn name_in(key: &str) -> &str {
    key.rsplit_once('#').map_or(key, |(name, _)| name)
}
