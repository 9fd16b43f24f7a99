//! Connects to the file, and makes sure that it is ours before anything is written.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use harness_rig::store::StoreErrorKind::{NotAStore, ReadOnly};
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags, Transaction, TransactionBehavior};

use super::{Failure, file};
use crate::sql::{FORMAT, PATIENCE, check_format};

/// SQLite's own wait backs off to 100 ms, which lets newcomers overtake whoever has waited longest.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// Marks the file's header as ours.
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"hrig");

/// These last as long as the connection. On macOS only `fullfsync` reaches the disk.
const SETTINGS: &str =
    "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
    PRAGMA journal_size_limit = 8388608; PRAGMA trusted_schema = OFF";

pub(super) fn connect(path: &Path) -> Result<Connection, Failure> {
    file::create_if_missing(path)?;
    if !fs::metadata(path)?.is_file() {
        return Err(Failure::new(NotAStore, "the path names a folder or a device"));
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(path, flags)?;
    // Even reading would leave a read-only log behind, which would outlast the repair of the file.
    if connection.is_readonly(MAIN_DB)? {
        return Err(Failure::new(ReadOnly, "the file cannot be opened for writing"));
    }
    wait_for_locks(&mut connection, Instant::now())?;
    connection.execute_batch(SETTINGS)?;

    if is_blank(&connection.transaction()?, path)? {
        create_tables(&mut connection, path)?;
    }
    use_log(&connection)?;
    Ok(connection)
}

/// The time runs from when the work was asked for. Otherwise each piece of work in a queue would
/// wait it out in turn, and the later ones would time out without naming the lock.
pub(super) fn wait_for_locks(
    connection: &mut Connection,
    asked_at: Instant,
) -> rusqlite::Result<()> {
    connection.busy_handler(Some(move |_| wait(asked_at)))
}

pub(super) fn format(transaction: &Transaction<'_>) -> rusqlite::Result<i32> {
    transaction.prepare_cached("PRAGMA user_version")?.query_one([], |row| row.get(0))
}

/// Whether the file is empty. If it is neither that nor a store that we can read, it is an error.
fn is_blank(transaction: &Transaction<'_>, path: &Path) -> Result<bool, Failure> {
    let id: i32 = transaction.query_one("PRAGMA application_id", [], |row| row.get(0))?;
    if id == APPLICATION_ID {
        check_format(format(transaction)?)?;
        return Ok(false);
    }
    // The transaction's lock keeps the length still. SQLite would take a file of one byte for empty.
    match fs::metadata(path)?.len() {
        0 => Ok(true),
        _ => Err(Failure::new(NotAStore, "the file holds something else")),
    }
}

/// The file goes from empty to a whole store in one transaction, so a crash leaves one or the other.
fn create_tables(connection: &mut Connection, path: &Path) -> Result<(), Failure> {
    file::make_private(path)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if is_blank(&transaction, path)? {
        transaction.execute_batch(include_str!("schema.sql"))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
    }
    Ok(transaction.commit()?)
}

/// With a write-ahead log a commit waits for the disk once, and readers never wait for it. The file
/// remembers the choice, so this seldom writes.
fn use_log(connection: &Connection) -> rusqlite::Result<()> {
    let since = Instant::now();
    loop {
        match connection.execute_batch("PRAGMA journal_mode = WAL") {
            // This statement upgrades a read lock, for which SQLite does not call the busy handler.
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && wait(since) => {}
            result => return result,
        }
    }
}

/// Pauses, and says whether to try again.
fn wait(since: Instant) -> bool {
    thread::sleep(POLL_INTERVAL);
    since.elapsed() < PATIENCE
}
