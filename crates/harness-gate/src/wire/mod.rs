//! `permission_review_subject.v1`: one spelling out, and a strict reading in.

mod decode;
mod encode;
mod json;
mod strict;

pub(crate) use decode::decode_subject;
pub(crate) use encode::{encode_context, encode_subject_head, entry_bytes, truncation_bytes};
pub(crate) use strict::{canonical_uuid, object, parsed};

const VERSION: &str = "permission_review_subject.v1";
const GATE_KIND: &str = "harness.permission";
