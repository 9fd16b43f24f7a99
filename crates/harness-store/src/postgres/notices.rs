//! Tells every process which rows a commit changed, through `NOTIFY`.
//!
//! A notice only hastens a waiter, who polls anyway. So one may be lost, as behind a pooler that
//! does not pass on `LISTEN`, and nothing here can fail a commit.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use harness_rig::store::Batch;
use tokio::runtime::Handle;
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{AsyncMessage, Client, Error, NoTls, Socket};

use super::locks::{MOST_KEYS, number};
use super::pool::Endpoint;
use super::schema::Schema;
use crate::waiters::{Waiter, Waiters, written};

/// The payload that wakes every waiter. Any other is the numbers of some keys.
const ANY_ROW: &str = "*";
const RECONNECT_AFTER: Duration = Duration::from_secs(1);

/// The statement that announces a change, if there is one to announce.
pub(super) struct Notice(Option<String>);

impl Notice {
    /// Keys go as numbers, since any role can listen to any channel.
    pub(super) fn of_batch(schema: &Schema, batch: &Batch) -> Self {
        let topic = |key: &String| number(&[schema.name(), &batch.scope, key]).to_string();
        match written(batch).count() {
            0 => Self(None),
            1..=MOST_KEYS => {
                Self::new(schema, &Vec::from_iter(written(batch).map(topic)).join(" "))
            }
            _ => Self::of_any_row(schema),
        }
    }

    pub(super) fn of_any_row(schema: &Schema) -> Self {
        Self::new(schema, ANY_ROW)
    }

    fn new(schema: &Schema, payload: &str) -> Self {
        Self(Some(format!("NOTIFY {}, '{payload}'", channel(schema))))
    }

    /// Commits the transaction, and then sends the notice, in one round trip.
    ///
    /// A transaction that notifies holds a lock on the whole server until it is on the disk, so
    /// with the notice inside it, no two commits could share a write.
    pub(super) async fn commit(self, db: &Client) -> Result<(), Error> {
        let notify = async { db.batch_execute(&self.0?).await.ok() };
        tokio::join!(biased; db.batch_execute("COMMIT"), notify).0
    }
}

/// Hears the notices on a connection of its own, which is opened for the first waiter.
pub(super) struct Listener {
    shared: Arc<Shared>,
    task: Mutex<Option<AbortHandle>>,
}

struct Shared {
    endpoint: Endpoint,
    schema: Schema,
    waiters: Waiters,
}

impl Listener {
    pub(super) fn new(endpoint: Endpoint, schema: Schema) -> Self {
        let shared = Shared { endpoint, schema, waiters: Waiters::default() };
        Self { shared: Arc::new(shared), task: Mutex::default() }
    }

    pub(super) fn add<'a>(
        &self,
        scope: &str,
        keys: impl Iterator<Item = &'a String>,
    ) -> Waiter<'_> {
        let Shared { schema, waiters, .. } = &*self.shared;
        let waiter = waiters.add(keys.map(|key| number(&[schema.name(), scope, key])));
        let mut task = self.task.lock().unwrap_or_else(PoisonError::into_inner);
        if task.as_ref().is_none_or(AbortHandle::is_finished)
            && let Ok(runtime) = Handle::try_current()
        {
            *task = Some(runtime.spawn(self.shared.clone().keep_listening()).abort_handle());
        }
        waiter
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.task.get_mut().into_iter().flatten().for_each(|task| task.abort());
    }
}

impl Shared {
    async fn keep_listening(self: Arc<Self>) {
        while !self.waiters.is_empty() {
            match self.endpoint.tls.clone() {
                Some(tls) => self.listen(tls).await,
                None => self.listen(NoTls).await,
            }
            sleep(RECONNECT_AFTER).await;
        }
    }

    /// Returns when the connection fails.
    async fn listen(&self, tls: impl MakeTlsConnect<Socket>) {
        let connecting = timeout(self.endpoint.connect_limit, self.endpoint.config.connect(tls));
        let Ok(Ok((db, mut connection))) = connecting.await else { return };
        let subscribe = async {
            db.batch_execute(&format!("LISTEN {}", channel(&self.schema))).await?;
            // Whatever was committed before now has been announced to others alone.
            self.waiters.wake_all();
            Ok(())
        };
        let hear = async {
            while let Some(message) = poll_fn(|context| connection.poll_message(context)).await {
                let AsyncMessage::Notification(notice) = message? else { continue };
                match notice.payload() {
                    ANY_ROW => self.waiters.wake_all(),
                    topics => self.waiters.wake(topics.split(' ').flat_map(str::parse)),
                }
            }
            Ok::<_, Error>(())
        };
        _ = tokio::try_join!(subscribe, hear);
    }
}

/// A channel's name has at most 63 bytes, all of which a schema's name may take up.
fn channel(schema: &Schema) -> String {
    format!("harness_rig_{:016x}", number(&[schema.name()]))
}
