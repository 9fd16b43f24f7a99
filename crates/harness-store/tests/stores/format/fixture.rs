//! The stores that each release wrote.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Backend, Place};

/// Puts the store of this format in the place, and gives its record as its release read it.
pub(super) async fn install(place: &Place, format: u8) -> Vec<Value> {
    let file = |ending| {
        let name = format!("tests/fixtures/v{format}/{}.{ending}", place.backend.name());
        PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(name)
    };
    if place.backend == Backend::Sqlite {
        fs::copy(file("db"), place.file()).unwrap();
    } else {
        let dump = fs::read_to_string(file("sql")).unwrap();
        place.execute(&dump.replace("fixture_schema", &place.schema)).await;
    }
    let record = fs::read_to_string(file("jsonl")).unwrap();
    record.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
