//! Reads a bash command into a small tree, within fixed bounds.
//!
//! The grammar is rable's. It is given an outline of the command, with a placeholder for each word
//! and redirect, because it leaves some substitutions unparsed, ends some here-documents earlier
//! than bash does, and recurses without a usable limit. [`outline`] makes that outline and
//! enforces the bounds, [`scanner`] and [`expansions`] read the words, and [`tree`] puts them back.

mod bounds;
mod braces;
mod expansions;
mod node;
mod old_bash;
mod outline;
mod plain;
mod scanner;
mod tree;

pub(crate) use bounds::{Budget, MAX_DEPTH, SyntaxError};
pub(crate) use node::{Command, Node, Redirect, RedirectKind, Source, Unknown, Word};
pub(crate) use outline::{parse, parse_within};
pub(crate) use plain::is_plain_command;
