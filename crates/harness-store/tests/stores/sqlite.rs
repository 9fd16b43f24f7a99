//! The file: who can read it, and what happens when it is not as it should be.

use std::fs;

use harness_rig::store::Store;
use harness_rig::store::StoreErrorKind::{Corrupt, Locked, NotAStore, Unreachable};
use harness_store::SqliteStore;
use libtest_mimic::Trial;

use crate::support::child::Child;
use crate::support::{Backend, Place, create, created, fails, trials};

pub(crate) fn trials() -> Vec<Trial> {
    let on_any_system = trials![[Backend::Sqlite];
        a_closed_store_is_one_file,
        opening_and_reading_write_nothing_and_wait_for_no_writer,
        other_files_are_refused_and_left_alone,
        a_path_that_cannot_be_a_file_is_refused,
        a_locked_store_says_so_and_does_not_block_the_runtime,
        a_damaged_file_is_corrupt_and_left_alone,
        a_backup_opens,
        deleted_sessions_leave_no_trace_in_the_file,
    ];
    #[cfg(target_os = "linux")]
    let on_linux = trials![[Backend::Sqlite];
        only_the_owner_has_access,
        a_read_only_file_says_so_and_works_again_once_repaired,
    ];
    #[cfg(not(target_os = "linux"))]
    let on_linux = Vec::new();
    on_any_system.into_iter().chain(on_linux).collect()
}

/// Has another process write to the store and close it.
fn write_and_close(place: &Place, key: &str) {
    assert_eq!(Child::start("opener", place).ask_last(key), "written");
}

async fn a_closed_store_is_one_file(place: &Place) {
    write_and_close(place, "key");
    let files = place.folder().read_dir().unwrap().map(|file| file.unwrap().path());
    let with_data: Vec<_> = files.filter(|it| it.metadata().unwrap().len() > 0).collect();
    assert_eq!(with_data, [place.file()]);
}

#[cfg(target_os = "linux")]
async fn only_the_owner_has_access(place: &Place) {
    use std::os::unix::fs::PermissionsExt;
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(place.file(), "").unwrap();
    fs::set_permissions(place.file(), fs::Permissions::from_mode(0o644)).unwrap();

    for path in [place.file(), place.folder().join("new/f\u{f6}lder ?#/store.db")] {
        let store = SqliteStore::open(&path).await.unwrap();
        assert_eq!(store.path(), path);
        store.commit(&create("key")).await.unwrap();
        for extension in ["db", "db-wal", "db-shm"] {
            assert_eq!(mode(&path.with_extension(extension)), 0o600, "{extension}");
        }
    }
    assert_eq!(mode(&place.folder().join("new")), 0o700);
}

async fn opening_and_reading_write_nothing_and_wait_for_no_writer(place: &Place) {
    write_and_close(place, "key");
    let writer = place.sqlite();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    let modified = fs::metadata(place.file()).unwrap().modified().unwrap();

    assert_eq!(created(&place.open().await).await, ["key"]);
    assert_eq!(fs::metadata(place.file()).unwrap().modified().unwrap(), modified);
    assert_eq!(fs::metadata(place.file().with_extension("db-wal")).unwrap().len(), 0);
}

async fn other_files_are_refused_and_left_alone(place: &Place) {
    let check = async || {
        let state =
            || (fs::read(place.file()).unwrap(), place.file().metadata().unwrap().permissions());
        let before = state();
        fails(place.try_open().await, NotAStore);
        assert!(state() == before, "the file was changed");
        assert_eq!(place.folder().read_dir().unwrap().count(), 1);
        fs::remove_file(place.file()).unwrap();
    };
    for contents in ["\n", "notes", &"notes\n".repeat(5000), &"\0".repeat(8192)] {
        fs::write(place.file(), contents).unwrap();
        check().await;
    }
    for sql in [
        "CREATE TABLE rows (name)",
        "PRAGMA journal_mode = WAL; CREATE TABLE notes (text); PRAGMA user_version = 1",
        "PRAGMA application_id = 7",
        "CREATE TABLE gone (name); DROP TABLE gone",
    ] {
        place.execute(sql).await;
        check().await;
    }
}

async fn a_path_that_cannot_be_a_file_is_refused(place: &Place) {
    assert!(fails(SqliteStore::open(place.folder()).await, NotAStore).contains("a folder"));
    fails(SqliteStore::open("").await, Unreachable);
    fs::write(place.file(), "notes").unwrap();
    fails(SqliteStore::open(place.file().join("store.db")).await, Unreachable);
}

async fn a_locked_store_says_so_and_does_not_block_the_runtime(place: &Place) {
    let (store, batch) = (place.open().await, create("key"));
    let other = place.sqlite();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    fails(store.commit(&batch).await, Locked);

    // One task does both, so a commit that blocked it would never see the lock released.
    let release = async {
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        other.execute_batch("ROLLBACK").unwrap();
    };
    tokio::join!(store.commit(&batch), release).0.unwrap();
    assert_eq!(created(&store).await, ["key"]);
}

#[cfg(target_os = "linux")]
async fn a_read_only_file_says_so_and_works_again_once_repaired(place: &Place) {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    use std::os::unix::process::CommandExt;
    const NOBODY: u32 = 65534;
    // Permissions do not bind root. The link works even if the user cannot reach the program.
    let is_root = place.folder().metadata().unwrap().uid() == 0;
    chown(place.folder(), is_root.then_some(NOBODY), None).unwrap();
    let write = |key: &str| {
        let mut command = std::process::Command::new("/proc/self/exe");
        if is_root {
            command.uid(NOBODY);
        }
        Child::start_with(command, "opener", place).ask_last(key)
    };
    assert_eq!(write("old"), "written");
    for (path, mode) in [(&*place.file(), 0o400), (place.folder(), 0o500)] {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        assert_eq!(write("refused"), "the store is read-only");
        fs::set_permissions(path, fs::Permissions::from_mode(mode | 0o200)).unwrap();
    }
    assert_eq!(write("new"), "written");
    assert_eq!(created(&place.open().await).await, ["old", "new"]);
}

async fn a_damaged_file_is_corrupt_and_left_alone(place: &Place) {
    write_and_close(place, "old");
    let whole = fs::read(place.file()).unwrap();
    let overwritten = [&whole[..4096], &vec![0xAA; whole.len() - 4096]].concat();
    for (name, damaged) in [("cut", &whole[..5000]), ("overwritten", &overwritten)] {
        let path = place.folder().join(name);
        fs::write(&path, damaged).unwrap();
        fails(
            async { SqliteStore::open(&path).await?.commit(&create("new")).await }.await,
            Corrupt,
        );
        assert!(fs::read(&path).unwrap() == damaged, "the file was changed");
    }
}

async fn a_backup_opens(place: &Place) {
    let store = place.open().await;
    store.commit(&create("key")).await.unwrap();
    let copy = place.folder().join("copy.db");
    place.sqlite().execute("VACUUM INTO ?", [copy.to_str()]).unwrap();
    assert_eq!(created(&SqliteStore::open(copy).await.unwrap()).await, ["key"]);
}

async fn deleted_sessions_leave_no_trace_in_the_file(place: &Place) {
    write_and_close(place, "key");
    let store = place.open().await;
    let mut batch = create("forget me");
    batch.entries[0].tags.session = Some("forget me".into());
    batch.entries[0].tags.label = Some("my label".into());
    batch.entries[0].bytes = "my record ".repeat(9).into();
    store.commit(&batch).await.unwrap();
    let are_there = || {
        place.sqlite().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        let text = crate::support::unpacked::text_of(&place.file());
        ["forget me", "my label", "my record my record"].map(|it| text.contains(it))
    };
    assert_eq!(are_there(), [true; 3]);
    store.prune("shelf", i64::MAX).await.unwrap();
    assert_eq!(are_there(), [false; 3]);
}
