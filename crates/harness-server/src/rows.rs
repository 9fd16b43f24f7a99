//! The server's own rows in the store, which every server on it shares.

use std::sync::Arc;
use std::time::Duration;

use harness_gate::Uuid;
use harness_rig::store::{Batch, Row, Scan, Store, StoreError, StoreErrorKind};
use serde::Serialize;
use serde::de::DeserializeOwned;

const SCOPE: &str = "rows of the server";
const PAGE: usize = 1000;
const TIME_LIMIT: Duration = Duration::from_secs(10);

type Result<T> = std::result::Result<T, StoreError>;

#[derive(Clone)]
pub(crate) struct Rows(pub(crate) Arc<dyn Store>);

impl Rows {
    pub(crate) async fn get(&self, key: String) -> Result<Option<Row>> {
        Ok(in_time(self.0.get(SCOPE, &[key])).await?.pop())
    }

    pub(crate) async fn shelf(&self, shelf: &str) -> Result<Vec<Row>> {
        let (scope, shelf, mut rows) = (SCOPE.to_owned(), shelf.to_owned(), Vec::new());
        let mut scan = Scan { scope, shelf, session: None, after: None, limit: PAGE };
        loop {
            let page = in_time(self.0.scan(&scan)).await?;
            scan.after = page.get(PAGE - 1).map(|last| last.key.clone());
            rows.extend(page);
            if scan.after.is_none() {
                return Ok(rows);
            }
        }
    }

    /// Says whether all that the batch expects held.
    pub(crate) async fn commit(&self, batch: Batch) -> Result<bool> {
        match in_time(self.0.commit(&Batch { scope: SCOPE.to_owned(), ..batch })).await {
            Err(error) if error.kind() == StoreErrorKind::Conflict => Ok(false),
            committed => committed.map(|()| true),
        }
    }
}

pub(crate) fn row(key: String, shelf: &str, value: &impl Serialize) -> Row {
    let version = Uuid::new_v4().as_u64_pair().1.cast_signed();
    // Our types cannot fail to encode. If one did, it would be read back as corrupt.
    let bytes = serde_json::to_vec(value).unwrap_or_default();
    Row { key, session: None, shelf: shelf.to_owned(), version, bytes }
}

pub(crate) fn value<T: DeserializeOwned>(row: &Row) -> Result<T> {
    serde_json::from_slice(&row.bytes).map_err(|_| {
        StoreError::new(StoreErrorKind::Corrupt, "a row of the server cannot be decoded")
    })
}

async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| StoreError::new(StoreErrorKind::Unreachable, "it did not answer in time");
    tokio::time::timeout(TIME_LIMIT, work).await.map_err(late)?
}
