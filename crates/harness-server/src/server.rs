//! Puts the parts together.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use harness_engine::{Engine, Service};
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinSet;

use crate::error::{Error, Result};
use crate::origin::Origin;
use crate::state::App;
use crate::tokens::Tokens;
use crate::webhooks::Outbox;
use crate::{api, connections};

const MAX_CONNECTIONS: u32 = 4096;
const BETWEEN_TIDIES: Duration = Duration::from_mins(1);

/// A server that has its store and its address, and answers nobody until it [runs](Self::run).
///
/// It speaks plain HTTP. Beyond one machine, put a proxy with TLS before it.
pub struct Server {
    service: Service,
    outboxes: Vec<Outbox>,
    listener: TcpListener,
    origin: Origin,
    max_connections: u32,
}

impl Server {
    /// Opens the engine's store, and listens. Port 0 takes a free one.
    ///
    /// # Errors
    /// If the store cannot be opened, a webhook cannot be used, or the address cannot be had.
    pub async fn bind(engine: &Engine, address: SocketAddr) -> Result<Self> {
        let outboxes =
            engine.config().webhooks()?.into_iter().map(Outbox::new).collect::<Result<_>>()?;
        let listen = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // So that it can start again at once. On Windows this would let a second server in.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            // Every waiting agent comes back at once after a restart.
            let listener = socket.listen(MAX_CONNECTIONS)?;
            Ok((Origin::at(listener.local_addr()?), listener))
        };
        let (origin, listener) = listen().map_err(|error| Error::Listen(address, error))?;
        let service = engine.service().await?;
        Ok(Self { service, outboxes, listener, origin, max_connections: MAX_CONNECTIONS })
    }

    /// Says where people reach it, as behind a proxy. Links use this, and its host name is accepted.
    ///
    /// # Errors
    /// If it is not an HTTP URL, or has a path.
    pub fn public_url(mut self, url: &str) -> Result<Self> {
        self.origin.set_url(url).map(|()| self)
    }

    /// Accepts one more host name. Addresses and `localhost` always are.
    #[must_use]
    pub fn host_name(mut self, name: &str) -> Self {
        self.origin.add_name(name);
        self
    }

    /// Sets how many connections it takes at once, which is 4,096 by default. Each waiting agent has one.
    #[must_use]
    pub fn max_connections(self, max_connections: u32) -> Self {
        Self { max_connections, ..self }
    }

    /// Where it is reached, with no `/` at the end.
    pub fn url(&self) -> &str {
        &self.origin.url
    }

    /// The tokens that it accepts.
    pub fn tokens(&self) -> Tokens {
        Tokens::of(self.service.records())
    }

    /// The link that signs in to the inbox at `url` with an approver's secret.
    pub fn sign_in_link(url: &str, secret: &str) -> String {
        // A browser sends no fragment, so no proxy logs it.
        format!("{}/#/sign-in/{secret}", url.trim_end_matches('/'))
    }

    /// Serves until `stop` ends. Waiting agents are then told that their calls are pending, and other
    /// requests have 10 seconds to finish. Open gates stay open.
    pub async fn run(self, stop: impl Future<Output = ()>) {
        let (app, mut tasks) = (Arc::new(App::new(self.service, self.origin)), JoinSet::new());
        for outbox in self.outboxes {
            tasks.spawn(outbox.run(app.clone()));
        }
        let (followed, tidied) = (app.clone(), app.clone());
        tasks.spawn(async move { followed.hub.follow(followed.records()).await });
        tasks.spawn(async move {
            loop {
                if let Err(error) = tidied.service.tidy().await {
                    tracing::warn!("the store could not be tidied: {error}");
                }
                tokio::time::sleep(BETWEEN_TIDIES).await;
            }
        });
        let (router, limit) = (api::router(app.clone()), self.max_connections as usize);
        let stopping = async {
            stop.await;
            app.stopping.cancel();
        };
        tokio::join!(connections::serve(self.listener, router, limit, &app.stopping), stopping);
        tasks.shutdown().await;
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Server").field(&self.url()).finish()
    }
}
