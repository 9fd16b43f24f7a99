//! One tenant's part of a store.
//!
//! Invariant: nothing here reads or writes outside its scope, or needs a session.

use std::{collections::HashMap, slice, sync::Arc, time::Duration};

use harness_gate::ValidationError;
use harness_hook::{Call, Operation, Origin, Outcome};
use serde::de::DeserializeOwned;
use tracing::Instrument;

use super::rows::shelf;
use super::{audit::AuditQuery, change::Change, handle::Ledger, rows::CallState, rows::ListedRule};
use super::{codec::decode, rows::Rows, rows::SessionInfo, rows::StartedCall, rows::key};
use crate::contain::contain;
use crate::model::*;
use crate::store::{Batch, Row, Scan, Version};

const MAX_SCOPE_BYTES: usize = 1024;
const PAGE_ROWS: usize = 1000;

/// Where [`Ledger::first_workspace_root`] keeps its rows, since a store is read by scope.
pub(super) const ROOTS: &str = "first folders of agents' sessions";

/// The gates, saved rules and record of one scope, from any process. It is cheap to clone.
///
/// ```
/// # use harness_rig::*;
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), harness_gate::BoxError> {
/// # let ledger = Ledger::new(store::MemoryStore::new());
/// let tenant = ledger.scope("acme")?;
/// for gate in tenant.open_gates().await? {
///     tenant.respond(gate.id(), Answer::new(Choice::Deny).by("on-call")).await?;
/// }
/// # Ok(()) }
/// ```
///
/// Every method fails if the store does. The easy mistake is to take a denial that failed for a
/// denial: with no session to hold it, it has no effect until it is stored.
#[derive(Clone, Debug)]
pub struct Scope {
    pub(super) ledger: Ledger,
    pub(super) name: Arc<str>,
}

impl Ledger {
    /// The part that belongs to one scope.
    ///
    /// # Errors
    ///
    /// If the name is blank, over 1,024 bytes or holds a control character.
    pub fn scope(&self, name: &str) -> Result<Scope, ValidationError> {
        check_line("scope", name, MAX_SCOPE_BYTES).map(|()| Scope::new(self, name))
    }

    /// Every scope that has a session or a saved rule.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn scopes(&self) -> StoreResult<Vec<Scope>> {
        let names = self.ask(|store| store.scopes()).await?;
        Ok(names.iter().filter(|name| *name != ROOTS).map(|name| Scope::new(self, name)).collect())
    }
}

impl Scope {
    getters! {
        /// The scope's name.
        name -> &str = &name;
    }

    /// The gates of all its sessions that can be answered now, oldest first.
    pub async fn open_gates(&self) -> StoreResult<Vec<Gate>> {
        let now = self.ledger.now();
        let gates = self.unended(shelf::OPEN_GATES, None, &HashMap::new()).await?.into_iter();
        Ok(gates.filter(|gate| !gate.is_overdue(now)).map(Gate::as_stored).collect())
    }

    /// The gates that have their answer, and whose calls have not come back for it, oldest first.
    pub async fn answered_gates(&self) -> StoreResult<Vec<(Gate, Ending)>> {
        let mut gates = self.uncollected(None).await?;
        gates.sort_by_key(|gate| gate.at);
        Ok(gates.into_iter().map(|gate| (Gate::as_stored(gate.facts), gate.ending)).collect())
    }

    /// The rules that people have saved, for the scope or for one of its sessions, and that have not
    /// expired.
    pub async fn rules(&self) -> StoreResult<Vec<ListedRule>> {
        let mut rules: Vec<ListedRule> = self.shelf(shelf::RULES, None, value).await?;
        rules.retain(|listed| listed.holds(self.ledger.now()));
        for page in rules.chunks_mut(PAGE_ROWS) {
            let keys = Vec::from_iter(page.iter().map(|listed| key::last_use(&listed.key())));
            let uses = self.get(&keys).await?;
            for (listed, key) in page.iter_mut().zip(keys) {
                listed.last_used_at = uses.value(&key)?;
            }
        }
        Ok(rules)
    }

    /// Removes a saved rule, and says whether it was there. Every session stops using it at once.
    pub async fn remove_rule(&self, listed: &ListedRule) -> StoreResult<bool> {
        let key = listed.key();
        let Some(row) = self.get(slice::from_ref(&key)).await?.0.pop() else { return Ok(false) };
        let mut change = self.change(None);
        change.batch.expects.push((row.key, Some(row.version)));
        change.batch.deletes.extend([key::last_use(&key), key]);
        // Removing a rule that holds a secret must not store the secret anew.
        if !self.ledger.mask.finds_secret_in(&listed.rule) {
            change.record(None, Event::RuleRemoved { rule: listed.rule.clone() });
        }
        self.commit(&change).await?.map(|()| true).ok_or_else(StoreError::conflict)
    }

    /// The session with this id, if there is one.
    pub async fn session(&self, id: &str) -> StoreResult<Option<SessionInfo>> {
        let row = if is_name(id) { self.value(key::session(id)).await? } else { None };
        Ok(row.map(|row| SessionInfo { row }))
    }

    /// The calls whose outcome is unknown, of one session or of all. None of them will run again.
    pub async fn started_calls(&self, session: Option<&str>) -> StoreResult<Vec<StartedCall>> {
        if !session.is_none_or(is_name) {
            return Ok(Vec::new());
        }
        let states = self.shelf(shelf::STARTED_CALLS, session, value).await?;
        Ok(states.into_iter().filter_map(CallState::started).collect())
    }

    /// Records how a started call went, even if its session has closed or changed hands. Says
    /// whether this was the first report; a later one changes nothing, and nor does
    /// [`Outcome::Pending`].
    pub async fn finish(&self, call: &StartedCall, outcome: Outcome) -> StoreResult<bool> {
        if outcome == Outcome::Pending {
            return Ok(false);
        }
        let (mut change, key) = (self.change(Some(&call.owner)), key::call(call.id));
        change.batch.expects.push((key.clone(), Some(call.version)));
        change.put(key, shelf::UNLISTED, &CallState::Finished(outcome));
        change.record(Some(call.call.clone()), Event::ExecutionFinished { outcome });
        Ok(self.commit(&change).await?.is_some())
    }

    /// One page of the scope's record, oldest first.
    pub async fn audit(&self, query: &AuditQuery) -> StoreResult<Vec<Record>> {
        self.ledger.records(query.filter(Some(&self.name))).await
    }

    pub(super) fn new(ledger: &Ledger, name: &str) -> Self {
        Self { ledger: ledger.clone(), name: name.into() }
    }

    pub(super) fn change<'a>(&'a self, owner: Option<&'a Owner>) -> Change<'a> {
        Change::new(&self.ledger, &self.name, owner)
    }

    /// Makes a change durable, or gives `None` if what it expects no longer holds. After an error
    /// it may still land.
    pub(crate) async fn commit(&self, change: &Change<'_>) -> StoreResult<Option<()>> {
        let (batch, hooks) = (&change.batch, &self.ledger.hooks);
        if batch.entries.is_empty() || !hooks.watches(Operation::JournalAppend) {
            return self.write(batch).await;
        }
        let origin = Origin::new(change.owner.map_or("", |owner| &owner.session));
        let append = hooks.observe(&Call::journal_append(origin, batch.entries.len()));
        let written = self.write(batch).instrument(append.span().clone()).await;
        match &written {
            Ok(Some(())) => append.finish(Outcome::Completed),
            Ok(None) => append.finish_with(Outcome::Failed, "store", &StoreError::conflict()),
            Err(error) => append.finish_with(Outcome::Failed, "store", error),
        }
        written
    }

    async fn write(&self, batch: &Batch) -> StoreResult<Option<()>> {
        let error = match self.ledger.ask(|store| store.commit(batch)).await {
            Err(error) if error.kind() != StoreErrorKind::Conflict => error,
            known => return Ok(known.ok()),
        };
        // The reply may be all that was lost. A read can show that a write has arrived, though never
        // that it will not.
        if let Some(ours) = batch.puts.first()
            && let Ok(stored) = self.get(slice::from_ref(&ours.key)).await
            && stored.version(&ours.key) == Some(ours.version)
        {
            return Ok(Some(()));
        }
        Err(error)
    }

    pub(super) async fn get(&self, keys: &[String]) -> StoreResult<Rows> {
        self.ledger.ask(|store| store.get(&self.name, keys)).await.map(Rows)
    }

    /// Waits until one of these rows may have changed, for `limit` at most.
    pub(super) async fn changed(&self, seen: &[Version], limit: Duration) {
        // A store that panics at once must not make its caller spin.
        if contain(limit, || self.ledger.store.changed(&self.name, seen, limit)).await.is_none() {
            tokio::time::sleep(limit).await;
        }
    }

    pub(super) async fn value<T: DeserializeOwned>(&self, key: String) -> StoreResult<Option<T>> {
        self.get(slice::from_ref(&key)).await?.value(&key)
    }

    pub(crate) async fn delete(&self, keys: Vec<String>, expects: Vec<Version>) -> StoreResult {
        let mut change = self.change(None);
        (change.batch.deletes, change.batch.expects) = (keys, expects);
        self.commit(&change).await.map(drop)
    }

    /// The gates on a shelf of open ones, oldest first. Those that are `known` need not be decoded.
    pub(crate) async fn unended(
        &self,
        shelf: &str,
        session: Option<&str>,
        known: &HashMap<GateId, Arc<GateFacts>>,
    ) -> StoreResult<Vec<Arc<GateFacts>>> {
        let known = |row: &Row| known.get(&row.key.rsplit('/').next()?.parse().ok()?).cloned();
        let known = |row: &Row| known(row).filter(|gate| !gate.can_change());
        let decode = |row: Row| value(row).map(|gate: StoredGate| gate.facts().clone());
        let read = |row: Row| known(&row).map_or_else(|| decode(row), Ok);
        let mut gates = self.shelf(shelf, session, read).await?;
        gates.sort_by_key(|gate| gate.opened_at);
        Ok(gates)
    }

    pub(super) async fn uncollected(&self, session: Option<&str>) -> StoreResult<Vec<EndedGate>> {
        let gates: Vec<StoredGate> = self.shelf(shelf::ANSWERED_GATES, session, value).await?;
        Ok(gates.iter().filter_map(StoredGate::ended).cloned().collect())
    }

    /// Reads a whole shelf, a page at a time.
    pub(super) async fn shelf<T>(
        &self,
        shelf: &str,
        session: Option<&str>,
        read: impl Fn(Row) -> StoreResult<T>,
    ) -> StoreResult<Vec<T>> {
        let (scope, shelf) = (self.name().to_owned(), shelf.to_owned());
        let session = session.map(str::to_owned);
        let mut scan = Scan { scope, shelf, session, after: None, limit: PAGE_ROWS };
        let mut values = Vec::new();
        loop {
            let page = self.ledger.ask(|store| store.scan(&scan)).await?;
            scan.after = page.get(PAGE_ROWS - 1).map(|last| last.key.clone());
            values.extend(page.into_iter().map(&read).collect::<StoreResult<Vec<_>>>()?);
            if scan.after.is_none() {
                return Ok(values);
            }
        }
    }
}

fn value<T: DeserializeOwned>(row: Row) -> StoreResult<T> {
    decode(&row.bytes)
}
