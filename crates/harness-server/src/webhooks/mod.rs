//! Announces each gate's opening and ending to one webhook.
//!
//! What is owed is a row, so a restart loses nothing and servers share the work. Nothing here is on the
//! way to a decision.

mod message;
mod receiver;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use harness_engine::Webhook;
use harness_gate::Digest;
use harness_rig::GateId;
use harness_rig::store::{Batch, Row};
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;

use self::receiver::Receiver;
use crate::error::{Error, Result};
use crate::rows::{self, Rows};
use crate::state::App;
use crate::text::unix_seconds;

/// The seconds after each failed try. When they run out, the message is dropped.
const BACKOFF: [u64; 9] = [1, 5, 30, 120, 600, 1800, 3600, 4 * 3600, 12 * 3600];
/// After this, another server may take over a try. It is longer than one can last.
const LEASE_SECONDS: u64 = 30;
const MAX_SENDING: usize = 8;
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

pub(crate) struct Outbox {
    receiver: Receiver,
    webhook: Webhook,
    /// Its rows' shelf, which stays the same while its settings do.
    shelf: String,
}

/// What one webhook is still to hear of one gate.
#[derive(Clone, Deserialize, Serialize)]
struct Notice {
    scope: String,
    gate: GateId,
    /// Its opening has been sent or given up on, so its ending is next.
    is_opened: bool,
    failures: usize,
    due_at: u64,
}

impl Outbox {
    pub(crate) fn new(webhook: Webhook) -> Result<Self> {
        let placed = |fault| Error::Invalid(format!("{}: {fault}", webhook.place));
        let fields = [&*webhook.url, webhook.scope.as_deref().unwrap_or("")];
        let shelf = format!("notices/{:.16}", Digest::of_fields(fields));
        Ok(Self { receiver: Receiver::new(&webhook).map_err(placed)?, webhook, shelf })
    }

    /// It never returns.
    pub(crate) async fn run(self, app: Arc<App>) {
        let (outbox, mut noted, mut sending) = (Arc::new(self), HashSet::new(), JoinSet::new());
        loop {
            while sending.try_join_next().is_some() {}
            if let Err(error) = outbox.look(&app, &mut noted, &mut sending).await {
                tracing::warn!("{}: {error}", outbox.webhook.place);
            }
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }

    /// Notes the gates that are new, and starts each try that is due.
    async fn look(
        self: &Arc<Self>,
        app: &Arc<App>,
        noted: &mut HashSet<GateId>,
        sending: &mut JoinSet<()>,
    ) -> Result<()> {
        let rows = Rows(app.records().store().clone());
        let announced = app.hub.open_gates().borrow().clone();
        let is_wanted = |scope: &String| self.webhook.scope.as_ref().is_none_or(|it| it == scope);
        let open: HashMap<_, _> = announced
            .into_iter()
            .filter(|it| is_wanted(&it.0))
            .map(|(scope, id)| (id, scope))
            .collect();
        noted.retain(|gate| open.contains_key(gate));
        for (&gate, scope) in
            open.iter().filter(|(gate, _)| !noted.contains(gate)).collect::<Vec<_>>()
        {
            let notice =
                Notice { scope: scope.clone(), gate, is_opened: false, failures: 0, due_at: 0 };
            self.write(&rows, gate, None, Some(&notice)).await?;
            noted.insert(gate);
        }
        for row in rows.shelf(&self.shelf).await? {
            let (notice, now): (Notice, _) = (rows::value(&row)?, unix_seconds(SystemTime::now()));
            if notice.due_at > now || (notice.is_opened && open.contains_key(&notice.gate)) {
                continue;
            }
            if sending.len() >= MAX_SENDING {
                sending.join_next().await;
            }
            let (outbox, app) = (self.clone(), app.clone());
            sending.spawn(async move {
                if let Err(error) = outbox.deliver(&app, &row, notice).await {
                    tracing::warn!("{}: {error}", outbox.webhook.place);
                }
            });
        }
        Ok(())
    }

    async fn deliver(&self, app: &App, row: &Row, notice: Notice) -> Result<()> {
        let (rows, id) = (Rows(app.records().store().clone()), notice.gate);
        let scope =
            app.records().ledger().scope(&notice.scope).map_err(harness_engine::Error::from)?;
        let (gate, ending) = match scope.gate(id).await? {
            None => return self.write(&rows, id, Some(row.version), None).await.map(drop),
            Some((_, None)) if notice.is_opened => return Ok(()),
            Some((gate, ending)) => (gate, ending.filter(|_| notice.is_opened)),
        };
        let now = || unix_seconds(SystemTime::now());
        let leased = Notice { due_at: now() + LEASE_SECONDS, ..notice.clone() };
        let Some(version) = self.write(&rows, id, Some(row.version), Some(&leased)).await? else {
            return Ok(());
        };

        let (name, body) =
            message::of(app, &notice.scope, &gate, ending.as_ref(), self.webhook.is_slack);
        let failure = self.receiver.post(&name, body.to_string()).await.err();
        let pause = failure.as_ref().and(BACKOFF.get(notice.failures));
        if let Some(cause) = failure {
            let next =
                pause.map_or("it is dropped".to_owned(), |it| format!("trying again in {it} s"));
            tracing::warn!("{}: {name} was not delivered: {cause}; {next}", self.webhook.place);
        }
        let next = match pause {
            Some(pause) => {
                Some(Notice { failures: notice.failures + 1, due_at: now() + pause, ..notice })
            }
            None if notice.is_opened => None,
            None => Some(Notice { is_opened: true, failures: 0, due_at: 0, ..notice }),
        };
        self.write(&rows, id, Some(version), next.as_ref()).await.map(drop)
    }

    /// Writes or deletes a notice, and gives its new version, unless another server was first.
    async fn write(
        &self,
        rows: &Rows,
        gate: GateId,
        seen: Option<i64>,
        notice: Option<&Notice>,
    ) -> Result<Option<i64>> {
        let row = rows::row(format!("{}/{gate}", self.shelf), &self.shelf, &notice);
        let (version, mut batch) =
            (row.version, Batch { expects: vec![(row.key.clone(), seen)], ..Batch::default() });
        match notice {
            Some(_) => batch.puts.push(row),
            None => batch.deletes.push(row.key),
        }
        Ok(rows.commit(batch).await?.then_some(version))
    }
}
