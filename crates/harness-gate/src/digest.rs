//! SHA-256 values.

use std::hash::{Hash, Hasher};
use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest as _, Sha256};

use crate::error::{ValidationError, Violation};
use crate::json::{self, hex_pair};

/// A SHA-256 value, written as 64 lower-case hexadecimal digits.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub struct Digest([u8; 32]);

impl Digest {
    pub(crate) const ZERO: Self = Self([0; 32]);

    /// Hashes each field behind its length, so that no two lists of fields give the same input.
    pub fn of_fields(fields: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut hasher = Sha256::new();
        for field in fields {
            hasher.update((field.as_ref().len() as u64).to_be_bytes());
            hasher.update(field);
        }
        Self(hasher.finalize().into())
    }

    pub(crate) fn of_hash(sha256: [u8; 32]) -> Self {
        Self(sha256)
    }

    /// The 32 bytes.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    pub(crate) fn hex(&self) -> [u8; 64] {
        let mut digits = [0; 64];
        for (pair, byte) in digits.as_chunks_mut().0.iter_mut().zip(self.0) {
            *pair = hex_pair(byte);
        }
        digits
    }
}

/// A part of it is as random as the whole, and quicker to hash.
impl Hash for Digest {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.first_chunk().copied().map_or(0, u64::from_le_bytes));
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(str::from_utf8(&self.hex()).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = ValidationError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut digest = Self::ZERO;
        for (byte, pair) in digest.0.iter_mut().zip(text.as_bytes().chunks(2)) {
            let nibble = |digit: &u8| char::from(*digit).to_digit(16).unwrap_or(0) as u8;
            *byte = pair.iter().fold(0, |high, digit| high << 4 | nibble(digit));
        }
        // Only the one spelling survives the round trip.
        (digest.hex() == text.as_bytes())
            .then_some(digest)
            .ok_or(Violation::Must("be 64 lower-case hexadecimal digits").at("digest"))
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        json::parsed(deserializer)
    }
}
