//! The rule sets and access sources that a configuration needs beside the classifiers' own.

pub(crate) mod objection;
pub(crate) mod paths;
pub(crate) mod plain_condition;
pub(crate) mod saved;
pub(crate) mod tool_pattern;
pub(crate) mod tools;
