//! One session's rows, as one handle of it reads and writes them.
//!
//! Invariant: a write expects the session's row to be as it was read, so none lands once the session
//! has closed or been deleted.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::{collections::HashMap, slice, time::Duration};

use harness_gate::{Digest, Request};

use super::budget::Charges;
use super::{change::Change, change::random, handle::retry, rows::CallState, rows::ListedRule};
use super::{codec::decode, rows::PastCall, rows::Rows, rows::StoredSession, rows::key};
use super::{rows::shelf, scope::Scope};
use crate::model::*;
use crate::store::{Row, Version};

pub(crate) struct SessionLedger {
    pub(crate) scope: Scope,
    pub(crate) owner: Owner,
    pub(super) has_classifiers: bool,
    /// Tells this handle's writes from those of others.
    token: i64,
    /// It opened or restored the session, and did not join it.
    pub(crate) is_holder: bool,
    /// A version of the session's row that lets this handle go on, which saves decoding it.
    pub(super) good_version: AtomicI64,
}

/// What a read showed of the session as a whole, for a handle to remember.
pub(crate) struct News {
    /// The version of the user's latest message, if another handle heard it.
    pub(crate) heard_elsewhere: Option<i64>,
    pub(crate) breakers: Vec<(String, Option<BreakerCounter>)>,
}

impl SessionLedger {
    pub(crate) fn new(scope: Scope, owner: Owner, is_holder: bool, has_classifiers: bool) -> Self {
        Self { scope, owner, has_classifiers, token: random(), is_holder, good_version: 0.into() }
    }

    pub(crate) fn id(&self) -> &str {
        &self.owner.session
    }

    /// The session as it is stored, if it is, with the rows that [`enter`](Self::enter) needs.
    pub(crate) async fn look(&self) -> StoreResult<(Option<StoredSession>, Rows)> {
        let (id, [_, breaker]) = (self.id(), key::breakers("", self.id()));
        let read = self.scope.get(&[key::session(id), key::conversation(id), breaker]).await?;
        Ok((read.value(&key::session(id))?, read))
    }

    /// Stores the session as `wanted`, unless it is there as that. `None` means that another was first.
    pub(crate) async fn enter(
        &self,
        (earlier, read): (Option<&StoredSession>, &Rows),
        mut wanted: StoredSession,
        differences: &[Difference],
        is_headless: bool,
    ) -> StoreResult<Option<()>> {
        let key = key::session(self.id());
        wanted.holder = self.is_holder.then_some(self.token).or(earlier.and_then(|it| it.holder));
        let was = read.get(&key).map(|row| &*row.shelf);
        let is_headless = is_headless && was != Some(shelf::SESSIONS);
        let shelf = if is_headless { shelf::HEADLESS_SESSIONS } else { shelf::SESSIONS };
        if (earlier, was) == (Some(&wanted), Some(shelf)) {
            return Ok(Some(()));
        }
        let mut change = self.scope.change(Some(&self.owner));
        change.expect(key.clone(), read);
        change.put(key, shelf, &wanted);
        let StoredSession { manifest, workspace_root, .. } = wanted;
        if earlier.is_none() {
            change.record(None, Event::SessionOpened { manifest, workspace_root });
        } else if !differences.is_empty() {
            let differences = differences.to_vec();
            change.record(None, Event::ConfigurationAdopted { manifest, differences });
            // The new configuration may be the cure for what tripped it.
            change.batch.deletes.extend(key::breakers("", self.id()));
        }
        self.good_version.store(change.version, Relaxed);
        self.scope.commit(&change).await
    }

    /// Why the session's row says that this handle has to stop.
    pub(super) fn stop(&self, row: Option<&Row>) -> StoreResult<Option<Stop>> {
        let Some(row) = row else { return Ok(Some(Stop::Superseded)) };
        if row.version != self.good_version.load(Relaxed) {
            let StoredSession { is_closed, holder, .. } = decode(&row.bytes)?;
            if is_closed || (self.is_holder && holder != Some(self.token)) {
                return Ok(Some(if is_closed { Stop::Closed } else { Stop::Superseded }));
            }
            self.good_version.store(row.version, Relaxed);
        }
        Ok(None)
    }

    pub(crate) fn news(&self, read: &Rows, breakers: Vec<String>) -> StoreResult<News> {
        let key = key::conversation(self.id());
        let is_ours = read.value(&key)? == Some(self.token);
        let counter = |counts: Counts| counts.tripped;
        let tripped = |key: String| read.value(&key).map(|it| (key, it.and_then(counter)));
        let breakers = breakers.into_iter().map(tripped).collect::<StoreResult<_>>()?;
        Ok(News { heard_elsewhere: read.version(&key).filter(|_| !is_ours), breakers })
    }

    /// Reads these keys, and begins a change that holds only while this handle may go on.
    async fn begin(&self, keys: &[String]) -> SessionResult<(Rows, Change<'_>)> {
        let session = key::session(self.id());
        let read = self.scope.get(&[keys, slice::from_ref(&session)].concat()).await?;
        self.stop(read.get(&session))?.map_or(Ok(()), Err)?;
        let mut change = self.scope.change(Some(&self.owner));
        change.expect(session, &read);
        Ok((read, change))
    }

    /// Stores that the user spoke, which lifts every denial, unless that began a `turn` which has
    /// been opened before. If `is_ordered`, no other handle's message can slip by unnoticed.
    pub(crate) async fn hear(&self, turn: Option<&str>, is_ordered: bool) -> SessionResult<News> {
        let (id, opening) = (self.id(), turn.map(|turn| key::turn(turn, self.id())));
        let breakers = key::breakers(turn.unwrap_or(""), id);
        let keys = [&breakers[..], &[key::conversation(id)], opening.as_slice()].concat();
        retry(|| async {
            let (read, mut change) = self.begin(&keys).await?;
            let news = self.news(&read, breakers.to_vec())?;
            if let Some(opening) = &opening {
                if read.get(opening).is_some() {
                    return Ok(Some(news));
                }
                change.expect(opening.clone(), &read);
                change.put(opening.clone(), shelf::UNLISTED, &());
            }
            if is_ordered {
                change.expect(key::conversation(id), &read);
            }
            change.put(key::conversation(id), shelf::UNLISTED, &self.token);
            // Each is expected, so that a write which lands late lifts no later denial.
            let version = |row: Row| Ok((row.key, Some(row.version)));
            let denials = self.scope.shelf(shelf::DENIALS, Some(id), version).await?;
            change.batch.deletes.extend(denials.iter().map(|(key, _)| key.clone()));
            change.batch.expects.extend(denials);
            Ok(self.scope.commit(&change).await?.map(|()| news))
        })
        .await
    }

    /// Ends the session, with its gates, its unused answers and its own rules, in one commit.
    pub(crate) async fn close(&self) -> SessionResult {
        let (id, scope) = (Some(self.id()), &self.scope);
        let [session, mail] = [key::session(self.id()), key::mail(self.id())];
        retry(|| async {
            let (read, mut change) = match self.begin(slice::from_ref(&mail)).await {
                Err(SessionError::Closed) => return Ok(Some(())),
                begun => begun?,
            };
            // It was read before the shelves are, so a gate that opens or ends meanwhile conflicts.
            change.expect(mail.clone(), &read);
            let closed = read.value(&session)?.map(|it| StoredSession { is_closed: true, ..it });
            change.put(session.clone(), shelf::CLOSED_SESSIONS, &closed);
            for gate in scope.unended(shelf::OPEN_GATES, id, &HashMap::new()).await? {
                change.end_gate(&gate, &Ending::SessionClosed, false);
            }
            scope.uncollected(id).await?.iter().for_each(|gate| change.put_ended(gate, true));
            change.batch.deletes = scope.shelf(shelf::RULES, id, |row| Ok(row.key)).await?;
            change.record(None, Event::SessionClosed);
            Ok(scope.commit(&change).await?)
        })
        .await
    }

    /// Records something about a call that no step did. `event` is given the masked request.
    pub(crate) async fn record(
        &self,
        call: &CallFacts,
        gate: Option<GateId>,
        event: impl Fn(Request) -> Event,
    ) -> SessionResult {
        retry(|| async {
            let charges = Charges::of(call, None, self.id());
            let keys = key::breakers(&call.site.turn, self.id()).into_iter();
            let (read, mut change) =
                self.begin(&Vec::from_iter(keys.chain(charges.keys().cloned()))).await?;
            let request = change.masked(&call.request);
            let (recorded, event) = (RecordedCall::new(&call.site, &request, gate), event(request));
            // The host's own person may have approved it, which the breaker has no other way to learn.
            if let Event::ExternalRun { .. } = event {
                change.count(&read, call, &[Tally::ApprovedByPerson])?;
                charges.keys().for_each(|key| change.expect(key.clone(), &read));
                // That person may have heard nothing of a budget, so none is excused.
                charges.spend(&mut change, &read, |_| true)?;
            }
            let terms =
                if gate.is_none() { change.masked_terms(&call.terms) } else { <_>::default() };
            change.record_with(Some(recorded), event, &terms);
            change.index(call);
            Ok(self.scope.commit(&change).await?)
        })
        .await
    }

    pub(crate) async fn find(&self, name: &str) -> StoreResult<Option<PastCall>> {
        let past = self.scope.value::<PastCall>(key::name(name, self.id())).await?;
        let Some(past) = past else { return Ok(None) };
        let started = self.scope.value(key::call(past.id)).await?.and_then(CallState::started);
        Ok(Some(PastCall { started, ..past }))
    }

    /// Those of these rules that are saved, for the scope or this session, and their rows.
    pub(crate) async fn saved_rules(&self, ids: &[Digest]) -> StoreResult<Vec<(Digest, Version)>> {
        let keys = ids.iter().flat_map(|id| [None, Some(self.id())].map(|it| key::rule(*id, it)));
        let found = self.scope.get(&keys.collect::<Vec<_>>()).await?.0.into_iter();
        let holding = |row: Row| {
            let listed: ListedRule = decode(&row.bytes)?;
            let holds = listed.holds(self.scope.ledger.now());
            Ok(holds.then(|| (listed.rule.id(), (row.key, Some(row.version)))))
        };
        found.map(holding).filter_map(Result::transpose).collect()
    }

    /// Also says why this handle has to stop, if it does.
    pub(crate) async fn mail(&self) -> StoreResult<(Option<Stop>, Mail)> {
        let keys = self.watched_keys();
        let read = self.scope.get(&keys).await?;
        Ok((self.stop(read.get(&keys[0]))?, keys.map(|key| read.version(&key))))
    }

    /// Waits for other mail than this, for `limit` at most.
    pub(crate) async fn mail_changed(&self, seen: Mail, limit: Duration) {
        let seen: Vec<_> = self.watched_keys().into_iter().zip(seen).collect();
        self.scope.changed(&seen, limit).await;
    }

    fn watched_keys(&self) -> [String; 3] {
        [key::session(self.id()), key::mail(self.id()), key::mail("")]
    }
}

/// The versions of the rows that change when a waiting call should look again: those of the session,
/// of its gates' mail and of the rules' mail.
pub(crate) type Mail = [Option<i64>; 3];
