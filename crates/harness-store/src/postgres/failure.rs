//! Names the cause of an error from PostgreSQL.

use std::error::Error as _;

use harness_rig::store::{StoreError, StoreErrorKind as Kind};
use tokio_postgres::Error;
use tokio_postgres::types::{WasNull, WrongType};

/// A [`StoreError`] that `?` can make from the driver's error.
pub(super) struct Failure(pub(super) StoreError);

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let kind = match (error.code(), error.source()) {
            (Some(code), _) => kind_of(code.code()),
            (_, Some(cause)) if cause.is::<WasNull>() || cause.is::<WrongType>() => Kind::Corrupt,
            (_, Some(cause)) if cause.is::<std::io::Error>() => Kind::Unreachable,
            _ if error.is_closed() => Kind::Unreachable,
            _ => Kind::Other,
        };
        Self(StoreError::new(kind, error))
    }
}

/// The codes are those of the appendix "PostgreSQL Error Codes".
fn kind_of(code: &str) -> Kind {
    match code {
        // disk_full
        "53100" => Kind::Full,
        // lock_not_available, deadlock_detected
        "55P03" | "40P01" => Kind::Locked,
        // read_only_sql_transaction, insufficient_privilege
        "25006" | "42501" => Kind::ReadOnly,
        // data_corrupted, index_corrupted, undefined_table, undefined_column
        "XX001" | "XX002" | "42P01" | "42703" => Kind::Corrupt,
        // query_canceled, idle_in_transaction_session_timeout
        "57014" | "25P03" => Kind::TimedOut,
        // The connection failed, or the server is shutting down.
        _ if code.starts_with("08") || code.starts_with("57P") => Kind::Unreachable,
        _ => Kind::Other,
    }
}
