//! Remembers a survey for as long as the files that it rested on are untouched.
//!
//! One call is surveyed for each rule set, for its review and for each recheck. Only the first of
//! those lists folders; the rest compare their change times.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};
use std::{fmt, fs};

/// The files and folders that a result rests on, as they were before they were read.
pub(crate) struct Stamps {
    began: SystemTime,
    seen: Vec<(PathBuf, Option<Stamp>)>,
    /// Whether every change to what the result rests on would show in `seen`.
    is_complete: bool,
}

/// No program can set a change time, as it can a modification time.
#[derive(Clone, Copy, Eq, PartialEq)]
struct Stamp {
    file: (u64, u64),
    changed: Duration,
}

pub(super) struct Memo<K, V>(Mutex<VecDeque<Arc<(K, V, Stamps)>>>);

const MAX_REMEMBERED: usize = 16;

impl Stamps {
    pub(crate) fn new() -> Self {
        Self { began: SystemTime::now(), seen: Vec::new(), is_complete: cfg!(unix) }
    }

    /// Notes a file, a folder's list of names, or that there is no such thing.
    pub(super) fn note(&mut self, path: &Path) {
        let stamp = stamp(path);
        // A second change within one tick of the file system's clock would leave the same stamp.
        let tick = |changed: Duration| match changed.subsec_nanos() {
            0 => Duration::from_secs(2),
            _ => Duration::from_millis(50),
        };
        let now = self.began.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        self.is_complete &=
            stamp.is_none_or(|it| it.changed.saturating_add(tick(it.changed)) < now);
        self.seen.push((path.to_owned(), stamp));
    }

    /// The result rests on something that cannot be noted, and so is not remembered.
    pub(super) fn forget(&mut self) {
        self.is_complete = false;
    }

    fn hold(&self) -> bool {
        self.seen.iter().all(|(path, before)| stamp(path) == *before)
    }
}

impl<K: PartialEq, V: Clone> Memo<K, V> {
    pub(super) fn get_or(&self, key: K, work_out: impl FnOnce(&K, &mut Stamps) -> V) -> V {
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = entries().iter().find(|entry| entry.0 == key).cloned();
        if let Some(entry) = known.filter(|entry| entry.2.hold()) {
            return entry.1.clone();
        }
        let mut stamps = Stamps::new();
        let value = work_out(&key, &mut stamps);
        let mut entries = entries();
        entries.retain(|entry| entry.0 != key);
        if stamps.is_complete {
            entries.truncate(MAX_REMEMBERED - 1);
            entries.push_front(Arc::new((key, value.clone(), stamps)));
        }
        value
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K, V> fmt::Debug for Memo<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memo").finish_non_exhaustive()
    }
}

#[cfg(unix)]
fn stamp(path: &Path) -> Option<Stamp> {
    use std::os::unix::fs::MetadataExt as _;
    let found = fs::metadata(path).ok()?;
    let seconds = Duration::from_secs(found.ctime().try_into().unwrap_or(0));
    let changed = seconds + Duration::from_nanos(found.ctime_nsec().try_into().unwrap_or(0));
    Some(Stamp { file: (found.dev(), found.ino()), changed })
}

#[cfg(not(unix))]
fn stamp(path: &Path) -> Option<Stamp> {
    fs::metadata(path).ok().map(|_| Stamp { file: (0, 0), changed: Duration::ZERO })
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::Memo;

    /// How often the value is worked out for each of two questions, with `between` between them.
    fn workings(age: Duration, between: impl Fn(&std::path::Path)) -> usize {
        let (folder, memo, mut count) = (tempfile::tempdir().unwrap(), Memo::default(), 0);
        let began = SystemTime::now() - Duration::from_secs(60) + age;
        let file = folder.path().join("a");
        std::fs::write(&file, "").unwrap();
        for _ in 0..2 {
            memo.get_or((), |(), stamps| {
                stamps.began = began;
                stamps.note(&file);
                count += 1;
            });
            between(&file);
        }
        count
    }

    #[test]
    fn a_result_is_kept_only_while_what_it_rests_on_is_old_and_unchanged() {
        let (old, fresh) = (Duration::from_secs(86_400), Duration::ZERO);
        let replace = |file: &std::path::Path| {
            std::fs::write(file.with_file_name("b"), "").unwrap();
            std::fs::rename(file.with_file_name("b"), file).unwrap();
        };
        assert_eq!(workings(old, |_| ()), 1);
        assert_eq!(workings(old, replace), 2);
        assert_eq!(workings(fresh, |_| ()), 2);
    }
}
