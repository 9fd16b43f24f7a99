//! The gates that a person can see, and the news about them.
//!
//! A reader is told only about gates that it has been handed, so one that falls behind costs no
//! more memory than the gates that are open.

use std::{collections::BTreeMap, sync::Arc, sync::Mutex};

use tokio::sync::Notify;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::contain::lock;
use crate::model::{Gate, GateEvent};

/// A session's open gates, as a list and as a stream of news.
///
/// ```
/// # use harness_rig::*;
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), harness_gate::BoxError> {
/// # let session = Rig::define().build()?.session("/ws").open().await?;
/// # let turn = session.turn("").await?;
/// # let call = ToolCall::new("ping", serde_json::json!({}));
/// # let _ = turn.submit(call).await?;
/// let mut gates = session.gates();
/// while let Some(event) = gates.next().await {
///     match event {
///         GateEvent::Opened(gate) => session.respond(gate.id(), Choice::Deny).await?,
///         GateEvent::Ended(id, _) => println!("take down the prompt for {id}"),
///         _ => {}
///     }
/// #   session.close().await?;
/// }
/// # Ok(()) }
/// ```
///
/// The easy mistake is to overlook [`GateEvent::Ended`]. A gate can end without its person: by
/// review, by a rule, or at its deadline.
pub struct Gates {
    board: Arc<Board>,
    /// The first place that it has not been handed.
    next: u64,
    news: (UnboundedSender<GateEvent>, UnboundedReceiver<GateEvent>),
}

#[derive(Default)]
pub(crate) struct Board {
    posts: Mutex<Posts>,
    changed: Notify,
}

#[derive(Default)]
struct Posts {
    by_place: BTreeMap<u64, (Gate, Vec<UnboundedSender<GateEvent>>)>,
    last_place: u64,
    is_closed: bool,
}

impl Gates {
    /// The gates that await an answer now, oldest first.
    pub fn list(&self) -> Vec<Gate> {
        lock(&self.board.posts).by_place.values().map(|(gate, _)| gate.clone()).collect()
    }

    /// The next news, starting with the gates that are already open. A gate that ends before its
    /// turn comes is skipped. Gives `None` once the session is closed, suspended or dropped.
    ///
    /// Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<GateEvent> {
        let (sender, receiver) = &mut self.news;
        loop {
            let changed = self.board.changed.notified();
            match &mut *lock(&self.board.posts) {
                // Under the lock, so that no news is lost to a close.
                _ if let Ok(event) = receiver.try_recv() => return Some(event),
                Posts { is_closed: true, .. } => return None,
                Posts { by_place, .. } => {
                    if let Some((place, (gate, readers))) = by_place.range_mut(self.next..).next() {
                        self.next = place + 1;
                        readers.retain(|reader| !reader.is_closed());
                        readers.push(sender.clone());
                        return Some(GateEvent::Opened(gate.clone()));
                    }
                }
            }
            tokio::select! {
                event = receiver.recv() => return event,
                () = changed => {}
            }
        }
    }
}

impl Board {
    pub(crate) fn reader(self: &Arc<Self>) -> Gates {
        Gates { board: self.clone(), next: 0, news: unbounded_channel() }
    }

    /// Shows a gate, and gives its place.
    pub(crate) fn post(&self, gate: Gate) -> u64 {
        let Posts { by_place, last_place, .. } = &mut *lock(&self.posts);
        *last_place += 1;
        by_place.insert(*last_place, (gate, Vec::new()));
        self.changed.notify_waiters();
        *last_place
    }

    /// Shows the gate as it is now, or takes it down, and tells those who have been handed it.
    pub(crate) fn update(&self, place: u64, gate: Option<Gate>, news: Option<GateEvent>) {
        let by_place = &mut lock(&self.posts).by_place;
        let Some((_, mut readers)) = by_place.remove(&place) else { return };
        readers.retain(|reader| news.clone().is_none_or(|news| reader.send(news).is_ok()));
        by_place.extend(gate.map(|gate| (place, (gate, readers))));
    }

    pub(crate) fn close(&self) {
        *lock(&self.posts) = Posts { is_closed: true, ..Posts::default() };
        self.changed.notify_waiters();
    }
}

debug_only!(Gates, |_|);
