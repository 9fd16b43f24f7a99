//! The two ways in which a host stops a session. Both take calls' locks.

use std::sync::Arc;

use super::shared::Shared;
use super::watch::{flush, nudge};
use crate::model::answer::Ending;
use crate::model::error::{SessionError, Stop};

pub(super) async fn suspend(shared: Arc<Shared>) -> Result<(), SessionError> {
    shared.memory.stop(Stop::Suspended);
    let flushed = finish_writing(&shared).await;
    shared.memory.release(None, |gate| gate.is_abandoned);
    nudge(&shared);
    flushed
}

pub(super) async fn close(shared: Arc<Shared>) -> Result<(), SessionError> {
    let stop = shared.memory.stop(Stop::Closed);
    if stop != Stop::Closed {
        return Err(stop.into());
    }
    let closed = async {
        finish_writing(&shared).await?;
        shared.ledger.close().await
    }
    .await;
    shared.memory.release(closed.is_ok().then_some(&Ending::SessionClosed), |_| false);
    nudge(&shared);
    closed
}

/// Waits for the writes that began before the stop, and then stores what they have left owing.
async fn finish_writing(shared: &Arc<Shared>) -> Result<(), SessionError> {
    for signals in shared.memory.select(|call| (call.visitors > 0).then(|| call.signals.clone())) {
        drop(signals.lock.lock().await);
    }
    Ok(flush(shared).await?)
}
