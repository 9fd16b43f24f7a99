//! Commits many batches in one transaction, so that they wait for the disk once.
//!
//! Invariant: each batch gets the answer that it would have got alone, in its place in the queue,
//! and gets it only when all that the answer rests on is durable.

use std::time::Instant;

use harness_rig::store::{StoreError, StoreErrorKind};
use rusqlite::Connection;
use tokio::sync::oneshot;

use super::failure::Failure;
use super::names::Names;
use super::watch::Watch;
use super::write::Packed;
use super::{open, write};

pub(super) struct Commit {
    pub(super) batch: Packed,
    pub(super) asked_at: Instant,
    pub(super) reply: oneshot::Sender<Result<(), StoreError>>,
}

/// Why a whole transaction failed.
enum Failed {
    /// Nothing was written, and any one of its batches may be the cause.
    Cleanly(StoreError),
    /// The disk failed under the commit, which may have reached it all the same. Another try could
    /// write a batch twice, or call a conflict on one that was written.
    Doubtfully(StoreError),
}

pub(super) fn commit(db: &mut Connection, commits: Vec<Commit>, watch: &Watch) {
    match together(db, &commits) {
        Ok(answers) => {
            for (Commit { batch, reply, .. }, answer) in commits.into_iter().zip(answers) {
                _ = reply.send(answer.inspect(|()| watch.committed(batch.batch())));
            }
        }
        // Even a conflict is void now, since it may have been with a batch that was rolled back.
        Err(Failed::Cleanly(_)) if commits.len() > 1 => {
            commits.into_iter().for_each(|alone| commit(db, vec![alone], watch));
        }
        Err(Failed::Cleanly(error) | Failed::Doubtfully(error)) => {
            commits.into_iter().for_each(|it| _ = it.reply.send(Err(error.clone())));
        }
    }
}

fn together(
    db: &mut Connection,
    commits: &[Commit],
) -> Result<Vec<Result<(), StoreError>>, Failed> {
    let Some(oldest) = commits.first() else { return Ok(Vec::new()) };
    let cleanly = |failure: Failure| Failed::Cleanly(failure.0);
    open::wait_for_locks(db, oldest.asked_at).map_err(|error| cleanly(error.into()))?;
    let transaction = write::begin(db).map_err(cleanly)?;
    let (mut answers, mut names) = (Vec::with_capacity(commits.len()), Names::new(&transaction));
    for Commit { batch, reply, .. } in commits {
        // Asked only now that we have the lock, so that few writes land after their caller gave up.
        let applied =
            !reply.is_closed() && write::apply(&transaction, &mut names, batch).map_err(cleanly)?;
        answers.push(if applied { Ok(()) } else { Err(StoreError::conflict()) });
    }
    match transaction.commit().map_err(Failure::from) {
        Ok(()) => Ok(answers),
        Err(Failure(error)) if error.kind() == StoreErrorKind::Full => Err(Failed::Cleanly(error)),
        Err(Failure(error)) => Err(Failed::Doubtfully(error)),
    }
}
