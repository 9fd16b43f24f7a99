//! The limits on a command, and the reasons for which one is not read.

/// The longest command that is read at all. Linux passes no longer one to `bash -c`.
pub(crate) const MAX_COMMAND_BYTES: usize = 128 * 1024;
/// How deep groups, substitutions and inner shells may nest.
pub(crate) const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
pub(crate) enum SyntaxError {
    #[error("is longer than 128 KiB")]
    TooLong,
    #[error("is nested deeper than 32")]
    TooDeep,
    #[error("has over 4,096 words, 512 operators or 64 compound commands")]
    TooManyParts,
    #[error("is not valid bash, or uses syntax that is not understood")]
    Unreadable,
}

/// What one command may still spend, inner scripts included. It bounds both time and recursion.
#[derive(Debug)]
pub(crate) struct Budget {
    pub(super) words: usize,
    pub(super) operators: usize,
    pub(super) compounds: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { words: 4096, operators: 512, compounds: 64 }
    }
}

pub(super) fn spend(counter: &mut usize) -> Result<(), SyntaxError> {
    *counter = counter.checked_sub(1).ok_or(SyntaxError::TooManyParts)?;
    Ok(())
}
