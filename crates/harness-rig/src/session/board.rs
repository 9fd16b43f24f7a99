//! The gates that a person can see, and the news about them.
//!
//! A reader is told only about gates that it has been handed, so one that falls behind costs no
//! more memory than the gates that are open.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::contain::lock;
use crate::model::answer::Ending;
use crate::model::gate::{Gate, GateId};

/// A session's open gates, as a list and as a stream of news.
pub struct Gates {
    board: Arc<Board>,
    next_place: u64,
    news: (UnboundedSender<GateEvent>, UnboundedReceiver<GateEvent>),
}

/// News from [`Gates::next`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum GateEvent {
    /// This gate awaits an answer.
    Opened(Gate),
    /// A gate that was reported before its review ended now shows why that did not approve.
    Reviewed(Gate),
    /// A gate that was reported has ended, so its prompt can go.
    Ended(GateId, Ending),
}

#[derive(Default)]
pub(crate) struct Board {
    posts: Mutex<Posts>,
    changed: Notify,
}

#[derive(Default)]
struct Posts {
    by_place: BTreeMap<u64, (Gate, Vec<UnboundedSender<GateEvent>>)>,
    next_place: u64,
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
            {
                let mut posts = lock(&self.board.posts);
                if let Ok(event) = receiver.try_recv() {
                    return Some(event);
                }
                if posts.is_closed {
                    return None;
                }
                if let Some((place, (gate, readers))) =
                    posts.by_place.range_mut(self.next_place..).next()
                {
                    self.next_place = place + 1;
                    readers.retain(|reader| !reader.is_closed());
                    readers.push(sender.clone());
                    return Some(GateEvent::Opened(gate.clone()));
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
        Gates { board: self.clone(), next_place: 0, news: unbounded_channel() }
    }

    /// Shows a gate, and gives its place.
    pub(crate) fn post(&self, gate: Gate) -> u64 {
        let mut posts = lock(&self.posts);
        let place = posts.next_place;
        posts.next_place += 1;
        posts.by_place.insert(place, (gate, Vec::new()));
        self.changed.notify_waiters();
        place
    }

    pub(crate) fn update(&self, place: u64, gate: Gate, news: Option<GateEvent>) {
        if let Some((shown, readers)) = lock(&self.posts).by_place.get_mut(&place) {
            *shown = gate;
            tell(readers, news);
        }
    }

    pub(crate) fn remove(&self, place: u64, news: Option<GateEvent>) {
        if let Some((_, readers)) = lock(&self.posts).by_place.remove(&place) {
            tell(&readers, news);
        }
    }

    pub(crate) fn close(&self) {
        let mut posts = lock(&self.posts);
        posts.is_closed = true;
        posts.by_place.clear();
        self.changed.notify_waiters();
    }
}

fn tell(readers: &[UnboundedSender<GateEvent>], news: Option<GateEvent>) {
    for (reader, news) in readers.iter().zip(news.iter().cycle()) {
        // A reader that has gone needs no news.
        _ = reader.send(news.clone());
    }
}

impl fmt::Debug for Gates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gates").finish_non_exhaustive()
    }
}
