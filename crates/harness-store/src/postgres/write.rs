//! The transactions that write. Each takes all its locks before it reads.

use harness_rig::store::Batch;
use tokio_postgres::Client;
use tokio_postgres::types::{ToSql, Type};

use super::failure::Failure;
use super::locks::Locks;
use super::notices::Notice;
use super::schema::Schema;
use super::{format, read};
use crate::sql::{ENTRY_COLUMNS, PRUNE_STEP, ROW_COLUMNS};

/// Returns whether the expectations held, and so whether the batch was applied.
pub(super) async fn commit(db: &Client, schema: &Schema, batch: &Batch) -> Result<bool, Failure> {
    let Batch { scope, expects, puts, deletes, entries } = batch;
    // Every part of one statement sees the rows as they were before it.
    let statement = format!(
        "WITH deleted AS (
             DELETE FROM {schema}.rows WHERE scope = $1 AND key = ANY($4)
         ), put AS (
             INSERT INTO {schema}.rows (scope, {ROW_COLUMNS}) SELECT $1, * FROM unnest($5, $6, $7, $8, $9)
             ON CONFLICT (scope, key) DO UPDATE SET (session, shelf, version, bytes) =
                 (excluded.session, excluded.shelf, excluded.version, excluded.bytes)
         ), appended AS (
             INSERT INTO {schema}.entries ({ENTRY_COLUMNS})
             SELECT $1, * FROM unnest($10, $11, $12, $13, $14, $15, $16)
         )
         SELECT NOT EXISTS (
             SELECT FROM unnest($2, $3) AS expected (key, version)
             WHERE version IS DISTINCT FROM
                 (SELECT version FROM {schema}.rows WHERE scope = $1 AND key = expected.key)
         )"
    );
    let parameters: [(&(dyn ToSql + Sync), Type); 16] = [
        (scope, Type::TEXT),
        (&column(expects, |(key, _)| key), Type::TEXT_ARRAY),
        (&column(expects, |(_, version)| version), Type::INT8_ARRAY),
        (deletes, Type::TEXT_ARRAY),
        (&column(puts, |row| &row.key), Type::TEXT_ARRAY),
        (&column(puts, |row| &row.session), Type::TEXT_ARRAY),
        (&column(puts, |row| &row.shelf), Type::TEXT_ARRAY),
        (&column(puts, |row| &row.version), Type::INT8_ARRAY),
        (&column(puts, |row| &row.bytes), Type::BYTEA_ARRAY),
        (&column(entries, |entry| &entry.time), Type::INT8_ARRAY),
        (&column(entries, |entry| &entry.tags.session), Type::TEXT_ARRAY),
        (&column(entries, |entry| &entry.tags.label), Type::TEXT_ARRAY),
        (&column(entries, |entry| &entry.tags.decision), Type::TEXT_ARRAY),
        (&column(entries, |entry| &entry.tags.decider), Type::TEXT_ARRAY),
        (&column(entries, |entry| &entry.tags.approver), Type::TEXT_ARRAY),
        (&column(entries, |entry| &entry.bytes), Type::BYTEA_ARRAY),
    ];
    format::begin(db, schema, &Locks::batch(schema, batch)).await?;
    let held = db.query_typed_one(&statement, &parameters).await?.try_get(0)?;
    if held {
        Notice::of_batch(schema, batch).commit(db).await?;
    } else {
        db.batch_execute("ROLLBACK").await?;
    }
    Ok(held)
}

fn column<T, U>(items: &[T], field: fn(&T) -> &U) -> Vec<&U> {
    items.iter().map(field).collect()
}

pub(super) async fn prune(
    db: &Client,
    schema: &Schema,
    shelf: &str,
    before: i64,
) -> Result<u64, Failure> {
    let idle = format!(
        "SELECT DISTINCT session FROM {schema}.rows AS listed
         WHERE scope = $1 AND shelf = $2 AND session IS NOT NULL AND NOT EXISTS (
             SELECT FROM {schema}.entries WHERE scope = $1 AND session = listed.session AND time >= $3
         )"
    );
    // The search takes no lock, so a session may have come to life since: it is asked again.
    let delete = format!(
        "WITH idle AS ({idle} AND session = ANY($4)), its_rows AS (
             DELETE FROM {schema}.rows WHERE scope = $1 AND session = ANY(ARRAY(TABLE idle))
         ), its_entries AS (
             DELETE FROM {schema}.entries WHERE scope = $1 AND session = ANY(ARRAY(TABLE idle))
         )
         TABLE idle"
    );
    let mut deleted = 0;
    for scope in read::scopes(db, schema).await? {
        let search: [(&(dyn ToSql + Sync), Type); 3] =
            [(&scope, Type::TEXT), (&shelf, Type::TEXT), (&before, Type::INT8)];
        for step in db.query_typed(&idle, &search).await?.chunks(PRUNE_STEP) {
            let sessions: Vec<&str> =
                step.iter().map(|found| found.try_get(0)).collect::<Result<_, _>>()?;
            let parameters = [&search[..], &[(&sessions, Type::TEXT_ARRAY)]].concat();
            format::begin(db, schema, &Locks::scope(schema, &scope)).await?;
            deleted += db.execute_typed(&delete, &parameters).await?;
            Notice::of_any_row(schema).commit(db).await?;
        }
    }
    Ok(deleted)
}
