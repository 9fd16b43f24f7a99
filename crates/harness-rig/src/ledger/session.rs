//! One session's rows, as one handle of it reads and writes them.
//!
//! Invariant: a write expects the session's row to be as it was read, so none lands once the session
//! has closed or been deleted.

use std::collections::HashSet;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::{sync::Arc, time::Duration};

use harness_gate::Digest;
use harness_hook::Outcome;

use super::change::{Change, random};
use super::rows::{CallState, ListedRule, PastCall, Rows, StoredSession, decode, key, shelf};
use super::{handle::retry, scope::Scope};
use crate::contain::contain;
use crate::model::breaker::{BreakerCounter, Counts, PermissionReviewLimits, Tally};
use crate::model::error::{SessionError, Stop};
use crate::model::gate::{GateFacts, GateId, Owner, StoredGate};
use crate::model::manifest::Difference;
use crate::model::record::{Event, RecordedCall, Ruling};
use crate::model::{answer::Ending, call::CallFacts, review::Review, store_error::StoreError};
use crate::store::interface::Row;

pub(crate) struct SessionLedger {
    pub(crate) scope: Scope,
    pub(crate) owner: Owner,
    /// `None` if the handle has no classifiers.
    pub(super) limits: Option<PermissionReviewLimits>,
    /// Tells this handle's writes from those of others.
    token: i64,
    is_holder: bool,
    /// A version of the session's row that lets this handle go on, which saves decoding it.
    good_version: AtomicI64,
}

/// How a handle comes by its session.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Entry {
    Open,
    Restore,
    Join,
}

/// Keys, with the versions that they had.
pub(crate) type Versions = Vec<(String, Option<i64>)>;

/// What a read showed of the session as a whole, for a handle to remember.
pub(crate) struct News {
    /// The version of the user's latest message, if another handle heard it.
    pub(crate) heard_elsewhere: Option<i64>,
    pub(crate) breakers: Vec<(String, Option<BreakerCounter>)>,
}

impl SessionLedger {
    pub(crate) fn new(
        scope: Scope,
        owner: Owner,
        entry: Entry,
        limits: Option<PermissionReviewLimits>,
    ) -> Self {
        let (token, is_holder) = (random(), entry != Entry::Join);
        Self { scope, owner, limits, token, is_holder, good_version: token.into() }
    }

    pub(crate) fn id(&self) -> &str {
        &self.owner.session
    }

    /// The session as it is stored, if it is, with the rows that [`enter`](Self::enter) needs.
    pub(crate) async fn look(&self) -> Result<(Option<StoredSession>, Rows), StoreError> {
        let id = self.id();
        let keys = [key::session(id), key::conversation(id), key::breaker(None, id)];
        let read = self.scope.get(&keys).await?;
        Ok((read.value(&key::session(id))?, read))
    }

    /// Stores the session as `wanted`, unless it is there as that. `None` means that another was first.
    pub(crate) async fn enter(
        &self,
        (earlier, read): (Option<&StoredSession>, &Rows),
        mut wanted: StoredSession,
        differences: &[Difference],
        is_headless: bool,
    ) -> Result<Option<()>, StoreError> {
        let key = key::session(self.id());
        wanted.holder =
            if self.is_holder { Some(self.token) } else { earlier.and_then(|it| it.holder) };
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
            change.batch.deletes.push(key::breaker(None, self.id()));
        }
        self.good_version.store(change.version, Relaxed);
        self.scope.commit(&change).await
    }

    /// Why the session's row says that this handle has to stop.
    pub(super) fn stop(&self, row: Option<&Row>) -> Result<Option<Stop>, StoreError> {
        let Some(row) = row else { return Ok(Some(Stop::Superseded)) };
        if row.version != self.good_version.load(Relaxed) {
            let stored: StoredSession = decode(&row.bytes)?;
            if stored.is_closed {
                return Ok(Some(Stop::Closed));
            }
            if self.is_holder && stored.holder != Some(self.token) {
                return Ok(Some(Stop::Superseded));
            }
            self.good_version.store(row.version, Relaxed);
        }
        Ok(None)
    }

    pub(crate) fn news(&self, read: &Rows, breakers: &[String]) -> Result<News, StoreError> {
        let key = key::conversation(self.id());
        let is_ours = read.value(&key)? == Some(self.token);
        let tripped = |key: &String| {
            Ok((key.clone(), read.value(key)?.and_then(|counts: Counts| counts.tripped)))
        };
        let breakers = breakers.iter().map(tripped).collect::<Result<_, StoreError>>()?;
        Ok(News { heard_elsewhere: read.version(&key).filter(|_| !is_ours), breakers })
    }

    /// Reads these keys, and begins a change that holds only while this handle may go on.
    async fn begin(&self, keys: &[String]) -> Result<(Rows, Change), SessionError> {
        let session = key::session(self.id());
        let read = self.scope.get(&[keys, std::slice::from_ref(&session)].concat()).await?;
        if let Some(stop) = self.stop(read.get(&session))? {
            return Err(stop.into());
        }
        let mut change = self.scope.change(Some(&self.owner));
        change.expect(session, &read);
        Ok((read, change))
    }

    async fn amend(
        &self,
        keys: &[String],
        fill: impl Fn(&mut Change, &Rows) -> Result<(), StoreError>,
    ) -> Result<(), SessionError> {
        retry(|| async {
            let (read, mut change) = self.begin(keys).await?;
            fill(&mut change, &read)?;
            Ok(self.scope.commit(&change).await?)
        })
        .await
    }

    /// Stores that the user spoke, which lifts every denial, unless that began a `turn` which has
    /// been opened before. If `is_ordered`, no other handle's message can slip by unnoticed.
    pub(crate) async fn hear(
        &self,
        turn: Option<&str>,
        is_ordered: bool,
    ) -> Result<News, SessionError> {
        let (id, opening) = (self.id(), turn.map(|turn| key::turn(turn, self.id())));
        let breakers = key::breakers(turn.unwrap_or(""), id);
        let keys = [&breakers[..], &[key::conversation(id)], opening.as_slice()].concat();
        retry(|| async {
            let (read, mut change) = self.begin(&keys).await?;
            let news = self.news(&read, &breakers)?;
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
    pub(crate) async fn close(&self) -> Result<(), SessionError> {
        let (id, scope) = (Some(self.id()), &self.scope);
        let [session, mail] = [key::session(self.id()), key::mail(self.id())];
        retry(|| async {
            let (read, mut change) = match self.begin(std::slice::from_ref(&mail)).await {
                Err(SessionError::Closed) => return Ok(Some(())),
                begun => begun?,
            };
            // It was read before the shelves are, so a gate that opens or ends meanwhile conflicts.
            change.expect(mail.clone(), &read);
            let closed = read.value(&session)?.map(|it| StoredSession { is_closed: true, ..it });
            change.put(session.clone(), shelf::CLOSED_SESSIONS, &closed);
            for gate in scope.unended(shelf::OPEN_GATES, id).await? {
                change.end_gate(&gate, &Ending::SessionClosed, false);
            }
            scope.uncollected(id).await?.iter().for_each(|gate| change.spend(gate));
            change.batch.deletes = scope.shelf(shelf::RULES, id, |row| Ok(row.key)).await?;
            change.record(None, Event::SessionClosed);
            Ok(scope.commit(&change).await?)
        })
        .await
    }

    pub(crate) async fn record_ruling(
        &self,
        call: &CallFacts,
        ruling: Ruling,
    ) -> Result<(), SessionError> {
        self.amend(&[], |change, _| {
            change.record_ruling(call, ruling.clone());
            change.decision.into_iter().for_each(|decision| change.index(call, decision));
            Ok(())
        })
        .await
    }

    /// The host's own person may have approved it, which the breaker cannot learn in any other way.
    pub(crate) async fn record_external_run(
        &self,
        call: &CallFacts,
        outcome: Outcome,
    ) -> Result<(), SessionError> {
        let keys = key::breakers(&call.site.turn, self.id());
        self.amend(&keys, |change, read| {
            let recorded = RecordedCall::new(&call.site, &change.masked(&call.request), None);
            change.record(Some(recorded), Event::ExternalRun { outcome });
            let limits = self.limits.unwrap_or_default();
            change.count((keys.clone(), read), &[Tally::ApprovedByPerson], &call.request, limits)
        })
        .await
    }

    /// Records a review that its gate's end overtook.
    pub(crate) async fn record_review(
        &self,
        gate: &GateFacts,
        review: Review,
    ) -> Result<(), SessionError> {
        self.amend(&[], |change, _| {
            change.record_for_gate(gate, Event::ReviewCompleted { review: review.clone() });
            Ok(())
        })
        .await
    }

    pub(crate) async fn reset_breakers(&self, keys: Vec<String>) -> Result<(), StoreError> {
        let mut change = self.scope.change(None);
        change.batch.deletes = keys;
        self.scope.commit(&change).await.map(drop)
    }

    pub(crate) async fn find(&self, name: &str) -> Result<Option<PastCall>, StoreError> {
        let Some(past) = self.scope.value::<PastCall>(key::name(name, self.id())).await? else {
            return Ok(None);
        };
        let started = self.scope.value(key::call(past.id)).await?.and_then(CallState::started);
        Ok(Some(PastCall { started, ..past }))
    }

    /// Those of these rules that are saved, for the scope or this session, and their rows.
    pub(crate) async fn saved_rules(
        &self,
        ids: &[Digest],
    ) -> Result<(Vec<Digest>, Versions), StoreError> {
        let keys = ids.iter().flat_map(|id| [None, Some(self.id())].map(|it| key::rule(*id, it)));
        let found = self.scope.get(&keys.collect::<Vec<_>>()).await?.0.into_iter();
        let saved = |row: Row| {
            Ok((decode::<ListedRule>(&row.bytes)?.rule.id(), (row.key, Some(row.version))))
        };
        found.map(saved).collect()
    }

    /// Why this handle has to stop, and the versions of the session, its mail and the rules' mail.
    pub(crate) async fn mail(&self) -> Result<(Option<Stop>, Mail), StoreError> {
        let keys = self.watched_keys();
        let read = self.scope.get(&keys).await?;
        let [session, ..] = &keys;
        let stop = self.stop(read.get(session))?;
        let [session, gates, rules] = keys.map(|key| read.version(&key));
        Ok((stop, Mail { session, gates, rules }))
    }

    /// Waits for other mail than this, for `limit` at most.
    pub(crate) async fn mail_changed(&self, seen: Mail, limit: Duration) {
        let versions = [seen.session, seen.gates, seen.rules];
        let seen: Versions = self.watched_keys().into_iter().zip(versions).collect();
        let Scope { ledger, name } = &self.scope;
        let deadline = tokio::time::sleep(limit);
        // A store that panics at once must not make its caller spin.
        if contain(limit, || ledger.store.changed(name, &seen, limit)).await.is_err() {
            deadline.await;
        }
    }

    /// The ids of the session's open gates, and the facts of those that are not `known`.
    pub(crate) async fn open_gates(
        &self,
        known: &HashSet<GateId>,
    ) -> Result<(HashSet<GateId>, Vec<Arc<GateFacts>>), StoreError> {
        let read = |row: Row| match row.key.rsplit('/').next().and_then(|id| id.parse().ok()) {
            Some(id) if known.contains(&id) => Ok((id, None)),
            _ => decode(&row.bytes).map(|it: StoredGate| (it.facts().id, Some(it.facts().clone()))),
        };
        let gates = self.scope.shelf(shelf::OPEN_GATES, Some(self.id()), read).await?;
        Ok((
            gates.iter().map(|it| it.0).collect(),
            gates.into_iter().filter_map(|it| it.1).collect(),
        ))
    }

    fn watched_keys(&self) -> [String; 3] {
        [key::session(self.id()), key::mail(self.id()), key::rules_mail()]
    }
}

/// The versions of the rows that change when a waiting call should look again.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub(crate) struct Mail {
    session: Option<i64>,
    pub(crate) gates: Option<i64>,
    pub(crate) rules: Option<i64>,
}
