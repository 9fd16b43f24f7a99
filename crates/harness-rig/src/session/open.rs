//! Opens a new session, or takes over a stored one.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use harness_gate::{ValidationError, Violation};
use tokio::{runtime::Handle, sync::watch};
use uuid::Uuid;

use super::Core;
use crate::gate::Table;
use crate::ledger::{Owner, StoredSession, key, shelf};
use crate::review::Transcript;
use crate::support::{Checked, check_line, check_name};
use crate::{Difference, Event, Rig, Session, SessionError};

const DEFAULT_SCOPE: &str = "default";
const MAX_ROOT_BYTES: usize = 4096;

type Decider = Box<dyn FnOnce(&[Difference]) -> bool + Send + Sync>;

/// A [`Session`] that has not been opened yet.
#[must_use]
pub struct SessionDraft {
    rig: Rig,
    workspace_root: Option<PathBuf>,
    id: Option<String>,
    scope: Option<String>,
    label: Option<String>,
    is_headless: bool,
    decider: Option<Decider>,
}

impl SessionDraft {
    pub(crate) fn new(rig: &Rig, workspace_root: Option<PathBuf>) -> Self {
        let rig = rig.clone();
        Self {
            rig,
            workspace_root,
            id: None,
            scope: None,
            label: None,
            is_headless: false,
            decider: None,
        }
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
        self.take_hold(true).await
    }

    /// Becomes the one holder of a stored session. Any earlier holder can start nothing more.
    ///
    /// Its open gates come back for a person alone, with their first deadlines.
    ///
    /// # Errors
    ///
    /// If there is no such session, it has closed, its configuration has drifted, another restore
    /// won a race for it, or the store fails.
    pub async fn restore(self) -> Result<Session, SessionError> {
        self.take_hold(false).await
    }

    async fn take_hold(self, may_create: bool) -> Result<Session, SessionError> {
        let runtime = Handle::try_current().map_err(|_| SessionError::NoRuntime)?;
        let mut stored = self.describe()?;
        let scope =
            self.scope.as_deref().or(stored.workspace_root.as_deref()).unwrap_or(DEFAULT_SCOPE);
        let scope = self.rig.ledger().scope(scope)?;
        let row_key = key::session(&stored.owner.session);
        let row = if self.id.is_some() { scope.row(row_key.clone()).await? } else { None };

        let manifest = stored.manifest.clone();
        let (differences, event) = match &row {
            None if may_create => {
                let workspace_root = stored.workspace_root.clone();
                (Vec::new(), Some(Event::SessionOpened { manifest, workspace_root }))
            }
            None => return Err(SessionError::NotFound),
            Some(row) => {
                let earlier: StoredSession = row.value()?;
                let differences = accepted_differences(&earlier, &stored, self.decider)?;
                stored.owner.label = stored.owner.label.or(earlier.owner.label);
                let adopted =
                    Event::ConfigurationAdopted { manifest, differences: differences.clone() };
                let event = (!differences.is_empty()).then_some(adopted);
                (differences, event)
            }
        };
        let change =
            scope.change(&stored.owner).expect(row_key, row.as_ref().map(|row| row.version));
        let change =
            event.into_iter().fold(change.put_session(&stored), |it, event| it.record(None, event));
        let fence = change.version();
        match scope.commit(change).await {
            Err(error) if error.is_conflict() => return Err(SessionError::Superseded),
            result => result?,
        }

        let (rig, is_restored) = (self.rig.0, row.is_some());
        let core = Arc::new(Core {
            transcript: Mutex::new(Transcript::new(rig.reviewer.as_deref(), is_restored)),
            has_had_gates: is_restored.into(),
            is_headless: self.is_headless,
            is_in_doubt: false.into(),
            table: Table::new(),
            writers: watch::Sender::new(()),
            board: Arc::default(),
            watcher: Default::default(),
            unrecorded: Default::default(),
            recent_turns: Mutex::default(),
            counts: Mutex::default(),
            proofs: Mutex::default(),
            rig,
            scope,
            stored,
            differences,
            fence,
            runtime,
        });
        if is_restored {
            for shelf in [shelf::OPEN_GATES, shelf::HEADLESS_GATES] {
                core.adopt(core.scope.values(shelf, Some(core.id())).await?).await;
            }
        }
        Ok(Session(core))
    }

    fn describe(&self) -> Checked<StoredSession> {
        self.id.as_deref().map_or(Ok(()), |id| check_name("session.id", id))?;
        self.label.as_deref().map_or(Ok(()), |label| check_name("session.label", label))?;
        let session = self.id.clone().unwrap_or_else(|| Uuid::new_v4().into()).into();
        Ok(StoredSession {
            owner: Owner { session, label: self.label.as_deref().map(Arc::from) },
            workspace_root: self.workspace_root.as_deref().map(clean_root).transpose()?,
            manifest: self.rig.manifest().clone(),
            is_closed: false,
        })
    }
}

fn accepted_differences(
    earlier: &StoredSession,
    current: &StoredSession,
    decider: Option<Decider>,
) -> Result<Vec<Difference>, SessionError> {
    if earlier.is_closed {
        return Err(SessionError::Closed);
    }
    let mut differences = current.manifest.differences(&earlier.manifest);
    let roots = (earlier.workspace_root.clone(), current.workspace_root.clone());
    differences.extend(Difference::between("workspace_root", roots.0, roots.1));
    let accepted = differences.iter().all(Difference::is_information)
        || decider.is_some_and(|accepts| accepts(&differences));
    if accepted { Ok(differences) } else { Err(SessionError::Drift(differences)) }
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
