//! The error of every constructor, and the checks that raise it.

/// Why a value was refused. It has nowhere to put the rejected text, so it is safe to log.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[error("{field} {violation}")]
pub struct ValidationError {
    field: &'static str,
    violation: Violation,
}

impl ValidationError {
    /// An error for a crate that builds on this one to raise about its own fields.
    pub const fn new(field: &'static str, violation: Violation) -> Self {
        Self { field, violation }
    }

    /// The field at fault, such as `requirement.match`.
    pub fn field(&self) -> &'static str {
        self.field
    }

    /// The rule that it broke.
    pub fn violation(&self) -> Violation {
        self.violation
    }
}

/// The rule that a field broke.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Violation {
    /// It is empty, blank, nil or absent.
    #[error("must not be empty")]
    Empty,
    /// It has white space at either end, or a NUL.
    #[error("must have no outer white space and no NUL")]
    NotNormal,
    /// It has more bytes than this.
    #[error("must be at most {0} bytes")]
    TooLong(usize),
    /// It has more items than this.
    #[error("must have at most {0} items")]
    TooMany(usize),
    /// It is a number outside 1 to this.
    #[error("must be between 1 and {0}")]
    OutOfRange(usize),
    /// It holds the same item twice.
    #[error("must not repeat")]
    Repeated,
    /// It is outside a closed set.
    #[error("must be one of {}", .0.join(", "))]
    NotOneOf(&'static [&'static str]),
    /// It is not JSON of the expected shape.
    #[error("is malformed at line {line}, column {column}")]
    Malformed {
        /// The line, from 1.
        line: usize,
        /// The column, from 1.
        column: usize,
    },
    /// It breaks a rule of its own, which the text states.
    #[error("must {0}")]
    Must(&'static str),
}

pub(crate) type Checked<T = ()> = Result<T, ValidationError>;

pub(crate) const MAX_LABEL_BYTES: usize = 128;

impl Violation {
    pub(crate) fn at(self, field: &'static str) -> ValidationError {
        ValidationError { field, violation: self }
    }
}

pub(crate) fn ensure(holds: bool, field: &'static str, violation: Violation) -> Checked {
    if holds { Ok(()) } else { Err(violation.at(field)) }
}

pub(crate) fn must(holds: bool, field: &'static str, rule: &'static str) -> Checked {
    ensure(holds, field, Violation::Must(rule))
}

pub(crate) fn max_bytes(field: &'static str, bytes: usize, limit: usize) -> Checked {
    ensure(bytes <= limit, field, Violation::TooLong(limit))
}

pub(crate) fn max_items(field: &'static str, items: usize, limit: usize) -> Checked {
    ensure(items <= limit, field, Violation::TooMany(limit))
}

pub(crate) fn not_empty(field: &'static str, text: &str) -> Checked {
    ensure(!text.is_empty(), field, Violation::Empty)
}

/// A name or revision: not blank, and short.
pub(crate) fn label(field: &'static str, text: &str) -> Checked {
    max_bytes(field, text.len(), MAX_LABEL_BYTES)?;
    not_empty(field, text.trim())
}

pub(crate) fn normal(field: &'static str, text: &str) -> Checked {
    not_empty(field, text)?;
    normal_or_empty(field, text)
}

pub(crate) fn normal_or_empty(field: &'static str, text: &str) -> Checked {
    ensure(text.trim().len() == text.len() && !text.contains('\0'), field, Violation::NotNormal)
}

pub(crate) fn distinct<T: Ord>(field: &'static str, items: impl Iterator<Item = T>) -> Checked {
    if items.size_hint().1.is_some_and(|most| most < 2) {
        return Ok(());
    }
    let mut items: Vec<T> = items.collect();
    items.sort_unstable();
    ensure(items.is_sorted_by(|a, b| a < b), field, Violation::Repeated)
}
