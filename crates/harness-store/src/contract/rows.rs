//! Rows, scans and expectations, one writer at a time.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use harness_rig::store::{Batch, Entry, EntryFilter, Row, Scan, Tags};

use super::kit::*;

pub(super) async fn a_new_store_is_empty(a: Handle, b: Handle) -> Outcome {
    a.commit(&put([])).await?;
    same("rows", get(&b, SCOPE, &["key"]).await?, [])?;
    same("rows for no keys", get(&b, SCOPE, &[]).await?, [])?;
    same("the shelf", b.scan(&whole(SHELF)).await?, [])?;
    same("the journal", journal(&b).await?, [])?;
    same("scopes", b.scopes().await?, [""; 0])?;
    same("sessions deleted", b.prune(SHELF, i64::MAX).await?, 0)
}

pub(super) async fn rows_are_put_replaced_and_deleted(a: Handle, b: Handle) -> Outcome {
    let first = Row { bytes: (0..=255).collect(), version: i64::MIN, ..row_of("s", "a", SHELF) };
    let second = Row { bytes: Vec::new(), ..row("b", i64::MAX) };
    a.commit(&put([first.clone(), second.clone()])).await?;
    same("new rows", get(&b, SCOPE, &["b", "missing", "a"]).await?, [first, second])?;

    let replaced = Row { shelf: "other".into(), ..row("a", 0) };
    b.commit(&Batch { deletes: vec!["b".into(), "missing".into()], ..put([replaced.clone()]) })
        .await?;
    same("changed rows", get(&a, SCOPE, &["a", "b"]).await?, [replaced.clone()])?;
    same("the shelf that the row left", a.scan(&whole(SHELF)).await?, [])?;
    same("the shelf that the row moved to", a.scan(&whole("other")).await?, [replaced])
}

pub(super) async fn keys_are_compared_byte_for_byte(a: Handle, b: Handle) -> Outcome {
    let mut names = [
        "",
        " ",
        "a",
        "a ",
        "A",
        "B",
        "_",
        "%",
        "'; --",
        "\"",
        "\\",
        "{a,b}",
        "NULL",
        "1",
        "01",
        "10",
        "2",
        "\n",
        "\u{e9}",
        "e\u{301}",
        "\u{ffff}",
        "\u{1f600}",
    ];
    for name in names {
        a.commit(&put([row(name, 1)])).await?;
        a.commit(&Batch { scope: name.into(), ..put([row_of(name, name, name)]) }).await?;
    }
    names.sort_unstable();
    same("the order of keys", keys(&b, whole(SHELF)).await?, names)?;
    let mut scopes = [&names[..], &[SCOPE]].concat();
    scopes.sort_unstable();
    same("the order of scopes", b.scopes().await?, scopes)?;

    for (index, name) in names.into_iter().enumerate() {
        same("a row", get(&b, SCOPE, &[name]).await?, [row(name, 1)])?;
        let own = Scan { scope: name.into(), session: Some(name.into()), ..whole(name) };
        same("a scan", b.scan(&own).await?, [row_of(name, name, name)])?;
        let page = Scan { after: Some(name.into()), limit: 2, ..whole(SHELF) };
        let next: Vec<_> = names.into_iter().skip(index + 1).take(2).collect();
        same("a page", keys(&b, page).await?, next)?;
    }
    same("a page of no rows", b.scan(&Scan { limit: 0, ..whole(SHELF) }).await?, [])
}

pub(super) async fn the_longest_keys_and_large_batches_fit(a: Handle, b: Handle) -> Outcome {
    // Text that does not compress, since an index may limit the size after compression.
    let noise = |seed: u8, bytes: usize| -> String {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        (0..bytes).map(|at| char::from(b'!' + (hasher.hash_one((seed, at)) % 94) as u8)).collect()
    };
    let (scope, key, session) = (noise(0, 1024), noise(1, 512), noise(2, 512));
    let long = Row { bytes: vec![7; 2 << 20], ..row_of(&session, &key, &noise(3, 512)) };
    let [label, decision, decider, approver] = [4, 5, 6, 7].map(|seed| Some(noise(seed, 512)));
    let tags = Tags { session: Some(session), label, decision, decider, approver };
    let entries = vec![Entry { time: 1, tags: tags.clone(), bytes: long.bytes.clone() }];
    a.commit(&Batch { scope: scope.clone(), entries, ..put([long.clone()]) }).await?;
    same("the long row", get(&b, &scope, &[&key]).await?, [long])?;
    let filter = EntryFilter { scope: Some(scope), tags, ..everything() };
    same("the long entry", times(&b, filter).await?, [1])?;

    let names: Vec<_> = (0..10_000).map(|number| format!("{number:05}")).collect();
    let expects = names.iter().map(|name| (name.clone(), None)).collect();
    let large = Batch { expects, ..put(names.iter().map(|name| row(name, 1))) };
    same("the large batch applies", attempt(&a, &large).await?, true)?;
    same("it applies again", attempt(&b, &large).await?, false)?;
    same("its rows", b.get(SCOPE, &names).await?.len(), names.len())
}

pub(super) async fn scans_select_by_shelf_and_session(a: Handle, b: Handle) -> Outcome {
    let rows = [("s", "d", SHELF), ("t", "c", SHELF), ("s", "b", "other"), ("s", "a", SHELF)];
    a.commit(&put(rows.map(|(session, key, shelf)| row_of(session, key, shelf)))).await?;
    a.commit(&put([row("e", 1)])).await?;
    let of = |session: &str| Scan { session: Some(session.into()), ..whole(SHELF) };
    same("the shelf", keys(&b, whole(SHELF)).await?, ["a", "c", "d", "e"])?;
    same("one session", keys(&b, of("s")).await?, ["a", "d"])?;
    same("its first page", keys(&b, Scan { limit: 1, ..of("s") }).await?, ["a"])?;
    same("its next", keys(&b, Scan { after: Some("a".into()), ..of("s") }).await?, ["d"])?;
    same("an unknown session", b.scan(&of("")).await?, [])?;

    a.commit(&put([row_of("t", "a", SHELF)])).await?;
    same("the session that a row left", keys(&b, of("s")).await?, ["d"])?;
    same("the session that it joined", keys(&b, of("t")).await?, ["a", "c"])
}

pub(super) async fn scopes_are_apart(a: Handle, b: Handle) -> Outcome {
    let other = |batch| Batch { scope: "other".into(), ..batch };
    a.commit(&put([row("key", 1), row("mine", 1)])).await?;
    let fresh = other(Batch { expects: vec![("key".into(), None)], ..put([row("key", 2)]) });
    same("a key is new in another scope", attempt(&b, &fresh).await?, true)?;
    same("its rows", get(&a, "other", &["key", "mine"]).await?, [row("key", 2)])?;
    same("its shelf", keys(&a, Scan { scope: "other".into(), ..whole(SHELF) }).await?, ["key"])?;
    same("both scopes", a.scopes().await?, ["other", SCOPE])?;

    b.commit(&other(Batch { deletes: vec!["key".into()], ..append([entry("s", 1)]) })).await?;
    same("the first scope's row", get(&a, SCOPE, &["key"]).await?, [row("key", 1)])?;
    same("scopes that have a row", a.scopes().await?, [SCOPE])
}

pub(super) async fn a_batch_applies_only_if_every_expectation_holds(
    a: Handle,
    b: Handle,
) -> Outcome {
    let rows = [row("deleted", 1), row("read", 0), row("written", 1)];
    a.commit(&put(rows.clone())).await?;
    let right = [("written", Some(1)), ("deleted", Some(1)), ("read", Some(0)), ("absent", None)];
    let batch = |wrong: Option<(&str, Option<i64>)>| Batch {
        expects: right
            .map(|right| wrong.filter(|wrong| wrong.0 == right.0).unwrap_or(right))
            .map(|(key, version)| (key.to_owned(), version))
            .into(),
        deletes: vec!["deleted".into()],
        entries: vec![entry("s", 1)],
        ..put([row("new", 1), row("written", 2)])
    };
    for (key, version) in right {
        for wrong in [None, Some(0), Some(2)].into_iter().filter(|wrong| *wrong != version) {
            let applied = attempt(&b, &batch(Some((key, wrong)))).await?;
            same(&format!("a batch that expects {wrong:?} of `{key}` applies"), applied, false)?;
            same("the rows after a conflict", a.scan(&whole(SHELF)).await?, rows.clone())?;
            same("the journal after a conflict", journal(&a).await?, [])?;
        }
    }
    let bare = Batch { expects: vec![("read".into(), None)], ..put([]) };
    same("a wrong batch with no writes applies", attempt(&b, &bare).await?, false)?;

    same("the right batch applies", attempt(&b, &batch(None)).await?, true)?;
    let after = [row("new", 1), row("read", 0), row("written", 2)];
    same("its rows", a.scan(&whole(SHELF)).await?, after)?;
    same("its entries", times(&a, everything()).await?, [1])
}
