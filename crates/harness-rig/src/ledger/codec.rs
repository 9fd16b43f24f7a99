//! The bytes of a row or record: JSON, in which a long command is written once.
//!
//! A request holds its command up to seven times. The packed form is a mark, the command, and then the
//! JSON with a mark in each of the command's places. No JSON holds that character unescaped.

use std::io;

use serde::{Serialize, de::DeserializeOwned};

use crate::model::{StoreError, StoreErrorKind, StoreResult};

const MARK: &str = "\u{1}";
const MIN_PACKED_BYTES: usize = 48;

/// Our types cannot fail to encode. If one did, it would be read back as corrupt.
pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(1000);
    serde_json::to_writer(&mut bytes, value).map(|()| bytes).unwrap_or_default()
}

pub(super) fn encode_packed(value: &impl Serialize, command: &str) -> Vec<u8> {
    if command.len() < MIN_PACKED_BYTES {
        return encode(value);
    }
    let quoted = encode(&command);
    let command = quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default();
    let bytes = [MARK.as_bytes(), command, MARK.as_bytes()].concat();
    let mut packer = Packer { marked: bytes.len(), bytes, command };
    let written = serde_json::to_writer(&mut packer, value);
    packer.bytes.shrink_to_fit();
    written.map(|()| packer.bytes).unwrap_or_default()
}

/// Takes each copy of the command out as soon as it is whole, so that they are never all held.
struct Packer<'a> {
    bytes: Vec<u8>,
    command: &'a [u8],
    /// The length up to the last mark. To look before it would be slow for a command that repeats itself.
    marked: usize,
}

impl io::Write for Packer<'_> {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        self.bytes.extend_from_slice(more);
        if self.bytes.split_at(self.marked).1.ends_with(self.command) {
            self.bytes.splice(self.bytes.len() - self.command.len().., MARK.bytes());
            self.marked = self.bytes.len();
        }
        Ok(more.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> StoreResult<T> {
    let packed = bytes
        .strip_prefix(MARK.as_bytes())
        .and_then(|it| str::from_utf8(it).ok()?.split_once(MARK));
    let unpacked = packed.map(|(command, json)| json.replace(MARK, command));
    // serde's own message can quote the row.
    serde_json::from_slice(unpacked.as_ref().map_or(bytes, |json| json.as_bytes()))
        .map_err(|_| StoreError::new(StoreErrorKind::Corrupt, "a row or record cannot be decoded"))
}
