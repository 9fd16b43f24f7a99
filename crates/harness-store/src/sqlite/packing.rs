//! Compresses the bytes of rows and entries, most of which are the same few keys of JSON.
//!
//! Stored bytes are a Zstandard frame, or else the bytes themselves. Those that begin as a frame does, or
//! with the escape, have the escape before them.

use std::cell::RefCell;
use std::sync::LazyLock;

use harness_rig::store::StoreErrorKind::Corrupt;
use zstd_safe::{CCtx, CDict, CParameter, DCtx};

use super::failure::Failure;

/// Part of format 2: with any change to it, what is stored could not be read.
const DICTIONARY: &[u8] = include_bytes!("dictionary_2.txt");
const LEVEL: i32 = 3;
/// The first byte of Zstandard's magic number.
const FRAME: u8 = 0x28;
const ESCAPE: u8 = 0xFF;
/// SQLite stores no more in one value, so a frame that claims more is damaged.
const MAX_BYTES: usize = 1_000_000_000;

static PREPARED: LazyLock<Option<CDict<'static>>> =
    LazyLock::new(|| CDict::try_create(DICTIONARY, LEVEL));

// To make a context takes longer than to use it.
thread_local! {
    static PACKER: RefCell<Option<CCtx<'static>>> = RefCell::new(packer());
    static UNPACKER: RefCell<Option<DCtx<'static>>> = RefCell::new(DCtx::try_create());
}

pub(super) fn pack(bytes: &[u8]) -> Vec<u8> {
    frame_of(bytes).unwrap_or_else(|| match bytes {
        [FRAME | ESCAPE, ..] => [&[ESCAPE], bytes].concat(),
        _ => bytes.to_vec(),
    })
}

pub(super) fn unpack(stored: Vec<u8>) -> Result<Vec<u8>, Failure> {
    match &*stored {
        [FRAME, ..] => contents(&stored).ok_or(Failure::new(Corrupt, "a row cannot be unpacked")),
        [ESCAPE, bytes @ ..] => Ok(bytes.to_vec()),
        _ => Ok(stored),
    }
}

/// Left to itself, it would take a megabyte for a long command.
fn packer() -> Option<CCtx<'static>> {
    let mut packer = CCtx::try_create()?;
    let limits = [CParameter::WindowLog(15), CParameter::HashLog(13), CParameter::ChainLog(13)];
    limits.into_iter().try_for_each(|limit| packer.set_parameter(limit).map(drop)).ok()?;
    packer.ref_cdict(PREPARED.as_ref()?).ok()?;
    Some(packer)
}

/// `None` if it would be no shorter.
fn frame_of(bytes: &[u8]) -> Option<Vec<u8>> {
    // A frame's own headers would take most of what a short row gains.
    let mut frame =
        (48..=MAX_BYTES).contains(&bytes.len()).then(|| Vec::with_capacity(bytes.len()))?;
    PACKER.with_borrow_mut(|packer| packer.as_mut()?.compress2(&mut frame, bytes).ok())?;
    Some(frame)
}

fn contents(frame: &[u8]) -> Option<Vec<u8>> {
    let length = usize::try_from(zstd_safe::get_frame_content_size(frame).ok()??).ok()?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(Some(length).filter(|it| *it <= MAX_BYTES)?).ok()?;
    UNPACKER.with_borrow_mut(|unpacker| {
        unpacker.as_mut()?.decompress_using_dict(&mut bytes, frame, DICTIONARY).ok()
    })?;
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use harness_gate::Digest;

    use super::*;

    const RECORD: &[u8] = br#"{"call":{"key":"a","turn":"hooks","agent":null,"tool":"Bash"}}"#;

    #[test]
    fn any_bytes_come_back_as_they_were() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise: Vec<_> = (0..5000).map(|_| random.u8(..)).collect();
        let frame = pack(RECORD);
        assert!(frame.len() < RECORD.len() / 2 + 10 && frame[0] == FRAME);
        for start in [&[][..], &[FRAME], &[ESCAPE], &[ESCAPE, FRAME], &frame] {
            for rest in [&[][..], RECORD, &noise, &RECORD.repeat(5000)] {
                let bytes = [start, rest].concat();
                assert!(unpack(pack(&bytes)).unwrap() == bytes);
            }
        }
    }

    #[test]
    fn a_frame_that_is_cut_or_claims_too_much_is_corrupt() {
        let frame = pack(RECORD);
        let boast = [&frame[..4], &[0xE0], &(1_u64 << 60).to_le_bytes(), &frame[6..]].concat();
        for damaged in (1..frame.len()).map(|end| frame[..end].to_vec()).chain([boast]) {
            assert_eq!(unpack(damaged).unwrap_err().0.kind(), Corrupt);
        }
    }

    #[test]
    fn the_dictionary_is_the_one_that_stores_were_written_with() {
        assert_eq!(format!("{:.16}", Digest::of_fields([DICTIONARY])), "abc9ef00e802aeb0");
    }
}
