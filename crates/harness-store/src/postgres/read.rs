//! The queries. Each is one unnamed statement: one round trip, one snapshot, and no state that a
//! pooler could lose.

use harness_rig::store::{Entry, EntryFilter, Row, Scan, StoredEntry, Tags};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Error};

use super::failure::Failure;
use super::schema::Schema;
use crate::sql::{Parameter, ROW_COLUMNS, Select};

pub(super) async fn get(
    db: &Client,
    schema: &Schema,
    scope: &str,
    keys: &[String],
) -> Result<Vec<Row>, Failure> {
    let query =
        format!("SELECT {ROW_COLUMNS} FROM {schema}.rows WHERE scope = $1 AND key = ANY($2)");
    let found = db.query_typed(&query, &[(&scope, Type::TEXT), (&keys, Type::TEXT_ARRAY)]).await?;
    Ok(found.iter().map(row).collect::<Result<_, _>>()?)
}

pub(super) async fn scan(db: &Client, schema: &Schema, scan: &Scan) -> Result<Vec<Row>, Failure> {
    all(db, Select::rows(&format!("{schema}.rows"), scan), row).await
}

pub(super) async fn entries(
    db: &Client,
    schema: &Schema,
    filter: &EntryFilter,
) -> Result<Vec<StoredEntry>, Failure> {
    let table = format!("{schema}.entries");
    all(db, Select::entries(&table, &table, filter), entry).await
}

pub(super) async fn scopes(db: &Client, schema: &Schema) -> Result<Vec<String>, Failure> {
    all(db, Select::scopes(&format!("{schema}.rows")), |found| found.try_get(0)).await
}

async fn all<T>(
    db: &Client,
    select: Select<'_>,
    decode: fn(&tokio_postgres::Row) -> Result<T, Error>,
) -> Result<Vec<T>, Failure> {
    let parameters: Vec<_> = select.parameters.iter().map(typed).collect();
    let found = db.query_typed(&select.text, &parameters).await?;
    Ok(found.iter().map(decode).collect::<Result<_, _>>()?)
}

fn typed<'a>(parameter: &'a Parameter<'_>) -> (&'a (dyn ToSql + Sync), Type) {
    match parameter {
        Parameter::Text(text) => (text, Type::TEXT),
        Parameter::Integer(integer) => (integer, Type::INT8),
    }
}

fn row(found: &tokio_postgres::Row) -> Result<Row, Error> {
    Ok(Row {
        key: found.try_get("key")?,
        session: found.try_get("session")?,
        shelf: found.try_get("shelf")?,
        version: found.try_get("version")?,
        bytes: found.try_get("bytes")?,
    })
}

fn entry(found: &tokio_postgres::Row) -> Result<StoredEntry, Error> {
    let tags = Tags {
        session: found.try_get("session")?,
        label: found.try_get("label")?,
        decision: found.try_get("decision")?,
        decider: found.try_get("decider")?,
        approver: found.try_get("approver")?,
    };
    let entry = Entry { time: found.try_get("time")?, tags, bytes: found.try_get("bytes")? };
    Ok(StoredEntry { position: found.try_get("position")?, scope: found.try_get("scope")?, entry })
}
