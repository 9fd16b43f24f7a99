//! Our stores keep the contract, and its checks catch stores that do not.

use std::time::Duration;

use harness_gate::BoxFuture;
use harness_rig::store::{
    Batch, EntryFilter, MemoryStore, Row, Scan, Store, StoreFuture, StoredEntry,
};
use harness_store::SqliteStore;
use harness_store::contract::{checks, waking_checks};
use libtest_mimic::Trial;

use crate::support::{Backend, chain, trial};

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    let common = Backend::ALL.into_iter().flat_map(|on| checks().map(move |check| (on, check)));
    let waking =
        Backend::DURABLE.into_iter().flat_map(|on| waking_checks().map(move |check| (on, check)));
    for (backend, check) in common.chain(waking) {
        trials.push(trial(&format!("contract::{}", check.name()), backend, async move |place| {
            let result = check.run(place.open().await, place.open().await).await;
            result.unwrap_or_else(|violation| panic!("{}", chain(&violation)));
        }));
    }
    for check in checks().chain(waking_checks()) {
        trials.push(Trial::test(format!("contract::{}::in_place", check.name()), move || {
            let (folder, runtime) = (tempfile::tempdir()?, tokio::runtime::Runtime::new()?);
            let open = || SqliteStore::open_in_place(folder.path().join("store.db"));
            runtime
                .block_on(check.run(open()?, open()?))
                .map_err(|violation| chain(&violation).into())
        }));
    }
    for (flaw, caught_by) in FLAWS {
        trials.push(Trial::test(format!("contract::catches::{flaw:?}"), move || {
            let check =
                checks().chain(waking_checks()).find(|check| check.name() == caught_by).unwrap();
            let store = Flawed(MemoryStore::new(), flaw);
            // With one thread and a clock of its own, the writers meet in the same way each time.
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            let runtime = runtime.enable_time().start_paused(true).build().unwrap();
            let violation = runtime.block_on(check.run(store.clone(), store)).unwrap_err();
            assert!(violation.to_string().starts_with(caught_by), "{violation}");
            Ok(())
        }));
    }
    trials
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    ChecksAndThenWrites,
    LocksOnlyWhatItWrites,
    IgnoresAbsence,
    AppendsBeforeItChecks,
    WritesInTwoSteps,
    ScansEverySession,
    SortsWithoutCase,
    IgnoresTheApprover,
    PrunesAtTheLimit,
    NeverPolls,
    NeverSleeps,
    ComparesNothing,
    ComparesButNeverListens,
}

const FLAWS: [(Flaw, &str); 13] = [
    (Flaw::ChecksAndThenWrites, "one_of_many_writers_wins"),
    (Flaw::LocksOnlyWhatItWrites, "expectations_on_unwritten_keys_hold"),
    (Flaw::IgnoresAbsence, "a_batch_applies_only_if_every_expectation_holds"),
    (Flaw::AppendsBeforeItChecks, "a_batch_applies_only_if_every_expectation_holds"),
    (Flaw::WritesInTwoSteps, "a_dropped_commit_is_whole_or_absent"),
    (Flaw::ScansEverySession, "scans_select_by_shelf_and_session"),
    (Flaw::SortsWithoutCase, "keys_are_compared_byte_for_byte"),
    (Flaw::IgnoresTheApprover, "every_part_of_a_filter_must_match"),
    (Flaw::PrunesAtTheLimit, "only_idle_sessions_on_the_shelf_are_deleted"),
    (Flaw::NeverPolls, "a_wait_ends_when_it_is_time_to_poll"),
    (Flaw::NeverSleeps, "a_waiter_sleeps_while_nothing_changes"),
    (Flaw::ComparesNothing, "a_change_before_the_wait_is_not_missed"),
    (Flaw::ComparesButNeverListens, "every_kind_of_change_wakes_every_waiter"),
];

#[derive(Clone)]
struct Flawed(MemoryStore, Flaw);

impl Store for Flawed {
    fn get<'a>(&'a self, scope: &'a str, keys: &'a [String]) -> StoreFuture<'a, Vec<Row>> {
        self.0.get(scope, keys)
    }

    fn scan<'a>(&'a self, scan: &'a Scan) -> StoreFuture<'a, Vec<Row>> {
        Box::pin(async move {
            let session = scan.session.clone().filter(|_| self.1 != Flaw::ScansEverySession);
            let mut rows = self.0.scan(&Scan { session, ..scan.clone() }).await?;
            if self.1 == Flaw::SortsWithoutCase {
                rows.sort_by_key(|row| row.key.to_lowercase());
            }
            Ok(rows)
        })
    }

    fn commit<'a>(&'a self, batch: &'a Batch) -> StoreFuture<'a, ()> {
        Box::pin(async move {
            let mut first = Batch { scope: batch.scope.clone(), ..Batch::default() };
            let mut second = batch.clone();
            match self.1 {
                Flaw::ChecksAndThenWrites => first.expects.append(&mut second.expects),
                Flaw::LocksOnlyWhatItWrites => {
                    first.expects.clone_from(&batch.expects);
                    second.expects.retain(|(key, _)| batch.puts.iter().any(|row| row.key == *key));
                }
                Flaw::IgnoresAbsence => second.expects.retain(|(_, version)| version.is_some()),
                Flaw::AppendsBeforeItChecks => first.entries.append(&mut second.entries),
                Flaw::WritesInTwoSteps => {
                    first.entries.append(&mut second.entries);
                    (first, second) = (second, first);
                }
                _ => {}
            }
            self.0.commit(&first).await?;
            tokio::time::sleep(Duration::from_millis(2)).await;
            self.0.commit(&second).await
        })
    }

    fn entries<'a>(&'a self, filter: &'a EntryFilter) -> StoreFuture<'a, Vec<StoredEntry>> {
        let mut filter = filter.clone();
        filter.tags.approver.take_if(|_| self.1 == Flaw::IgnoresTheApprover);
        Box::pin(async move { self.0.entries(&filter).await })
    }

    fn scopes(&self) -> StoreFuture<'_, Vec<String>> {
        self.0.scopes()
    }

    fn prune<'a>(&'a self, shelf: &'a str, before: i64) -> StoreFuture<'a, u64> {
        self.0.prune(shelf, before + i64::from(self.1 == Flaw::PrunesAtTheLimit))
    }

    fn changed<'a>(
        &'a self,
        scope: &'a str,
        seen: &'a [(String, Option<i64>)],
        poll: Duration,
    ) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let unchanged = Batch { scope: scope.into(), expects: seen.into(), ..Batch::default() };
            match self.1 {
                Flaw::NeverPolls => std::future::pending().await,
                Flaw::NeverSleeps => {}
                Flaw::ComparesButNeverListens if self.0.commit(&unchanged).await.is_err() => {}
                _ => tokio::time::sleep(poll).await,
            }
        })
    }
}
