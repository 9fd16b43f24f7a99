//! One tenant's part of a store.
//!
//! Invariant: nothing here reads or writes outside its scope, or needs a session.

use std::sync::Arc;

use harness_gate::ValidationError;
use harness_hook::{Call, Operation, Origin, Outcome};
use serde::de::DeserializeOwned;
use tracing::Instrument;

use super::rows::{CallState, ListedRule, Rows, SessionInfo, StartedCall, decode, key, shelf};
use super::{audit::AuditQuery, change::Change, handle::Ledger};
use crate::model::answer::Ending;
use crate::model::gate::{EndedGate, Gate, GateFacts, Owner, StoredGate};
use crate::model::record::{Event, Record};
use crate::model::store_error::StoreError;
use crate::model::text::{check_line, is_name};
use crate::store::interface::{Batch, Row, Scan};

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
    pub async fn scopes(&self) -> Result<Vec<Scope>, StoreError> {
        let names = self.ask(|store| store.scopes()).await?;
        Ok(names.iter().filter(|name| *name != ROOTS).map(|name| Scope::new(self, name)).collect())
    }
}

impl Scope {
    /// The scope's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The gates of all its sessions that can be answered now, oldest first.
    pub async fn open_gates(&self) -> Result<Vec<Gate>, StoreError> {
        let now = self.ledger.now();
        let gates = self.unended(shelf::OPEN_GATES, None).await?.into_iter();
        Ok(gates.filter(|gate| !gate.is_overdue(now)).map(Gate::as_stored).collect())
    }

    /// The gates that have their answer, and whose calls have not come back for it, oldest first.
    pub async fn answered_gates(&self) -> Result<Vec<(Gate, Ending)>, StoreError> {
        let mut gates = self.uncollected(None).await?;
        gates.sort_by_key(|gate| gate.at);
        Ok(gates.into_iter().map(|gate| (Gate::as_stored(gate.facts), gate.ending)).collect())
    }

    /// The rules that people have saved, for the scope or for one of its sessions.
    pub async fn rules(&self) -> Result<Vec<ListedRule>, StoreError> {
        self.values(shelf::RULES, None).await
    }

    /// Removes a saved rule, and says whether it was there. Every session stops using it at once.
    pub async fn remove_rule(&self, listed: &ListedRule) -> Result<bool, StoreError> {
        let key = key::rule(listed.rule.id(), listed.session());
        let read = self.get(std::slice::from_ref(&key)).await?;
        if read.0.is_empty() {
            return Ok(false);
        }
        let mut change = self.change(None);
        change.expect(key.clone(), &read);
        change.batch.deletes.push(key);
        // Removing a rule that holds a secret must not store the secret anew.
        if !self.ledger.mask.finds_secret_in(&listed.rule) {
            change.record(None, Event::RuleRemoved { rule: listed.rule.clone() });
        }
        self.commit(&change).await?.map(|()| true).ok_or_else(StoreError::conflict)
    }

    /// The session with this id, if there is one.
    pub async fn session(&self, id: &str) -> Result<Option<SessionInfo>, StoreError> {
        if !is_name(id) {
            return Ok(None);
        }
        Ok(self.value(key::session(id)).await?.map(SessionInfo))
    }

    /// The calls whose outcome is unknown, of one session or of all. None of them will run again.
    pub async fn started_calls(
        &self,
        session: Option<&str>,
    ) -> Result<Vec<StartedCall>, StoreError> {
        if !session.is_none_or(is_name) {
            return Ok(Vec::new());
        }
        let states = self.values(shelf::STARTED_CALLS, session).await?;
        Ok(states.into_iter().filter_map(CallState::started).collect())
    }

    /// Records how a started call went, even if its session has closed or changed hands. Says
    /// whether this was the first report; a later one changes nothing, and nor does
    /// [`Outcome::Pending`].
    pub async fn finish(&self, call: &StartedCall, outcome: Outcome) -> Result<bool, StoreError> {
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
    pub async fn audit(&self, query: &AuditQuery) -> Result<Vec<Record>, StoreError> {
        self.ledger.records(Some(&self.name), query).await
    }

    pub(super) fn new(ledger: &Ledger, name: &str) -> Self {
        Self { ledger: ledger.clone(), name: name.into() }
    }

    pub(super) fn change(&self, owner: Option<&Owner>) -> Change {
        Change::new(&self.ledger, &self.name, owner)
    }

    /// Makes a change durable, or gives `None` if what it expects no longer holds. After an error
    /// it may still land.
    pub(crate) async fn commit(&self, change: &Change) -> Result<Option<()>, StoreError> {
        let (batch, hooks) = (&change.batch, &self.ledger.hooks);
        let written = if batch.entries.is_empty() || !hooks.watches(Operation::JournalAppend) {
            self.write(batch).await
        } else {
            let origin = Origin::new(change.owner.as_ref().map_or("", |owner| &owner.session));
            let append = hooks.observe(&Call::journal_append(origin, batch.entries.len()));
            let written = self.write(batch).instrument(append.span().clone()).await;
            match &written {
                Ok(()) => append.finish(Outcome::Completed),
                Err(error) => append.finish_with(Outcome::Failed, "store", error),
            }
            written
        };
        match written {
            Err(error) if error.is_conflict() => Ok(None),
            written => written.map(Some),
        }
    }

    async fn write(&self, batch: &Batch) -> Result<(), StoreError> {
        let error = match self.ledger.ask(|store| store.commit(batch)).await {
            Err(error) if !error.is_conflict() => error,
            known => return known,
        };
        // The reply may be all that was lost. A read can show that a write has arrived, though never
        // that it will not.
        if let Some(ours) = batch.puts.first()
            && let Ok(stored) = self.get(std::slice::from_ref(&ours.key)).await
            && stored.version(&ours.key) == Some(ours.version)
        {
            return Ok(());
        }
        Err(error)
    }

    pub(super) async fn get(&self, keys: &[String]) -> Result<Rows, StoreError> {
        self.ledger.ask(|store| store.get(&self.name, keys)).await.map(Rows)
    }

    pub(super) async fn value<T: DeserializeOwned>(
        &self,
        key: String,
    ) -> Result<Option<T>, StoreError> {
        self.get(std::slice::from_ref(&key)).await?.value(&key)
    }

    /// The gates on a shelf of open ones, oldest first.
    pub(crate) async fn unended(
        &self,
        shelf: &str,
        session: Option<&str>,
    ) -> Result<Vec<Arc<GateFacts>>, StoreError> {
        let stored: Vec<StoredGate> = self.values(shelf, session).await?;
        let mut gates: Vec<_> = stored.iter().map(|gate| gate.facts().clone()).collect();
        gates.sort_by_key(|gate| gate.opened_at);
        Ok(gates)
    }

    pub(super) async fn uncollected(
        &self,
        session: Option<&str>,
    ) -> Result<Vec<EndedGate>, StoreError> {
        let gates: Vec<StoredGate> = self.values(shelf::ANSWERED_GATES, session).await?;
        Ok(gates.iter().filter_map(StoredGate::ended).cloned().collect())
    }

    async fn values<T: DeserializeOwned>(
        &self,
        shelf: &str,
        session: Option<&str>,
    ) -> Result<Vec<T>, StoreError> {
        self.shelf(shelf, session, |row| decode(&row.bytes)).await
    }

    /// Reads a whole shelf, a page at a time.
    pub(super) async fn shelf<T>(
        &self,
        shelf: &str,
        session: Option<&str>,
        read: impl Fn(Row) -> Result<T, StoreError>,
    ) -> Result<Vec<T>, StoreError> {
        let (scope, shelf) = (self.name().to_owned(), shelf.to_owned());
        let session = session.map(str::to_owned);
        let mut scan = Scan { scope, shelf, session, after: None, limit: PAGE_ROWS };
        let mut values = Vec::new();
        loop {
            let page = self.ledger.ask(|store| store.scan(&scan)).await?;
            scan.after = page.get(PAGE_ROWS - 1).map(|last| last.key.clone());
            for row in page {
                values.push(read(row)?);
            }
            if scan.after.is_none() {
                return Ok(values);
            }
        }
    }
}
