//! Appending to the journal, and reading it.

use harness_rig::store::{Batch, Entry, EntryFilter, Tags};

use super::kit::*;

pub(super) async fn entries_come_back_in_order_and_in_pages(a: Handle, b: Handle) -> Outcome {
    let mut written = Vec::new();
    for (store, scope) in [(&a, SCOPE), (&b, "other"), (&a, SCOPE), (&b, SCOPE)] {
        // Clocks go backwards, so the times must play no part in the order.
        let mut entries = [i64::MAX, 3, 3, -1, i64::MIN].map(|time| entry("s", time)).to_vec();
        entries.extend([Entry::default(), Entry { bytes: (0..=255).collect(), ..entry("", 2) }]);
        written.extend(entries.iter().map(|entry| (scope.to_owned(), entry.clone())));
        store.commit(&Batch { scope: scope.into(), ..append(entries) }).await?;
    }
    let all = journal(&a).await?;
    let read: Vec<_> =
        all.iter().map(|stored| (stored.scope.clone(), stored.entry.clone())).collect();
    same("the journal", read, written)?;
    let positions = [0].into_iter().chain(all.iter().map(|stored| stored.position));
    same("positions are positive and rise", positions.is_sorted_by(|a, b| a < b), true)?;

    let mut after = 0;
    for expected in all.chunks(3).chain([&[][..]]) {
        let page = b.entries(&EntryFilter { after, limit: 3, ..everything() }).await?;
        after = page.last().map_or(after, |stored| stored.position);
        same("a page", page, expected)?;
    }
    for since in [3, 4] {
        let late = all.iter().filter(|stored| stored.entry.time >= since).cloned();
        let found = b.entries(&EntryFilter { since: Some(since), ..everything() }).await?;
        same("the entries since a time", found, late.collect::<Vec<_>>())?;
    }
    same("a page of no entries", b.entries(&EntryFilter::default()).await?, [])
}

pub(super) async fn every_part_of_a_filter_must_match(a: Handle, b: Handle) -> Outcome {
    // Each bit of an entry's time says whether one tag is set, and the last names its scope.
    let tags = |bits: i64, unset: Option<&str>| {
        let [session, label, decision, decider, approver] = [1, 2, 4, 8, 16]
            .map(|bit| if bits & bit == 0 { unset.map(Into::into) } else { Some(bit.to_string()) });
        Tags { session, label, decision, decider, approver }
    };
    let entry =
        |time| Entry { time, tags: tags(time, (time % 3 == 0).then_some("other")), bytes: vec![] };
    let written: Vec<_> = (0..64).map(entry).collect();
    for (scope, entries) in ["other", SCOPE].into_iter().zip(written.chunks(32)) {
        a.commit(&Batch { scope: scope.into(), ..append(entries.to_vec()) }).await?;
    }
    let read: Vec<_> = journal(&b).await?.into_iter().map(|stored| stored.entry).collect();
    same("the tags", read, written)?;

    for bits in 0..64 {
        let scope = (bits & 32 != 0).then(|| SCOPE.into());
        let filter = EntryFilter { scope, tags: tags(bits, None), ..everything() };
        let matching = || (0..64).filter(|time| time & bits == bits);
        let what = format!("{filter:?}");
        same(&what, times(&b, filter.clone()).await?, matching().collect::<Vec<_>>())?;
        let filter = EntryFilter { since: Some(31), until: Some(63), limit: 5, ..filter };
        let expected: Vec<_> = matching().filter(|time| (31..63).contains(time)).take(5).collect();
        same(&format!("{filter:?}"), times(&b, filter).await?, expected)?;
    }
    Ok(())
}
