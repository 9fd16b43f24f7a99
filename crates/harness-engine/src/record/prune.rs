//! Deletes old sessions.

use std::time::Duration;

use harness_rig::{Ledger, SessionInfo};

use crate::config::Config;
use crate::error::Result;
use crate::presence;
use crate::session_name::SERVED;

/// Deletes the sessions that have recorded nothing for this long, and counts them. Saved rules and budgets
/// stay, and so does a session that is running, has a gate open, or was made without the engine and not closed.
///
/// It works on a full disk, and gives the space back.
///
/// # Errors
/// If the store fails.
pub async fn prune(config: &Config, idle_for: Duration) -> Result<u64> {
    config.free_reserve();
    let pruned = async {
        let ledger =
            Ledger::new(config.store_to_change().await?).with_time_limit(Duration::from_hours(1));
        // First what needs no other write, which makes room for the rest.
        let mut deleted = delete(&ledger, idle_for).await?;
        let living = presence::living_sessions();
        for scope in ledger.scopes().await? {
            let waiting = scope.open_gates().await?;
            for session in scope.attended_sessions().await?.iter().filter(|it| is_the_engines(it)) {
                let is_this = |id: &str| id == session.id();
                if !living.iter().any(|id| is_this(id))
                    && !waiting.iter().any(|it| is_this(it.session()))
                {
                    scope.mark_headless(session.id()).await?;
                }
            }
        }
        deleted += delete(&ledger, idle_for).await?;
        // Last, since ending a gate is a new record of its session.
        presence::tidy(&ledger).await?;
        Ok(deleted)
    };
    let pruned = pruned.await;
    config.keep_reserve();
    pruned
}

async fn delete(ledger: &Ledger, idle_for: Duration) -> Result<u64> {
    let closed = ledger.delete_closed_sessions(idle_for).await?;
    Ok(closed + ledger.delete_idle_headless_sessions(idle_for).await?)
}

/// Its access is named by a digest of the configuration, and it is served or has our one classifier.
fn is_the_engines(session: &SessionInfo) -> bool {
    let manifest = serde_json::json!(session.manifest());
    let text = |place| manifest.pointer(place).and_then(|it| it.as_str()).unwrap_or("");
    let digits = text("/access_revision").bytes().take_while(u8::is_ascii_hexdigit).count();
    let is_served = session.id().starts_with(SERVED);
    digits == 64 && (is_served || text("/review/classifiers/0/name") == "cascade")
}
