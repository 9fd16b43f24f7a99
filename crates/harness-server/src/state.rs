//! What every request shares.

use harness_engine::{Records, Service};
use harness_rig::Scope;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::hub::Hub;
use crate::origin::Origin;
use crate::problem::{Problem, Result};
use crate::tokens::{Approver, Tokens};

/// Reading the record takes long, and agents share its connection.
const HISTORY_READERS: usize = 2;

pub(crate) struct App {
    pub(crate) service: Service,
    pub(crate) tokens: Tokens,
    pub(crate) origin: Origin,
    pub(crate) hub: Hub,
    pub(crate) history_readers: Semaphore,
    pub(crate) stopping: CancellationToken,
}

pub(crate) type State = axum::extract::State<std::sync::Arc<App>>;

impl App {
    pub(crate) fn new(service: Service, origin: Origin) -> Self {
        Self {
            tokens: Tokens::of(service.records()),
            service,
            origin,
            hub: Hub::new(),
            history_readers: Semaphore::new(HISTORY_READERS),
            stopping: CancellationToken::new(),
        }
    }

    pub(crate) fn records(&self) -> &Records {
        self.service.records()
    }

    /// All that this approver may see. Gates and rules are looked for nowhere else.
    pub(crate) async fn scopes_of(&self, approver: &Approver) -> Result<Vec<Scope>> {
        let ledger = self.records().ledger();
        match &approver.scope {
            Some(name) => Ok(vec![ledger.scope(name).map_err(Problem::unavailable)?]),
            None => Ok(ledger.scopes().await?),
        }
    }
}
