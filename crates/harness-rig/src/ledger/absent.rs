//! What can be done for a session whose process has gone.

use super::{codec::decode, handle::retry, rows::SessionInfo, rows::key, rows::shelf};
use super::{rows::StoredSession, scope::Scope, session::SessionLedger};
use crate::model::{SessionError, SessionResult, StoreResult};

impl Scope {
    /// The sessions that have not closed, but for those that only [headless](crate::SessionDraft::headless)
    /// processes have used.
    pub async fn attended_sessions(&self) -> StoreResult<Vec<SessionInfo>> {
        self.shelf(shelf::SESSIONS, None, |it| Ok(SessionInfo { row: decode(&it.bytes)? })).await
    }

    /// [Closes](crate::Session::close) a session from outside, whatever its configuration.
    ///
    /// # Errors
    ///
    /// If there is no such session, or the store fails.
    pub async fn close_session(&self, id: &str) -> SessionResult {
        let session = self.session(id).await?.ok_or(SessionError::NotFound)?;
        SessionLedger::new(self.clone(), session.row.owner, false, false).close().await
    }

    /// Says that nobody may be left to close a session, so that it [goes once it is
    /// idle](crate::Ledger::delete_idle_headless_sessions). That is not recorded, and a process that
    /// still has the session goes on.
    pub async fn mark_headless(&self, id: &str) -> StoreResult {
        retry(|| async {
            let (key, read) = (key::session(id), self.get(&[key::session(id)]).await?);
            let open = read.value::<StoredSession>(&key)?.filter(|session| !session.is_closed);
            let Some(session) = open else { return Ok(Some(())) };
            let mut change = self.change(Some(&session.owner));
            change.expect(key.clone(), &read);
            change.put(key, shelf::HEADLESS_SESSIONS, &session);
            self.commit(&change).await
        })
        .await
    }
}
