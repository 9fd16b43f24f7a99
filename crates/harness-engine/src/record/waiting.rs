//! What a served call's approvers must read, kept in the store only while its gate is open.
//!
//! Its agent is on another machine, and so may be the server that shows it.

use std::collections::HashSet;
use std::fmt;

use harness_gate::Uuid;
use harness_rig::store::{Batch, Row, Scan, Store};
use harness_rig::{Gate, GateId, Ledger, Scope};
use serde::{Deserialize, Serialize};

use crate::error::{Context, Result};

const SHELF: &str = "waiting_calls";
/// Each can hold a megabyte.
const PAGE: usize = 32;

/// More about the call at an open gate than the gate holds. Its texts are unescaped, except for `review`.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GateDetails {
    /// All its arguments, as JSON.
    pub arguments: Option<String>,
    /// What it would write, as its agent says.
    pub diff: Option<String>,
    /// Why review did not approve it.
    pub review: Option<String>,
}

pub(crate) async fn keep(
    store: &dyn Store,
    scope: &Scope,
    gate: &Gate,
    details: &GateDetails,
) -> Result<()> {
    if *details == GateDetails::default() || read(store, scope, gate.id()).await?.is_some() {
        return Ok(());
    }
    let row = Row {
        key: key(gate.id()),
        session: Some(gate.session().to_owned()),
        shelf: SHELF.to_owned(),
        version: Uuid::new_v4().as_u64_pair().1.cast_signed(),
        bytes: serde_json::to_vec(details).context("a call's details")?,
    };
    let batch = Batch { scope: scope.name().to_owned(), puts: vec![row], ..Batch::default() };
    Ok(store.commit(&batch).await?)
}

pub(super) async fn read(
    store: &dyn Store,
    scope: &Scope,
    gate: GateId,
) -> Result<Option<GateDetails>> {
    let row = store.get(scope.name(), &[key(gate)]).await?.pop();
    // serde's own message can quote the row, and a gate can be shown without it.
    Ok(row.and_then(|row| serde_json::from_slice(&row.bytes).ok()))
}

pub(super) async fn forget(store: &dyn Store, scope: &Scope, gate: GateId) -> Result<()> {
    let found = store.get(scope.name(), &[key(gate)]).await?;
    delete(store, scope, found.into_iter().map(|row| row.key).collect()).await
}

/// Deletes those whose gates have ended.
pub(super) async fn sweep(store: &dyn Store, ledger: &Ledger) -> Result<()> {
    for scope in ledger.scopes().await? {
        let (name, shelf) = (scope.name().to_owned(), SHELF.to_owned());
        let mut scan = Scan { scope: name, shelf, session: None, after: None, limit: PAGE };
        let mut keys = Vec::new();
        loop {
            let page = store.scan(&scan).await?;
            scan.after = page.get(PAGE - 1).map(|last| last.key.clone());
            keys.extend(page.into_iter().map(|row| row.key));
            if scan.after.is_none() {
                break;
            }
        }
        if !keys.is_empty() {
            // After the rows, since each is written once its gate is open.
            let open: HashSet<_> =
                scope.open_gates().await?.iter().map(|it| key(it.id())).collect();
            keys.retain(|key| !open.contains(key));
            delete(store, &scope, keys).await?;
        }
    }
    Ok(())
}

async fn delete(store: &dyn Store, scope: &Scope, deletes: Vec<String>) -> Result<()> {
    if !deletes.is_empty() {
        store
            .commit(&Batch { scope: scope.name().to_owned(), deletes, ..Batch::default() })
            .await?;
    }
    Ok(())
}

fn key(gate: GateId) -> String {
    format!("waiting/{gate}")
}

impl fmt::Debug for GateDetails {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GateDetails").finish_non_exhaustive()
    }
}
