//! The sessions that a service has joined lately.
//!
//! Invariant: this is only a cache. All that a call needs is in the store or in its submission.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use harness_gate::EntryKind;
use harness_rig::store::Store;
use harness_rig::{Rig, Turn};

use super::submission::{Caller, Submission};
use crate::error::Result;
use crate::folder;
use crate::policy::{Audience, Policy};
use crate::session_name::served_id;
use crate::workspace::Workspace;

const UNKNOWN_WORKSPACE: &str = "/workspace";
const MAX_SESSIONS: usize = 4096;
/// Longer than a wait, so that a model's review is still here when its agent asks again.
const KEPT_FOR: Duration = Duration::from_mins(3);

pub(super) struct Sessions {
    policy: Arc<Policy>,
    store: Arc<dyn Store>,
    rigs: Mutex<HashMap<Caller, (Arc<Workspace>, Rig)>>,
    joined: Mutex<HashMap<Name, Joined>>,
}

/// The caller, its name for the session, and the requester.
type Name = (Caller, String, Option<String>);

#[derive(Clone)]
pub(super) struct Joined {
    pub(super) workspace: Arc<Workspace>,
    pub(super) turn: Turn,
    used_at: Instant,
}

impl Sessions {
    pub(super) fn new(policy: Arc<Policy>, store: Arc<dyn Store>) -> Self {
        Self { policy, store, rigs: Mutex::default(), joined: Mutex::default() }
    }

    /// The submission's turn, under the configuration as it is now.
    pub(super) async fn join(&self, caller: &Caller, submission: &Submission) -> Result<Joined> {
        let ((workspace, rig), name) = (self.rig(caller)?, name(caller, submission));
        let known = lock(&self.joined).get_mut(&name).map(|joined| {
            joined.used_at = Instant::now();
            joined.clone()
        });
        let session = match known.filter(|it| Arc::ptr_eq(&it.workspace, &workspace)) {
            Some(joined) if joined.turn.id() == submission.turn => return Ok(joined),
            Some(joined) => joined.turn.session().clone(),
            None => {
                let session = rig.session(&workspace.root).scope(&caller.scope);
                let session =
                    session.id(served_id(&caller.name, &submission.session)).label(&caller.name);
                let requester = submission.requester.as_ref().unwrap_or(&caller.name);
                session.requester(requester).accept_drift(|_| true).join().await?
            }
        };
        let turn = session.turn(&*submission.user_message).id(&submission.turn).await?;
        session.set_history(&[(EntryKind::UserMessage, &submission.user_message)]);

        let (joined, mut all) =
            (Joined { workspace, turn, used_at: Instant::now() }, lock(&self.joined));
        if all.len() >= MAX_SESSIONS {
            all.clear();
        }
        all.insert(name, joined.clone());
        Ok(joined)
    }

    pub(super) fn leave(&self, caller: &Caller, submission: &Submission) {
        lock(&self.joined).remove(&name(caller, submission));
    }

    pub(super) fn leave_idle(&self) {
        lock(&self.joined).retain(|_, joined| joined.used_at.elapsed() < KEPT_FOR);
    }

    fn rig(&self, caller: &Caller) -> Result<(Arc<Workspace>, Rig)> {
        let known = lock(&self.rigs).get(caller).cloned();
        let (policy, root) = match (&known, &caller.workspace) {
            (Some((it, _)), _) => (&it.policy, it.root.clone()),
            (None, Some(root)) if caller.shares_disk => {
                (&self.policy, folder::root(root.as_ref())?)
            }
            (None, root) => (&self.policy, root.as_deref().unwrap_or(UNKNOWN_WORKSPACE).to_owned()),
        };
        let policy = match (policy.config.changed(&root)?, &known) {
            (Some(config), _) => Arc::new(Policy::new(config)?),
            (None, Some(known)) => return Ok(known.clone()),
            (None, None) => policy.clone(),
        };
        let workspace = Arc::new(Workspace::new(policy, root, Vec::new())?);
        let has_disk = caller.shares_disk && caller.workspace.is_some();
        let rig = workspace.rig(self.store.clone(), Audience::Service { has_disk })?;
        lock(&self.rigs).insert(caller.clone(), (workspace.clone(), rig.clone()));
        Ok((workspace, rig))
    }
}

fn name(caller: &Caller, submission: &Submission) -> Name {
    (caller.clone(), submission.session.clone(), submission.requester.clone())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
