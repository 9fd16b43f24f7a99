//! The store in a PostgreSQL schema.

mod failure;
mod format;
mod locks;
mod notices;
mod options;
mod pool;
mod read;
mod schema;
mod store;
mod tls;
mod url;
mod write;

pub use options::PostgresOptions;
pub use store::PostgresStore;
