//! What a database has to offer. Only those who write a store need this module.
//!
//! A store is trusted, and dumb: it keeps opaque versioned rows and an append-only journal, each with
//! a few index keys, so a new kind of record breaks no store. The structs here are plain data with
//! a fixed set of fields, since a store that overlooked a new one would be wrong.
//!
//! Index keys are text without NUL, compared byte for byte. A scope has at most 1,024 bytes, and any
//! other key at most 512. Times are milliseconds since the Unix epoch.

mod interface;
mod memory;

pub(crate) use interface::Version;
pub use interface::{Batch, Entry, EntryFilter, Row, Scan, Store, StoreFuture, StoredEntry, Tags};
pub use memory::MemoryStore;

pub use crate::model::{StoreError, StoreErrorKind};
