//! JSON with one spelling out, and a strict reading in.

mod strict;
mod writer;

pub(crate) use strict::{canonical_uuid, object, objects, parsed};
pub(crate) use writer::{Json, hex_pair};
