//! Connects to the file, and makes sure that it is ours before anything is written.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use harness_rig::store::StoreErrorKind::{NotAStore, ReadOnly};
use rusqlite::TransactionBehavior::Immediate;
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags, Transaction};

use super::failure::Failure;
use super::file;
use crate::sql::{FORMAT, Format, PATIENCE, steps_from};

/// SQLite's own wait backs off to 100 ms, which lets newcomers overtake whoever has waited longest.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// Marks the file's header as ours.
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"hrig");

/// What takes a store from each format to the next. A new store takes them all.
const STEPS: [&str; FORMAT as usize] = [include_str!("format_1.sql"), include_str!("format_2.sql")];

/// These last as long as the connection, but for the size of pages, which only a new file takes. A commit
/// writes some ten pages for a few short rows, so they are small. On macOS only `fullfsync` reaches the disk.
const SETTINGS: &str = "PRAGMA page_size = 2048;
    PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
    PRAGMA cache_size = -8192; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 16777216;
    PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY";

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

    let found = format_if_any(&connection.transaction()?, path)?;
    let _turn = found.is_none_or(|format| !format.is_current()).then(|| file::queue(path));
    match found {
        None => bring_up_to_date(begin_creating(&mut connection, path)?, path)?,
        Some(format) if format.is_current() => {}
        Some(_) => bring_up_to_date(connection.transaction_with_behavior(Immediate)?, path)?,
    }
    use_log(&connection)?;
    Ok(connection)
}

pub(super) fn connect_to_read(path: &Path) -> Result<Connection, Failure> {
    // To read beside a log, SQLite would make one, and an index for it.
    let has_log = fs::metadata(file::beside(path, "-wal")).is_ok_and(|log| log.len() > 0);
    let name = path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}"));
    let uri = format!("file:{}?immutable={}", String::from_iter(name), u8::from(!has_log));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(uri, flags)?;
    wait_for_locks(&mut connection, Instant::now())?;
    connection.execute_batch("PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY")?;
    format_if_any(&connection.transaction()?, path)?
        .ok_or(Failure::new(NotAStore, "the file is empty"))?;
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

pub(super) fn format(transaction: &Connection) -> Result<Format, Failure> {
    let found = transaction.prepare_cached("PRAGMA user_version")?.query_one([], |row| row.get(0));
    Ok(Format::readable(found?)?)
}

/// Nothing if the file is empty. If it is neither that nor a store that we can read, it is an error.
fn format_if_any(transaction: &Transaction<'_>, path: &Path) -> Result<Option<Format>, Failure> {
    let id: i32 = transaction.query_one("PRAGMA application_id", [], |row| row.get(0))?;
    if id == APPLICATION_ID {
        return format(transaction).map(Some);
    }
    // The transaction's lock keeps the length still. SQLite would take a file of one byte for empty.
    match fs::metadata(path)?.len() {
        0 => Ok(None),
        _ => Err(Failure::new(NotAStore, "the file holds something else")),
    }
}

/// Starts the transaction that makes a store of an empty file.
fn begin_creating<'a>(db: &'a mut Connection, path: &Path) -> Result<Transaction<'a>, Failure> {
    file::make_private(path)?;
    let transaction = db.transaction()?;
    // This lets the file shrink. It counts only if it is what takes the write lock, and outside a
    // transaction it would commit a header that is neither empty nor ours.
    transaction.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?;
    Ok(transaction)
}

/// In one transaction, so a crash leaves the file as it was or wholly in our format.
fn bring_up_to_date(transaction: Transaction<'_>, path: &Path) -> Result<(), Failure> {
    // Asked again, since another process may have done it all while we waited for the lock.
    let found = format_if_any(&transaction, path)?;
    if found.is_some_and(Format::is_current) {
        return Ok(());
    }
    transaction.execute_batch(&steps_from(found, &STEPS))?;
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", FORMAT)?;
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
    // Most locks are held for less than the interval, so the first pauses are shorter.
    thread::sleep(since.elapsed().clamp(POLL_INTERVAL / 5, POLL_INTERVAL));
    since.elapsed() < PATIENCE
}
