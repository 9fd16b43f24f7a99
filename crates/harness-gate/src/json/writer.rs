//! Writes canonical JSON: compact, with `<`, `>`, `&`, U+2028 and U+2029 escaped as Go does.
//!
//! Going through a `serde_json` formatter makes a whole review take about half as long again.

use sha2::{Digest as _, Sha256};

const MAX_UNHASHED_BYTES: usize = 32 << 10;

#[derive(Default)]
pub(crate) struct Json {
    pub(crate) bytes: Vec<u8>,
    /// If only its hash is wanted: that of the bytes which came before, and their number.
    hashed: Option<(Sha256, usize)>,
}

impl Json {
    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), hashed: None }
    }

    /// The length and hash of what `write` writes followed by `rest`, with no more than one long text held at a time.
    pub(crate) fn hash(write: impl FnOnce(&mut Self), rest: &[&[u8]]) -> (usize, [u8; 32]) {
        let mut json = Self { hashed: Some(Default::default()), ..Self::with_capacity(1000) };
        write(&mut json);
        let (mut hasher, mut length) = json.hashed.unwrap_or_default();
        for part in [&&*json.bytes].into_iter().chain(rest) {
            hasher.update(part);
            length += part.len();
        }
        (length, hasher.finalize().into())
    }
}

/// Each method writes `prefix`, which is the punctuation and key, and then a value.
impl Json {
    pub(crate) fn raw(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.bytes.extend_from_slice(text.as_ref());
        self
    }

    pub(crate) fn number(&mut self, prefix: &str, number: impl serde::Serialize) -> &mut Self {
        // Writing an integer to a vector cannot fail.
        let _ = serde_json::to_writer(&mut self.raw(prefix).bytes, &number);
        self
    }

    /// A string that is known to need no escaping.
    pub(crate) fn word(&mut self, prefix: &str, word: impl AsRef<[u8]>) -> &mut Self {
        self.raw(prefix).raw("\"").raw(word).raw("\"")
    }

    pub(crate) fn uuid(&mut self, prefix: &str, id: uuid::Uuid) -> &mut Self {
        self.word(prefix, id.hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()))
    }

    pub(crate) fn list<T>(
        &mut self,
        prefix: &str,
        items: &[T],
        write: impl Fn(&mut Self, &T),
    ) -> &mut Self {
        self.raw(prefix).raw("[");
        for (index, item) in items.iter().enumerate() {
            write(if index > 0 { self.raw(",") } else { self }, item);
        }
        self.raw("]")
    }

    pub(crate) fn text(&mut self, prefix: &str, text: &str) -> &mut Self {
        if self.bytes.len() > MAX_UNHASHED_BYTES
            && let Some((hasher, length)) = &mut self.hashed
        {
            hasher.update(&self.bytes);
            *length += self.bytes.len();
            self.bytes.clear();
        }
        self.raw(prefix).raw("\"");
        let mut rest = text.as_bytes();
        loop {
            let (plain, special) = rest.split_at(plain_prefix_len(rest));
            self.raw(plain);
            rest = match special {
                [] => return self.raw("\""),
                [0xE2, 0x80, last @ (0xA8 | 0xA9), after @ ..] => {
                    self.raw(if *last == 0xA8 { br"\u2028" } else { br"\u2029" });
                    after
                }
                [byte, after @ ..] => {
                    self.escape(*byte);
                    after
                }
            };
        }
    }

    fn escape(&mut self, byte: u8) {
        match byte {
            b'"' | b'\\' => self.raw([b'\\', byte]),
            b'\n' => self.raw(br"\n"),
            b'\r' => self.raw(br"\r"),
            b'\t' => self.raw(br"\t"),
            0x08 => self.raw(br"\b"),
            0x0C => self.raw(br"\f"),
            0xE2 => self.raw([byte]),
            _ => self.raw(br"\u00").raw(hex_pair(byte)),
        };
    }
}

/// How many leading bytes can be copied as they are. 0xE2 starts U+2028 and U+2029, among others.
fn plain_prefix_len(bytes: &[u8]) -> usize {
    let is_special = |byte: u8| {
        let quoting = (byte == b'"') | (byte == b'\\');
        let html = (byte == b'<') | (byte == b'>') | (byte == b'&');
        (byte < 0x20) | quoting | html | (byte == 0xE2)
    };
    // Without branches inside a block, the compiler tests all 16 bytes at once. It may not if it can see
    // that they become a number, and a review then takes half as long again.
    let (blocks, remainder) = bytes.as_chunks::<16>();
    for (index, block) in blocks.iter().enumerate() {
        let mut flags = [0; 16];
        for (flag, byte) in flags.iter_mut().zip(block) {
            *flag = u8::from(is_special(*byte));
        }
        let flags = u128::from_le_bytes(std::hint::black_box(flags));
        if flags != 0 {
            return index * 16 + flags.trailing_zeros() as usize / 8;
        }
    }
    blocks.len() * 16 + remainder.iter().take_while(|byte| !is_special(**byte)).count()
}

pub(crate) fn hex_pair(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 15]
        .map(|nibble| if nibble < 10 { b'0' + nibble } else { b'a' + nibble - 10 })
}
