//! Deleting old sessions.

use harness_rig::store::{Batch, Entry};

use super::kit::*;

pub(super) async fn only_idle_sessions_on_the_shelf_are_deleted(a: Handle, b: Handle) -> Outcome {
    let rows = [
        row_of("idle", "idle 1", SHELF),
        row_of("idle", "idle 2", SHELF),
        row_of("idle", "idle 3", "other"),
        row_of("silent", "silent", SHELF),
        row_of("recent", "recent", SHELF),
        row_of("elsewhere", "elsewhere", "other"),
        row("no session", 1),
    ];
    let entries = [("idle", 99), ("recent", 100), ("recent", 1), ("elsewhere", 2), ("no rows", 3)];
    let mut entries = entries.map(|(session, time)| entry(session, time)).to_vec();
    entries.push(Entry { time: 4, ..Entry::default() });
    a.commit(&Batch { entries, ..put(rows) }).await?;
    // Sessions of the same names, one of them idle only here and one only there.
    let namesakes = put([row_of("idle", "idle", SHELF), row_of("recent", "recent", SHELF)]);
    let entries = vec![entry("idle", 101), entry("recent", 5)];
    a.commit(&Batch { scope: "second".into(), entries, ..namesakes }).await?;

    same("sessions deleted", b.prune(SHELF, 100).await?, 3)?;
    same("the shelf", keys(&a, whole(SHELF)).await?, ["no session", "recent"])?;
    same("another shelf", keys(&a, whole("other")).await?, ["elsewhere"])?;
    let second = get(&a, "second", &["idle", "recent"]).await?;
    same("another scope", second, [row_of("idle", "idle", SHELF)])?;
    same("the journal", times(&a, everything()).await?, [100, 1, 2, 3, 4, 101])?;
    same("sessions deleted again", b.prune(SHELF, 100).await?, 0)
}

pub(super) async fn many_sessions_are_deleted_at_once(a: Handle, b: Handle) -> Outcome {
    for scope in [SCOPE, "second"] {
        let mut batch = Batch { scope: scope.into(), ..Batch::default() };
        for number in 0..450 {
            let session = format!("{number:03}");
            batch.puts.push(row_of(&session, &session, SHELF));
            batch.entries.push(entry(&session, i64::from(number < 150)));
        }
        a.commit(&batch).await?;
    }
    same("sessions deleted", b.prune(SHELF, 1).await?, 600)?;
    same("entries left", times(&a, everything()).await?, [1; 300])?;
    same("sessions deleted later", b.prune(SHELF, 2).await?, 300)?;
    same("scopes left", a.scopes().await?, [""; 0])
}

pub(super) async fn positions_are_never_reused(a: Handle, b: Handle) -> Outcome {
    let batch = Batch { entries: vec![entry("s", 1)], ..put([row_of("s", "key", SHELF)]) };
    a.commit(&batch).await?;
    let old = journal(&a).await?.pop().map(|stored| stored.position);
    same("sessions deleted", a.prune(SHELF, 2).await?, 1)?;
    b.commit(&batch).await?;
    let new = journal(&a).await?.pop().map(|stored| stored.position);
    same("the new position is above the deleted one", new > old, true)
}
