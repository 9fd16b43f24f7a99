//! The choices that a URL does not hold.

use std::num::NonZeroUsize;

use harness_rig::store::StoreError;

use super::pool::Endpoint;
use super::schema::Schema;
use super::store::PostgresStore;
use super::url::Target;

/// How to connect a [`PostgresStore`].
#[derive(Clone, Debug, Eq, PartialEq)]
#[must_use]
pub struct PostgresOptions {
    schema: String,
    max_connections: usize,
}

impl PostgresOptions {
    /// The schema `harness_rig`, and at most 10 connections.
    pub fn new() -> Self {
        Self { schema: "harness_rig".into(), max_connections: 10 }
    }

    /// The schema that holds the store and nothing else. Its name has 1 to 63 bytes, and is taken
    /// as it is written, capitals included.
    pub fn schema(mut self, name: impl Into<String>) -> Self {
        self.schema = name.into();
        self
    }

    /// The most connections to have open. They are opened as they are needed. Once a session has
    /// waited at a gate there is one more, which listens for answers.
    pub fn max_connections(mut self, count: NonZeroUsize) -> Self {
        self.max_connections = count.get();
        self
    }

    /// Connects to a URL such as `postgres://user:password@host/database`. If the schema is missing
    /// or empty, it creates the store there. A store in an older format is upgraded, whole or not at
    /// all; a role that may not do that can only read it.
    ///
    /// Whoever can write to a store can approve any call, so TLS is never optional or unverified:
    ///
    /// | `sslmode` | This machine | Any other host |
    /// | --- | --- | --- |
    /// | none, `prefer` | no TLS | TLS |
    /// | `require`, `verify-ca`, `verify-full` | TLS | TLS |
    /// | `disable` | no TLS | no TLS |
    ///
    /// The certificate must name the host, and lead to a root in the PEM file that `sslrootcert`
    /// names, or else to one of the system's. `sslcert` and `sslkey` name the client's own, in PEM.
    /// With no host it uses `PGHOST` and `PGPORT`, or else the server's socket on this machine.
    ///
    /// # Errors
    ///
    /// The [kind](StoreError::kind) names the cause, and no error holds the password. A schema that
    /// holds something else, or is in a newer format, is refused and left as it was.
    pub async fn connect(self, url: &str) -> Result<PostgresStore, StoreError> {
        let schema = Schema::new(&self.schema)?;
        let endpoint = Endpoint::new(Target::parse(url)?).await?;
        PostgresStore::open(endpoint, schema, self.max_connections).await
    }
}

impl PostgresStore {
    /// Connects with the default [`PostgresOptions`].
    ///
    /// # Errors
    ///
    /// As for [`PostgresOptions::connect`].
    pub async fn connect(url: &str) -> Result<Self, StoreError> {
        PostgresOptions::new().connect(url).await
    }
}

impl Default for PostgresOptions {
    fn default() -> Self {
        Self::new()
    }
}
