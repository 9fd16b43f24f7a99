//! A guard's deliberate refusal.
//!
//! Invariant: a [`Denial`] that exists is well formed.

use std::fmt;

use crate::text::{TextRule, check_code, check_line};

/// Why a guard refused: a code for programs, and a reason for the model or a person.
///
/// The reason may quote the call, so `Debug` leaves it out. Only [`Denial::new`] makes one.
///
/// ```
/// use harness_hook::Denial;
///
/// let denial = Denial::new("force_push", "Push without force.")?;
/// assert_eq!(denial.to_string(), "denied (force_push): Push without force.");
/// assert!(Denial::new("force_push", "Not this:\ngit push -f").is_err());
/// # Ok::<_, harness_hook::DenialError>(())
/// ```
///
/// The easy mistake is to paste the model's arguments into the reason. A line break or a long
/// argument then turns the denial into a guard failure, and the model never learns why.
#[derive(Clone, Eq, Hash, PartialEq)]
pub struct Denial {
    code: Box<str>,
    reason: Box<str>,
}

impl Denial {
    /// The longest code, in bytes.
    pub const MAX_CODE_BYTES: usize = 64;
    /// The longest reason, in UTF-8 bytes.
    pub const MAX_REASON_BYTES: usize = 1024;

    /// Makes a denial. Inside a guard, [`deny`](crate::deny) is shorter.
    ///
    /// # Errors
    ///
    /// If either part is too long, `code` does not match `[a-z][a-z0-9_.-]*`, or `reason` is blank
    /// or holds a control character.
    pub fn new(code: impl AsRef<str>, reason: impl AsRef<str>) -> Result<Self, DenialError> {
        let (code, reason) = (code.as_ref(), reason.as_ref());
        check_code(code, Self::MAX_CODE_BYTES).map_err(DenialError::Code)?;
        check_line(reason, Self::MAX_REASON_BYTES).map_err(DenialError::Reason)?;
        Ok(Self { code: code.into(), reason: reason.into() })
    }

    /// The machine-readable code, such as `force_push`.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// The explanation, as the guard wrote it.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

impl fmt::Debug for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Denial").field("code", &self.code).finish_non_exhaustive()
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "denied ({}): {}", self.code, self.reason)
    }
}

/// Why a [`Denial`] could not be made.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum DenialError {
    /// The code broke a rule.
    #[error("denial code {0}")]
    Code(TextRule),
    /// The reason broke a rule.
    #[error("denial reason {0}")]
    Reason(TextRule),
}
