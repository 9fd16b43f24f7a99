//! Reads a file for a search of what it holds. The tests of the program and the server use it too.

use std::path::Path;

const DICTIONARY: &[u8] = include_bytes!("../../../src/sqlite/dictionary_2.txt");

/// Its bytes, and then the contents of each compressed row in it, whether or not that is still in use.
pub(crate) fn text_of(file: &Path) -> String {
    let bytes = std::fs::read(file).unwrap();
    let mut text = String::from_utf8_lossy(&bytes).into_owned();
    let mut unpacker = zstd_safe::DCtx::create();
    let magic = zstd_safe::MAGICNUMBER.to_le_bytes();
    for rest in (0..bytes.len()).map(|at| &bytes[at..]).filter(|rest| rest.starts_with(&magic)) {
        let length = zstd_safe::find_frame_compressed_size(rest).unwrap_or(0);
        let mut contents = Vec::with_capacity(4 << 20);
        if unpacker.decompress_using_dict(&mut contents, &rest[..length], DICTIONARY).is_ok() {
            text += &String::from_utf8_lossy(&contents);
        }
    }
    text
}
