//! Every release opens, whole, what each earlier one stored. `fixtures/README.md` has the rules.

mod fixture;
mod sequel;
mod story;
mod upgrade;

use std::sync::Arc;

use harness_hook::Outcome;
use harness_rig::store::Store;
use harness_rig::{Approval, Choice, Ledger, Record, Refusal, SessionError};
use libtest_mimic::Trial;
use serde_json::{Value, json};
pub(crate) use upgrade::holder;

use crate::support::host::{Host, SCOPE, call, records};
use crate::support::{Backend, Place, assert_is, open, trials};

pub(crate) fn trials() -> Vec<Trial> {
    let opening = trials![Backend::DURABLE; version_1_opens_whole, version_2_opens_whole, what_this_release_writes_opens_whole];
    opening.into_iter().chain(upgrade::trials()).collect()
}

/// Writes a new fixture's store, and prints its record.
pub(crate) async fn historian(address: &str) {
    let store = open(address).await.unwrap();
    story::write(&store).await;
    sequel::write(&store).await;
    record_of(&store).await.iter().for_each(|record| println!("{}", json!(record)));
}

async fn version_1_opens_whole(place: &Place) {
    let store = open_whole(place, 1).await;
    // It takes all that a later format adds, too.
    sequel::write(&store).await;
    sequel::goes_on_where_it_stopped(&store).await;
}

async fn version_2_opens_whole(place: &Place) {
    sequel::goes_on_where_it_stopped(&open_whole(place, 2).await).await;
}

async fn open_whole(place: &Place, format: u8) -> Arc<dyn Store> {
    let (written, store) = (fixture::install(place, format).await, place.open().await);
    let record = record_of(&store).await;
    assert_eq!(record.len(), written.len());
    for (read, written) in record.iter().zip(&written) {
        assert!(includes(&json!(read), written), "{read:?}");
    }
    goes_on_where_it_stopped(&store).await;
    store
}

async fn what_this_release_writes_opens_whole(place: &Place) {
    story::write(&place.open().await).await;
    goes_on_where_it_stopped(&place.open().await).await;
}

async fn goes_on_where_it_stopped(store: &Arc<dyn Store>) {
    assert_is!(story::session(store, "closed", 11).restore().await, Err(SessionError::Closed));
    let host = Host::open(story::session(store, "main", 11)).await;
    assert_eq!(host.session.differences(), []);

    let mut open = host.scope().open_gates().await.unwrap();
    open.retain(|gate| gate.session() == "main");
    let mut names: Vec<_> = open.iter().map(|it| (it.call_key(), it.agent())).collect();
    names.sort_unstable();
    assert_eq!(names, [("open 0", None), ("risky 0", Some("helper"))]);
    for gate in &open {
        host.session.respond(gate.id(), Choice::ApproveOnce).await.unwrap();
    }
    assert_is!(host.run(call("open", 0)).await, Ok(Approval::User(_)));
    assert_is!(host.run(call("approved", 0)).await, Ok(Approval::User(it)) if it.note() == Some("as planned"));

    assert_is!(host.run(call("free", 0)).await, Err(Refusal::AlreadyRan(Outcome::Completed)));
    assert_is!(host.run(call("free", 1)).await, Err(Refusal::OutcomeUnknown));
    assert_is!(host.run(call("expired", 0)).await, Err(Refusal::TimedOut));
    for key in ["denied 0", "another twin"] {
        let refusal = host.run(call("denied", 0).key(key)).await.unwrap_err();
        assert!(refusal.message_for_model().contains("Use staging."), "{refusal:?}");
    }
    for tool in ["always", "for_now"] {
        host.run(call(tool, 1)).await.unwrap();
    }
    host.pending(call("removed", 1)).await;
}

async fn record_of(store: &Arc<dyn Store>) -> Vec<Record> {
    records(&Ledger::new(store.clone()).scope(SCOPE).unwrap()).await
}

/// A later release may add fields.
fn includes(read: &Value, written: &Value) -> bool {
    match (read, written) {
        (Value::Object(read), Value::Object(written)) => {
            written.iter().all(|(key, value)| read.get(key).is_some_and(|it| includes(it, value)))
        }
        (Value::Array(read), Value::Array(written)) => {
            read.len() == written.len() && read.iter().zip(written).all(|(a, b)| includes(a, b))
        }
        _ => read == written,
    }
}
