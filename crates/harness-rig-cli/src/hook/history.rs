//! What earlier hook processes of the same agent's session have left in the store.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use harness_gate::Digest;
use harness_rig::store::Store;
use harness_rig::{AuditQuery, Decision, Ledger, Record, Rig};
use serde_json::Value;

use super::input::Input;
use crate::action::{Action, Effect};
use crate::error::{Error, Result};

/// Holds a session for each of the agents' own, which does nothing but remember its first folder.
const ROOTS: &str = "first folders of agents' sessions";

/// A decision that is in the record.
pub(super) struct Earlier {
    pub(super) key: String,
    pub(super) decision: Decision,
    pub(super) scope: String,
    pub(super) session: String,
}

/// The folder in which the agent's session was first seen, which is `folder` if that is now.
pub(super) async fn first_folder(
    store: Arc<dyn Store>,
    session: &str,
    folder: &str,
) -> Result<String> {
    let rig = Rig::define().store(store).build()?;
    let roots = rig.ledger().scope(ROOTS)?;
    let stored = async || -> Result<_> {
        Ok(roots.session(session).await?.and_then(|it| it.workspace_root().map(str::to_owned)))
    };
    if let Some(root) = stored().await? {
        return Ok(root);
    }
    // Of parallel hooks one wins this, and the others read what it wrote.
    let opened = rig.session(folder).scope(ROOTS).id(session).open().await;
    stored()
        .await?
        .ok_or_else(|| opened.map_or_else(Error::from, |_| Error::new("the store lost a write")))
}

/// Ends the key of a call, so that an event with no `tool_use_id` can find the call by what it does.
pub(super) fn fingerprint(input: &Input, action: &Action) -> String {
    let what = match &action.effect {
        Effect::Unknown => {
            let mut arguments = input.tool_input.clone();
            // Codex can add this to a PermissionRequest.
            arguments.as_object_mut().map(|fields| fields.remove("description"));
            Value::sort_all_objects(&mut arguments);
            arguments.to_string()
        }
        effect => format!("{effect:?}"),
    };
    format!("@{:.16}", Digest::of_fields([&input.tool_name, &what]))
}

/// The latest decision of this agent's session about a call whose key is wanted.
pub(super) async fn latest(
    ledger: &Ledger,
    input: &Input,
    within: Duration,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Option<Earlier>> {
    let since = SystemTime::now().checked_sub(within).unwrap_or(SystemTime::UNIX_EPOCH);
    let recent = AuditQuery::new().session_label(&input.session_id).since(since);
    let mut latest: Option<(u64, Earlier)> = None;
    for decision in [Decision::Allowed, Decision::ApprovalRequired, Decision::Denied] {
        let wanted = |record: &Record| {
            let key = record.call().map(|call| call.key()).filter(|key| is_wanted(key))?.to_owned();
            let (scope, session) = (record.scope().to_owned(), record.session()?.to_owned());
            Some((record.position(), Earlier { key, decision, scope, session }))
        };
        let mut after = latest.as_ref().map_or(0, |(position, _)| *position);
        loop {
            let query = recent.clone().decision(decision).after(after).limit(AuditQuery::MAX_LIMIT);
            let page = ledger.audit(&query).await?;
            latest = page.iter().rev().find_map(wanted).or(latest);
            let Some(last) = page.get(AuditQuery::MAX_LIMIT - 1) else { break };
            after = last.position();
        }
    }
    Ok(latest.map(|(_, earlier)| earlier))
}
