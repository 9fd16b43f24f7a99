//! Opens a new session, takes over a stored one, or joins it.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use harness_gate::{ValidationError, Violation};
use tokio::runtime::Handle;
use uuid::Uuid;

use super::shared::{Config, Opening, Shared};
use super::watch::{flush, nudge};
use super::{handle::Session, review::warn_if_unrecorded};
use crate::ledger::handle::MAX_ROUNDS;
use crate::ledger::rows::{StoredSession, key, shelf};
use crate::ledger::session::{Entry, SessionLedger};
use crate::model::text::{Checked, check_line, check_name};
use crate::model::{error::SessionError, gate::Owner, manifest::Difference};
use crate::review::transcript::Transcript;

const DEFAULT_SCOPE: &str = "default";
const MAX_ROOT_BYTES: usize = 4096;

type Decider = Box<dyn FnOnce(&[Difference]) -> bool + Send + Sync>;

/// A [`Session`] that has not been opened yet.
#[must_use]
pub struct SessionDraft {
    config: Arc<Config>,
    workspace_root: Option<PathBuf>,
    id: Option<String>,
    scope: Option<String>,
    label: Option<String>,
    is_headless: bool,
    decider: Option<Decider>,
}

impl SessionDraft {
    pub(crate) fn new(config: Arc<Config>, workspace_root: Option<PathBuf>) -> Self {
        let (id, scope, label, decider) = Default::default();
        Self { config, workspace_root, id, scope, label, is_headless: false, decider }
    }

    /// Sets its id, in up to 256 bytes. Without one it gets a fresh id.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Sets what its saved rules, listings and answers are confined to, such as a tenant.
    pub fn scope(self, scope: impl Into<String>) -> Self {
        Self { scope: Some(scope.into()), ..self }
    }

    /// Sets up to 256 bytes that its records can be found by. Many sessions can share a label.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Says that nobody can answer. A call that review cannot approve is refused at once, with
    /// [`Refusal::ApprovalRequired`](crate::Refusal::ApprovalRequired).
    pub fn headless(self) -> Self {
        Self { is_headless: true, ..self }
    }

    /// Sets what decides whether a stored session may go on under a changed configuration. Without
    /// it, any change but switching review off is refused.
    pub fn accept_drift(
        self,
        decider: impl FnOnce(&[Difference]) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { decider: Some(Box::new(decider)), ..self }
    }

    /// Opens the session, or [restores](Self::restore) it if its id is stored already.
    ///
    /// # Errors
    ///
    /// If an option is not usable, the store fails, or a restore is refused.
    pub async fn open(self) -> Result<Session, SessionError> {
        self.enter(Entry::Open).await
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
    pub async fn restore(self) -> Result<Session, SessionError> {
        self.enter(Entry::Restore).await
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
    pub async fn join(self) -> Result<Session, SessionError> {
        self.enter(Entry::Join).await
    }

    async fn enter(mut self, entry: Entry) -> Result<Session, SessionError> {
        let runtime = Handle::try_current().map_err(|_| SessionError::NoRuntime)?;
        let (config, mut wanted) = (self.config.clone(), self.describe()?);
        let scope = self.scope.as_deref().or(wanted.workspace_root.as_deref());
        let scope = config.ledger.scope(scope.unwrap_or(DEFAULT_SCOPE))?;
        let limits = config.reviewer.as_ref().map(|reviewer| reviewer.limits);
        let mut ledger = SessionLedger::new(scope, wanted.owner.clone(), entry, limits);
        let (mut accepted, mut rounds) = (Vec::new(), 0..MAX_ROUNDS);
        let (earlier, read, differences) = loop {
            let (earlier, read) =
                if self.id.is_some() { ledger.look().await? } else { Default::default() };
            let differences = match &earlier {
                None if entry == Entry::Restore => return Err(SessionError::NotFound),
                None => Vec::new(),
                Some(earlier) if earlier.is_closed => return Err(SessionError::Closed),
                Some(earlier) => differences(earlier, &wanted),
            };
            // The decider answers once, and a join that goes round may meet the same change again.
            if !differences.iter().all(|it| it.is_information() || accepted.contains(it)) {
                if !self.decider.take().is_some_and(|accepts| accepts(&differences)) {
                    return Err(SessionError::Drift(differences));
                }
                accepted.clone_from(&differences);
            }
            wanted.owner.label =
                wanted.owner.label.or(earlier.as_ref().and_then(|it| it.owner.label.clone()));
            ledger.owner = wanted.owner.clone();
            let stored = (earlier.as_ref(), &read);
            match ledger.enter(stored, wanted.clone(), &differences, self.is_headless).await? {
                Some(()) => break (earlier, read, differences),
                None if entry == Entry::Join && rounds.next().is_some() => {}
                None => return Err(SessionError::Superseded),
            }
        };

        let breakers = differences.is_empty().then(|| key::breaker(None, ledger.id()));
        let news = ledger.news(&read, breakers.as_slice())?;
        let transcript =
            Transcript::new(config.reviewer.as_deref(), earlier.is_some(), news.heard_elsewhere);
        let (workspace_root, is_headless, is_joined) =
            (wanted.workspace_root, self.is_headless, entry == Entry::Join);
        let (memory, caught_up, watcher) = Default::default();
        let shared = Arc::new(Shared {
            opening: Opening { workspace_root, differences, is_headless, is_joined },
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
        if earlier.is_some() && !(is_joined && is_headless) {
            adopt_gates(&shared).await?;
        }
        Ok(Session(shared))
    }

    fn describe(&self) -> Checked<StoredSession> {
        self.id.as_deref().map_or(Ok(()), |id| check_name("session.id", id))?;
        self.label.as_deref().map_or(Ok(()), |label| check_name("session.label", label))?;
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
async fn adopt_gates(shared: &Arc<Shared>) -> Result<(), SessionError> {
    for shelf in [shelf::OPEN_GATES, shelf::HEADLESS_GATES] {
        for gate in shared.ledger.scope.unended(shelf, Some(shared.ledger.id())).await? {
            shared.memory.edit(&gate.call(), |local, around| local.adopt(&gate, false, around));
        }
    }
    // Nothing else has the session yet, so nothing can wait for the locks that this takes.
    warn_if_unrecorded(flush(shared).await.map_err(Into::into));
    nudge(shared);
    Ok(())
}

fn differences(earlier: &StoredSession, current: &StoredSession) -> Vec<Difference> {
    let mut differences = current.manifest.differences(&earlier.manifest);
    let roots = (earlier.workspace_root.clone(), current.workspace_root.clone());
    differences.extend(Difference::between("workspace_root", roots.0, roots.1));
    differences
}

/// `..` cannot be removed as text, since what it means depends on symbolic links.
fn clean_root(root: &Path) -> Checked<String> {
    const FIELD: &str = "workspace_root";
    let absolute = std::path::absolute(root).ok();
    let plain = absolute.filter(|path| path.components().all(|part| part != Component::ParentDir));
    let text =
        plain.and_then(|path| Some(path.components().collect::<PathBuf>().to_str()?.to_owned()));
    let text =
        text.ok_or(ValidationError::new(FIELD, Violation::Must("be a UTF-8 path with no `..`")))?;
    check_line(FIELD, &text, MAX_ROOT_BYTES).map(|()| text)
}

impl fmt::Debug for SessionDraft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, scope, .. } = self;
        f.debug_struct("SessionDraft").field("id", id).field("scope", scope).finish_non_exhaustive()
    }
}
