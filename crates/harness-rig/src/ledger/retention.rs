//! What outlasts a process's knowledge of a session, and deleting sessions that are old.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{codec::decode, handle::Ledger, handle::retry, rows::key, rows::shelf, scope::ROOTS};
use super::{rows::ListedRule, scope::Scope};
use crate::model::{Owner, SessionResult, StoreResult, Time, check_name};
use crate::store::Row;

/// Format 1 has a whole session's row here, which holds the same root.
#[derive(Deserialize, Serialize)]
struct FirstRoot {
    workspace_root: String,
    at: Option<Time>,
}

impl Ledger {
    /// The folder in which the session `id` was first seen, which is `folder` if that is now.
    ///
    /// A process that is told only where an agent is at present needs this to
    /// [join](crate::SessionDraft::join) its session, whose scope is its root. All who ask get one
    /// answer, for as long as that session is stored.
    ///
    /// # Errors
    ///
    /// If the id or the folder is not usable as one, or the store fails.
    pub async fn first_workspace_root(&self, id: &str, folder: &str) -> SessionResult<String> {
        check_name("session.id", id)?;
        let (roots, owner) = (Scope::new(self, ROOTS), Owner { session: id.into(), label: None });
        retry(|| async {
            if let Some(first) = roots.value::<FirstRoot>(key::session(id)).await? {
                return Ok(Some(first.workspace_root));
            }
            let workspace_root = self.scope(folder)?.name().to_owned();
            let first = FirstRoot { workspace_root, at: Some(self.now()) };
            let mut change = roots.change(Some(&owner));
            change.batch.expects.push((key::session(id), None));
            change.put(key::session(id), shelf::ROOTS, &first);
            Ok(roots.commit(&change).await?.map(|()| first.workspace_root))
        })
        .await
    }

    /// Deletes the closed sessions that have recorded nothing for this long, and counts them.
    ///
    /// Their records, gates and calls go. Rules that were approved always stay, unless they
    /// expired that long ago.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn delete_closed_sessions(&self, idle_for: Duration) -> StoreResult<u64> {
        self.prune(&[shelf::CLOSED_SESSIONS], idle_for).await
    }

    /// Like [`delete_closed_sessions`](Self::delete_closed_sessions), but for the sessions that
    /// only [headless](crate::SessionDraft::headless) processes have used, which nobody may be there
    /// to close.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn delete_idle_headless_sessions(&self, idle_for: Duration) -> StoreResult<u64> {
        self.prune(&[shelf::HEADLESS_SESSIONS], idle_for).await
    }

    /// Like [`delete_closed_sessions`](Self::delete_closed_sessions), but for open ones too, with
    /// any gates that they have open. A process that still has one gets
    /// [`SessionError::Superseded`](crate::SessionError::Superseded).
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn delete_idle_sessions(&self, idle_for: Duration) -> StoreResult<u64> {
        let shelves = [shelf::CLOSED_SESSIONS, shelf::HEADLESS_SESSIONS, shelf::SESSIONS];
        self.prune(&shelves, idle_for).await
    }

    async fn prune(&self, shelves: &[&str], idle_for: Duration) -> StoreResult<u64> {
        let (before, mut deleted) = (self.now().minus(idle_for), 0);
        for shelf in shelves {
            deleted += self.ask(|store| store.prune(shelf, before.0)).await?;
        }
        let read = |row: Row| Ok((decode::<ListedRule>(&row.bytes)?, row.key, row.version));
        for scope in self.scopes().await? {
            let rules = scope.shelf(shelf::RULES, None, read).await?.into_iter();
            for (_, key, version) in rules.filter(|(listed, ..)| !listed.holds(before)) {
                let keys = vec![key::last_use(&key), key.clone()];
                scope.delete(keys, vec![(key, Some(version))]).await?;
            }
        }
        self.prune_roots(before).await.map(|()| deleted)
    }

    /// Each goes as a session does, since in format 1 it is one, with a record.
    async fn prune_roots(&self, before: Time) -> StoreResult {
        let roots = Scope::new(self, ROOTS);
        for shelf in [shelf::ROOTS, shelf::SESSIONS] {
            for row in roots.shelf(shelf, None, Ok).await? {
                let FirstRoot { workspace_root, at } = decode(&row.bytes)?;
                let (home, keys) = (Scope::new(self, &workspace_root), [row.key.clone()]);
                // A new root may be there before its session is.
                if at < Some(before) && home.get(&keys).await?.0.is_empty() {
                    let mut change = roots.change(None);
                    change.batch.expects.push((row.key.clone(), Some(row.version)));
                    let (shelf, version) = (shelf::UNUSED_ROOTS.to_owned(), change.version);
                    change.batch.puts.push(Row { shelf, version, ..row });
                    roots.commit(&change).await?;
                }
            }
        }
        self.ask(|store| store.prune(shelf::UNUSED_ROOTS, before.0)).await.map(drop)
    }
}
