//! What a sandbox has to keep from a command, one name at a time.

use crate::configuration::ends_in_configuration;
use crate::paths;
use crate::settings::Settings;
use crate::survey::{self, Stamps};

/// How much of a file is secret.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Secrecy {
    /// Nothing.
    Open,
    /// It is a file of settings with something in it that would be [masked](Settings::mask_secrets).
    Partly,
    /// It is a protected file or folder.
    Wholly,
}

/// Installed packages come with test keys, public certificates and their authors' settings.
const PACKAGES: [&str; 2] = ["/node_modules/", "/site-packages/"];

/// These take an absolute path, and judge its last name. Ask about each folder on the way down.
impl Settings {
    /// How much of a file or folder a sandbox has to hide. It may read the file.
    pub fn secrecy(&self, path: &str, is_folder: bool, is_in_protected_folder: bool) -> Secrecy {
        let protected = &self.protected;
        if !is_in_protected_folder && !protected.may_contain_name(paths::base_name(path)) {
            return Secrecy::Open;
        }
        let holds_secret = || survey::holds_secret(path, &mut Stamps::new());
        let known = if is_in_protected_folder { 0 } else { paths::names(path).count() - 1 };
        let is_protected = if is_folder {
            protected.contains_below(&[path, "/\0"].concat(), known)
        } else {
            protected.contains_below(path, known)
        };
        if is_protected && (!is_in_package(path) || holds_secret()) {
            Secrecy::Wholly
        } else if protected.depends_on_content(path) && holds_secret() {
            Secrecy::Partly
        } else {
            Secrecy::Open
        }
    }

    /// Whether a file or folder configures git, an agent, an editor, a shell or a toolchain, so that a
    /// sandbox has to keep it as it is.
    pub fn configures(&self, path: &str, is_folder: bool) -> bool {
        let folder = || path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let is_marker = !is_folder && path.ends_with("/HEAD");
        (is_marker || ends_in_configuration(path))
            && !(is_in_package(path) && (is_in_package(folder()) || !path.ends_with("/.bin")))
    }
}

fn is_in_package(path: &str) -> bool {
    PACKAGES.iter().any(|folder| path.contains(folder))
}
