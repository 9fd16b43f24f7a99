//! Reads and writes the rows of one scope.

use harness_hook::{Call, Operation, Origin};
use serde::de::DeserializeOwned;

use super::{Change, EndedGate, Owner, Scope, StoredGate, key, shelf};
use crate::GateId;
use crate::store::{Batch, Row, Scan, StoreError};

const PAGE_ROWS: usize = 1000;

impl Scope {
    pub(crate) fn change(&self, owner: &Owner) -> Change {
        Change::new(&self.name, Some(owner), self.ledger.now())
    }

    /// Makes a change durable, under the `journal_append` observers if it holds records.
    pub(crate) async fn commit(
        &self,
        Change { batch, owner, .. }: Change,
    ) -> Result<(), StoreError> {
        let hooks = &self.ledger.hooks;
        if batch.entries.is_empty() || !hooks.watches(Operation::JournalAppend) {
            return self.write(&batch).await;
        }
        let origin = Origin::new(owner.map(|owner| owner.session).unwrap_or_default());
        hooks
            .observe(&Call::journal_append(origin, batch.entries.len()))
            .run(self.write(&batch))
            .await
    }

    async fn write(&self, batch: &Batch) -> Result<(), StoreError> {
        let error = match self.ledger.ask(|store| store.commit(batch)).await {
            Err(error) if !error.is_conflict() => error,
            known => return known,
        };
        // The reply may be all that was lost, and a row's version shows whether it was.
        if let Some(ours) = batch.puts.first()
            && let Ok(Some(stored)) = self.row(ours.key.clone()).await
            && stored.version == ours.version
        {
            return Ok(());
        }
        Err(error)
    }

    pub(crate) async fn rows(&self, keys: &[String]) -> Result<Vec<Row>, StoreError> {
        self.ledger.ask(|store| store.get(&self.name, keys)).await
    }

    pub(crate) async fn row(&self, key: String) -> Result<Option<Row>, StoreError> {
        Ok(self.rows(&[key]).await?.pop())
    }

    pub(crate) async fn gate(&self, id: GateId) -> Result<Option<StoredGate>, StoreError> {
        self.row(key::gate(id)).await?.map(|row| row.value()).transpose()
    }

    pub(crate) async fn uncollected(
        &self,
        session: Option<&str>,
    ) -> Result<Vec<EndedGate>, StoreError> {
        let gates = self.values(shelf::ANSWERED_GATES, session).await?.into_iter();
        let ended = |gate| if let StoredGate::Ended(gate) = gate { Some(gate) } else { None };
        Ok(gates.filter_map(ended).collect())
    }

    pub(crate) async fn values<T: DeserializeOwned>(
        &self,
        shelf: &str,
        session: Option<&str>,
    ) -> Result<Vec<T>, StoreError> {
        self.shelf(shelf, session, |row| row.value()).await
    }

    /// Reads a whole shelf, a page at a time.
    pub(crate) async fn shelf<T>(
        &self,
        shelf: &str,
        session: Option<&str>,
        read: impl Fn(Row) -> Result<T, StoreError>,
    ) -> Result<Vec<T>, StoreError> {
        let mut scan = Scan {
            scope: self.name().to_owned(),
            shelf: shelf.to_owned(),
            session: session.map(str::to_owned),
            after: None,
            limit: PAGE_ROWS,
        };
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
