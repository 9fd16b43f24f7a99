//! Making sure that a schema is ours and in our format, on connecting and before each write.

use harness_rig::store::{StoreError, StoreErrorKind as Kind};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, SimpleQueryMessage};

use super::failure::Failure;
use super::locks::Locks;
use super::schema::Schema;
use crate::sql::{FORMAT, Format, PATIENCE, steps_from};

/// What takes a store from each format to the next. A new store takes them all.
const STEPS: [&str; FORMAT as usize] = [include_str!("format_1.sql"), include_str!("format_2.sql")];

enum State {
    Missing,
    Empty,
    Ours,
}

/// Creates the store if there is none, upgrades it if it is old, and otherwise only reads.
pub(super) async fn prepare(db: &Client, schema: &Schema) -> Result<(), Failure> {
    let is_ours = matches!(state(db, schema).await?, State::Ours);
    if is_ours && format_after(db, schema, &lock_timeout()).await?.is_current() {
        return Ok(());
    }
    match bring_up_to_date(db, schema).await {
        // A replica, or a role that does not own the tables, can still read an older format.
        Err(Failure(error)) if is_ours && error.kind() == Kind::ReadOnly => {
            Ok(db.batch_execute("ROLLBACK").await?)
        }
        result => result,
    }
}

/// Starts a transaction that holds these locks.
pub(super) async fn begin(db: &Client, schema: &Schema, locks: &Locks) -> Result<(), Failure> {
    // Each wait has the whole patience. With the tables first, nobody holds a key while waiting for
    // one, which would make the next in line wait twice. The format's comes first, as in an upgrade.
    let locks = format!(
        "LOCK {schema}.harness_rig_format IN ACCESS SHARE MODE;
         LOCK {schema}.rows, {schema}.entries IN ROW EXCLUSIVE MODE; {}",
        locks.sql()
    );
    Ok(format_after(db, schema, &begin_with(&locks)).await?.check_writable()?)
}

/// In one transaction, so a crash leaves the schema as it was or wholly in our format.
async fn bring_up_to_date(db: &Client, schema: &Schema) -> Result<(), Failure> {
    db.batch_execute(&begin_with(Locks::schema(schema).sql())).await?;
    // Asked again, since another process may have done it all while we waited for the lock.
    let found = match state(db, schema).await? {
        // `IF NOT EXISTS` would need the right to create schemas even when this one exists.
        State::Missing => {
            db.batch_execute(&format!("CREATE SCHEMA {schema}")).await?;
            None
        }
        State::Empty => None,
        // Every write reads this table first. So the lock waits for an older release's writes
        // that are under way, and its later ones see the new format and stop.
        State::Ours => {
            Some(format_after(db, schema, &format!("LOCK {schema}.harness_rig_format;")).await?)
        }
    };
    let steps = steps_from(found, &STEPS);
    let finish = match found {
        None => format!("INSERT INTO harness_rig_format VALUES ({FORMAT})"),
        Some(_) => format!("UPDATE harness_rig_format SET version = {FORMAT}"),
    };
    db.batch_execute(&format!("SET LOCAL search_path = {schema}; {steps} {finish}")).await?;
    Ok(db.batch_execute("COMMIT").await?)
}

async fn state(db: &Client, schema: &Schema) -> Result<State, Failure> {
    let query = "SELECT count(relname), count(*) FILTER (WHERE relname = 'harness_rig_format')
        FROM pg_catalog.pg_namespace space LEFT JOIN pg_catalog.pg_class ON relnamespace = space.oid
        WHERE nspname = $1 GROUP BY space.oid";
    let Some(found) = db.query_typed_opt(query, &[(&schema.name(), Type::TEXT)]).await? else {
        return Ok(State::Missing);
    };
    match (found.try_get(0)?, found.try_get(1)?) {
        (0_i64, _) => Ok(State::Empty),
        (_, 0_i64) => Err(StoreError::new(Kind::NotAStore, "the schema holds other tables").into()),
        _ => Ok(State::Ours),
    }
}

/// Sends the statements and the question together, to save a round trip.
async fn format_after(db: &Client, schema: &Schema, statements: &str) -> Result<Format, Failure> {
    let query = format!("{statements} SELECT max(version) FROM {schema}.harness_rig_format");
    let replies = db.simple_query(&query).await?;
    let format = replies.iter().rev().find_map(|reply| match reply {
        SimpleQueryMessage::Row(row) => Some(row.try_get(0)),
        _ => None,
    });
    let format = format.transpose()?.flatten().and_then(|text| text.parse().ok());
    let missing = || StoreError::new(Kind::Corrupt, "it has no format version");
    Ok(Format::readable(format.ok_or_else(missing)?)?)
}

/// Whatever the server's defaults are: what we read once we have the locks is current, the commit
/// is durable, and a frozen process loses its locks. Nothing is set beyond the transaction, so a
/// pooler may share the connection.
fn begin_with(locks: &str) -> String {
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED; {}
         SET LOCAL idle_in_transaction_session_timeout = {};
         SELECT set_config('synchronous_commit', 'on', true)
             WHERE current_setting('synchronous_commit') = 'off'; {locks}",
        lock_timeout(),
        2 * PATIENCE.as_millis(),
    )
}

fn lock_timeout() -> String {
    format!("SET LOCAL lock_timeout = {};", PATIENCE.as_millis())
}
