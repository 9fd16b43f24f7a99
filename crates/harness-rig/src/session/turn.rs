//! One stretch of an agent's work, from a user's message to the agent's reply.

use std::sync::{Arc, Mutex};

use harness_gate::{BoxFuture, Digest, EntryKind};
use harness_hook::{Call, InFlight, Origin, Outcome};
use tracing::{Instrument, Span};
use uuid::Uuid;

use super::{handle::Session, shared::Shared};
use crate::contain::lock;
use crate::ledger::key;
use crate::model::{BreakerCounter, SessionResult, check_name};

const REMEMBERED_TURNS: usize = 16;

/// One stretch of an agent's work, through which its tool calls go. It is cheap to clone.
///
/// Its observers hear that it completed when the last clone is dropped, unless it was
/// [finished](Self::finish) before.
///
/// ```
/// # use harness_rig::*;
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), harness_gate::BoxError> {
/// # let access = harness_gate::Access::draft("v1").default_level(harness_gate::AccessLevel::Allow);
/// # let session = Rig::define().access(access.build()?).build()?.session("/ws").open().await?;
/// # let turn = session.turn("").await?;
/// # let call = ToolCall::new("ping", serde_json::json!({}));
/// let tool = async |approved: Approved| Ok::<_, std::io::Error>(approved.arguments().to_string());
/// let for_model = match turn.call(call, tool).await {
///     Ok(output) => output?,
///     Err(refusal) => refusal.message_for_model(),
/// };
/// assert_eq!(for_model, "{}");
/// # Ok(()) }
/// ```
///
/// The easy mistake is to begin a turn for each tool call. A new turn means that the user spoke, so
/// it lifts their denials and voids the reviews under way.
#[derive(Clone)]
pub struct Turn {
    pub(super) running: Arc<Running>,
}

pub(super) struct Running {
    session: Session,
    origin: Origin,
    pub(super) span: Span,
    operation: Mutex<Option<InFlight>>,
}

/// A [`Turn`] that has not begun. Await it.
///
/// That fails if its id is not usable, a guard refuses it, the session has stopped, or the store fails.
#[must_use = "a turn begins only when this is awaited"]
pub struct TurnDraft {
    session: Session,
    message: Arc<str>,
    id: Option<String>,
}

impl Session {
    /// Starts a turn with the user's message. Await the result.
    pub fn turn(&self, user_message: impl Into<Arc<str>>) -> TurnDraft {
        TurnDraft { session: self.clone(), message: user_message.into(), id: None }
    }
}

impl TurnDraft {
    setters! {
        /// Sets its id, in up to 256 bytes.
        ///
        /// The same id and message reopen the turn, in any process, as a web service does on each
        /// request. That is no
        /// new message, so the session's reviews and denials stand.
        id(id: impl Into<String>) => id = Some(id.into());
    }

    async fn begin(self) -> SessionResult<Turn> {
        let Self { session, message, id } = self;
        let can_reopen = id.is_some();
        let id = id.unwrap_or_else(|| Uuid::new_v4().into());
        check_name("turn.id", &id)?;
        let origin = Origin::new(session.shared.ledger.owner.session.clone()).with_turn(&*id);
        let operation = guard(&session, &origin, message.clone()).await?;

        let id_and_message = Digest::of_fields([&*id, &*message]);
        if !session.shared.memory.state().session.recent_turns.contains(&id_and_message) {
            if let Err(error) = session.hear_user(&message, can_reopen.then_some(&id)).await {
                operation.finish_with(Outcome::Failed, "session", &error);
                return Err(error);
            }
            let turns = &mut session.shared.memory.state().session.recent_turns;
            turns.push_front(id_and_message);
            turns.truncate(REMEMBERED_TURNS);
        }
        Ok(Turn::new(session, origin, operation))
    }
}

impl IntoFuture for TurnDraft {
    type Output = SessionResult<Turn>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.begin())
    }
}

impl Turn {
    /// Its id, which its sub-agents share.
    pub fn id(&self) -> &str {
        self.running.origin.turn().unwrap_or("")
    }

    getters! {
        /// Its session.
        session -> &Session = &running.session;

        /// Where it takes place, for the [`Call`]s that the host gives to [`Session::hooks`].
        origin -> &Origin = &running.origin;
    }

    /// Starts a sub-agent, which shares the session's gates, rules, caps and denials.
    ///
    /// Its prompts show `name`, after the names of any sub-agents above it. A model wrote `task`, so
    /// it authorizes nothing.
    ///
    /// # Errors
    ///
    /// If the names are blank or over 256 bytes in all, a guard refuses, or the session has stopped.
    pub async fn child(&self, name: &str, task: &str) -> SessionResult<Self> {
        check_name("agent name", name)?;
        let name = self.origin().agent().map_or(name.to_owned(), |above| format!("{above}/{name}"));
        check_name("agent name", &name)?;
        let origin = self.origin().clone().with_agent(name);
        let guard = guard(self.session(), &origin, task.into());
        let operation = guard.instrument(self.running.span.clone()).await?;
        self.assistant_message(task);
        Ok(Self::new(self.session().clone(), origin, operation))
    }

    /// Adds the model's prose to the conversation. Like the three methods below, this keeps
    /// nothing unless a classifier reads the [full view](harness_gate::ReviewView::Full).
    pub fn assistant_message(&self, text: &str) {
        self.remember(EntryKind::AssistantMessage, text);
    }

    /// Adds what a tool returned.
    pub fn tool_result(&self, text: &str) {
        self.remember(EntryKind::ToolResult, text);
    }

    /// Adds a note from the host.
    pub fn runtime_context(&self, text: &str) {
        self.remember(EntryKind::RuntimeContext, text);
    }

    /// Adds text from outside, such as a web page.
    pub fn external_content(&self, text: &str) {
        self.remember(EntryKind::ExternalContent, text);
    }

    /// The counter that has stopped review for this turn or its session, if one has.
    pub fn breaker_tripped(&self) -> Option<BreakerCounter> {
        self.shared().memory.tripped(&key::breakers(self.id(), self.session().id()))
    }

    /// Clears the counters of the turn and of its session, so that review runs again.
    pub fn reset_breaker(&self) {
        self.session().reset_breakers(self.id());
    }

    /// Tells the turn's observers how it ended. Its open gates stay open.
    pub fn finish(self, outcome: Outcome) {
        self.running.finish(outcome);
    }

    fn new(session: Session, origin: Origin, operation: InFlight) -> Self {
        let (span, operation) = (operation.span().clone(), Mutex::new(Some(operation)));
        Self { running: Arc::new(Running { session, origin, span, operation }) }
    }

    fn remember(&self, kind: EntryKind, text: &str) {
        lock(&self.shared().transcript).push(kind, text);
    }

    pub(super) fn shared(&self) -> &Arc<Shared> {
        &self.running.session.shared
    }
}

async fn guard(session: &Session, origin: &Origin, message: Arc<str>) -> SessionResult<InFlight> {
    session.shared.check_open()?;
    Ok(session.hooks().begin(&Call::turn(origin.clone(), message)).await?)
}

impl Running {
    fn finish(&self, outcome: Outcome) {
        let operation = lock(&self.operation).take();
        operation.into_iter().for_each(|operation| operation.finish(outcome));
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.finish(if std::thread::panicking() { Outcome::Failed } else { Outcome::Completed });
    }
}

debug_only!(Turn, |it| origin: it.origin());

debug_only!(TurnDraft, |it| id: it.id);
