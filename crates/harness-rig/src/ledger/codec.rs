//! The bytes of a row or record: JSON, in which a long command is written once.
//!
//! A request holds its command up to seven times. The packed form is a mark, the command, and then the
//! JSON with a mark in each of the command's places. No JSON holds that character unescaped.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::model::{StoreError, StoreErrorKind, StoreResult};

const MARK: &str = "\u{1}";
const MIN_PACKED_BYTES: usize = 48;

/// Our types cannot fail to encode. If one did, it would be read back as corrupt.
pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(1000);
    serde_json::to_writer(&mut bytes, value).map(|()| bytes).unwrap_or_default()
}

pub(super) fn pack(bytes: &mut Vec<u8>, command: &str) {
    let Some(Ok(json)) = (command.len() >= MIN_PACKED_BYTES).then(|| str::from_utf8(bytes)) else {
        return;
    };
    let quoted = Value::from(command).to_string();
    let text = quoted.get(1..quoted.len() - 1).unwrap_or(&quoted);
    *bytes = [MARK, text, MARK, &json.replace(text, MARK)].concat().into();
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
