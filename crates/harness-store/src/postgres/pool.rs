//! Lends connections, and takes one back only after its work has succeeded.
//!
//! After an error or a dropped future, a connection may be inside a transaction or wait on a dead
//! server. It is closed, which makes the server roll back and release its locks.

use std::time::Duration;

use deadpool_postgres::{Manager, Object, PoolError, Runtime};
use harness_rig::store::{StoreError, StoreErrorKind::Other, StoreErrorKind::Unreachable};
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::failure::Failure;
use super::tls;
use super::url::Target;
use crate::sql::PATIENCE;

/// More than any server takes. The pool sets memory aside for each.
const MOST_CONNECTIONS: usize = 1 << 16;

#[derive(Clone)]
pub(super) struct Pool(deadpool_postgres::Pool);

/// Closes its connection when it is dropped.
struct Lease(Option<Object>);

/// All that it takes to open a connection.
pub(super) struct Endpoint {
    pub(super) config: Config,
    pub(super) tls: Option<MakeRustlsConnect>,
    pub(super) connect_limit: Duration,
}

impl Endpoint {
    pub(super) async fn new(
        Target { mut config, roots, identity }: Target,
    ) -> Result<Self, StoreError> {
        // The driver's limit is for each host, and ends before the server has said anything.
        let each = config.get_connect_timeout().copied().unwrap_or(PATIENCE);
        let hosts = config.get_hosts().len().max(config.get_hostaddrs().len()).max(1);
        let connect_limit = each.saturating_mul(hosts.try_into().unwrap_or(u32::MAX));
        config.connect_timeout(each);

        let runtime = tokio::runtime::Handle::try_current();
        let runtime = runtime.map_err(|error| StoreError::new(Other, error))?;
        let tls = if config.get_ssl_mode() == SslMode::Disable {
            None
        } else {
            let tls =
                runtime.spawn_blocking(move || tls::connector(roots.as_deref(), identity)).await;
            Some(tls.map_err(|error| StoreError::new(Other, error))??)
        };
        Ok(Self { config, tls, connect_limit })
    }
}

impl Pool {
    pub(super) fn new(endpoint: &Endpoint, size: usize) -> Result<Self, StoreError> {
        let manager = match endpoint.tls.clone() {
            Some(tls) => Manager::new(endpoint.config.clone(), tls),
            None => Manager::new(endpoint.config.clone(), NoTls),
        };
        let pool = deadpool_postgres::Pool::builder(manager)
            .max_size(size.min(MOST_CONNECTIONS))
            .create_timeout(Some(endpoint.connect_limit))
            .runtime(Runtime::Tokio1);
        pool.build().map(Self).map_err(|error| StoreError::new(Other, error))
    }

    pub(super) async fn with<T>(
        &self,
        work: impl AsyncFnOnce(&Client) -> Result<T, Failure>,
    ) -> Result<T, StoreError> {
        let connection = self.0.get().await.map_err(|error| match error {
            PoolError::Backend(error) => StoreError::new(Unreachable, error),
            PoolError::Timeout(_) => StoreError::new(Unreachable, "connecting took too long"),
            error => StoreError::new(Other, error),
        })?;
        let mut lease = Lease(None);
        let value = work(lease.0.insert(connection)).await.map_err(|failure| failure.0)?;
        drop(lease.0.take());
        Ok(value)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
    }
}
