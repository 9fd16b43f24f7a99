//! A list of categories that names none twice.

use std::fmt;

use crate::error::{Checked, ValidationError, Violation, ensure};
use crate::vocabulary::ReviewCategory;

impl ReviewCategory {
    /// The most that one assessment or policy can list, which is each of them once.
    pub const MAX_LISTED: usize = Self::ALL.len();

    /// Checks a list as an assessment or a policy will, for a classifier that wants to know first.
    ///
    /// ```
    /// use harness_gate::ReviewCategory::{self, MutableNetwork, PromptInjection};
    ///
    /// assert!(ReviewCategory::validate([MutableNetwork, PromptInjection]).is_ok());
    /// assert!(ReviewCategory::validate([MutableNetwork, MutableNetwork]).is_err());
    /// assert!("made_up".parse::<ReviewCategory>().is_err());
    /// ```
    ///
    /// # Errors
    ///
    /// If a category repeats, as one must in a list of more than [`MAX_LISTED`](Self::MAX_LISTED).
    pub fn validate(categories: impl IntoIterator<Item = Self>) -> Result<(), ValidationError> {
        Categories::new("categories", categories).map(drop)
    }
}

#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub(super) struct Categories(u16);

impl Categories {
    pub(super) fn new(
        field: &'static str,
        categories: impl IntoIterator<Item = ReviewCategory>,
    ) -> Checked<Self> {
        categories.into_iter().try_fold(Self::default(), |set, category| {
            ensure(!set.intersects(Self::only(category)), field, Violation::Repeated)?;
            Ok(Self(set.0 + Self::only(category).0))
        })
    }

    fn only(category: ReviewCategory) -> Self {
        Self(1 << category as u16)
    }

    pub(super) fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(super) fn iter(self) -> impl Iterator<Item = ReviewCategory> {
        ReviewCategory::ALL.iter().copied().filter(move |each| self.intersects(Self::only(*each)))
    }
}

impl fmt::Debug for Categories {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
