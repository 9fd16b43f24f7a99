//! Reads text as editors and shells save it, within a size.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::json;

/// UTF-8 without a byte order mark, from UTF-8 or from UTF-16 with one.
fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// All of the text. It stops reading as soon as that is too much.
pub(crate) fn read_all(bytes: impl Read, max_mib: u64) -> io::Result<String> {
    String::from_utf8(read_bytes(bytes, max_mib)?).map_err(|error| {
        let valid = error.as_bytes().iter().take(error.utf8_error().valid_up_to());
        let line = valid.filter(|byte| **byte == b'\n').count() + 1;
        io::Error::other(format!("line {line} is not UTF-8: save it in that encoding"))
    })
}

/// The same for a log, whose writer may have stopped in the middle of a character.
pub(crate) fn read_log(bytes: impl Read, max_mib: u64) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&json::well_formed(&read_bytes(bytes, max_mib)?)).into_owned())
}

fn read_bytes(bytes: impl Read, max_mib: u64) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    if decoded(bytes).take((max_mib << 20) + 1).read_to_end(&mut text)? as u64 > max_mib << 20 {
        return Err(io::Error::other(format!("it is over the limit of {max_mib} MiB")));
    }
    Ok(text)
}

/// The message of an error in one line of JSON Lines, which would otherwise always say "line 1".
pub(crate) fn within_line(error: &serde_json::Error) -> String {
    error.to_string().replace(" at line 1 column ", " at column ")
}
