//! Why the server could not do what it was asked.

use std::io;
use std::net::SocketAddr;

use harness_gate::Escaped;
use harness_rig::store::StoreError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a server did not start, or a token was not made or revoked. `Display` is one escaped line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The configuration or the store is at fault.
    #[error(transparent)]
    Engine(#[from] harness_engine::Error),
    /// The address is taken, or is not this machine's.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// A value cannot be used.
    #[error("{}", Escaped::line(.0))]
    Invalid(String),
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Engine(error.into())
    }
}
