//! Places where one task waits for one value from another.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::oneshot;

/// A key is taken until its [`Slot`] is dropped, and can be filled once.
pub(super) struct Slots<K, V>(Arc<Mutex<Senders<K, V>>>);

type Senders<K, V> = HashMap<K, Option<oneshot::Sender<V>>>;

pub(super) struct Slot<K: Eq + Hash, V> {
    slots: Slots<K, V>,
    key: K,
    value: oneshot::Receiver<V>,
}

impl<K: Clone + Eq + Hash, V> Slots<K, V> {
    /// `None` if the key is taken.
    pub(super) fn reserve(&self, key: K) -> Option<Slot<K, V>> {
        let (sender, value) = oneshot::channel();
        match self.senders().entry(key.clone()) {
            Entry::Occupied(_) => return None,
            Entry::Vacant(place) => place.insert(Some(sender)),
        };
        Some(Slot { slots: Self(self.0.clone()), key, value })
    }

    /// Gives the value back if nothing waits for it.
    pub(super) fn fill(&self, key: &K, value: V) -> Result<(), V> {
        let sender = self.senders().get_mut(key).and_then(Option::take);
        match sender {
            Some(sender) => sender.send(value),
            None => Err(value),
        }
    }
}

impl<K, V> Slots<K, V> {
    fn senders(&self) -> MutexGuard<'_, Senders<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<K, V> Default for Slots<K, V> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Eq + Hash, V> Slot<K, V> {
    /// Waits for the value, and never ends a second time. Dropping the future loses nothing.
    pub(super) async fn filled(&mut self) -> V {
        if !self.value.is_terminated()
            && let Ok(value) = (&mut self.value).await
        {
            return value;
        }
        std::future::pending().await
    }
}

impl<K: Eq + Hash, V> Drop for Slot<K, V> {
    fn drop(&mut self) {
        self.slots.senders().remove(&self.key);
    }
}
