//! The schema that holds the tables: making sure that it is ours, and starting a write in it.

use std::fmt;
use std::sync::Arc;

use harness_rig::store::{StoreError, StoreErrorKind as Kind};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, SimpleQueryMessage};

use super::Failure;
use super::locks::Locks;
use crate::sql::{FORMAT, PATIENCE, check_format};

/// A schema's name. It is displayed as a quoted identifier.
#[derive(Clone)]
pub(super) struct Schema(Arc<str>);

enum State {
    Missing,
    Empty,
    Ours,
}

impl Schema {
    pub(super) fn new(name: &str) -> Result<Self, StoreError> {
        // The server would shorten a longer name without an error, perhaps to another store's.
        if !(1..=63).contains(&name.len()) || name.contains('\0') {
            let why = "the schema's name must have 1 to 63 bytes, and no NUL";
            return Err(StoreError::new(Kind::Unreachable, why));
        }
        Ok(Self(name.into()))
    }

    pub(super) fn name(&self) -> &str {
        &self.0
    }

    /// Creates the store if there is none, and otherwise only reads.
    pub(super) async fn prepare(&self, db: &Client) -> Result<(), Failure> {
        if !matches!(self.state(db).await?, State::Ours) {
            self.create(db).await?;
        }
        self.check_format_after(db, &lock_timeout()).await
    }

    /// Starts a transaction that holds these locks.
    pub(super) async fn begin(&self, db: &Client, locks: &Locks) -> Result<(), Failure> {
        self.check_format_after(db, &begin(locks)).await
    }

    async fn create(&self, db: &Client) -> Result<(), Failure> {
        db.batch_execute(&begin(&Locks::schema(self))).await?;
        let state = self.state(db).await?;
        // `IF NOT EXISTS` would need the right to create schemas even when this one exists.
        if matches!(state, State::Missing) {
            db.batch_execute(&format!("CREATE SCHEMA {self}")).await?;
        }
        if !matches!(state, State::Ours) {
            let tables = include_str!("schema.sql");
            db.batch_execute(&format!(
                "SET LOCAL search_path = {self}; {tables}
                 INSERT INTO harness_rig_format VALUES ({FORMAT})"
            ))
            .await?;
        }
        Ok(db.batch_execute("COMMIT").await?)
    }

    async fn state(&self, db: &Client) -> Result<State, Failure> {
        let query = "SELECT count(relname), count(*) FILTER (WHERE relname = 'harness_rig_format')
            FROM pg_catalog.pg_namespace space LEFT JOIN pg_catalog.pg_class ON relnamespace = space.oid
            WHERE nspname = $1 GROUP BY space.oid";
        let Some(found) = db.query_typed_opt(query, &[(&self.name(), Type::TEXT)]).await? else {
            return Ok(State::Missing);
        };
        match (found.try_get(0)?, found.try_get(1)?) {
            (0_i64, _) => Ok(State::Empty),
            (_, 0_i64) => {
                Err(StoreError::new(Kind::NotAStore, "the schema holds other tables").into())
            }
            _ => Ok(State::Ours),
        }
    }

    /// Sends the statements and the question together, to save a round trip.
    async fn check_format_after(&self, db: &Client, statements: &str) -> Result<(), Failure> {
        let query = format!("{statements} SELECT max(version) FROM {self}.harness_rig_format");
        let replies = db.simple_query(&query).await?;
        let format = replies.iter().rev().find_map(|reply| match reply {
            SimpleQueryMessage::Row(row) => Some(row.try_get(0)),
            _ => None,
        });
        let format = format.transpose()?.flatten().and_then(|text| text.parse().ok());
        let missing = || StoreError::new(Kind::Corrupt, "it has no format version");
        Ok(check_format(format.ok_or_else(missing)?)?)
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.0.replace('"', "\"\""))
    }
}

/// Whatever the server's defaults are: what we read once we have the locks is current, the commit
/// is durable, and a frozen process loses its locks. Nothing is set beyond the transaction, so a
/// pooler may share the connection.
fn begin(locks: &Locks) -> String {
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED; {}
         SET LOCAL idle_in_transaction_session_timeout = {};
         SELECT set_config('synchronous_commit', 'on', true)
             WHERE current_setting('synchronous_commit') = 'off'; {}",
        lock_timeout(),
        2 * PATIENCE.as_millis(),
        locks.sql(),
    )
}

fn lock_timeout() -> String {
    format!("SET LOCAL lock_timeout = {};", PATIENCE.as_millis())
}
