//! One spelling for a call's arguments, whatever the order of their keys.

use std::{collections::BTreeMap, io};

use harness_gate::{ValidationError, Violation};
use serde::ser::{Error, Serialize, Serializer};
use serde_json::Value;

use super::text::Checked;

const MAX_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 128;

pub(super) fn canonical_json(arguments: &Value) -> Checked<String> {
    let refuse = |violation| ValidationError::new("call.arguments", violation);
    let mut json = Capped(Vec::with_capacity(128));
    match serde_json::to_writer(&mut json, &Sorted { value: arguments, depth: 0 }) {
        Ok(()) => String::from_utf8(json.0).map_err(|_| refuse(Violation::Must("be text"))),
        Err(error) if error.is_io() => Err(refuse(Violation::TooLong(MAX_BYTES))),
        Err(_) => Err(refuse(Violation::Must("nest at most 128 deep"))),
    }
}

/// A `Value` keeps its keys in order of insertion if any crate in the build asks it to.
struct Sorted<'a> {
    value: &'a Value,
    depth: usize,
}

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let inner = |value| Sorted { value, depth: self.depth + 1 };
        match self.value {
            Value::Array(_) | Value::Object(_) if self.depth == MAX_DEPTH => {
                Err(S::Error::custom("too deep"))
            }
            Value::Array(items) => serializer.collect_seq(items.iter().map(inner)),
            Value::Object(fields) => {
                let fields = fields.iter().map(|(key, value)| (key, inner(value)));
                fields.collect::<BTreeMap<_, _>>().serialize(serializer)
            }
            plain => plain.serialize(serializer),
        }
    }
}

struct Capped(Vec<u8>);

impl io::Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() > MAX_BYTES - self.0.len() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
