//! The files that hold secrets, by their names.

use std::iter;
use std::sync::{Arc, LazyLock};

use crate::error::SettingError;
use crate::lists::is_listed;
use crate::names::NamePattern;
use crate::paths;
use crate::wildcard::{self, fold, glob_matches, is_glob};

/// Files that are never read or written without a person, and never shown to a classifier.
///
/// The default covers `.env*`, private keys, `secrets/`, shell histories and the usual credential
/// files, but not templates such as `.env.example`. A pattern is one or more names joined by `/`, in
/// which `*` stands for any text within a name. It matches at any depth and in any case, and covers
/// backup copies and everything below a folder that it matches.
///
/// ```
/// use harness_classifiers::ProtectedFiles;
///
/// let protected = ProtectedFiles::default().with("config/prod.*")?.except("tests/dummy.pem")?;
/// assert!(protected.contains("api/.env.local"));
/// assert!(protected.contains("server.key.bak"));
/// assert!(protected.contains("config/prod.toml"));
/// assert!(!protected.contains("tests/dummy.pem"));
/// assert!(!protected.contains(".env.example"));
/// # Ok::<(), harness_classifiers::SettingError>(())
/// ```
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct ProtectedFiles {
    defaults: bool,
    /// Shared, since every rule set and classifier has a copy of the settings.
    patterns: Arc<Vec<NamePattern>>,
    exceptions: Vec<NamePattern>,
}

const SECRETS: &str = "
    .env* *.env .dev.vars secrets .secrets
    *.key *.pem *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.keytab *.pkcs12 *.ovpn krb5cc_*
    id_rsa* id_dsa* id_ecdsa* id_ed25519* ssh_host_*_key .ssh .gnupg .password-store
    .local/share/keyrings
    .aws .azure .kube kubeconfig *.kubeconfig .docker/config.json .dockercfg .config/gcloud
    .config/gh .config/glab-cli .config/hub .config/op .oci rclone.conf .boto .s3cfg
    .claude.json .codex/auth.json .gemini/oauth_creds.json .local/share/harness-rig
    .credentials* .git-credentials .htpasswd .netrc _netrc .npmrc .pgpass .my.cnf .mylogin.cnf
    .pypirc .sentryclirc .vault-token .m2/settings*.xml .composer/auth.json huggingface/token
    *.tfstate *.tfvars *.tfvars.json .terraformrc credentials.tfrc.json
    credentials.json credentials.toml credentials.yaml credentials.yml
    secrets.json secrets.toml secrets.yaml secrets.yml
    client_secret*.json service-account*.json serviceaccount*.json
    .*_history .histfile .zhistory .rhistory fish_history consolehost_history.txt .bash_sessions
    .zsh_sessions
";

/// Secrets as files, but as folders usually source code.
const SECRET_FILES: &str = "credentials .history";

/// Settings that are protected while they hold a secret. So is any `config` under `.git`.
const SETTINGS: &str = "
    .mcp.json mcp.json mcp_config.json claude_desktop_config.json .claude/settings*.json
    .codex/config.toml .gemini/settings.json opencode.json* .aider.conf.yml .gitconfig .gitmodules
    .lfsconfig .yarnrc* bunfig.toml .bunfig.toml .bundle/config gradle.properties .mvn/settings.xml
    nuget.config pip.conf auth.json .cargo/config .cargo/config.toml
";

/// The last part of a copy's name, such as `server.key.bak`. A number or date is one too.
const COPIES: &str = "back backup bak bk bkp bz2 copy disabled gz new old orig original prev save \
    saved tmp txt xz zip";
const MAX_MARKS: usize = 8;
const TEMPLATES: &str = "dist example sample template tmpl tpl";

struct Defaults {
    secrets: Vec<NamePattern>,
    secret_files: Vec<NamePattern>,
    settings: Vec<NamePattern>,
}

static DEFAULTS: LazyLock<Defaults> = LazyLock::new(|| Defaults {
    secrets: NamePattern::list(SECRETS),
    secret_files: NamePattern::list(SECRET_FILES),
    settings: NamePattern::list(SETTINGS),
});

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
        Arc::make_mut(&mut self.patterns).push(checked(pattern)?);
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
    ///
    /// Settings that only sometimes hold a secret, such as `.mcp.json`, are not told by their name.
    /// The classifiers and rules look into those.
    pub fn contains(&self, path: &str) -> bool {
        self.contains_below(path, 0)
    }

    /// Like [`contains`](Self::contains), if the first `known` names are no reason by themselves.
    pub(crate) fn contains_below(&self, path: &str, known: usize) -> bool {
        self.reached(path, known, |patterns, folders, name| {
            NamePattern::ending_in(patterns, name).any(|it| it.is_in(folders, wildcard::matches))
        })
    }

    /// Whether a glob spells out enough of a protected name to be meant for it, as `.e*` does.
    pub(crate) fn is_aimed_at_by(&self, glob: &str) -> bool {
        let matches = |pattern: &str, name: &str| {
            wildcard::matches(pattern, name) || (is_glob(name) && aims(name, pattern))
        };
        self.reached(glob, 0, |patterns, folders, name| {
            patterns.iter().any(|it| matches(it.last(), name) && it.is_in(folders, matches))
        })
    }

    /// Whether the file is protected if there is a secret in it.
    pub(crate) fn depends_on_content(&self, path: &str) -> bool {
        let path = fold(path);
        let names: Vec<&str> = paths::names(&path).collect();
        let Some((name, folders)) = names.split_last() else { return false };
        let is_listed = |name| {
            let mut listed = NamePattern::ending_in(&DEFAULTS.settings, name);
            listed.any(|it| it.is_in(folders, wildcard::matches))
                || (is_git_settings(name) && folders.contains(&".git"))
        };
        self.defaults && originals(name).any(is_listed) && !self.is_exempt(&names)
    }

    /// False if no folder above a file of this name is protected, and so neither is the file.
    pub(crate) fn may_contain_name(&self, name: &str) -> bool {
        let Defaults { secrets, secret_files, settings } = &*DEFAULTS;
        originals(&fold(name)).any(|name| {
            let has = |patterns: &Vec<_>| NamePattern::ending_in(patterns, name).next().is_some();
            is_git_settings(name)
                || [secrets, secret_files, settings, &self.patterns].into_iter().any(has)
        })
    }

    pub(crate) fn describe(&self) -> String {
        let texts = |patterns: &[NamePattern]| -> String {
            let mut texts = String::new();
            patterns.iter().for_each(|pattern| pattern.write_line(&mut texts));
            texts
        };
        let (patterns, exceptions) = (texts(&self.patterns), texts(&self.exceptions));
        let defaults =
            if self.defaults { &[SECRETS, SECRET_FILES, SETTINGS, TEMPLATES][..] } else { &[] };
        [&defaults.join("\0"), COPIES, &patterns, &exceptions].join("\0")
    }

    /// `ends` says whether one of some patterns matches a name in some folders.
    fn reached(
        &self,
        path: &str,
        known: usize,
        ends: impl Fn(&[NamePattern], &[&str], &str) -> bool,
    ) -> bool {
        let path = fold(path);
        let names: Vec<&str> = paths::names(&path).collect();
        let is_protected = |(at, name): (usize, &&str)| {
            let (folders, is_last) = (names.split_at(at).0, at + 1 == names.len());
            let by = |patterns| originals(name).any(|name| ends(patterns, folders, name));
            let by_default = || by(&DEFAULTS.secrets) || (is_last && by(&DEFAULTS.secret_files));
            by(&self.patterns[..])
                || (self.defaults && by_default() && !(is_last && is_template(name)))
        };
        names.iter().enumerate().skip(known).any(is_protected)
            && (is_glob(&path) || !self.is_exempt(&names))
    }

    fn is_exempt(&self, names: &[&str]) -> bool {
        NamePattern::ending(&self.exceptions, names).next().is_some()
    }
}

impl Default for ProtectedFiles {
    fn default() -> Self {
        Self { defaults: true, patterns: Arc::default(), exceptions: Vec::new() }
    }
}

/// The name, and each name of which it could be a copy.
fn originals(name: &str) -> impl Iterator<Item = &str> {
    iter::successors(Some(name), |name| {
        if let Some(edited) = name.strip_suffix(['~', '#']) {
            return Some(edited.trim_start_matches('#'));
        }
        let at = name.bytes().rposition(|byte| b".-_ ".contains(&byte)).filter(|&at| at > 0)?;
        let (original, mark) = (name.get(..at)?, name.get(at + 1..)?);
        if matches!(mark, "swp" | "swo" | "swn") {
            return original.strip_prefix('.').or(Some(original));
        }
        let word = mark.trim_matches(|c: char| c.is_ascii_digit() || "()~".contains(c));
        let is_mark = word.is_empty() || (word.len() >= 2 && is_listed(COPIES, word));
        is_mark.then_some(original)
    })
    .take(MAX_MARKS + 1)
}

fn is_template(name: &str) -> bool {
    let last = name.strip_suffix(".env").unwrap_or(name).rsplit(['.', '-', '_']).next();
    !is_glob(name) && last.is_some_and(|last| is_listed(TEMPLATES, last))
}

fn is_git_settings(name: &str) -> bool {
    matches!(name, "config" | "config.worktree")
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

fn checked(pattern: &str) -> Result<NamePattern, SettingError> {
    let mut pattern = pattern.trim();
    while let Some(inner) = pattern.strip_prefix("**/").or(pattern.strip_suffix("/**")) {
        pattern = inner;
    }
    let pattern = pattern.strip_suffix('/').unwrap_or(pattern);
    let is_name = |name: &str| !matches!(name, "" | "." | ".." | "**" | "~");
    if pattern.contains(['?', '[', '{', '\\', '\n']) || !pattern.split(['/']).all(is_name) {
        let rule = "must be relative, such as `*.pem` or `config/prod.*`, with no wildcard but `*`";
        return Err(SettingError::new("protected file pattern", rule));
    }
    Ok(NamePattern::new(&fold(pattern)))
}
