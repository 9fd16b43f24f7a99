//! Stores that each break one promise, to show that the oracle notices.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use harness_rig::store::{Batch, Store};
use serde::{Deserialize, Serialize};

use crate::support::tap;

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Flaw {
    /// The approver's answers are acknowledged first, and written a little later.
    LateAnswer,
    /// A call's start is written only with its outcome. Without a crash, nothing shows.
    LateStart,
    /// The approver's denials are stored as approvals.
    FlippedDenial,
}

impl Flaw {
    pub(super) fn spoil(
        self,
        store: Arc<dyn Store>,
        role: &str,
        delay: Duration,
    ) -> Arc<dyn Store> {
        match (self, role) {
            (Self::LateAnswer, "approver") => tap(store, move |store, batch| async move {
                // Only approvals, since a contested denial would be lost without any crash.
                if batch.puts.iter().any(|row| row.shelf == "denials") {
                    return store.commit(&batch).await;
                }
                tokio::spawn(async move {
                    tokio::time::sleep(delay).await;
                    store.commit(&batch).await
                });
                Ok(())
            }),
            (Self::LateStart, "worker") => late_start(store),
            (Self::FlippedDenial, "approver") => tap(store, async |store, mut batch| {
                for row in &mut batch.puts {
                    let text = String::from_utf8_lossy(&row.bytes);
                    row.bytes = text.replace("\"deny\"", "\"approve_once\"").into();
                }
                store.commit(&batch).await
            }),
            _ => store,
        }
    }
}

fn late_start(store: Arc<dyn Store>) -> Arc<dyn Store> {
    let starts = Mutex::new(HashMap::<String, Batch>::new());
    tap(store, move |store, batch| {
        let mut starts = starts.lock().unwrap();
        let mut due: Vec<_> = batch.puts.iter().filter_map(|row| starts.remove(&row.key)).collect();
        match batch.puts.iter().find(|row| row.shelf == "started_calls") {
            Some(row) => drop(starts.insert(row.key.clone(), batch)),
            None => due.push(batch),
        }
        async move {
            for batch in due {
                store.commit(&batch).await?;
            }
            Ok(())
        }
    })
}
