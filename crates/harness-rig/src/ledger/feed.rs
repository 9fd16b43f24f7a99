//! The gates of a scope or of a whole store, as a stream, for a process that has no session.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::{slice, sync::Arc, time::Duration};

use super::{codec::decode, handle::Ledger, rows::key, rows::shelf, scope::Scope};
use crate::model::*;
use crate::store::Row;

const POLL: Duration = Duration::from_millis(250);

/// News of the gates that a person must see, whichever process opened them.
///
/// It starts with those that are open. A gate is not announced while review may still approve it, nor
/// if it ends before it is noticed.
///
/// ```
/// # use harness_rig::*;
/// # async fn notify(ledger: Ledger) -> Result<(), harness_gate::BoxError> {
/// let mut gates = ledger.gates();
/// loop {
///     match gates.next().await? {
///         (scope, GateEvent::Opened(gate)) => println!("in {}:\n{gate}", scope.name()),
///         (_, GateEvent::Ended(id, ending)) => println!("{id}: {ending}"),
///         _ => {}
///     }
/// }
/// # }
/// ```
///
/// The easy mistake is to take `Opened` for something that happens once. A new stream, as after a
/// restart, announces every open gate again, so go by the gate's id.
pub struct GateFeed {
    ledger: Ledger,
    only: Option<Scope>,
    seen: BTreeMap<Arc<str>, Seen>,
    news: VecDeque<(Scope, GateEvent)>,
}

/// One scope's open gates, as of one version of its row of news.
#[derive(Default)]
struct Seen {
    version: Option<i64>,
    /// When one of them changes without a write: at its deadline, or as its review runs out of time.
    due_at: Time,
    gates: HashMap<String, Watched>,
}

#[derive(Clone)]
struct Watched {
    version: i64,
    facts: Arc<GateFacts>,
    is_announced: bool,
}

impl Ledger {
    /// The gates of every scope, as a stream. It looks four times a second, with a read for each scope.
    pub fn gates(&self) -> GateFeed {
        GateFeed { ledger: self.clone(), only: None, seen: [].into(), news: [].into() }
    }

    /// [`Scope::gate`], in whichever scope has it.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn gate(&self, id: GateId) -> StoreResult<Option<(Scope, Gate, Option<Ending>)>> {
        for scope in self.scopes().await? {
            if let Some((gate, ending)) = scope.gate(id).await? {
                return Ok(Some((scope, gate, ending)));
            }
        }
        Ok(None)
    }
}

impl Scope {
    /// The gates of all its sessions, as a stream.
    pub fn gates(&self) -> GateFeed {
        GateFeed { only: Some(self.clone()), ..self.ledger.gates() }
    }

    /// The gate with this id, and how it ended if it has. It is there until its session is deleted.
    pub async fn gate(&self, id: GateId) -> StoreResult<Option<(Gate, Option<Ending>)>> {
        let mut stored = self.value::<StoredGate>(key::gate(id)).await?;
        if matches!(&stored, Some(StoredGate::Open(it)) if it.is_overdue(self.ledger.now())) {
            self.time_out(id).await?;
            stored = self.value(key::gate(id)).await?;
        }
        // One that nobody could be asked about is in the record alone.
        stored.take_if(|it| it.facts().headless);
        let ending = stored.as_ref().and_then(|it| Some(it.ended()?.ending.clone()));
        Ok(stored.map(|it| (Gate::as_stored(it.facts().clone()), ending)))
    }
}

impl GateFeed {
    /// Waits for the next news, and gives it with the scope in which to answer.
    ///
    /// # Errors
    ///
    /// If the store fails. Nothing is lost by that or by dropping the future, so pause and ask again.
    pub async fn next(&mut self) -> StoreResult<(Scope, GateEvent)> {
        loop {
            if self.news.is_empty() {
                self.look().await?;
            }
            if let Some(news) = self.news.pop_front() {
                return Ok(news);
            }
            match self.only.as_ref().zip(self.seen.values().next()) {
                Some((scope, it)) => scope.changed(&[(key::gates(), it.version)], POLL).await,
                None => tokio::time::sleep(POLL).await,
            }
        }
    }

    async fn look(&mut self) -> StoreResult {
        let stored = match &self.only {
            Some(scope) => vec![scope.clone()],
            None => self.ledger.scopes().await?,
        };
        let mut scopes = BTreeMap::from_iter(stored.into_iter().map(|it| (it.name.clone(), true)));
        // One that has been deleted is looked at once more, to end its gates.
        self.seen.keys().for_each(|name| _ = scopes.entry(name.clone()).or_insert(false));
        for (name, is_stored) in scopes {
            let (scope, before) = (Scope::new(&self.ledger, &name), self.seen.entry(name.clone()));
            let before = before.or_default();
            // Before the gates, so that one which opens in between leaves this out of date.
            let version = scope.get(slice::from_ref(&key::gates())).await?.version(&key::gates());
            if version != before.version || self.ledger.now() >= before.due_at {
                let (seen, news) = before.next(&scope, version).await?;
                *before = seen;
                self.news.extend(news.into_iter().map(|event| (scope.clone(), event)));
            }
            if !is_stored && before.gates.is_empty() {
                self.seen.remove(&name);
            }
        }
        Ok(())
    }
}

impl Seen {
    async fn next(
        &self,
        scope: &Scope,
        version: Option<i64>,
    ) -> StoreResult<(Self, Vec<GateEvent>)> {
        let read = |row: Row| {
            let known = self.gates.get(&row.key);
            let facts = match known.filter(|known| known.version == row.version) {
                Some(known) => known.facts.clone(),
                None => decode::<StoredGate>(&row.bytes)?.facts().clone(),
            };
            let is_announced = known.is_some_and(|known| known.is_announced);
            Ok((row.key, Watched { version: row.version, facts, is_announced }))
        };
        let (mut open, now) =
            (scope.shelf(shelf::OPEN_GATES, None, read).await?, scope.ledger.now());
        open.retain(|(_, it)| !it.facts.is_overdue(now));
        open.sort_by_key(|(_, it)| it.facts.opened_at);
        let (mut news, mut due_at) = (Vec::new(), Time(i64::MAX));
        for (key, Watched { facts, is_announced, .. }) in &mut open {
            let in_review_until = facts.in_review_until.filter(|until| now < *until);
            due_at = in_review_until.into_iter().chain(facts.deadline).fold(due_at, Time::min);
            let gate = Gate::as_stored(facts.clone());
            if !*is_announced && in_review_until.is_none() {
                *is_announced = true;
                news.push(GateEvent::Opened(gate));
            } else if self.gates.get(key).is_some_and(|it| it.facts.approvals != facts.approvals) {
                news.push(GateEvent::PartlyApproved(gate));
            }
        }
        let mut gates = HashMap::from_iter(open);
        for (key, gone) in self.gates.iter().filter(|(_, it)| it.is_announced) {
            let id = gone.facts.id;
            match gates.contains_key(key) {
                true => {}
                false => match scope.gate(id).await?.map_or(Some(Ending::SessionClosed), |it| it.1)
                {
                    Some(ending) => news.push(GateEvent::Ended(id, ending)),
                    // The clock has gone back.
                    None => (_, due_at) = (gates.insert(key.clone(), gone.clone()), now),
                },
            }
        }
        Ok((Self { version, due_at, gates }, news))
    }
}

debug_only!(GateFeed, |_|);
