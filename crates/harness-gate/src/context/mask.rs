//! The ways in which a context can lose text.

/// A set of the ways in which a context can lose text. Combine them with `|`.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub struct TruncationMask(u8);

impl TruncationMask {
    /// A user message was cut.
    pub const USER_ENTRY: Self = Self(1);
    /// An assistant message, or an earlier tool request, was cut.
    pub const ASSISTANT_ENTRY: Self = Self(2);
    /// A tool result was cut.
    pub const TOOL_ENTRY: Self = Self(4);
    /// An entry was cut to the block limit.
    pub const BLOCK: Self = Self(8);
    /// Entries were omitted because there were too many.
    pub const ENTRY_COUNT: Self = Self(16);
    /// Entries were omitted because the context was too large.
    pub const TOTAL_BYTES: Self = Self(32);
    /// Entries were omitted because of the token estimate.
    pub const ESTIMATED_TOKENS: Self = Self(64);
    /// Never set in a context, since an oversize action is an error. A policy may name it.
    pub const ACTIVE_ACTION: Self = Self(128);

    pub(super) const BUDGETS: Self = Self(16 | 32 | 64);

    /// No loss.
    pub const fn empty() -> Self {
        Self(0)
    }

    /// The set with these wire bits. All eight have a meaning.
    pub const fn from_bits(bits: u8) -> Self {
        Self(bits)
    }

    /// The wire bits.
    pub const fn bits(self) -> u8 {
        self.0
    }

    /// Whether the set is empty.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether every bit of `other` is in this set.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl std::ops::BitOr for TruncationMask {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl std::ops::BitOrAssign for TruncationMask {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl std::ops::BitAnd for TruncationMask {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
