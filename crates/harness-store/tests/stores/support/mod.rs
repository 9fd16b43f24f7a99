//! Makes a test for each kind of store, and gives each test a store of its own.

pub(crate) mod child;
pub(crate) mod host;
mod place;
pub(crate) mod proxy;
mod tap;
pub(crate) mod unpacked;

use std::error::Error;

use harness_rig::store::{Batch, Entry, EntryFilter, Row, Store, StoreError, StoreErrorKind};
use libtest_mimic::{Completion, Trial};
pub(crate) use place::{Backend, Place, open, postgres_url};
pub(crate) use tap::{deaf, tap};

/// Tests of these `async fn(&Place)`, on each of the backends.
macro_rules! trials {
    ($backends:expr; $($test:ident),+ $(,)?) => {{
        let module = module_path!().trim_start_matches("stores::");
        let mut trials = Vec::new();
        for backend in $backends.into_iter() {
            $(trials.push($crate::support::trial(
                &format!("{module}::{}", stringify!($test)),
                backend,
                async |place| $test(place).await,
            ));)+
        }
        trials
    }};
}
pub(crate) use trials;

macro_rules! assert_is {
    ($value:expr, $($pattern:tt)+) => {
        match $value {
            $($pattern)+ => {}
            other => panic!("expected {}, got {other:?}", stringify!($($pattern)+)),
        }
    };
}
pub(crate) use assert_is;

pub(crate) fn trial(
    name: &str,
    backend: Backend,
    test: impl AsyncFnOnce(&Place) + Send + 'static,
) -> Trial {
    Trial::ignorable_test(format!("{name}::{}", backend.name()), move || {
        if backend == Backend::Postgres && postgres_url().is_none() {
            return Ok(Completion::ignored_with("HARNESS_TEST_POSTGRES is not set"));
        }
        block_on(test(&Place::new(backend)));
        Ok(Completion::Completed)
    })
}

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.worker_threads(2).enable_all().build().unwrap().block_on(future)
}

/// Writes a row and an entry, unless the row exists.
pub(crate) fn create(key: &str) -> Batch {
    let (session, bytes) = (Some(key.to_owned()), key.as_bytes().to_vec());
    Batch {
        scope: "scope".into(),
        expects: vec![(key.into(), None)],
        entries: vec![Entry { bytes: bytes.clone(), ..Entry::default() }],
        puts: vec![Row { key: key.into(), session, shelf: "shelf".into(), version: 1, bytes }],
        deletes: Vec::new(),
    }
}

/// The keys of the batches from [`create`] that the store holds.
pub(crate) async fn created(store: &impl Store) -> Vec<String> {
    let entries = store.entries(&EntryFilter { limit: usize::MAX, ..EntryFilter::default() }).await;
    let key = |entry: Entry| String::from_utf8(entry.bytes).unwrap();
    let keys: Vec<_> = entries.unwrap().into_iter().map(|stored| key(stored.entry)).collect();
    assert_eq!(store.get("scope", &keys).await.unwrap().len(), keys.len());
    keys
}

/// Checks the kind of a failure, and returns all that it says.
#[track_caller]
pub(crate) fn fails<T>(result: Result<T, StoreError>, kind: StoreErrorKind) -> String {
    let error = result.err().expect("it succeeded");
    let text = format!("{} {error:?}", chain(&error));
    assert_eq!(error.kind(), kind, "{text}");
    text
}

pub(crate) fn chain(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
