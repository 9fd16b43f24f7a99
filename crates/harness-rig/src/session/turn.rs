//! One stretch of an agent's work, from a user's message to the agent's reply.

use std::sync::{Arc, Mutex};
use std::{fmt, future::IntoFuture};

use harness_gate::{BoxFuture, Digest, EntryKind};
use harness_hook::{Call, InFlight, Origin, Outcome};
use tracing::{Instrument, Span};
use uuid::Uuid;

use super::{Core, Session, SessionError};
use crate::BreakerCounter;
use crate::ledger::shelf;
use crate::review::Counts;
use crate::support::{check_name, lock};

const REMEMBERED_TURNS: usize = 16;

/// One stretch of an agent's work, through which its tool calls go. It is cheap to clone.
///
/// Its observers hear that it completed when the last clone is dropped, unless it was
/// [finished](Self::finish) before.
#[derive(Clone)]
pub struct Turn(Arc<Running>);

struct Running {
    session: Session,
    origin: Origin,
    span: Span,
    counts: Arc<Mutex<Counts>>,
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

/// What reopening a turn needs.
pub(super) struct RecentTurn {
    id_and_message: Digest,
    counts: Arc<Mutex<Counts>>,
}

impl TurnDraft {
    pub(super) fn new(session: &Session, message: Arc<str>) -> Self {
        Self { session: session.clone(), message, id: None }
    }

    /// Sets its id, in up to 256 bytes.
    ///
    /// The same id and message reopen the turn, as a web service does on each request. That is no
    /// new message, so the session's reviews and denials stand.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    async fn begin(self) -> Result<Turn, SessionError> {
        let Self { session, message, id } = self;
        let can_reopen = id.is_some();
        let id = id.unwrap_or_else(|| Uuid::new_v4().into());
        check_name("turn.id", &id)?;
        let origin = Origin::new(session.0.stored.owner.session.clone()).with_turn(&*id);
        let operation = guard(&session, &origin, message.clone()).await?;

        let id_and_message = Digest::of_fields([&*id, &*message]);
        let is_new =
            lock(&session.0.recent_turns).iter().all(|it| it.id_and_message != id_and_message);
        if is_new && let Err(error) = session.0.hear_user(&message, can_reopen.then_some(&id)).await
        {
            operation.finish(Outcome::Failed);
            return Err(error);
        }
        let counts = session.0.remember_turn(id_and_message);
        Ok(Turn::new(session, origin, operation, counts))
    }
}

impl IntoFuture for TurnDraft {
    type Output = Result<Turn, SessionError>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.begin())
    }
}

impl Turn {
    /// Its id, which its sub-agents share.
    pub fn id(&self) -> &str {
        self.0.origin.turn().unwrap_or("")
    }

    /// Its session.
    pub fn session(&self) -> &Session {
        &self.0.session
    }

    /// Where it takes place, for the [`Call`]s that the host gives to [`Session::hooks`].
    pub fn origin(&self) -> &Origin {
        &self.0.origin
    }

    /// Starts a sub-agent, which shares the session's gates, rules, caps and denials.
    ///
    /// Its prompts show `name`, after the names of any sub-agents above it. A model wrote `task`, so
    /// it authorizes nothing.
    ///
    /// # Errors
    ///
    /// If the names are blank or over 256 bytes in all, a guard refuses, or the session has stopped.
    pub async fn child(&self, name: &str, task: &str) -> Result<Self, SessionError> {
        check_name("agent name", name)?;
        let name =
            self.origin().agent().map_or(name.to_owned(), |parent| format!("{parent}/{name}"));
        check_name("agent name", &name)?;
        let origin = self.origin().clone().with_agent(name);
        let operation = guard(self.session(), &origin, task.into()).instrument(self.span()).await?;
        self.assistant_message(task);
        Ok(Self::new(self.session().clone(), origin, operation, self.counts().clone()))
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
        self.core().breakers(self.counts()).tripped()
    }

    /// Clears the counters of the turn and of its session, so that review runs again.
    pub fn reset_breaker(&self) {
        std::mem::take(&mut *lock(self.counts()));
        self.session().reset_breaker();
    }

    /// Tells the turn's observers how it ended. Its open gates stay open.
    pub fn finish(self, outcome: Outcome) {
        self.0.finish(outcome);
    }

    fn new(
        session: Session,
        origin: Origin,
        operation: InFlight,
        counts: Arc<Mutex<Counts>>,
    ) -> Self {
        let (span, operation) = (operation.span().clone(), Mutex::new(Some(operation)));
        Self(Arc::new(Running { session, origin, span, counts, operation }))
    }

    fn remember(&self, kind: EntryKind, text: &str) {
        lock(&self.core().transcript).push(kind, text);
    }

    pub(super) fn core(&self) -> &Arc<Core> {
        &self.0.session.0
    }

    pub(super) fn span(&self) -> Span {
        self.0.span.clone()
    }

    pub(super) fn counts(&self) -> &Arc<Mutex<Counts>> {
        &self.0.counts
    }
}

async fn guard(
    session: &Session,
    origin: &Origin,
    message: Arc<str>,
) -> Result<InFlight, SessionError> {
    session.0.check_open()?;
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

impl Core {
    /// Takes a user's message, which lifts every denial, unless it is that of a `turn` which some
    /// holder has opened before.
    pub(super) async fn hear_user(
        &self,
        text: &str,
        turn: Option<&str>,
    ) -> Result<(), SessionError> {
        lock(&self.transcript).push(EntryKind::UserMessage, text);
        self.revise();
        self.check_open()?;
        let mut lifted = Vec::new();
        if self.has_had_gates() {
            self.retry_unrecorded().await?;
            lifted = self.scope.shelf(shelf::DENIALS, Some(self.id()), |row| Ok(row.key)).await?;
        }
        let change = match turn {
            Some(turn) => self.change().first_opening(turn, self.id()),
            None if lifted.is_empty() => return Ok(()),
            None => self.change(),
        };
        match self.commit(change.delete(lifted)).await {
            Err(error) if error.is_conflict() => Ok(()),
            result => result,
        }
    }

    /// Gives the turn's counters.
    fn remember_turn(&self, id_and_message: Digest) -> Arc<Mutex<Counts>> {
        let mut turns = lock(&self.recent_turns);
        if let Some(turn) = turns.iter().find(|turn| turn.id_and_message == id_and_message) {
            return turn.counts.clone();
        }
        let counts = Arc::default();
        turns.push_front(RecentTurn { id_and_message, counts: Arc::clone(&counts) });
        turns.truncate(REMEMBERED_TURNS);
        counts
    }
}

impl fmt::Debug for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Turn").field(self.origin()).finish()
    }
}

impl fmt::Debug for TurnDraft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TurnDraft").field("id", &self.id).finish_non_exhaustive()
    }
}
