//! Which files a confined command cannot read or change.

use std::borrow::Cow;

use harness_classifiers::{PathRules, Secrecy, Settings};
use harness_sandbox::{File, FileRules, View};

/// The protected files, those that configure tools, and all that is under a deny or ask rule.
pub(super) struct Guarded {
    pub(super) settings: Settings,
    pub(super) rules: Vec<PathRules>,
}

impl FileRules for Guarded {
    fn view(&self, file: File<'_>) -> View {
        let path = file.path().to_string_lossy();
        if self.rules.iter().any(|rules| rules.guards_reading(&path)) {
            return View::Hidden;
        }
        match self.settings.secrecy(&path, file.is_folder(), file.is_in_blank_folder()) {
            Secrecy::Open => View::Shown,
            Secrecy::Partly => View::Masked,
            Secrecy::Wholly => View::Blank,
        }
    }

    fn is_frozen(&self, file: File<'_>) -> bool {
        let path = file.path().to_string_lossy();
        self.settings.configures(&path, file.is_folder())
            || self.rules.iter().any(|rules| rules.guards_writing(&path))
    }

    fn mask<'a>(&self, settings: &'a str) -> Cow<'a, str> {
        self.settings.mask_secrets(settings)
    }
}
