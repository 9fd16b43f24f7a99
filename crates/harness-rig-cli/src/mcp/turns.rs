//! Where turns begin. A server is never told that the user spoke, so a pause has to stand for that.

use std::time::{Duration, Instant};

use harness_rig::{Session, SessionError, Turn};
use tokio::sync::{Mutex, watch};

pub(super) struct Turns {
    session: Session,
    idle_period: Duration,
    current: Mutex<Option<Turn>>,
    last_activity: watch::Sender<Instant>,
}

impl Turns {
    pub(super) fn new(session: Session, idle_period: Duration) -> Self {
        let last_activity = watch::Sender::new(Instant::now());
        Self { session, idle_period, current: Mutex::default(), last_activity }
    }

    /// The turn of a call that has just arrived.
    pub(super) async fn current(&self) -> Result<Turn, SessionError> {
        let mut current = self.current.lock().await;
        let pause = self.last_activity.send_replace(Instant::now()).elapsed();
        let turn = match current.take() {
            Some(turn) if pause < self.idle_period => turn,
            // The user's words are unknown, and so they authorize nothing.
            _ => self.session.turn("").await?,
        };
        Ok(current.insert(turn).clone())
    }

    pub(super) fn note_activity(&self) {
        self.last_activity.send_replace(Instant::now());
    }
}
