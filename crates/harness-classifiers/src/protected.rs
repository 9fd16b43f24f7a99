//! The files that hold secrets, and the files that configure what runs.

use crate::wildcard::{self, fold, glob_matches, is_glob};
use crate::{SettingError, paths};

/// Files that are never read or written without a person, and never shown to a classifier.
///
/// The default covers `.env*`, private keys and the usual credential files. A pattern is one or
/// more names joined by `/`, in which `*` stands for any text within a name. It matches at any
/// depth and in any case, and covers everything below a folder that it matches.
///
/// ```
/// use harness_classifiers::ProtectedFiles;
///
/// let protected = ProtectedFiles::default().with("config/prod.*")?.except(".env.example")?;
/// assert!(protected.contains("api/.env.local"));
/// assert!(protected.contains("config/prod.toml"));
/// assert!(!protected.contains(".env.example"));
/// # Ok::<(), harness_classifiers::SettingError>(())
/// ```
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct ProtectedFiles {
    defaults: bool,
    patterns: Vec<String>,
    exceptions: Vec<String>,
}

#[rustfmt::skip]
const SECRETS: &[&str] = &[
    ".env*", "*.env", ".dev.vars",
    "*.key", "*.pem", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx",
    "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".ssh", ".gnupg",
    ".aws", ".azure", ".kube", "kubeconfig", ".docker/config.json", ".config/gcloud", ".config/gh",
    ".codex/auth.json", ".credentials*", ".git-credentials", ".htpasswd", ".netrc", ".npmrc",
    ".pgpass", ".pypirc", ".secrets", ".vault-token", "*.tfstate", "*.tfstate.backup", "*.tfvars",
    "*.tfvars.json", ".terraformrc", ".boto", ".dockercfg", ".my.cnf", ".s3cfg", ".sentryclirc",
    "_netrc", "*.kubeconfig", "*.ovpn", "*.pkcs12", "ssh_host_*_key", "serviceaccount*.json",
    "credentials.json", "credentials.toml", "credentials.yaml", "credentials.yml",
    "secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml",
    "client_secret*.json", "service-account*.json",
];

/// A secret as a file, but as a folder usually source code.
const SECRET_FILE: &str = "credentials";

/// Writing one of these changes what an agent may do, or what a harmless command runs.
#[rustfmt::skip]
const CONFIGURATION: &[&str] = &[
    ".git", ".gitattributes", ".gitconfig", ".gitmodules", ".githooks", ".husky", ".config/git",
    ".pre-commit-config.yaml", "lefthook*.yml", ".lefthook*", ".github/workflows", ".gitlab-ci.yml",
    "harness-rig.toml", ".harness-rig*", ".config/harness-rig",
    ".agents", ".aider*", ".amazonq", ".claude*", ".clinerules", ".codex", ".continue", ".cursor*",
    ".gemini", ".kiro", ".mcp.json", ".opencode", "opencode.json*", ".roo*", ".windsurf*",
    "agents.md", "agents.*.md", "claude.md", "claude.*.md", "gemini.md", ".github/copilot*",
    ".github/agents", ".github/hooks", ".github/instructions",
    ".github/actions", ".github/prompts", ".github/skills", ".circleci",
    ".augment*", ".cline", ".crush*", ".factory", ".goose*", ".junie", ".kilocode*", ".pi", ".qwen",
    ".rules", ".trae", "agent.md", "qwen.md",
    ".devcontainer*", ".idea", ".vscode", ".zed", "*.code-workspace",
    ".bash*", ".profile", ".zlogin", ".zprofile", ".zsh*", ".config/fish", ".ripgreprc", ".jq",
    ".cargo", "rust-toolchain*", ".direnv", ".mise*", "mise.toml", "mise.*.toml", ".config/mise*",
    ".tool-versions", ".python-version", ".nvmrc", ".node-version",
    ".yarn", ".yarnrc*", "bunfig.toml",
    ".local/bin", ".venv", "venv/bin", "node_modules/.bin", "site-packages",
];

/// With this file, git can take a folder for a bare repository and obey the `config` beside it.
const REPOSITORY_MARKER: &str = "head";

impl ProtectedFiles {
    /// No file, not even the defaults.
    pub fn none() -> Self {
        Self { defaults: false, ..Self::default() }
    }

    /// Also protects what `pattern` matches.
    ///
    /// # Errors
    /// If the pattern is empty or absolute, or has a wildcard other than `*`.
    pub fn with(mut self, pattern: &str) -> Result<Self, SettingError> {
        self.patterns.push(checked(pattern)?);
        Ok(self)
    }

    /// Exempts the files whose path ends in `pattern`, whatever else matches them.
    ///
    /// # Errors
    /// As [`with`](Self::with).
    pub fn except(mut self, pattern: &str) -> Result<Self, SettingError> {
        self.exceptions.push(checked(pattern)?);
        Ok(self)
    }

    /// Whether this path is protected. It compares text, and follows no symbolic link.
    pub fn contains(&self, path: &str) -> bool {
        self.reached(path, wildcard::matches)
    }

    /// Whether a glob spells out enough of a protected name to be meant for it, as `.e*` does.
    pub(crate) fn is_aimed_at_by(&self, glob: &str) -> bool {
        self.reached(glob, |pattern, name| {
            wildcard::matches(pattern, name) || (is_glob(name) && aims(name, pattern))
        })
    }

    pub(crate) fn describe(&self) -> String {
        format!("{}\0{}\0{}", self.defaults, self.patterns.join("\n"), self.exceptions.join("\n"))
    }

    fn reached(&self, path: &str, matches: impl Fn(&str, &str) -> bool + Copy) -> bool {
        let path = fold(path);
        let names: Vec<&str> = paths::names(&path).collect();
        let defaults = SECRETS.iter().copied().filter(|_| self.defaults);
        let mut patterns = defaults.chain(self.patterns.iter().map(String::as_str));
        let exempt = |pattern: &String| {
            let from = names.len().saturating_sub(pattern.split('/').count());
            !is_glob(&path) && occurs(pattern, names.split_at(from).1, wildcard::matches)
        };
        let named = self.defaults && names.last().is_some_and(|name| matches(SECRET_FILE, name));
        (named || patterns.any(|pattern| occurs(pattern, &names, matches)))
            && !self.exceptions.iter().any(exempt)
    }
}

impl Default for ProtectedFiles {
    fn default() -> Self {
        Self { defaults: true, patterns: Vec::new(), exceptions: Vec::new() }
    }
}

/// Whether a path inside the workspace configures git, an agent, an editor, a shell or a toolchain.
pub(crate) fn is_configuration(path: &str) -> bool {
    let path = fold(path);
    let names: Vec<&str> = paths::names(&path).collect();
    names.last() == Some(&REPOSITORY_MARKER)
        || CONFIGURATION.iter().any(|pattern| occurs(pattern, &names, wildcard::matches))
}

fn occurs(pattern: &str, names: &[&str], matches: impl Fn(&str, &str) -> bool) -> bool {
    if !pattern.bytes().any(|byte| byte == b'/') {
        return names.iter().any(|name| matches(pattern, name));
    }
    let fits = |run: &[&str]| pattern.split('/').zip(run).all(|(part, name)| matches(part, name));
    names.windows(pattern.split('/').count()).any(fits)
}

/// `*` and `*.json` aim at nothing: what they reach is left to the file check.
fn aims(glob: &str, pattern: &str) -> bool {
    let spelled = |text: &str| wildcard::widen(text).contains(|c| c != '*');
    let example = pattern.replace('*', "");
    if pattern.starts_with("*.") {
        let extension = glob.rsplit_once('.').map_or("", |(_, extension)| extension);
        return spelled(extension) && glob_matches(extension, example.trim_start_matches('.'));
    }
    let stem = glob.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty());
    let open_ended = pattern.ends_with('*') && stem.is_some_and(|s| glob_matches(s, &example));
    spelled(stem.unwrap_or(glob)) && (open_ended || glob_matches(glob, &example))
}

fn checked(pattern: &str) -> Result<String, SettingError> {
    let pattern = pattern.trim().trim_start_matches("**/").trim_end_matches("/**");
    let pattern = pattern.strip_suffix('/').unwrap_or(pattern);
    let is_name = |name: &str| !matches!(name, "" | "." | ".." | "**" | "~");
    if pattern.contains(['?', '[', '{', '\\', '\n']) || !pattern.split('/').all(is_name) {
        let rule = "must be relative, such as `*.pem` or `config/prod.*`, with no wildcard but `*`";
        return Err(SettingError::new("protected file pattern", rule));
    }
    Ok(fold(pattern).into_owned())
}
