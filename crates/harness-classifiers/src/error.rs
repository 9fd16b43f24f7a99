/// A setting that cannot be used. It names the field and the rule, and never holds the value.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[error("{field} {rule}")]
pub struct SettingError {
    field: &'static str,
    rule: &'static str,
}

impl SettingError {
    pub(crate) const fn new(field: &'static str, rule: &'static str) -> Self {
        Self { field, rule }
    }

    /// What was being set, such as `level` or `protected file pattern`.
    pub fn field(&self) -> &'static str {
        self.field
    }
}
