//! What opening does in both databases.

use harness_rig::store::StoreErrorKind::{Corrupt, NewerFormat};
use libtest_mimic::Trial;

use crate::support::child::{self, Child};
use crate::support::{Backend, Place, create, created, fails, open, trials};

pub(crate) fn trials() -> Vec<Trial> {
    trials![Backend::DURABLE;
        many_processes_create_one_store_at_once,
        a_newer_format_is_refused_even_by_a_store_that_is_open,
        a_missing_table_is_corruption,
    ]
}

pub(crate) async fn opener(address: &str) {
    let key = child::hear().unwrap();
    match async { open(address).await?.commit(&create(&key)).await }.await {
        Ok(()) => println!("written"),
        Err(error) => println!("{error}"),
    }
}

async fn many_processes_create_one_store_at_once(place: &Place) {
    for _ in 0..5 {
        let place = Place::new(place.backend);
        // The second wave finds a store, which the processes that end first are closing.
        for wave in ["first", "second"] {
            let mut children: Vec<_> = (0..12).map(|_| Child::start("opener", &place)).collect();
            children.iter_mut().zip(0..).for_each(|(child, n)| child.tell(&format!("{wave} {n}")));
            for mut child in children {
                assert_eq!(child.hear().unwrap(), "written");
                child.finish();
            }
        }
        assert_eq!(created(&place.open().await).await.len(), 24);
    }
}

async fn a_newer_format_is_refused_even_by_a_store_that_is_open(place: &Place) {
    let set_format = async |format| place.execute(&place.set_format_sql(format)).await;
    let store = place.open().await;
    store.commit(&create("old")).await.unwrap();
    set_format(3).await;

    let message = fails(place.try_open().await, NewerFormat);
    assert!(message.contains("it has format 3, and this release reads 1 to 2"), "{message}");
    fails(store.commit(&create("new")).await, NewerFormat);
    fails(store.prune("shelf", i64::MAX).await, NewerFormat);

    set_format(0).await;
    fails(place.try_open().await, Corrupt);
    set_format(2).await;
    assert_eq!(created(&place.open().await).await, ["old"]);
}

async fn a_missing_table_is_corruption(place: &Place) {
    place.open().await.commit(&create("old")).await.unwrap();
    place.execute("ALTER TABLE entries RENAME TO lost").await;
    let store = place.open().await;
    fails(store.commit(&create("new")).await, Corrupt);

    place.execute("ALTER TABLE lost RENAME TO entries").await;
    store.commit(&create("new")).await.unwrap();
    assert_eq!(created(&store).await, ["old", "new"]);
}
