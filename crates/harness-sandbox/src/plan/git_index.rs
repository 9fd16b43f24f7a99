//! A copy of git's index, in which the tracked files that are hidden count as unchanged.
//!
//! Without it, `git status` would report each as modified. `git update-index` can set the same flag,
//! but would run the repository's filters and hooks, unconfined. The format is gitformat-index(5).

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sha1::{Digest, Sha1};

use super::repository::Repository;

const HEADER_BYTES: usize = 12;
const STAT_BYTES: usize = 40;
const MTIME_AT: usize = 8;
const SIZE_AT: usize = 36;
/// In the first byte of an entry's flags.
const ASSUME_UNCHANGED: u8 = 0x80;
const HAS_MORE_FLAGS: u8 = 0x40;
const MAX_HASHED_BYTES: u64 = 1 << 20;

/// `None` if nothing that is `hidden` is tracked and unchanged, or the index cannot be read.
pub(super) fn marking(repository: &Repository, hidden: &[&Path]) -> Option<Vec<u8>> {
    let path = Some(repository.own.join("index")).filter(|path| path.is_file())?;
    let mut index = fs::read(path).ok().filter(|index| index.starts_with(b"DIRC"))?;
    let (version, count) = (number(&index, 4)?, number(&index, 8)?);
    let hash_bytes = if repository.uses_sha256() { 32 } else { 20 };
    let relative = hidden.iter().filter_map(|path| path.strip_prefix(&repository.top).ok());
    let hidden: Vec<_> = relative.map(|path| path.as_os_str().as_bytes()).collect();

    let (mut at, mut name, mut is_changed) = (HEADER_BYTES, Vec::new(), false);
    for _ in 0..count {
        let flags_at = at + STAT_BYTES + hash_bytes;
        let mut name_at = flags_at + if index.get(flags_at)? & HAS_MORE_FLAGS == 0 { 2 } else { 4 };
        // From version 4, a name shares its start with the one before.
        let dropped = if version < 4 { name.len() } else { variable_number(&index, &mut name_at)? };
        let rest = index.get(name_at..)?.split(|byte| *byte == 0).next()?;
        name.truncate(name.len().checked_sub(dropped)?);
        name.extend(rest);
        let length = name_at + rest.len() + 1 - at;

        let is_under = |path: &&[u8]| matches!(name.strip_prefix(*path), Some([] | [b'/', ..]));
        if hidden.iter().any(is_under)
            && is_unchanged(
                &repository.top.join(OsStr::from_bytes(&name)),
                index.get(at..flags_at)?,
            )
        {
            *index.get_mut(flags_at)? |= ASSUME_UNCHANGED;
            is_changed = true;
        }
        at += if version < 4 { length.next_multiple_of(8) } else { length };
    }
    is_changed.then_some(())?;
    index.truncate(index.len().checked_sub(hash_bytes)?);
    // git takes zeros for a checksum that was skipped.
    let checksum = if hash_bytes == 20 { Sha1::digest(&index).to_vec() } else { vec![0; 32] };
    Some([index, checksum].concat())
}

/// By its time and size, as git first looks, or else by its contents.
fn is_unchanged(path: &Path, entry: &[u8]) -> bool {
    let Ok(found) = path.symlink_metadata() else { return false };
    let recorded = [MTIME_AT, MTIME_AT + 4, SIZE_AT].map(|at| number(entry, at).map(i64::from));
    let has_same_blob = |contents: Vec<u8>| {
        let blob = Sha1::new_with_prefix(format!("blob {}\0", contents.len()));
        entry.get(STAT_BYTES..) == Some(&blob.chain_update(contents).finalize())
    };
    recorded == [Some(found.mtime()), Some(found.mtime_nsec()), found.len().try_into().ok()]
        || (found.is_file()
            && found.len() <= MAX_HASHED_BYTES
            && fs::read(path).is_ok_and(has_same_blob))
}

fn number(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn variable_number(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value = value.checked_mul(128)? | usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?;
    }
}
