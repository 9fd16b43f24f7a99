//! Opens a new session, takes over a stored one, or joins it.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use harness_gate::{ValidationError, Violation};
use tokio::runtime::Handle;
use uuid::Uuid;

use super::{handle::Session, shared::Config, shared::Shared, shared::warn_if_unrecorded};
use super::{watch::flush, watch::nudge};
use crate::decide::Interest;
use crate::ledger::{MAX_ROUNDS, SessionLedger, StoredSession, key, shelf};
use crate::model::*;
use crate::review::Transcript;

const DEFAULT_SCOPE: &str = "default";
const MAX_ROOT_BYTES: usize = 4096;

#[derive(Clone, Copy, Eq, PartialEq)]
enum Way {
    Open,
    Restore,
    Join,
}

type Accepts = Box<dyn FnOnce(&[Difference]) -> bool + Send + Sync>;

/// A [`Session`] that has not been opened yet.
///
/// ```
/// # use harness_rig::*;
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), harness_gate::BoxError> {
/// # let rig = Rig::define().build()?;
/// let worker = || rig.session("/work/project").id("chat-7").join();
/// let (one, other) = (worker().await?, worker().await?);
/// one.turn("first").await?;
/// other.turn("second").await?;
/// # Ok(()) }
/// ```
///
/// The easy mistake is to [`open`](Self::open) one id in two workers, which stops the first.
/// Workers that run side by side [`join`](Self::join).
#[must_use]
pub struct SessionDraft {
    config: Arc<Config>,
    workspace_root: Option<PathBuf>,
    id: Option<String>,
    scope: Option<String>,
    label: Option<String>,
    is_headless: bool,
    requester: Requester,
    decider: Option<Accepts>,
}

impl SessionDraft {
    pub(crate) fn new(config: Arc<Config>, workspace_root: Option<PathBuf>) -> Self {
        let (id, scope, label, requester, decider) = Default::default();
        Self { config, workspace_root, id, scope, label, is_headless: false, requester, decider }
    }

    setters! {
        /// Sets its id, in up to 256 bytes. Without one it gets a fresh id.
        id(id: impl Into<String>) => id = Some(id.into());

        /// Sets what its saved rules, listings and answers are confined to, such as a tenant.
        scope(scope: impl Into<String>) => scope = Some(scope.into());

        /// Sets up to 256 bytes that its records can be found by. Many sessions can share a label.
        label(label: impl Into<String>) => label = Some(label.into());

        /// Says on whose behalf the agent works, in up to 256 bytes, as [`Answer::by`](crate::Answer::by)
        /// would name them. Where a rule counts approvers, they are not one.
        requester(name: &str) => requester.name = Some(name.into());

        /// Says where the agent runs, in up to 256 bytes, for the record.
        machine(name: &str) => requester.machine = Some(name.into());

        /// Says that nobody can answer. A call that review cannot approve is refused at once, with
        /// [`Refusal::ApprovalRequired`](crate::Refusal::ApprovalRequired).
        headless() => is_headless = true;

        /// Sets what decides whether a stored session may go on under a changed configuration.
        /// Without it, any change but switching review off is refused.
        accept_drift(decider: impl FnOnce(&[Difference]) -> bool + Send + Sync + 'static)
            => decider = Some(Box::new(decider));
    }

    /// Opens the session, or [restores](Self::restore) it if its id is stored already.
    ///
    /// # Errors
    ///
    /// If an option is not usable, the store fails, or a restore is refused.
    pub async fn open(self) -> SessionResult<Session> {
        self.enter(Way::Open).await
    }

    /// Becomes the one holder of a stored session. Any earlier holder can start nothing more;
    /// those who have [joined](Self::join) go on.
    ///
    /// Its open gates come back for a person alone, with their first deadlines.
    ///
    /// # Errors
    ///
    /// If there is no such session, it has closed, its configuration has drifted, another restore
    /// won a race for it, or the store fails.
    pub async fn restore(self) -> SessionResult<Session> {
        self.enter(Way::Restore).await
    }

    /// Opens the session beside any other processes that have it, and creates it if it is not stored.
    ///
    /// All of them share its gates, denials, saved rules, caps and breaker, and a call starts in only
    /// one. Each decides under its own configuration, until the session closes or is deleted. Joining
    /// an unchanged session writes nothing, and to leave it is enough to drop it.
    ///
    /// # Errors
    ///
    /// If an option is not usable, the session has closed, its configuration has drifted, or the
    /// store fails.
    pub async fn join(self) -> SessionResult<Session> {
        self.enter(Way::Join).await
    }

    async fn enter(mut self, way: Way) -> SessionResult<Session> {
        let runtime = Handle::try_current().map_err(|_| SessionError::NoRuntime)?;
        let (config, mut wanted) = (self.config.clone(), self.describe()?);
        let scope = self.scope.as_deref().or(wanted.workspace_root.as_deref());
        let scope = config.ledger.scope(scope.unwrap_or(DEFAULT_SCOPE))?;
        let (is_holder, reviews) = (way != Way::Join, config.reviewer.is_some());
        let mut ledger = SessionLedger::new(scope, wanted.owner.clone(), is_holder, reviews);
        let (mut accepted, mut rounds) = (Vec::new(), 0..MAX_ROUNDS);
        let (earlier, read, differences) = loop {
            let (earlier, read) = ledger.look().await?;
            let roots = |it: &StoredSession| [it, &wanted].map(|it| it.workspace_root.clone());
            let differences = match &earlier {
                None if way == Way::Restore => return Err(SessionError::NotFound),
                None => Vec::new(),
                Some(earlier) if earlier.is_closed => return Err(SessionError::Closed),
                Some(earlier) => wanted.manifest.differences(&earlier.manifest, roots(earlier)),
            };
            // The decider answers once, and a join that goes round may meet the same change again.
            if !differences.iter().all(|it| it.is_information() || accepted.contains(it)) {
                if !self.decider.take().is_some_and(|accepts| accepts(&differences)) {
                    return Err(SessionError::Drift(differences));
                }
                accepted.clone_from(&differences);
            }
            let label = earlier.as_ref().and_then(|earlier| earlier.owner.label.clone());
            wanted.owner.label = wanted.owner.label.or(label);
            ledger.owner = wanted.owner.clone();
            let stored = (earlier.as_ref(), &read);
            match ledger.enter(stored, wanted.clone(), &differences, self.is_headless).await? {
                Some(()) => break (earlier, read, differences),
                None if way == Way::Join && rounds.next().is_some() => {}
                None => return Err(SessionError::Superseded),
            }
        };

        // Adopting a configuration has cleared the breaker.
        let breakers = differences.is_empty().then(|| key::breakers("", ledger.id()).into());
        let news = ledger.news(&read, breakers.unwrap_or_default())?;
        let transcript = Transcript::new(config.reviewer.as_deref(), earlier.is_some());
        let (memory, caught_up, watcher) = Default::default();
        let shared = Arc::new(Shared {
            workspace_root: wanted.workspace_root,
            is_headless: self.is_headless,
            requester: self.requester,
            differences,
            ledger: Arc::new(ledger),
            transcript: Mutex::new(transcript),
            config,
            runtime,
            memory,
            caught_up,
            watcher,
        });
        shared.remember(news);
        // A headless process that only passes through has no use for the others' gates.
        if earlier.is_some() && (is_holder || !self.is_headless) {
            adopt_gates(&shared).await?;
        }
        Ok(Session { shared })
    }

    fn describe(&self) -> Checked<StoredSession> {
        self.id.as_deref().map_or(Ok(()), |id| check_name("session.id", id))?;
        self.label.as_deref().map_or(Ok(()), |label| check_name("session.label", label))?;
        let Requester { name, machine } = &self.requester;
        name.iter().chain(machine).try_for_each(|it| check_name("session.requester", it))?;
        let session = self.id.clone().unwrap_or_else(|| Uuid::new_v4().into()).into();
        Ok(StoredSession {
            owner: Owner { session, label: self.label.as_deref().map(Arc::from) },
            workspace_root: self.workspace_root.as_deref().map(clean_root).transpose()?,
            manifest: self.config.manifest.clone(),
            is_closed: false,
            holder: None,
        })
    }
}

/// They were admitted once, so the cap only keeps new ones out.
async fn adopt_gates(shared: &Arc<Shared>) -> SessionResult {
    let Shared { ledger, memory, .. } = &**shared;
    let known = HashMap::new();
    let on = |shelf| ledger.scope.unended(shelf, Some(ledger.id()), &known);
    let (open, headless) = tokio::try_join!(on(shelf::OPEN_GATES), on(shelf::HEADLESS_GATES))?;
    for gate in open.iter().chain(&headless) {
        memory.edit(&gate.call(), |it, all| it.adopt(gate, Interest::Foreign, &all.board));
    }
    // Nothing else has the session yet, so nothing can wait for the locks that this takes.
    warn_if_unrecorded(flush(shared).await);
    nudge(shared);
    Ok(())
}

/// `..` cannot be removed as text, since what it means depends on symbolic links.
fn clean_root(root: &Path) -> Checked<String> {
    const FIELD: &str = "workspace_root";
    let absolute = std::path::absolute(root).ok();
    let plain = absolute.filter(|path| path.components().all(|part| part != Component::ParentDir));
    let text = plain.and_then(|it| Some(PathBuf::from_iter(it.components()).to_str()?.to_owned()));
    let violation = Violation::Must("be a UTF-8 path with no `..`");
    let text = text.ok_or(ValidationError::new(FIELD, violation))?;
    check_line(FIELD, &text, MAX_ROOT_BYTES).map(|()| text)
}

debug_only!(SessionDraft, |it| id: it.id, scope: it.scope);
