//! What every request shares.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use harness_engine::{Caller, Records, Service};
use harness_gate::Digest;
use harness_rig::Scope;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::hub::Hub;
use crate::origin::Origin;
use crate::problem::{Problem, Result};
use crate::tokens::{Approver, Holder, Tokens};

/// Reading the record takes long, and agents share its connection.
const HISTORY_READERS: usize = 2;

/// A read waits behind the commits of all others, so one for each request would halve the calls a second.
const AGENT_KEPT_FOR: Duration = Duration::from_secs(1);

pub(crate) struct App {
    pub(crate) service: Service,
    pub(crate) tokens: Tokens,
    /// Agents whose tokens were read lately, by the digests of their secrets.
    recent_agents: Mutex<HashMap<Digest, (Instant, Caller)>>,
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
            recent_agents: Mutex::default(),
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

    /// An approver's token is read each time.
    pub(crate) async fn holder(&self, secret: &str) -> Result<Option<Holder>> {
        let (digest, now) = (Digest::of_fields([secret]), Instant::now());
        let agents = || self.recent_agents.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, caller)) =
            agents().get(&digest).filter(|(at, _)| at.elapsed() < AGENT_KEPT_FOR)
        {
            return Ok(Some(Holder::Agent(caller.clone())));
        }
        let holder = self.tokens.holder(secret).await?;
        match &holder {
            Some(Holder::Agent(caller)) => agents().insert(digest, (now, caller.clone())),
            _ => agents().remove(&digest),
        };
        Ok(holder)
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
